"""Marks on their way to a shared ledger. They wait here, on disk, for as long as it cannot be reached."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spamfilter.store.database import BEYOND_ANY_ROW, LISTED, DamagedError, Database, listed


class WaitingMark(NamedTuple):
    time: float
    user: str
    id: str
    label: str | None
    """None asks to forget the message."""
    packed: bytes


class Outbox(Database):
    """Marks are learned in their order, in batches. Whether a batch was learned is for the ledger's receipts to say."""

    version = 1
    patience = 30
    schema = """
        CREATE TABLE marks (
            serial INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, user TEXT NOT NULL, id TEXT NOT NULL,
            label TEXT, packed BLOB NOT NULL,
            batch TEXT, sent REAL, has_changed INTEGER, refusal TEXT
        );
        CREATE INDEX marks_sent ON marks (serial, batch, sent) WHERE batch IS NOT NULL;
    """

    def __init__(self, store: Path) -> None:
        super().__init__(store / "outbox.sqlite")

    def add(self, marks: Iterable[WaitingMark]) -> int:
        """Returns the number of the last, once all are on disk."""
        with self.transaction(write=True):
            self.each(f"INSERT INTO marks ({', '.join(WaitingMark._fields)}) VALUES (?, ?, ?, ?, ?)", marks)
            last: int = self.one("SELECT max(serial) FROM marks")
        return last

    def after(self, serial: int, limit: int) -> dict[int, WaitingMark]:
        sql = f"SELECT serial, {', '.join(WaitingMark._fields)} FROM marks WHERE serial > ? ORDER BY serial LIMIT ?"
        return {serial: WaitingMark(*mark) for serial, *mark in self.all(sql, serial, limit)}

    def backlog_after(self, serial: int) -> tuple[int, float | None]:
        """How many marks there are, and when the oldest was made."""
        count, oldest = self.all("SELECT count(*), min(time) FROM marks WHERE serial > ?", serial)[0]
        return count, oldest

    def batches(self) -> Iterator[tuple[int, str]]:
        """The last mark and the name of each batch that has been sent, newest first."""
        sql = "SELECT serial, batch FROM marks WHERE batch IS NOT NULL AND serial < ? AND batch != ?"
        serial, batch = BEYOND_ANY_ROW, ""
        while rows := self.all(f"{sql} ORDER BY serial DESC LIMIT 1", serial, batch):
            serial, batch = rows[0]
            yield serial, batch

    def note_sent(self, batch: str, time: float, outcomes: Sequence[tuple[int, bool, str]]) -> None:
        """Call it before the batch is committed, with each mark's number, whether it changed anything, or why not."""
        sql = "UPDATE marks SET batch = ?, sent = ?, has_changed = ?, refusal = ? WHERE serial = ?"
        with self.transaction(write=True):
            self.each(sql, ((batch, time, *outcome, serial) for serial, *outcome in outcomes))

    def outcome(self, serial: int) -> tuple[bool, str]:
        """Of a mark that has been learned."""
        rows = self.all("SELECT has_changed, refusal FROM marks WHERE serial = ?", serial)
        return (bool(rows[0][0]), rows[0][1]) if rows else (False, "")

    def drop(self, last: int, sent_before: float) -> None:
        """Delete learned marks, which are those up to the `last`."""
        first = self.one("SELECT sent FROM marks WHERE batch IS NOT NULL ORDER BY serial LIMIT 1")
        if first is not None and first < sent_before:
            with self.transaction(write=True):
                self.all("DELETE FROM marks WHERE batch IS NOT NULL AND serial <= ? AND sent < ?", last, sent_before)

    def erase(self, user: str, ids: Iterable[str] | None, last: int, before: float) -> None:
        """Delete a user's marks, or only those on some messages, if they are up to the `last` or made `before`."""
        sql = "DELETE FROM marks WHERE ?1 IN ('', user) AND (serial <= ?2 OR time < ?3)"
        with self.transaction(write=True):
            if ids is None:
                erased = self.all(f"{sql} RETURNING 1", user, last, before)
            else:
                erased = self.all(f"{sql} AND label NOT NULL AND {LISTED} RETURNING 1", user, last, before, listed(ids))
        if erased:
            self.scrub()

    def damaged(self, cause: object) -> DamagedError:
        return DamagedError(f"{self.path} is damaged ({cause}). Delete it: only marks that still wait there are lost.")
