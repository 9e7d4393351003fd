"""Changes made at the workbench, and the evidence that they worked."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spamfilter.engine.filing import follow_mark
from spamfilter.engine.finding import Found
from spamfilter.engine.judging.verdicts import NEAR_COPY
from spamfilter.engine.learning.correcting import Shift
from spamfilter.engine.learning.history import Entry
from spamfilter.engine.learning.labels import meant_label
from spamfilter.engine.review.workbench import Workbench
from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes.base import Mail
from spamfilter.store.reviewing import kept_ids_decided_by, last_mark, moves_of

HISTORY_PAGE = 40


class Proof(NamedTuple):
    summary: str
    change: int | None
    """Its number in the history, or None if nothing changed."""
    era: int
    """While the workbench is in this era, `Workbench.changed` is this change's doing."""
    shift: Shift | None = None
    """The message that it was about."""
    moved: int = 0
    trouble: str = ""
    """Why mail was not filed, though the lesson was learned."""
    undid: bool = False

    def copies(self, bench: Workbench) -> int:
        """How many open near copies follow the marked message."""
        return bench.followers()[self.shift.after.id] if self.shift and not self.undid else 0

    def others(self, bench: Workbench) -> list[Shift] | None:
        """Other open messages whose verdict it changed, or None if the filter has changed again since."""
        if bench.era != self.era or self.change is None:
            return None
        return [shift for shift in bench.changed if not self.shift or shift.after.id != self.shift.after.id]


class Record(NamedTuple):
    entry: Entry
    caught: int | None
    """For a correction that stands, how many other messages followed it as near copies."""


def mark(bench: Workbench, id: str, label: str) -> Proof:
    """Mark one message, and file it together with the open near copies that follow it.

    Only that message is learned. Which copies follow is the verdict's decision, so a forgery never takes the
    real sender's mail with it.
    """
    bench.refresh()
    found = bench.find(id)
    done = bench.filter.mark(meant_label(bench.memory, found.id, label), found, prove=False)
    bench.refresh(found.id)
    if bench.pile.has_filable:
        bench.finish_group()
    copies = [copy for copy, original in bench.pile.follows.items() if original == found.id]
    moved, trouble = done.moved, ""
    try:
        if filable := _where_now(bench, [found.id, *copies]):
            moved += follow_mark(bench.memory, done.change, label, filable, file=True)
            bench.refresh()
    except (SpamfilterError, OSError) as error:
        trouble = str(error)
    summary = f"Marked as {label}" if done.change else f"Already marked as {label}"
    return Proof(summary, done.change, bench.era, done.marked[0], moved, trouble)


def undo(bench: Workbench, number: int | None = None) -> Proof:
    """Reverse a change. By default that is the newest correction, so that one key too many cannot undo the training."""
    bench.refresh()
    number = number or last_mark(bench.memory.ledger, bench.memory.user)
    if number is None:
        raise SpamfilterError("There is no correction to undo. Other changes can be undone in the history.")
    before, done = bench.judge, bench.filter.undo(number)
    bench.refresh(done.undone.id)
    shift = None
    if done.undone.id:
        with suppress(SpamfilterError):
            found = bench.find(done.undone.id)
            shift = Shift(*(judge.judge([found.id], [found.excerpt])[0] for judge in (before, bench.judge)))
    return Proof(f"Undone: {done.undone.change.summary}", done.change, bench.era, shift, moved=done.moved, undid=True)


def set_strictness(bench: Workbench, strictness: int) -> Proof:
    bench.refresh()
    era = bench.era
    bench.filter.configure(strictness)
    bench.refresh()
    change = bench.memory.ledger.head(bench.memory.user)[0] if bench.era != era else None
    return Proof(f"Strictness is {strictness}", change, bench.era)


def records(bench: Workbench, page: int) -> tuple[list[Record], bool]:
    """One page of the history, newest first, and whether there is more."""
    entries = bench.filter.history(page * HISTORY_PAGE + 1)[(page - 1) * HISTORY_PAGE :]
    caught, ledger = bench.followers() + _recent_followers(bench), bench.memory.ledger

    def record(entry: Entry) -> Record:
        if entry.change.kind != "mark" or entry.change.undone_by:
            return Record(entry, None)
        return Record(entry, sum(caught[id] for id in ([entry.id] if entry.id else ledger.marked_in(entry.change))))

    return list(map(record, entries[:HISTORY_PAGE])), len(entries) > HISTORY_PAGE


def _recent_followers(bench: Workbench) -> Counter[str]:
    """Repeats that were caught as mail arrived, and are not open."""
    with suppress(SpamfilterError):
        caught = kept_ids_decided_by(bench.memory.store.recent, bench.memory.user, NEAR_COPY)
        ids = [id for id in caught if id not in bench.pile.numbers]
        return Counter(one.copy_of for one in bench.judge.judge(ids, bench.memory.excerpts(ids)) if one.copy_of)
    return Counter()


def _where_now(bench: Workbench, ids: Sequence[str]) -> list[Found]:
    """Those open messages that can be filed, each where our own moves have left it."""
    places = {id: [mail for mail in bench.pile.places.get(id, ()) if mail.key] for id in ids}
    for move in moves_of(bench.memory.ledger, bench.memory.user, ids):
        arrived = Mail(b"", move.destination, key=move.key or "")
        origin = move.origin, move.origin_key
        places[move.id] = [arrived if (mail.source, mail.key) == origin else mail for mail in places[move.id]]
    return [bench.find(id)._replace(mail=mail) for id, mails in places.items() for mail in mails]
