"""Maintenance of the store: backup, restore and check."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamfilter.atomic import remove, sweep_drafts
from spamfilter.bayes.table import CountTable
from spamfilter.engine.hosts.following import mend_replica
from spamfilter.errors import SpamfilterError
from spamfilter.store.folder import DATABASE_NAMES
from spamfilter.store.ledger import moves
from spamfilter.store.ledger.backup import Backup, is_backup, restore_backup, write_backup
from spamfilter.store.ledger.inspection import inspect
from spamfilter.store.ledger.records import SITE
from spamfilter.store.models import derived
from spamfilter.store.models.derived import current_layouts
from spamfilter.store.models.marks import mark_cache
from spamfilter.store.models.snapshot import read_snapshot
from spamfilter.store.store import Store


class Checkup(NamedTuple):
    """What `check` found in a store whose ledger is sound."""

    messages: int
    """How many lessons there are, of all users."""
    repaired: list[str]
    """What was damaged and has been made anew, in words."""


def backup(store: Store, path: Path) -> int:
    """Returns the size of the file. Only an older backup is ever replaced."""
    ledger, path = store.ledger, path.expanduser().resolve()
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size):
            if not path.is_file() or path.name in DATABASE_NAMES or not is_backup(path):
                raise SpamfilterError(f"{path} exists and is not a backup, so it is not replaced. Name another file.")
            if not ledger.labels():
                raise SpamfilterError(f"{store.path} is empty, so the backup {path} is not replaced. Check --db.")
        write_backup(ledger, path)
        return path.stat().st_size
    except OSError as error:
        raise SpamfilterError(f"Cannot write {path}: {error.strerror}. Name another file.") from error


def restore(store: Store, path: Path) -> Path | None:
    """Returns the file that keeps what the store held before, if the backup lacks any of that."""
    ledger, path = store.ledger, path.expanduser()
    try:
        if (ledger.path.exists() and path.samefile(ledger.path)) or not is_backup(path):
            raise SpamfilterError(f"{path} is not a backup. Name a file that `spamfilter backup` wrote.")
    except OSError as error:
        raise SpamfilterError(f"Cannot read {path}: {error.strerror}. Name a file that `backup` wrote.") from error
    with closing(Backup(path)) as source, store.failures():
        inspect(source)
        made = _moves_made(store)
        kept = restore_backup(ledger, source)
    moves.keep(ledger, made)
    store.watchlog.start_anew()  # It takes for learned what the backup may lack.
    store.models.drop()
    _make_ready(store)
    return kept


def _moves_made(store: Store) -> list[moves.MoveRow]:
    """Without them, `train` would take our own verdicts in Junk for the user's."""
    with suppress(SpamfilterError):
        if made := moves.every_move(store.ledger):
            return made
    with suppress(SpamfilterError):
        return store.watchlog.copied_moves()
    return []


def check(store: Store) -> Checkup:
    """Raises `SpamfilterError` if the ledger is damaged. All else is derived from it, and is repaired."""
    ledger, repaired = store.ledger, []
    if store.has_joined and mend_replica(store):
        repaired.append("this host's copy of the ledger")
    inspect(ledger)
    if derived.token_cache(ledger, ledger.state().stem).repair() + mark_cache(ledger).repair():
        repaired.append("the cache of tokens")
    with store.failures(), ledger.transaction():
        repaired += [
            f"the {layout.name} file" for layout in current_layouts(store.ledger) if _repair_table(store, layout)
        ]
        messages = ledger.lesson_total()
    if store.recent.repair():
        repaired.append("the record of recent scans")
    sweep_drafts(store.path)
    store.models.drop()
    if repaired and ledger.path.exists() and os.access(store.path, os.W_OK):
        _make_ready(store)
    return Checkup(messages, repaired)


def _repair_table(store: Store, layout: derived.TableLayout) -> bool:
    """Whether the table differed from one derived from nothing but the ledger."""
    ledger, files = store.ledger, derived.snapshot_files(store.ledger, layout.prefix)
    is_sound = all(read_snapshot(path, whole=True) or not path.exists() for path in files)
    empty = CountTable.empty(layout.bits, len(layout.columns))
    fresh = derived.backlog_after(ledger, layout, empty, 0).merged(ledger, layout.stem)
    if is_sound and files:
        found = derived.merged_counts(ledger, layout)
        is_sound = np.array_equal(found.base, fresh.base) and np.array_equal(found.totals, fresh.totals)
    if not is_sound:
        for path in files:
            remove(path)
    if not is_sound or (not files and fresh.totals.any()):
        derived.try_to_save(ledger, layout, fresh)
    return not is_sound


def _make_ready(store: Store) -> None:
    ledger = store.ledger
    with store.failures(), store.replica.local_write():
        derived.remove_dead_snapshots(ledger)
        for user in sorted({SITE, *ledger.users()}):
            store.models.prepare(user)
    store.models.tidy()
