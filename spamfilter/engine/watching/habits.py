"""Learning from what the user does anyway. docs/imap.md has the table of what teaches what."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spamfilter.engine.finding import read
from spamfilter.engine.learning.correcting import meant_label
from spamfilter.engine.learning.senders import note_senders
from spamfilter.engine.learning.training import Recipe, train
from spamfilter.engine.moves.fingerprints import sender_of
from spamfilter.engine.moves.moving import grouped
from spamfilter.engine.sources import Progress
from spamfilter.engine.watching.account import DAY, KEEPING, WatchedAccount
from spamfilter.errors import SpamfilterError
from spamfilter.judging.lessons import MARK
from spamfilter.judging.origins import FAILED, Origin
from spamfilter.judging.senders import CONSISTENT
from spamfilter.judging.verdicts import Judge
from spamfilter.labels import HAM, SPAM
from spamfilter.mailboxes.base import Flags
from spamfilter.mailboxes.files.local import natural
from spamfilter.store.local.account_log import Message, Place, Taught
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.identity import message_id
from spamfilter.text.mail import Mail
from spamfilter.text.senders import address_key

KEPT_FOR = 3 * DAY
"""Mail that is still there after a weekend was not just overlooked."""
NEWEST = 5000
"""The most good mail, and the most spam, that is learned at once."""
MAX_DAYS_MISFILED = 2
"""A consistent sender's mail in Junk from so few days may be real codes. To learn one would end their standing."""
_CHECKPOINT_EVERY = 2500
_CHECK_ALLOWANCE_EVERY = 250


class Candidate(NamedTuple):
    message: Message
    place: Place


