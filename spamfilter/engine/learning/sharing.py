"""Shared learning: what enough users have marked alike counts for the whole site, for as long as they agree.

A shared lesson works through near copies alone. It adds nothing to the model, so it can harm no other mail.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from spamfilter.bayes.rows import Tokens
from spamfilter.errors import SpamfilterError
from spamfilter.judging.following import Following
from spamfilter.judging.learner import BATCH
from spamfilter.judging.lessons import MARK, SHARED, Lesson
from spamfilter.judging.origins import Origin
from spamfilter.judging.panel import spam_wins
from spamfilter.labels import HAM, SPAM
from spamfilter.store.ledger.records import SITE
from spamfilter.store.ledger.reports import newest_labels, reports_like, site_lessons_like, undone_shares, valuing_users
from spamfilter.store.local.deliveries import recipients_of
from spamfilter.store.store import Store
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.senders import site
from spamfilter.text.sketch import sketch
from spamfilter.text.tokens import tokenize

REGULAR_AFTER = 5 * 86400
"""Seconds. A sender whose mail has gone unreported for so long is not a wave."""
_EXAMPLES = 3
"""The copies of a wave vary, so this many stand for it."""
_MAX_COMPARED = 64
_MAX_VETOES = 256


class Message(NamedTuple):
    id: str
    excerpt: Excerpt
    sketch: Tokens


class Report(NamedTuple):
    user: str
    is_spam: bool
    id: str


@contextmanager
def shared_change(store: Store, user: str, kind: str) -> Iterator[Callable[..., int]]:
    """As `Store.change`. What the site shares follows the user's marks, in the same commit."""
    ledger = store.ledger
    with store.change(user, kind):
        before = ledger.head(user)
        with store.change(user, kind) as begin:
            yield begin
        if user and (after := ledger.head(user)) != before and (change := ledger.change(after[0])):
            recount(store, user, {one.id for lessons in ledger.edits(change) for one in lessons if one.origin == MARK})


def recount(store: Store, user: str, ids: Iterable[str]) -> None:
    """As `reconsider`, for learned messages."""
    ids = sorted(ids)
    for start in range(0, len(ids), BATCH):
        some = ids[start : start + BATCH]
        reconsider(store, user, dict(zip(some, store.excerpts(some), strict=True)))


def recount_shared(store: Store) -> None:
    """After a change by the admin that may speak against what is shared."""
    with store.change(SITE, "share"):
        recount(store, SITE, newest_labels(store.ledger, SITE, SHARED))


def reconsider(store: Store, user: str, excerpts: Mapping[str, Excerpt]) -> None:
    """Share or withdraw, now that the user's marks on these messages have come or gone. Call it with the write lock."""
    marks, vote = store.ledger.lessons(user, excerpts), Vote(store)
    for message in vote.messages(excerpts):
        covering = vote.site_lessons_for(message)
        mark = marks.get(message.id) if user else None
        if covering and mark and all((one.label == SPAM) == (mark.label == SPAM) for one in covering):
            continue  # One more voice for what holds already.
        shared = {lesson.id: lesson for lesson in covering if lesson.origin == SHARED}
        if lost := [shared[one.id] for one in vote.stored(shared) if vote.outcome(one)[0] != shared[one.id].label]:
            _record(store, lost, [], f"withdrew {len(lost):,} as {lost[0].label}: too few users agree")
            vote = Vote(store)
        if len(lost) == len(covering) and _share(store, vote, message):
            vote = Vote(store)


def _share(store: Store, vote: "Vote", message: Message) -> bool:
    label, agreeing = vote.outcome(message)
    if not label or vote.is_vetoed(message, label):
        return False
    learned = store.ledger.lessons(SITE, [report.id for report in agreeing])
    ids = sorted({report.id for report in agreeing} - learned.keys(), key=lambda id: (id != message.id, id))
    examples = [one for one in vote.stored(ids[:_EXAMPLES]) if vote.outcome(one)[0] == label]
    if examples:
        scorer = vote.following.scorer
        scores = scorer.learner.scores(scorer.rows([one.excerpt for one in examples])).tolist()
        scored = zip(examples, scores, strict=True)
        lessons = [
            Lesson(one.id, SITE, label, SHARED, time.time(), counted=0, weight=0, held_out=score)
            for one, score in scored
        ]
        users = len({report.user for report in agreeing})
        _record(store, [], lessons, f"shared {len(lessons):,} as {label}: {users:,} users agree")
    return bool(examples)


def _record(store: Store, ended: Collection[Lesson], begun: Collection[Lesson], summary: str) -> None:
    with store.change(SITE, "share") as begin:
        store.ledger.replace(change := begin(), ended, begun)
        store.ledger.describe(change, summary)


