"""A mark, and what it changed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from spamfilter.engine.finding import Found
from spamfilter.engine.kinds import MAIL, require_mail_store
from spamfilter.engine.learning.budget import make_room
from spamfilter.engine.learning.sharing import shared_change
from spamfilter.engine.learning.teaching import teach
from spamfilter.errors import SpamfilterError
from spamfilter.judging.calibration import Calibration
from spamfilter.judging.learner import BATCH
from spamfilter.judging.lessons import MARK
from spamfilter.judging.near_copies import CANDIDATE
from spamfilter.judging.twins import kept_apart
from spamfilter.judging.verdicts import Judge, Judgement
from spamfilter.labels import HAM, SPAM, check_label, label_for
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.moves import has_moved
from spamfilter.store.ledger.senders import kept_excerpts
from spamfilter.store.packing import excerpt_rows
from spamfilter.store.store import Store
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.sketch import SketchIndex, from_bytes

_FIRST_LOOK = 32
_MAX_MARKS_COMPARED = 100
"""Each is compared with all recent mail, so of a larger batch these stand for the rest."""
_WRONG_WAY_COST = 2
"""A mark seldom moves a score away from its own label, so a threshold on that side counts as further off."""
_PUSH_ON_UNLIKE_MAIL = 0.02
"""Against 1 on a copy. Any mail shares a few words with the mark."""


class Shift(NamedTuple):
    before: Judgement
    after: Judgement


class Correction(NamedTuple):
    label: str
    """As it was recorded: `Junk` is `spam`."""
    change: int | None
    """Its number in the history, or None if the messages were marked so already."""
    marked: list[Shift]
    others: list[Shift]
    """Recently judged messages whose verdict changed with it."""
    moved: int = 0
    """How many messages were filed elsewhere: marked ones, and those that came back with them."""
    waiting: bool = False
    """The shared ledger could not be reached, so the mark is kept on this host until it can."""
    may_be_more: bool = False
    """A brief look stopped while changes were still turning up, so `others` may lack some."""


def mark(
    store: Store,
    user: str,
    label: str,
    messages: Sequence[Found],
    file: bool,
    prove: bool,
    workers: int | None = 1,
    briefly: bool = False,
) -> Correction:
    label = check_label(label_for(label, store.ledger.labels()))
    found = {message.id: message for message in messages}
    ids, excerpts = list(found), [message.excerpt for message in found.values()]
    store.models.judge(user)  # Loaded before the lock is taken.
    with store.change(user, "mark"):
        before = store.models.judge(user)
        change = learn_marks(
            store, user, label, _by_lesson_id(store, ((one.id, one.excerpt) for one in messages)), workers
        )
    after = store.models.judge(user) if change else before
    shifts = [
        Shift(old._replace(mail=found[old.id].mail), new._replace(mail=found[old.id].mail))
        for old, new in _judged_twice(before, after, ids, excerpts)
    ]
    others: list[Shift] = []
    may_be_more = False
    if change and prove:
        with suppress(SpamfilterError):
            ranked, copies = _likeliest_to_change(store, user, after.calibration, label, [new for _, new in shifts])
            others, may_be_more = _others_changed(store, user, before, after, ranked, copies if briefly else None)
    moved = file_marked(store, user, change, label, messages, file)
    return Correction(label, change, shifts, others, moved, may_be_more=may_be_more)


def learn_marks(
    store: Store, user: str, label: str, excerpts: Mapping[str, Excerpt], workers: int | None = 1, asked: float = 0
) -> int | None:
    """The ledger's part of a mark. Returns the change, or None if all were marked so already.

    `asked` is the time at which the user made the mark, if that is not now.
    """
    ledger = store.ledger
    store.models.learner(user)  # Nothing that is derived during a change is kept for the next.
    with shared_change(store, user, "mark") as begin:
        excerpts = _by_lesson_id(store, excerpts.items())
        known = ledger.lessons(user, excerpts)
        marked_so = {id for id, lesson in known.items() if (lesson.label, lesson.origin) == (label, MARK)}
        if not (labels := {id: label for id in excerpts if id not in marked_so}):
            return None
        if has_mail := any(excerpt.is_mail for excerpt in excerpts.values()):
            require_mail_store(store)
        change = begin()
        if has_mail and not user:
            ledger.set_state(change, ledger.state()._replace(holds=MAIL))
        ledger.keep_excerpts(excerpt_rows(list(excerpts), list(excerpts.values())))
        make_room(ledger, user, change, labels, MARK)
        teach(store, user, change, labels, MARK, workers, asked=asked)
        ledger.describe(change, f"marked {len(labels):,} as {label}")
    return change


def file_marked(store: Store, user: str, change: int | None, label: str, messages: Sequence[Found], file: bool) -> int:
    """Bring good mail back from Junk and, with `file`, move all of it to where it belongs. Counts the moves."""
    if not file and (label == SPAM or not has_moved(store.ledger, user)):
        return 0
    from spamfilter.engine.moves.filing import follow_mark

    return follow_mark(store, user, change, label, list({one.id: one for one in messages}.values()), file)


def meant_label(ledger: Ledger, user: str, id: str, answer: str) -> str:
    """The label for a message that the user calls `spam` or `ham`. Good mail keeps the folder it was learned under."""
    lesson = ledger.lessons(user, [id]).get(id)
    return lesson.label if answer == HAM and lesson and lesson.label != SPAM else answer


def _by_lesson_id(store: Store, messages: Iterable[tuple[str, Excerpt]]) -> dict[str, Excerpt]:
    return kept_apart(messages, partial(kept_excerpts, store.ledger))


def _others_changed(
    store: Store, user: str, before: Judge, after: Judge, ranked: Sequence[str], enough: int | None
) -> tuple[list[Shift], bool]:
    """Judge recent mail twice, in order, for as long as changes turn up or until `enough` have been judged.

    Also says whether it stopped for the second reason.
    """
    shifts: list[Shift] = []
    is_cut_short = False
    while look := ranked[len(shifts) : max(_FIRST_LOOK, 2 * len(shifts))]:
        if is_cut_short := enough is not None and len(shifts) > enough:
            break
        shifts += _judged_twice(before, after, look, store.excerpts(look))
        if all(old.verdict == new.verdict for old, new in shifts[len(shifts) // 2 :]):
            break
    with suppress(SpamfilterError):  # The next mark ranks by these.
        store.recent.rescore(user, [(new.id, new.score) for _, new in shifts])
    return [shift for shift in shifts if shift.before.verdict != shift.after.verdict], is_cut_short


def _likeliest_to_change(
    store: Store, user: str, band: Calibration, label: str, marked: Sequence[Judgement]
) -> tuple[list[str], int]:
    """Recent mail, and how much of it may be near copies. Those come first, then what needs the least push."""
    own = {judgement.id for judgement in marked}
    recent = [text for text in store.recent.texts(user) if text[0] not in own]
    if not recent:
        return [], 0
    ids, scores, sketches = zip(*recent, strict=True)
    likeness = (
        SketchIndex.of(one.sketch for one in marked[:_MAX_MARKS_COMPARED]).likeness(from_bytes(sketches)).max(axis=1)
    )
    ahead = np.subtract.outer([band.ham_below, band.spam_from], scores) * (1 if label == SPAM else -1)
    gap = np.maximum(ahead, -_WRONG_WAY_COST * ahead).min(axis=0)
    push = _PUSH_ON_UNLIKE_MAIL + likeness**2
    distance = np.where(likeness >= CANDIDATE, 0, gap / push)
    return [ids[number] for number in distance.argsort(kind="stable").tolist()], int((likeness >= CANDIDATE).sum())


def _judged_twice(before: Judge, after: Judge, ids: Sequence[str], excerpts: Sequence[Excerpt]) -> Iterator[Shift]:
    for start in range(0, len(ids), BATCH):
        some_ids, some = ids[start : start + BATCH], excerpts[start : start + BATCH]
        rows = after.scorer.rows(some)
        yield from map(Shift, before.judge_rows(some_ids, some, rows), after.judge_rows(some_ids, some, rows))
