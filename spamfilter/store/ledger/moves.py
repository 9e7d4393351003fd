"""What filing asks of the ledger's moves. A row without a key is an intention, which has yet to be settled."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from spamfilter.store.database import AMONG, listed
from spamfilter.store.ledger.ledger import IS_NEW_MARK, Ledger
from spamfilter.store.ledger.records import Move

UNADOPTED = 0
"""The change of the moves that an undo makes before it has a number."""
OUTLIVED = -1
"""The change of the moves whose own change a `restore` has dropped."""

_OF_THIS_HOST = "? IN ('', host)"
_ROW = f"SELECT rowid, change, time, host, {', '.join(Move._fields)} FROM moves"


class MoveRow(NamedTuple):
    number: int
    change: int
    time: int
    move: Move
    host: str = ""
    """Of those that share the ledger, the one that made it."""
    trail: tuple[Move, ...] = ()
    """From `standing`: all the moves of this copy, with this one last."""
    changes: tuple[int, ...] = ()
    """The change of each of those."""


def _rows(ledger: Ledger, condition: str, *values: object) -> list[MoveRow]:
    rows = ledger.all(f"{_ROW} WHERE {condition} ORDER BY rowid", *values)
    return [MoveRow(number, change, time, Move._make(move), host) for number, change, time, host, *move in rows]


def unsettled(ledger: Ledger, user: str) -> list[MoveRow]:
    """Only this host's: another's may be under way this moment."""
    return _rows(ledger, f"user = ? AND key IS NULL AND {_OF_THIS_HOST}", user, ledger.database.host)


def settle(ledger: Ledger, rows: Collection[MoveRow], keys: Mapping[str, str]) -> None:
    """Confirm the intentions whose old key is in `keys`, drop the others, and tell each change as it happened."""
    outcomes = [(keys.get(row.move.origin_key), row.number) for row in rows]
    with ledger.transaction(write=True):
        ledger.each("UPDATE moves SET key = ? WHERE rowid = ?", outcomes)
        ledger.each("DELETE FROM moves WHERE key IS ? AND rowid = ?", (pair for pair in outcomes if pair[0] is None))
        for change in {row.change for row in rows}:
            describe(ledger, change)


def describe(ledger: Ledger, change: int) -> None:
    """Sum up a change that only moves mail."""
    counts = ledger.all("SELECT is_junk, count(*) FROM moves WHERE change = ? GROUP BY 1 ORDER BY 1 DESC", change)
    parts = ", ".join(f"{count:,} to {'Junk' if is_junk else 'other folders'}" for is_junk, count in counts)
    sql = "UPDATE changes SET summary = ? WHERE number = ? AND kind = 'move'"
    ledger.all(sql, f"moved {parts or 'nothing'}", change)


def drop_if_empty(ledger: Ledger, change: int) -> None:
    """Take back the newest change if it moved nothing, so that `undo` finds the one before."""
    sql = """DELETE FROM changes WHERE number = ?1 AND kind = 'move' AND number = (SELECT max(number) FROM changes)
        AND NOT EXISTS (SELECT 1 FROM moves WHERE change = ?1)"""
    with ledger.transaction(write=True):
        ledger.all(sql, change)


def adopt_returns(ledger: Ledger, user: str, change: int) -> None:
    """Make the moves that `take_back` made a part of the undo."""
    sql = f"UPDATE moves SET change = ? WHERE change = ? AND user = ? AND {_OF_THIS_HOST}"
    ledger.all(sql, change, UNADOPTED, user, ledger.database.host)


def standing(ledger: Ledger, user: str, ids: Iterable[str]) -> list[MoveRow]:
    """For each copy of these messages that we have moved, the last move."""
    last: dict[tuple[str, str, str | int], MoveRow] = {}
    for row in _rows(ledger, f"user = ? AND key IS NOT NULL AND id {AMONG}", user, listed(ids)):
        move = row.move
        before = last.pop((move.id, move.origin, move.origin_key), None)
        changes = (*before.changes, row.change) if before else (row.change,)
        trail = (*before.trail, move) if before else (move,)
        last[move.id, move.destination, move.key or row.number] = row._replace(trail=trail, changes=changes)
    return list(last.values())


def rekey(ledger: Ledger, keys: Mapping[int, str]) -> None:
    """Record the keys under which moved messages were found, by the numbers of their moves."""
    with ledger.transaction(write=True):
        ledger.each("UPDATE moves SET key = ? WHERE rowid = ?", ((key, number) for number, key in keys.items()))


def moved_before(ledger: Ledger, user: str, ids: Iterable[str], sources: Iterable[str]) -> dict[str, bool]:
    """Whether our last move in these folders was to Junk, for messages that the user has not since marked to go."""
    mark = """SELECT 1 FROM lessons INDEXED BY lessons_by_id
        WHERE lessons.id = last.id AND user = ?1 AND origin = 'mark' AND label != 'ham'"""
    sql = f"""SELECT id, is_junk FROM (
            SELECT id, is_junk, change, max(rowid) FROM moves
            WHERE user = ?1 AND key IS NOT NULL AND id {AMONG} AND origin {AMONG} GROUP BY id
        ) AS last
        WHERE NOT EXISTS ({mark} AND until IS NULL)
        OR EXISTS ({mark} AND since <= change AND (until IS NULL OR until > change))"""
    return {id: bool(is_junk) for id, is_junk in ledger.all(sql, user, listed(ids), listed(sources))}


def made_after(ledger: Ledger, user: str, number: int, sources: Iterable[str]) -> list[MoveRow]:
    return _rows(
        ledger, f"rowid > ? AND user = ? AND key IS NOT NULL AND origin {AMONG}", number, user, listed(sources)
    )


def junked_since(ledger: Ledger, user: str, time: float) -> list[MoveRow]:
    """Our moves to Junk since then that we have not reversed."""
    return _standing_in_junk(ledger, user, "time >= ?", time)


def junked_from(ledger: Ledger, user: str, senders: Iterable[str], time: float) -> list[MoveRow]:
    """As `junked_since`, for the mail of some senders."""
    return _standing_in_junk(ledger, user, f"sender != '' AND sender {AMONG} AND time >= ?", listed(senders), time)


def followers_of(ledger: Ledger, user: str, marked: Iterable[str]) -> list[MoveRow]:
    """The moves to Junk that were made for being near copies of these messages, and that we have not reversed."""
    return _standing_in_junk(ledger, user, f"follows != '' AND follows {AMONG}", listed(marked))


def _standing_in_junk(ledger: Ledger, user: str, condition: str, *values: object) -> list[MoveRow]:
    rows = {row.number: row for row in _rows(ledger, f"user = ? AND is_junk AND {condition}", user, *values)}
    return [row for row in standing(ledger, user, {row.move.id for row in rows.values()}) if row.number in rows]


def change_of_mark(ledger: Ledger, user: str, id: str) -> int | None:
    """The change that last put a mark on a message, rather than only weighed it anew."""
    sql = f"SELECT max(since) FROM lessons AS new INDEXED BY lessons_by_id WHERE id = ? AND user = ? AND {IS_NEW_MARK}"
    change: int | None = ledger.one(sql, id, user)
    return change


def moved_ids_starting(ledger: Ledger, user: str, prefix: str) -> list[str]:
    """A few of the messages that we have moved."""
    sql = "SELECT DISTINCT id FROM moves INDEXED BY moves_by_id WHERE id >= ? AND id < ? AND user = ? LIMIT 2"
    return [id for (id,) in ledger.all(sql, prefix, prefix + "g", user)]


def has_moved(ledger: Ledger, user: str) -> bool:
    return bool(ledger.all("SELECT 1 FROM moves WHERE user = ? LIMIT 1", user))


def every_move(ledger: Ledger) -> list[MoveRow]:
    return _rows(ledger, "TRUE")


def keep(ledger: Ledger, rows: Iterable[MoveRow]) -> None:
    """Add those of these moves that the ledger lacks. The mail stays moved, whatever a backup says."""

    def departure(row: MoveRow) -> tuple[str, ...]:
        return row.move.id, row.move.user, row.move.origin, row.move.origin_key

    with ledger.transaction(write=True):
        held = Counter(map(departure, every_move(ledger)))
        for row in rows:
            held[departure(row)] -= 1
            if held[departure(row)] < 0:
                ledger.record_moves(OUTLIVED, [row.move], row.time, row.host)
