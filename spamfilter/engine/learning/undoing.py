"""Undoing one change, or all since a moment. `standing.py` says what is in force afterwards."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from spamfilter.engine.learning.history import Entry, entry
from spamfilter.engine.learning.sharing import shared_change
from spamfilter.engine.learning.standing import (
    Originals,
    enforce_labels_and_settings,
    enforce_weights,
    standing_place,
    teaches,
)
from spamfilter.errors import SpamfilterError
from spamfilter.store.database import BEYOND_ANY_ROW
from spamfilter.store.ledger.erasing import recall_retired
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.moves import adopt_returns, has_moved
from spamfilter.store.ledger.records import Change
from spamfilter.store.ledger.senders import ruled_on
from spamfilter.store.ledger.undoing import newest_first, newest_undo_of
from spamfilter.store.store import Store


class Undoing(NamedTuple):
    change: int
    undone: Entry
    moved: int
    """How many messages went back to where they were."""
    junked: int
    """How many of those went back to Junk."""
    original: Entry
    """What it comes down to: the undone change or, if that was an undo, the change that it was about."""

    @property
    def is_redo(self) -> bool:
        """Whether the original change stands again."""
        return not self.original.change.undone_by


class Rollback(NamedTuple):
    undoings: list[Undoing]
    kept: list[Change]
    """The changes that cannot be undone: they erased text, or are too old."""


def undo(store: Store, user: str, number: int | None, workers: int | None) -> Undoing:
    """Reverse a change, by default the newest that still stands."""
    return _undo(store, user, number, workers)


def undo_since(store: Store, user: str, time: float, workers: int | None) -> Rollback:
    """Let the changes stand that stood at that time, and no others. If it is cut short, it can be run again."""
    ledger, originals = store.ledger, Originals(store.ledger)
    turned: dict[int, Change] = {}
    for change in takewhile(lambda change: change.time >= int(time), newest_first(ledger, user)):
        original = originals[change.number]
        if change.kind == "share":  # It follows the users' marks, which stand.
            continue
        if not turned.pop(original.number, None):  # Two turns cancel out.
            turned[original.number] = original
    kept = [original for original in turned.values() if original.kind == "forget" or original.expired]
    wanted = [original for original in turned.values() if original not in kept]
    undoings = []
    for original in wanted:
        number, is_last = original.undone_by or original.number, original is wanted[-1]
        undoings.append(_undo(store, user, number, workers, wanted[:-1], is_last))
    return Rollback(undoings, kept)


def _undo(
    store: Store,
    user: str,
    number: int | None,
    workers: int | None,
    series: Sequence[Change] = (),
    is_last: bool = True,
) -> Undoing:
    """Weighing waits for the last undo of several. `series` has the changes that the others are about."""
    ledger, moved = store.ledger, 0
    target = _undoable(store, user, number)  # Before the store is made or locked.
    if has_moved(ledger, user):  # Mail goes back first: if that is cut short, the same undo can be run again.
        number, moved = target.number, _put_mail_in_place(store, user, target)
    with shared_change(store, user, "undo") as begin:
        target = _undoable(store, user, number)
        undone = entry(store, target)
        change = begin(undoes=_last_turn(ledger, target).number)
        original = Originals(ledger)[change]
        enforce_labels_and_settings(ledger, change, original)
        if is_last and (taught := [one for one in (*series, original) if teaches(ledger, one)]):
            enforce_weights(store, user, change, taught, workers)
        recall_retired(ledger, original.number)
        adopt_returns(ledger, user, change)
        ledger.describe(change, f"{'undid' if original.undone_by else 'redid'} {original.number}: {original.summary}")
        junked = sum(move.is_junk for move in ledger.moves_in(change))
        undoing = Undoing(change, undone, moved, junked if moved else 0, entry(store, original))
    return undoing._replace(moved=moved + _bring_back_cleared(store, user, original, change))


def _bring_back_cleared(store: Store, user: str, original: Change, undo: int) -> int:
    """A block junks its sender's mail, and so may a spam mark, which ends their standing."""
    ledger = store.ledger
    if original.kind not in ("mark", "sender") or not has_moved(ledger, user):
        return 0
    from spamfilter.engine.moves.clearing import harmed_by_marks
    from spamfilter.engine.moves.returning import bring_back_from

    senders = harmed_by_marks(store.excerpts(ledger.marked_in(original))).union(ruled_on(ledger, original.number))
    return bring_back_from(store, user, senders, original.time, undo)


def _put_mail_in_place(store: Store, user: str, target: Change) -> int:
    from spamfilter.engine.moves.returning import take_back

    ledger, originals = store.ledger, Originals(store.ledger)
    original = originals[target.number]
    place_for = partial(standing_place, ledger, originals, original)
    return take_back(store, user, original, _last_turn(ledger, target), place_for)


def _last_turn(ledger: Ledger, change: Change) -> Change:
    """A change that was undone and redone stands through that redo, so the redo is what an undo of it reverses."""
    while later := newest_undo_of(ledger, change):
        change = later
    return change


def _undoable(store: Store, user: str, number: int | None) -> Change:
    change = _next_to_undo(store, user) if number is None else store.ledger.change(min(number, BEYOND_ANY_ROW))
    if change is None or change.user != user:
        raise SpamfilterError(
            "There is nothing to undo." if number is None else f"There is no change {number}. See `spamfilter history`."
        )
    if change.undone_by:
        raise SpamfilterError(f"Change {change.number} was undone already, by change {change.undone_by}.")
    if Originals(store.ledger)[change.number].expired:
        raise SpamfilterError(f"Change {change.number} is too old to undo. Use `mark` or `forget` on its messages.")
    if change.kind == "forget":
        raise SpamfilterError(
            f"Change {change.number} ({change.summary}) erased text and cannot be undone; `mark` or `train` can learn"
            f" it again.{_way_past(store, user, change)}"
        )
    return change


def _next_to_undo(store: Store, user: str) -> Change | None:
    """A `forget` stops a plain `undo`, which was probably meant for it, until the user has undone something older."""
    last = store.ledger.last_standing(user)
    if last and last.kind == "share" and not store.ledger.edits(last, 1)[1]:  # It would share what too few report.
        own = (one for one in newest_first(store.ledger, user) if one.kind != "share")
        last = next((one for one in own if not one.undoes and not one.undone_by), None)
    if last is None or last.kind != "forget":
        return last
    reached = last.number
    for change in store.ledger.changes(user):
        if change.undone_by:
            continue
        if change.undoes:
            reached = min(reached, change.undoes)
        elif change.kind != "forget" or change.number <= reached:
            return change
    return None


def _way_past(store: Store, user: str, forgetting: Change) -> str:
    for change in store.ledger.changes(user):
        is_undoable = change.kind not in ("forget", "undo") and not change.undone_by and not change.expired
        if is_undoable and change.number < forgetting.number:
            return f" To reverse the change before it ({change.summary}), use `spamfilter undo {change.number}`."
    return ""