class Vote:
    """What the users' marks come to, by the site's model as it is now."""

    def __init__(self, store: Store) -> None:
        self._store, self._ledger = store, store.ledger
        state = store.ledger.state()
        self._stem, self._quorum = state.stem, state.share_after

    @cached_property
    def following(self) -> Following:
        judge = self._store.models.judge(SITE)
        return Following(judge.scorer, judge.senders, judge.history)

    def messages(self, excerpts: Mapping[str, Excerpt]) -> list[Message]:
        if not excerpts:
            return []
        sketches = sketch(tokenize(list(excerpts.values()), self._stem))
        return list(map(Message, excerpts, excerpts.values(), sketches))

    def stored(self, ids: Collection[str]) -> list[Message]:
        return self.messages(dict(zip(ids, self._store.excerpts(list(ids)), strict=True)))

    def site_lessons_for(self, message: Message) -> list[Lesson]:
        """The site's marks and shared lessons that the message is a near copy of."""
        if not (ids := site_lessons_like(self._ledger, message.sketch)):
            return []
        lessons = self._ledger.lessons(SITE, ids[:_MAX_COMPARED])
        stored = ((lessons[one.id], one) for one in self.stored(lessons))
        return [lesson for lesson, one in stored if self._carries(one, lesson.label, message, lesson.origin == SHARED)]

    def outcome(self, message: Message) -> tuple[str | None, list[Report]]:
        """The label that enough users agree on, if any, and their reports."""
        candidates = reports_like(self._ledger, message.sketch, site(message.excerpt.fact("sender")))
        if not 0 < self._quorum <= len({user for user, _ in candidates}):
            return None, []
        reports = self._standing(candidates)
        spam, ham = (self._copies(message, reports, is_spam) for is_spam in (True, False))
        reporters = {report.user for report in spam if report.is_spam}
        if len(reporters) >= self._quorum:
            rescuers = {report.user for report in spam if not report.is_spam}
            if self.is_read(message.excerpt, reporters, rescuers):
                return None, []
            return SPAM, [report for report in spam if report.is_spam]
        rescues = [report for report in ham if not report.is_spam]
        return (HAM, rescues) if len({report.user for report in rescues}) >= self._quorum else (None, [])

    def is_read(self, excerpt: Excerpt, reporters: set[str], rescuers: set[str], quorum: int = 0) -> bool:
        """Whether others want what some call spam: a newsletter is not a wave."""
        quorum, origin = quorum or self._quorum, Origin.of(excerpt)
        valuing = valuing_users(self._ledger, origin)
        if SITE in valuing or self.following.senders.standing(excerpt):
            return True
        if not spam_wins(max(len(reporters), quorum), len((valuing - reporters) | rescuers), quorum):
            return True
        with suppress(SpamfilterError):
            return self._is_regular(excerpt, reporters, quorum)
        return False

    def is_vetoed(self, message: Message, label: str) -> bool:
        """Whether the admin has undone the sharing of a near copy."""
        undone = [id for id, its_label in undone_shares(self._ledger, _MAX_VETOES) if its_label == label]
        return any(self._carries(one, label, message, is_shared=True) for one in self.stored(undone))

    def _standing(self, candidates: list[tuple[str, str]]) -> list[Report]:
        reports = []
        for user, id in candidates[: max(_MAX_COMPARED, 2 * self._quorum)]:
            if (lesson := self._ledger.lessons(user, [id]).get(id)) and lesson.origin == MARK:
                reports.append(Report(user, lesson.label == SPAM, id))
        return reports

    def _copies(self, message: Message, reports: list[Report], is_spam: bool) -> list[Report]:
        """The reports that a lesson on the message would carry over to, unless too few could agree with that."""
        if len({report.user for report in reports if report.is_spam == is_spam}) < self._quorum:
            return []
        others = self._store.excerpts([report.id for report in reports])
        copies = self.following.copies_of(message.excerpt, others, is_spam, is_shared=True)
        return [report for report, is_copy in zip(reports, copies, strict=True) if is_copy or report.id == message.id]

    def _carries(self, learned: Message, label: str, other: Message, is_shared: bool) -> bool:
        if learned.id == other.id:
            return True
        return self.following.copies_of(learned.excerpt, [other.excerpt], label == SPAM, is_shared)[0]

    def _is_regular(self, excerpt: Excerpt, reporters: set[str], quorum: int) -> bool:
        """Whether most of those who get this sender's mail have had something else from it, and let that pass."""
        recent = self._store.recent
        recipients = recipients_of(recent, excerpt, _MAX_COMPARED) if recent.path.exists() else []
        quiet = [one for one in recipients if one.user not in reporters]
        if len(quiet) < quorum:
            return False
        firsts = self._store.excerpts([one.id for one in quiet])
        copies = self.following.copies_of(excerpt, firsts)
        had_another = [
            one.time < time.time() - REGULAR_AFTER if first is Excerpt.EMPTY else not is_copy
            for one, first, is_copy in zip(quiet, firsts, copies, strict=True)
        ]
        return sum(had_another) >= max(quorum, len(recipients) / 2)