class Habits:
    """Every step records what it has learned, even when it is cut short, and can be repeated."""

    def __init__(self, account: WatchedAccount, progress: Progress | None = None) -> None:
        self._account, self._log, self._progress = account, account.log, progress
        self._store, self._user = account.store, account.user
        self.learned = Counter[str]()
        self._done = self._total = 0

    def note_senders(self) -> None:
        """Mail outside Junk makes its sender known once it has been read, or kept unread."""
        untaught = {message: places for message, places in self._log.untaught().items() if not message.in_junk}
        written = Counter(places[0].sender for places in untaught.values())
        accepted = []
        for message, places in untaught.items():
            kept = self._kept(places)
            is_regular = message.is_backlog and written[places[0].sender] > 1
            if any(place.flags & Flags.READ for place in places) or (kept and (is_regular or _is_settled(kept))):
                accepted.append(Candidate(message, kept or places[0]))
        if accepted:
            known = self._make_known([place for _, place in accepted])
            self._log.remember(one._replace(taught=Taught.SENDER) for one, place in accepted if place.sender in known)

    def learn(self) -> bool:
        """Good mail first, so that its senders are known. Returns False if some has to wait for another day."""
        due = self._due(self._log.possible_lessons())
        self._total = sum(map(len, due.values()))
        for label, candidates in due.items():
            for start in range(0, len(candidates), _CHECKPOINT_EVERY):
                self._teach(label, candidates[start : start + _CHECKPOINT_EVERY])
        return not self._total or self._account.may_download_old_mail()

    def _make_known(self, places: Sequence[Place]) -> set[str]:
        """The log holds no addresses, so one header is read again for each sender. Returns their hashes."""
        known = {""}
        for source, group in grouped(
            {place.sender: place for place in places}.values(), lambda one: one.source
        ).items():
            headings = self._account.inbox.beside(source).headings([place.key for place in group], ["FROM"])
            senders = list(map(sender_of, headings))
            note_senders(self._store, self._user, senders)
            known.update(map(address_key, senders))
        return known

    def _due(self, possible: Mapping[Message, Sequence[Place]]) -> dict[str, list[Candidate]]:
        """The newest messages that are to be learned, by label. Those that never will be are passed over."""
        due: dict[str, list[Candidate]] = {HAM: [], SPAM: []}
        passed_over = []
        for message, places in possible.items():
            kept = self._kept(places)
            if message.in_junk:
                junked = [place for place in _present(places) if self._account.role(place) == "junk"]
                due[SPAM] += [Candidate(message, place) for place in junked[:1] if not kept]
            elif kept and kept.flags & Flags.VALUED:
                due[HAM].append(Candidate(message, kept))
            elif message.taught != Taught.SENDER:
                continue
            elif not kept or (message.is_backlog and self._account.role(kept) == ""):  # It may be an old pile of spam.
                passed_over.append(message._replace(taught=Taught.PASSED_OVER))
            elif kept.flags & Flags.READ and (message.is_backlog or _is_settled(kept)):
                due[HAM].append(Candidate(message, kept))
        for candidates in due.values():
            candidates.sort(key=lambda one: (one.place.arrival, natural(one.place.key)), reverse=True)
            for message, place in candidates[NEWEST:]:
                is_final = message.in_junk or place.flags & Flags.VALUED
                passed_over.append(message._replace(taught=Taught.ALL if is_final else Taught.PASSED_OVER))
            del candidates[NEWEST:]
        if passed_over:
            self._log.remember(passed_over)
        return due

    def _kept(self, places: Sequence[Place]) -> Place | None:
        """The copy that the user keeps, if any, and by preference one that they have done something with."""
        is_trashed = any(self._account.role(place) == "trash" for place in places)
        roles = KEEPING if is_trashed else (*KEEPING, "all")
        kept = (place for place in _present(places) if self._account.role(place) in roles)
        return max(kept, key=lambda place: (place.flags, self._account.role(place) != ""), default=None)

    def _teach(self, label: str, candidates: Sequence[Candidate]) -> None:
        finished: list[Message] = []
        failures: list[SpamfilterError] = []

        def until_cut_off() -> Iterator[Mail]:
            try:
                yield from self._lessons(label, candidates, finished)
            except SpamfilterError as error:
                failures.append(error)

        if self._account.may_download_old_mail():
            self.learned[label] += sum(train(self._store, self._user, until_cut_off(), Recipe()).learned.values())
            self._log.remember(finished)
        if failures:
            self._account.may_download_old_mail()
            raise failures[0]

    def _lessons(self, label: str, candidates: Sequence[Candidate], finished: list[Message]) -> Iterator[Mail]:
        """The mail to train on. Each message that needs no second look is added to `finished`."""
        messages, judge = {place: message for message, place in candidates}, self._store.models.judge(self._user)
        for place, mail in self._account.download(messages):
            message, id = messages[place], message_id(mail.content)
            if label == HAM:
                finished.append(message._replace(id=id, taught=Taught.ALL))
                yield mail._replace(label=meant_label(self._store.ledger, self._user, id, HAM))
            else:
                excerpt = read(mail).excerpt
                is_known = self._is_from_known_sender(judge, excerpt, place)
                if is_known or not _may_be_misfiled(judge, id, excerpt, Candidate(message, place)):
                    finished.append(message._replace(id=id, taught=Taught.ALL))
                    yield from () if is_known else [mail._replace(label=SPAM)]
            self._done += 1
            if self._done % _CHECK_ALLOWANCE_EVERY == 0:
                if self._progress:
                    self._progress(self._done / self._total, self._done)
                if not self._account.may_download_old_mail():
                    return

    def _is_from_known_sender(self, judge: Judge, excerpt: Excerpt, place: Place) -> bool:
        """Wider than the verdict's rule, as a lesson less does no harm: it need only be proven as well as before."""
        origin = Origin.of(excerpt)
        standing = judge.senders.standing(excerpt)
        if standing and (standing != CONSISTENT or self._log.days_junked(place.sender) <= MAX_DAYS_MISFILED):
            return True
        if not origin.sender or origin.proof == FAILED:
            return False
        records = judge.history.records(origin.site, origin.sender)
        if any(record.is_spam and record.taught_by == MARK for record in records):
            return False
        if good := [record.origin.proof for record in records if not record.is_spam]:
            return origin.proof >= min(good)
        if judge.history.has_written([origin.sender]):
            return True
        if origin.server or not judge.history.has_accepted(origin.sender):
            return False
        outside, in_junk = self._log.count_from(place.sender)  # Where nothing is authenticated, the majority tells.
        return outside >= in_junk


def _may_be_misfiled(judge: Judge, id: str, excerpt: Excerpt, candidate: Candidate) -> bool:
    """Unread mail in Junk that looks good is given time to be rescued."""
    message, place = candidate
    if message.is_backlog or place.flags & Flags.READ or _is_settled(place):
        return False
    return judge.judge([id], [excerpt])[0].verdict == HAM


def _is_settled(place: Place) -> bool:
    return place.arrival <= time.time() - KEPT_FOR


def _present(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if not place.flags & Flags.DELETED]
