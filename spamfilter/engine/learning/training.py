"""Learning from labelled mail: read it all without a lock, then keep it in one change."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from stringzilla import find

from spamfilter.bayes.rows import Rows
from spamfilter.engine.kinds import of_the_stores_kind
from spamfilter.engine.learning.budget import make_room
from spamfilter.engine.learning.sharing import recount_shared
from spamfilter.engine.learning.spool import Spool
from spamfilter.engine.learning.teaching import teach
from spamfilter.engine.workers import batched, spread
from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.judging.lessons import FOLDER, MARK
from spamfilter.judging.models import find_model
from spamfilter.judging.twins import kept_apart
from spamfilter.labels import SPAM, check_label
from spamfilter.store.ledger.erasing import has_retired, retired_among
from spamfilter.store.ledger.records import State
from spamfilter.store.ledger.senders import kept_excerpts
from spamfilter.store.local.deliveries import flagged_among
from spamfilter.store.packing import ExcerptRow, excerpt_rows
from spamfilter.store.store import Store
from spamfilter.text.identity import header_span, is_long, message_id
from spamfilter.text.mail import Mail
from spamfilter.text.reading import read_excerpts
from spamfilter.text.tokens import stemmer, tokenize

KNOWN, MARKED, JUNKED = "learned already", "that you marked otherwise", "that we filed as spam ourselves"
REPEATED, DISPUTED = "found twice", "found as both spam and good mail, and learned as good"
RETIRED = "retired to stay within the budget"
_STATUS = b"-Status: "


class Training(NamedTuple):
    """What one `train` did."""

    change: int | None
    """Its number in the history, or None if nothing was new."""
    learned: dict[str, int]
    skipped: dict[str, int]
    """How many messages were passed over, by a phrase that says why."""


class Recipe(NamedTuple):
    """A store's model. None leaves a part as it is."""

    model: str | None = None
    alpha: float | None = None
    stem: str | None = None

    def applied_to(self, state: State) -> State:
        """Raises `UsageError` for a model, α or language that does not exist."""
        model = self.model or state.model
        alpha = self.alpha if self.alpha is not None or model != state.model else state.alpha
        stem = state.stem if self.stem is None else "" if self.stem == "none" else self.stem
        if find_model(model, alpha).alpha == find_model(model).alpha:
            alpha = None
        if self.stem and stem:
            stemmer(stem)
        return state._replace(model=model, alpha=alpha, stem=stem)


def train(store: Store, user: str, mails: Iterable[Mail], recipe: Recipe, workers: int | None = 1) -> Training:
    """Learn each mail under its `label`, unless it is known, marked, or was filed as spam by this filter."""
    ledger, skipped = store.ledger, Counter[str]()
    stem = _state_under(store, user, recipe).stem
    store.check_writable()
    plan = _TrainingPlan(store, user, skipped)
    with closing(Spool(store.path)) as spool:
        jobs = plan.unread(of_the_stores_kind(store, mails))
        for ids, (excerpts, rows) in spread(partial(_read, stem), jobs, workers):
            with store.failures():
                spool.add(ids, rows, excerpts)
        with store.change(user, "train") as begin:
            labels = plan.changed_labels()
            if not labels:
                return Training(None, {}, dict(skipped))
            state = _state_under(store, user, recipe)
            if state.stem != stem or len(ledger.kept(plan.stored)) < len(plan.stored):
                raise SpamfilterError("The store was rebuilt or erased meanwhile, so nothing was learned. Train again.")
            change = begin()
            ledger.set_state(change, state._replace(holds="mail" if plan.has_mail else state.holds or "texts"))
            retired = make_room(ledger, user, change, labels, FOLDER)
            if unwanted := retired & labels.keys():
                skipped[RETIRED] += len(unwanted)
                labels = {id: label for id, label in labels.items() if id not in unwanted}
            for id in ledger.kept(spool.places):
                del spool.places[id]  # Another process was first, and its excerpt is the one that counts.
            ledger.keep_excerpts(row for row in spool.excerpts() if row[0] in labels)
            teach(store, user, change, labels, FOLDER, workers, spool)
            learned = dict(Counter(labels.values()))
            summary = ", ".join(f"{count:,} {label}" for label, count in learned.items()) or "nothing"
            ledger.describe(change, f"learned {summary}" + f"; retired {len(retired):,}" * bool(retired))
    if not user and learned.keys() - {SPAM}:
        recount_shared(store)
    return Training(change, learned, dict(skipped))


