"""What was judged lately. It lives beside the ledger, so that recording it never waits for training."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from spamfilter.errors import SpamfilterError
from spamfilter.judging.twins import may_have_twin, twin_id
from spamfilter.store.database import LISTED, DamagedError, Database, listed
from spamfilter.store.migration import Steps
from spamfilter.store.packing import unpack
from spamfilter.store.user_rows import delete_rows, lowering_names, move_rows

MAX_SIGHTINGS = 500_000
MAX_AGE_DAYS = 90
MAX_TEXTS = 3000

_SCHEMA = """
CREATE TABLE sightings (
    id TEXT NOT NULL, source TEXT NOT NULL, position INTEGER NOT NULL, key TEXT NOT NULL, verdict TEXT NOT NULL,
    score REAL NOT NULL, reason TEXT NOT NULL, time INTEGER NOT NULL, user TEXT NOT NULL, UNIQUE (id, user)
);
CREATE TABLE texts (
    id TEXT NOT NULL, user TEXT NOT NULL, score REAL NOT NULL, sketch BLOB NOT NULL, UNIQUE (id, user)
);
CREATE TABLE excerpts (id TEXT PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE flagged (id TEXT NOT NULL, user TEXT NOT NULL, UNIQUE (id, user));
CREATE TABLE recipients (
    sender BLOB NOT NULL, user TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL, UNIQUE (sender, user)
);
"""
_STEPS: Steps = {2: [lowering_names(move_rows)]}


class Sighting(NamedTuple):
    """Where a message was last judged, and how."""

    id: str
    source: str
    position: int
    key: str
    verdict: str
    score: float
    reason: str
    time: int


Text = tuple[str, float, bytes, bytes]

_SIGHTING = f"SELECT {', '.join(Sighting._fields)} FROM sightings"


class Recent(Database):
    """Scanning again brings all of it back, so a damaged file is deleted and the record starts anew."""

    schema = _SCHEMA
    version = 2
    steps = _STEPS
    synchronous = "OFF"
    patience = 30

    def all(self, sql: str, *values: object) -> list[Any]:
        is_alone = not self.in_transaction
        try:
            return super().all(sql, *values)
        except DamagedError:
            if not is_alone:
                raise
            return super().all(sql, *values)

    def record(self, user: str, sightings: Iterable[Sequence[Any]], texts: Sequence[Text]) -> None:
        """Keep sightings and, for some, the id, score, sketch and packed excerpt. The oldest records make way."""
        rows = [(id, _storable(source), at, _storable(key), *rest, user) for id, source, at, key, *rest in sightings]
        try:
            self._record(user, rows, texts)
        except DamagedError:
            self._record(user, rows, texts)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """A write transaction for any number of calls to `record`. The oldest records make way once, at its end."""
        is_outermost = not self.in_transaction
        with self.transaction(write=True):
            yield
            if is_outermost:
                self._expire()

    def sightings(self, user: str, ids: Iterable[str]) -> dict[str, Sighting]:
        rows = self.all(f"{_SIGHTING} WHERE user = ? AND {LISTED}", user, listed(ids))
        return {
            id: Sighting(id, os.fsdecode(source), at, os.fsdecode(key), *rest) for id, source, at, key, *rest in rows
        }

    def verdicts_since(self, user: str, moment: float) -> Counter[str]:
        """How many messages got each verdict; for the site, from anyone."""
        sql = "SELECT verdict, count(*) FROM sightings WHERE time >= ? AND ? IN ('', user) GROUP BY verdict"
        return Counter(dict(self.all(sql, moment, user)))

    def ids_starting(self, prefix: str, user: str) -> list[str]:
        """A few of the messages that were judged for the user or the site; for the site, for anyone."""
        sql = "SELECT DISTINCT id FROM sightings WHERE id >= ? AND id < ? AND (user = '' OR ? IN ('', user)) LIMIT 2"
        return [id for (id,) in self.all(sql, prefix, prefix + "g", user)]

    def texts(self, user: str) -> list[tuple[str, float, bytes]]:
        """The id, score and sketch of each message whose excerpt is kept, oldest first."""
        return self.all("SELECT id, score, sketch FROM texts WHERE user = ? ORDER BY rowid", user)

    def kept_ids(self, user: str) -> list[str]:
        """The recently judged messages whose text is kept, newest first."""
        return [id for (id,) in self.all("SELECT id FROM texts WHERE user = ? ORDER BY rowid DESC", user)]

    def kept_ids_decided_by(self, user: str, reason: str) -> list[str]:
        sql = "SELECT id FROM texts CROSS JOIN sightings USING (id, user) WHERE user = ? AND reason = ?"
        return [id for (id,) in self.all(sql, user, reason)]

    def rescore(self, user: str, scores: Sequence[tuple[str, float]]) -> None:
        """Bring the scores that `texts` gives up to date."""
        if scores:
            with self.transaction(write=True):
                self.each("UPDATE texts SET score = ?2 WHERE id = ?1 AND user = ?3", ((*row, user) for row in scores))

    def packed(self, ids: Iterable[str]) -> dict[str, bytes]:
        return dict(self.all(f"SELECT id, packed FROM excerpts WHERE {LISTED}", listed(ids)))

    def erase(self, ids: Collection[str] | None, user: str) -> bool:
        """Forget that the user saw these messages, or any; for the site, that anyone did. Says whether they had."""
        had_seen = False
        with suppress(DamagedError):  # Then the whole file is gone.
            with self.transaction(write=True):
                if ids is None:
                    ids = self.kept_ids(user)
                    had_seen = delete_rows(self.all, user)
                ids = {*ids, *self._learned_as_twins(ids)}
                for table in "sightings", "texts", "flagged", "recipients":
                    sql = f"DELETE FROM {table} WHERE ? IN ('', user) AND {LISTED} RETURNING 1"
                    had_seen |= bool(self.all(sql, user, listed(ids)))
                self._drop_unused_excerpts(ids)
            if had_seen:
                self.scrub()
        return had_seen

    def erase_delivered_texts(self) -> None:
        """Those of all mail that is in no mailbox that was scanned."""
        delivered = "SELECT 1 FROM sightings WHERE (id, user, source) = (texts.id, texts.user, '')"
        with suppress(DamagedError):
            with self.transaction(write=True):
                ids = [id for (id,) in self.all(f"DELETE FROM texts WHERE EXISTS ({delivered}) RETURNING id")]
                self._drop_unused_excerpts(ids)
            self.scrub()

    def repair(self) -> bool:
        """Whether the file was damaged, and so has been deleted."""
        try:
            if super().all("PRAGMA integrity_check(1)") != [("ok",)]:
                raise self.damaged("it fails SQLite's check")
        except DamagedError:
            return True
        return False

    def damaged(self, cause: object) -> DamagedError:
        self.discard()
        return DamagedError(f"{self.path} is damaged ({cause}). Delete it: it only records recent scans.")

    def _check_version(self, version: int) -> None:
        if not 1 <= version <= self.version:
            raise sqlite3.DatabaseError("it has another format")

    def _record(self, user: str, sightings: Sequence[Sequence[object]], texts: Sequence[Text]) -> None:
        with self.recording():
            self.each("REPLACE INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sightings)
            self.each("REPLACE INTO texts VALUES (?, ?, ?, ?)", ((id, user, *rest) for id, *rest, _ in texts))
            # The text goes with the newest sighting, which may be of a twin.
            sql = "INSERT INTO excerpts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET packed = ?2 WHERE packed != ?2"
            self.each(sql, ((id, packed) for id, *_, packed in texts))

    def _expire(self) -> None:
        young = "SELECT rowid FROM sightings WHERE time > ? ORDER BY rowid LIMIT 1"
        first_kept = f"max(({young}), (SELECT max(rowid) FROM sightings) - {MAX_SIGHTINGS - 1})"
        old = f"rowid < {first_kept}"
        cutoff = time.time() - MAX_AGE_DAYS * 86400
        unsighted = f"(id, user) IN (SELECT id, user FROM sightings WHERE {old})"
        dropped = self.all(f"DELETE FROM texts WHERE {unsighted} RETURNING id", cutoff)
        self.all(f"DELETE FROM sightings WHERE {old}", cutoff)
        surplus = max(0, self.one("SELECT count(*) FROM texts") - MAX_TEXTS)
        oldest = "SELECT rowid FROM texts ORDER BY rowid LIMIT ?"
        dropped += self.all(f"DELETE FROM texts WHERE rowid IN ({oldest}) RETURNING id", surplus)
        self._drop_unused_excerpts([id for (id,) in dropped])

    def _learned_as_twins(self, lesson_ids: Collection[str]) -> Iterator[str]:
        """The ids of the texts here that the ledger would keep under one of these others."""
        for id, packed in self.all("SELECT id, packed FROM excerpts"):
            with suppress(SpamfilterError):
                if may_have_twin(excerpt := unpack([packed])[0]) and twin_id(id, excerpt) in lesson_ids:
                    yield id

    def _drop_unused_excerpts(self, ids: Collection[str]) -> None:
        unused = "NOT EXISTS (SELECT 1 FROM texts WHERE texts.id = excerpts.id)"
        self.all(f"DELETE FROM excerpts WHERE {LISTED} AND {unused}", listed(ids))


def _storable(name: str) -> str | bytes:
    """A file's name need not be text."""
    return name if name.isascii() else os.fsencode(name)
