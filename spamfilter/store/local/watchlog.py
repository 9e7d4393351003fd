"""What we last saw in each account. It holds keys and hashes, never text, and a first run makes it anew."""

import json
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar

from spamfilter.errors import SpamfilterError
from spamfilter.store.database import AMONG, Database, listed
from spamfilter.store.ledger.moves import OUTLIVED, MoveRow
from spamfilter.store.ledger.records import Move
from spamfilter.store.local.account_log import FORGET_AFTER, AccountLog, Progress, Step, Taught
from spamfilter.store.local.watched import drop_account, rename_watcher
from spamfilter.store.migration import Steps
from spamfilter.store.user_rows import lowering_names

_SCHEMA = f"""
CREATE TABLE accounts (number INTEGER PRIMARY KEY, user TEXT, inbox TEXT, progress TEXT);
CREATE TABLE folders (
    number INTEGER PRIMARY KEY, account INTEGER, source TEXT, version TEXT, cursor TEXT DEFAULT '',
    UNIQUE (account, source)
);
CREATE TABLE places (
    folder INTEGER, key TEXT, flags INTEGER DEFAULT 0, appearance INTEGER DEFAULT 0, step INTEGER DEFAULT 0,
    fingerprint TEXT DEFAULT '', sender TEXT DEFAULT '', arrival REAL DEFAULT 0, filing INTEGER DEFAULT 0, id TEXT,
    PRIMARY KEY (folder, key)
) WITHOUT ROWID;
CREATE INDEX places_by_fingerprint ON places (fingerprint);
CREATE INDEX places_under_way ON places (folder, step) WHERE step != {Step.UNDERSTOOD};
CREATE INDEX places_in_filing ON places (folder, filing) WHERE filing > 0;
CREATE TABLE messages (
    account INTEGER, fingerprint TEXT, in_junk INTEGER, id TEXT, is_backlog INTEGER, taught INTEGER, is_dragged INTEGER,
    time INTEGER, PRIMARY KEY (account, fingerprint)
) WITHOUT ROWID;
CREATE INDEX messages_by_id ON messages (account, id) WHERE id != '';
CREATE INDEX messages_untaught ON messages (account, taught) WHERE taught < {Taught.ALL};
CREATE INDEX messages_dragged ON messages (account) WHERE is_dragged;
CREATE TABLE unseen_moves (account INTEGER, id TEXT, in_junk INTEGER);
-- A copy of our latest moves, for the `restore` of a ledger that is lost.
CREATE TABLE own_moves (time INTEGER, {", ".join(Move._fields)});
CREATE INDEX own_moves_by_time ON own_moves (time);
CREATE TABLE rescued (user TEXT, id TEXT, PRIMARY KEY (user, id));
-- What a folder held before a move into it, by which an interrupted move is recognised.
CREATE TABLE bookmarks (destination TEXT PRIMARY KEY, version TEXT, bookmark TEXT);
"""

_TO_FORMAT_2 = (
    # Every place is listed and read again, as mail that was found there. So none of it can pass for new.
    "UPDATE folders SET version = ''",
    """UPDATE places SET fingerprint = print, filing = stage FROM old_places AS old
        WHERE (old.folder, old.key) = (places.folder, places.key)""",
    """REPLACE INTO messages SELECT account, print, in_junk, id, TRUE, 0, FALSE, time FROM old_sides
        WHERE print != '' ORDER BY rowid""",
    "INSERT INTO unseen_moves SELECT account, id, in_junk FROM old_sides WHERE print = ''",
    """UPDATE accounts SET progress = json_set(
        json_remove(progress, '$.trial', '$.misfiled', '$.tested_model'),
        '$.looked', iif(json_extract(progress, '$.started'), max(json_extract(progress, '$.worked'), 1), 0)
    )""",
    lowering_names(rename_watcher),
)


class Watchlog(Database):
    schema = _SCHEMA
    version = 2
    steps: ClassVar[Steps] = {2: _TO_FORMAT_2}

    def __init__(self, store: Path) -> None:
        super().__init__(store / "watch.sqlite")

    def progress(self, user: str) -> dict[str, Progress]:
        """By the source name of each account's Inbox."""
        rows = self.all("SELECT inbox, progress FROM accounts WHERE user = ?", user)
        return {inbox: Progress(**json.loads(progress)) for inbox, progress in rows}

    def account(self, user: str, inbox: str) -> AccountLog:
        return AccountLog(self, user, inbox)

    def drop_account(self, inbox: str) -> None:
        with self.transaction(write=True):
            for (number,) in self.all("SELECT number FROM accounts WHERE inbox = ?", inbox):
                drop_account(self.all, number)

    def rescued(self, user: str, ids: Iterable[str]) -> set[str]:
        """Those of these messages that the user took out of Junk in their mail program."""
        return {id for (id,) in self.all(f"SELECT id FROM rescued WHERE user = ? AND id {AMONG}", user, listed(ids))}

    def set_rescued(self, user: str, ids: Iterable[str], rescued: bool) -> None:
        sql = "REPLACE INTO rescued VALUES (?, ?)" if rescued else "DELETE FROM rescued WHERE user = ? AND id = ?"
        with self.transaction(write=True):
            self.each(sql, ((user, id) for id in ids))

    def start_anew(self) -> None:
        """Forget all but what the users have rescued."""
        rescued = []
        with suppress(SpamfilterError):
            rescued = self.all("SELECT user, id FROM rescued")
        self.discard()
        if rescued:
            with self.transaction(write=True):
                self.each("INSERT INTO rescued VALUES (?, ?)", rescued)

    def copy_moves(self, moves: Iterable[Move]) -> None:
        now, sql = int(time.time()), f"INSERT INTO own_moves VALUES (?{', ?' * len(Move._fields)})"
        with self.transaction(write=True):
            self.all("DELETE FROM own_moves WHERE time < ?", now - FORGET_AFTER)
            self.each(sql, ((now, *move) for move in moves))

    def copied_moves(self) -> list[MoveRow]:
        rows = self.all("SELECT * FROM own_moves ORDER BY rowid")
        return [MoveRow(0, OUTLIVED, made, Move._make(move)) for made, *move in rows]

    def bookmark(self, destination: str) -> tuple[str, str]:
        """The folder's version and bookmark from before the last move into it."""
        rows = self.all("SELECT version, bookmark FROM bookmarks WHERE destination = ?", destination)
        return (rows[0][0], json.loads(rows[0][1])) if rows else ("", "")

    def set_bookmark(self, destination: str, version: str, bookmark: str) -> None:
        with self.transaction(write=True):
            self.all("REPLACE INTO bookmarks VALUES (?, ?, ?)", destination, version, json.dumps(bookmark))


def copy_database(path: Path, folder: Path) -> None:
    """Copy an SQLite file that others may be writing, if there is one."""
    if path.exists():
        with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(folder / path.name)) as new:
            old.backup(new)
