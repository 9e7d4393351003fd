"""A backup is a compact copy of the ledger: one SQLite file. docs/store.md describes it."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from spamfilter.atomic import replacing, sweep_drafts
from spamfilter.errors import SpamfilterError
from spamfilter.store.database import APPLICATION_ID, DamagedError
from spamfilter.store.ledger.file import LedgerFile
from spamfilter.store.ledger.inspection import inspect
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.schema import LOCAL_TABLES, UNRESTORED_TABLES
from spamfilter.store.ledger.tables import all_tables

_APPLICATION_ID_BYTES = slice(68, 72)
"""In the header of an SQLite file."""


class _BackupFile(LedgerFile):
    def _connect_to_file(self) -> sqlite3.Connection:
        return self._only_to_read(self._connect("immutable=1&mode=ro"), "it is a backup")

    def damaged(self, cause: object) -> DamagedError:
        return DamagedError(f"The backup {self.path} is damaged ({cause}). Use an older one.")


class Backup(Ledger):
    """A backup, opened only to be read."""

    def __init__(self, path: Path) -> None:
        super().__init__(_BackupFile(path))


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(_APPLICATION_ID_BYTES.stop)
    return header.startswith(b"SQLite format 3\0") and header[_APPLICATION_ID_BYTES] == APPLICATION_ID.to_bytes(4)


def write_backup(ledger: Ledger, path: Path) -> None:
    """Copy the ledger as it is at one moment. Writers do not wait, and only a sound copy replaces `path`."""
    sweep_drafts(path.parent, f"{path.name}.")
    with replacing(path, like=ledger.path.parent if ledger.path.exists() else None) as draft:
        try:
            ledger.all("VACUUM INTO CAST(? AS TEXT)", bytes(draft.absolute()))
        except SpamfilterError as error:
            if isinstance(error.__cause__, sqlite3.OperationalError):
                raise SpamfilterError(f"Cannot write {path}: {error.__cause__}. Check the free space.") from error
            raise
        with closing(Backup(draft)) as copy:
            try:
                inspect(copy)
            except DamagedError as error:
                raise ledger.damaged("its copy fails the check") from error


def restore_backup(ledger: Ledger, backup: Backup) -> Path | None:
    """Make the ledger equal to a sound backup, in one transaction that running processes see like any other.

    What the ledger held is kept in a file beside it, which is returned, unless the backup holds all of it.
    """
    try:
        inspect(ledger)
        kept = None
    except DamagedError:
        kept = set_aside_damaged(ledger)
    with backup.transaction(), ledger.transaction(write=True):
        if _holds_more(ledger, backup):
            kept = keep_aside(ledger.path)
        for table in (table for table in all_tables() if table.name not in UNRESTORED_TABLES):
            ledger.all(f"DELETE FROM {table.name}")
            if table.name not in LOCAL_TABLES:
                ledger.each(table.insertion, backup.stream(table.selection))
        ledger.database.sum_anew()
    return kept


def _holds_more(ledger: Ledger, backup: Backup) -> bool:
    """Some edits are no numbered change, such as a user's new name. They show in the checksums."""
    newest, backups_newest = (one.one("SELECT max(number) FROM changes") or 0 for one in (ledger, backup))
    if not (change := ledger.change(newest)):
        return False
    if not backup.has_change(change.number, change.nonce):
        return True
    own, saved = (set(one.all("SELECT name, total FROM checksums WHERE total")) for one in (ledger, backup))
    return newest == backups_newest and any(name not in UNRESTORED_TABLES for name, _ in own ^ saved)


def keep_aside(path: Path) -> Path:
    """Back a ledger up beside itself, as it was before the open write transaction."""
    with closing(Ledger(path)) as reader:
        write_backup(reader, kept := _free_name(reader, "replaced"))
    return kept


def set_aside_damaged(ledger: Ledger) -> Path:
    kept = _free_name(ledger, "damaged")
    try:
        _rename_files(ledger, kept)  # While it is open, as closing would write its log into it.
    except PermissionError:  # Windows renames no open file.
        ledger.close()
        _rename_files(ledger, kept)
    ledger.close()
    return kept


def _rename_files(ledger: Ledger, path: Path) -> None:
    for source, target in reversed(list(zip(ledger.database.files, LedgerFile(path).files, strict=True))):
        if source.exists():
            source.rename(target)


def _free_name(ledger: Ledger, kind: str) -> Path:
    stamp, number = time.strftime("%Y%m%d"), 1
    while (path := ledger.path.with_name(f"{kind}-{stamp}-{number}.sqlite")).exists():
        number += 1
    return path
