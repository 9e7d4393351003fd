"""One SQLite file, private to its owner, with its failures put in words."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar

from spamfilter.atomic import drafted, remove
from spamfilter.errors import SpamfilterError
from spamfilter.store.folder import cannot_use, make_private_folder
from spamfilter.store.migration import Steps, format_of, migrate

APPLICATION_ID = 0x5350414D
AMONG = "IN (SELECT value FROM json_each(?))"
LISTED = f"id {AMONG}"
OLDEST_SQLITE = 3, 35, 0
"""The first with RETURNING."""
BEYOND_ANY_ROW = 1 << 62
"""A number that no row reaches, and that SQLite can still hold."""
_ROWS_TOGETHER = 1000
"""SQLite takes 32,766 values in one statement."""
_FAILURES = sqlite3.Error, OSError, UnicodeError
_BUSY = sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY


def listed(values: Iterable[str | int]) -> str:
    """The value for `AMONG` or `LISTED`."""
    return json.dumps(list(values))


class DamagedError(SpamfilterError):
    """A file does not hold what was written to it."""


class BusyError(SpamfilterError):
    """Another writer has kept its turn for longer than we would wait."""


class Database:
    """Reading never makes the file: until the first write, an empty database in memory stands in for it."""

    schema: ClassVar[str]
    version: ClassVar[int]
    """A file of a lower one is migrated to the schema when it is opened."""
    steps: ClassVar[Steps] = {}
    synchronous: ClassVar[str] = "FULL"
    patience: float = 24 * 3600
    """Seconds to wait for another writer."""

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise SpamfilterError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and {'.'.join(map(str, OLDEST_SQLITE))} or newer is"
                " needed. Install spamfilter with another Python, such as one from uv or conda-forge."
            )
        self.path = path
        self._log = Path(f"{path}-wal")
        self._open: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._hindrance: str | None = None
        """Why the open connection can only read. Such a one is closed after each use, as that may soon change."""
        self._copied: object = None
        """If the open connection is to a migrated copy, the state of the file that it was copied from."""

    @property
    def in_transaction(self) -> bool:
        return self._open is not None and self._open.in_transaction

    @property
    def files(self) -> list[Path]:
        return [self.path, self._log, Path(f"{self.path}-shm")]

    def all(self, sql: str, *values: object) -> list[Any]:
        # SQLite waits only briefly, and this loop does the rest, so that Ctrl-C is heard.
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return self._connection().execute(sql, values).fetchall()
            except _FAILURES as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise self._failure(error) from error
                time.sleep(0.001)
            finally:
                if not self.in_transaction:
                    self._close_if_hindered()

    def one(self, sql: str, *values: object) -> Any:
        """The first value of the first row, or None."""
        return rows[0][0] if (rows := self.all(sql, *values)) else None

    def each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._failures():
            self._connection().executemany(sql, rows)

    def insert(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """As `each`, for an INSERT that ends in its VALUES. With triggers, each statement copies the pages it edits."""
        start, _, values = sql.partition(" VALUES ")
        rows = iter(rows)
        while batch := list(islice(rows, _ROWS_TOGETHER)):
            self.all(f"{start} VALUES {', '.join([values] * len(batch))}", *chain.from_iterable(batch))

    def stream(self, sql: str) -> Iterator[Any]:
        """Rows that may not fit in memory together. Call it in a transaction."""
        with self._failures():
            yield from self._connection().execute(sql)

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """One consistent view. With `write`, all or nothing is kept. Inside another transaction it joins that one."""
        if self.in_transaction:
            yield
            return
        if write:
            self.create()
            if self._copied:
                self.close()
        try:
            self.all("BEGIN")
            if write and self._hindrance:
                raise cannot_use(self.path.parent, self._hindrance)
            if write:
                self.all("ROLLBACK")
                self.all("BEGIN IMMEDIATE")
            yield
            self.all("COMMIT")
        finally:
            if self._open and self._open.in_transaction:
                self._open.rollback()
            self._close_if_hindered()

    def create(self) -> None:
        """Make the file if it is missing. It appears whole, so that processes can race to make it."""
        try:
            if self._find() is None:
                make_private_folder(self.path.parent)
                with drafted(self.path) as draft:
                    with closing(sqlite3.connect(draft)) as connection:
                        connection.executescript(f"{self._script()} PRAGMA journal_mode = WAL;")
                    with suppress(FileExistsError):
                        os.link(draft, self.path)
        except _FAILURES as error:
            raise self._failure(error) from error

    def scrub(self) -> None:
        """Leave no copy of what was deleted: not in the slack of a page, nor in the log. It waits for readers."""
        self.all("VACUUM")
        deadline = time.monotonic() + self.patience
        while self.one("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise SpamfilterError(f"Another program keeps reading {self.path}. End it, and try again.")
            time.sleep(0.05)

    def discard(self) -> None:
        """Delete the file. Other processes notice before their next transaction."""
        self.close()
        for path in reversed(self.files):
            remove(path)

    def close(self) -> None:
        if self._open:
            self._open.close()
        self._open = self._hindrance = self._copied = None

    def _close_if_hindered(self) -> None:
        if self._hindrance and not self._copied:  # A copy holds no lock, and is slow to make again.
            self.close()

    def _file_state(self) -> object:
        return [(path.stat().st_mtime_ns, path.stat().st_size) for path in (self.path, self._log) if path.exists()]

    def _script(self) -> str:
        return f"""PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL; BEGIN; {self.schema}
            PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {self.version}; COMMIT;"""

    def _find(self) -> int | None:
        """The file's inode, which tells whether it has been made or replaced."""
        with suppress(FileNotFoundError):
            return self.path.stat().st_ino
        if self._has_log() and not self.path.exists():
            raise sqlite3.DatabaseError("only its log is left")
        return None

    def _has_log(self) -> bool:
        with suppress(FileNotFoundError):
            return self._log.stat().st_size > 0
        return False

    def _connection(self) -> sqlite3.Connection:
        if self._open and self._open.in_transaction:
            return self._open
        inode = self._find()
        if not self._open or inode != self._inode or (self._copied and self._copied != self._file_state()):
            self.close()
            if inode is None:
                self._open = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                self._open.executescript(self._script())
            else:
                self._open = self._connect_to_file()
            self._inode = inode
        return self._open

    def _connect_to_file(self) -> sqlite3.Connection:
        """Even to read, SQLite makes files beside this one. Where it cannot, there are two ways to do without."""
        hindrance = "it is read-only"
        if self._has_log() or (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
            try:
                return self._migrated(self._connect("mode=rw"))
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    raise
                hindrance = str(error)
        connection = self._connect("mode=rw", "EXCLUSIVE") if self._has_log() else self._connect("immutable=1&mode=ro")
        return self._only_to_read(connection, hindrance)

    def _migrated(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        try:
            if format_of(connection) < self.version:
                migrate(connection, self.schema, self.version, self.steps)
        except BaseException:
            connection.close()
            raise
        return connection

    def _only_to_read(self, connection: sqlite3.Connection, hindrance: str) -> sqlite3.Connection:
        """A file of an older format that cannot be written is read through a migrated copy, which has no name."""
        if format_of(connection) < self.version:
            copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            with closing(connection):
                connection.backup(copy)
            connection = self._migrated(copy)
            self._copied = self._file_state()
        self._hindrance = hindrance
        return connection

    def _connect(self, options: str, locking: str = "NORMAL") -> sqlite3.Connection:
        address = f"{self.path.absolute().as_uri()}?{options}"
        connection = sqlite3.connect(address, 0.05, isolation_level=None, check_same_thread=False, uri=True)
        try:
            connection.execute(f"PRAGMA locking_mode = {locking}")
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise sqlite3.DatabaseError("its header is not ours")
            self._check_version(format_of(connection))
            connection.executescript(
                f"""PRAGMA synchronous = {self.synchronous}; PRAGMA secure_delete = ON;
                PRAGMA cache_size = -16000; PRAGMA journal_size_limit = {1 << 23}; PRAGMA wal_autocheckpoint = 500;"""
            )
        except BaseException:
            connection.close()
            raise
        return connection

    def _check_version(self, version: int) -> None:
        if version > self.version:
            raise SpamfilterError(
                f"{self.path} has format {version}, from a newer version of spamfilter. "
                f"This one reads format {self.version}: upgrade it."
            )
        if version < 1:
            raise sqlite3.DatabaseError("it has no format version")

    def damaged(self, cause: object) -> DamagedError:
        return DamagedError(f"{self.path} is damaged ({cause}) and was left as it is. Use `spamfilter restore BACKUP`.")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> SpamfilterError:
        if isinstance(error, UnicodeEncodeError):
            return SpamfilterError(f"The name {error.object!a} is not valid text, so it cannot be stored. Rename it.")
        if type(error) in (sqlite3.DatabaseError, UnicodeDecodeError) or str(error).startswith("no such "):
            return self.damaged(error)
        if str(error).startswith("Could not decode"):
            return self.damaged("it holds broken text")
        if _is_busy(error):
            return BusyError(f"Another program has been writing to {self.path} for too long. End it.")
        return cannot_use(self.path.parent, error)


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", None) in _BUSY