class _TrainingPlan:
    """Which label each message should have, and which messages the store has yet to read."""

    def __init__(self, store: Store, user: str, skipped: Counter[str]) -> None:
        self._store, self._user, self._skipped = store, user, skipped
        self._labels: dict[str, str] = {}
        junked = set(store.ledger.junked())
        self._junked = junked - {id for id, old in store.ledger.lessons(user, junked).items() if old.origin == MARK}
        self.stored: set[str] = set()
        self.has_mail = False

    def unread(self, mails: Iterable[Mail]) -> Iterator[tuple[list[str], tuple[list[str], list[bytes | str]]]]:
        ledger = self._store.ledger
        is_new, is_full = not ledger.users(), has_retired(ledger, self._user)
        for batch in batched(mails):
            ids = [message_id(mail.content, mail.repeat) for mail in batch]
            own = own_verdicts(self._store, ids, batch)
            fresh = {id: mail.content for id, mail in zip(ids, batch, strict=True) if self._note(id, mail, id in own)}
            for id in self._retired_among(fresh) if is_full else ():
                self._skipped[RETIRED] += 1
                del fresh[id], self._labels[id]
            for id, twin in () if is_new else self._twins_among(fresh):
                fresh[twin], self._labels[twin] = fresh.pop(id), self._labels.pop(id)
            for id in () if is_new else ledger.kept(fresh):
                self.stored.add(id)
                del fresh[id]
            if fresh:
                yield list(fresh), (list(fresh), list(fresh.values()))

    def changed_labels(self) -> dict[str, str]:
        labels = dict(self._labels)
        for id, lesson in self._store.ledger.lessons(self._user, labels).items():
            if lesson.label == labels[id] or lesson.origin == MARK:
                self._skipped[KNOWN if lesson.label == labels.pop(id) else MARKED] += 1
        return labels

    def _twins_among(self, contents: Mapping[str, bytes | str]) -> list[tuple[str, str]]:
        """Each id whose label would land on another text, with the id to learn it under instead."""
        ledger = self._store.ledger
        long = [id for id, content in contents.items() if isinstance(content, bytes) and is_long(content)]
        relabelled = [id for id, old in ledger.lessons(self._user, long).items() if old.label != self._labels[id]]
        texts = zip(relabelled, read_excerpts(map(contents.__getitem__, relabelled)), strict=True)
        lesson_ids = kept_apart(texts, partial(kept_excerpts, ledger))
        return [(id, twin) for id, twin in zip(relabelled, lesson_ids, strict=True) if twin != id]

    def _retired_among(self, ids: Iterable[str]) -> set[str]:
        ledger, user = self._store.ledger, self._user
        retired = retired_among(ledger, user, ids)
        return retired - ledger.lessons(user, retired).keys()

    def _note(self, id: str, mail: Mail, is_own_verdict: bool) -> bool:
        """Whether this is the first time that the message comes up, and it may be learned."""
        label = check_label(mail.label or "")
        self.has_mail |= isinstance(mail.content, bytes)
        if label == SPAM and (id in self._junked or is_own_verdict):
            self._skipped[JUNKED] += 1
        elif (earlier := self._labels.get(id)) is None:
            self._labels[id] = label
            return True
        else:
            self._skipped[DISPUTED if (earlier == SPAM) != (label == SPAM) else REPEATED] += 1
            # Whatever the order: a folder's name beats plain ham, and any good label beats spam.
            self._labels[id] = min(earlier, label, key=lambda name: (name == SPAM, name == "ham", name))
        return False


def own_verdicts(store: Store, ids: Sequence[str], mails: Sequence[Mail]) -> set[str]:
    """The spam among these that `filter` or `serve` called so: by our header or, as that may be lost, our record."""
    spam = {id: mail.content for id, mail in zip(ids, mails, strict=True) if check_label(mail.label or "") == SPAM}
    flagged = {id for id, content in spam.items() if _bears_our_flag(content, id)}
    if spam and store.recent.path.exists():
        with suppress(SpamfilterError):
            flagged |= flagged_among(store.recent, spam)
    return flagged


def _bears_our_flag(content: bytes | str, id: str) -> bool:
    """Our status header, under any prefix, names the message's own id."""
    if isinstance(content, str) or (end := find(content, f"id={id}".encode(), 0, 1 << 16)) < 0:
        return False
    return end < header_span(content)[1] and content.startswith(b"Yes", content.rfind(_STATUS, 0, end) + len(_STATUS))


def _state_under(store: Store, user: str, recipe: Recipe) -> State:
    state = store.ledger.state()
    wanted = recipe.applied_to(state)
    if wanted != state and (user or store.ledger.labels()):
        raise UsageError(f"This store is trained with the {state.model} model. Change that with `spamfilter rebuild`.")
    return wanted


def _read(stem: str, job: tuple[list[str], list[bytes | str]]) -> tuple[list[ExcerptRow], Rows]:
    excerpts = read_excerpts(job[1])
    return excerpt_rows(job[0], excerpts), tokenize(excerpts, stem)
