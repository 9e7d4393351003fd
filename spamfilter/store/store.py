"""A store: a folder with the ledger, the snapshots derived from it, and the record of recent mail."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from spamfilter.bayes.table import CountTable
from spamfilter.errors import SpamfilterError
from spamfilter.store import derived
from spamfilter.store.derived import FOLD_AFTER, MAX_BACKLOG, Layout
from spamfilter.store.files import cannot_use, sweep_drafts
from spamfilter.store.ledger import Ledger
from spamfilter.store.recent import Recent
from spamfilter.store.records import SITE

Layouts = Callable[[], Sequence[Layout]]
"""The tables that the ledger calls for at the moment."""


def store_path(path: str | os.PathLike[str] | None = None) -> Path:
    """The folder that was named, or else $SPAMFILTER_DB, or else the user's data directory."""
    if named := path or os.environ.get("SPAMFILTER_DB"):
        return Path(named).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("spamfilter", appauthor=False)


class Store:
    """Nothing is made on disk until something is written."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = store_path(path)
        with self.failures():
            if self.path.exists() and not self.path.is_dir():
                raise SpamfilterError(f"The store {self.path} is a file. Name a folder with --db.")
        self.ledger = Ledger(self.path / "ledger.sqlite")
        self.recent = Recent(self.path / "recent.sqlite")
        self._site_tables: dict[str, tuple[str, tuple[int, str], CountTable]] = {}
        self._site_values: dict[str, tuple[tuple[int, str], Any]] = {}
        self._site_is_changing = False
        self._untidy: Layouts | None = None
        self._due: set[str] = set()

    @contextmanager
    def failures(self) -> Iterator[None]:
        """For a block that touches no files but the store's: puts an `OSError` in words."""
        try:
            yield
        except OSError as error:
            raise cannot_use(self.path, error) from error

    def table(self, layout: Layout, user: str = SITE) -> CountTable:
        """The counts now. Do not add to it: take a `branch`."""
        with self.ledger.transaction():
            table = self._site_table(layout)
            if user:
                table = derived.user_backlog(self.ledger, layout, table, user).applied(self.ledger, layout.stem)
            return table

    def folded_table(self, layout: Layout, user: str) -> CountTable:
        """The counts now, as a writable copy without deltas. Unlike `table(...).folded()`, it maps no second one."""
        with self.ledger.transaction():
            table = derived.fold(self.ledger, layout)
            if user:
                table = derived.user_backlog(self.ledger, layout, table, user).merged(self.ledger, layout.stem)
            return table

    def shared(self, name: str, make: Callable[[], Any]) -> Any:
        """A value that rests on the site's lessons alone. It is made once for all users, until those change."""
        head = self.ledger.head(SITE)
        if self._site_is_changing:
            return make()
        if name not in self._site_values or self._site_values[name][0] != head:
            self._site_values[name] = head, make()
        return self._site_values[name][1]

    def refresh(self) -> None:
        """Drop all that was derived."""
        self._site_tables.clear()
        self._site_values.clear()

    @contextmanager
    def change(self, user: str, kind: str, undoes: int | None, layouts: Layouts) -> Iterator[int]:
        """One numbered change, inside a write transaction. Call `tidy` after the commit."""
        with self.failures():
            derived.remove_dead_snapshots(self.ledger)
            sweep_drafts(self.path)
            self._site_is_changing = user == SITE
            try:
                yield self.ledger.begin(user, kind, undoes)
            finally:
                self._site_is_changing = False
            self.prepare(user, layouts)

    def prepare(self, user: str, layouts: Layouts) -> None:
        """Make sure that readers of the user's lessons find little to do. Call it in a write transaction."""
        ledger, current = self.ledger, layouts()
        ids = list(ledger.lessons(user)) if user else []
        for layout in () if user else current:
            backlog = derived.site_backlog(ledger, layout)
            if len(backlog.ids) > MAX_BACKLOG:
                derived.save_table(ledger, layout, derived.fold(ledger, layout))
                continue
            ids += backlog.ids
            if len(backlog.ids) > FOLD_AFTER:
                self._due.add(layout.prefix)
        derived.token_cache(ledger, current[0].stem).keep(user, ids)
        self._untidy = layouts

    def tidy(self) -> None:
        """Do what a change left until after its commit, when nobody waits for it. Nothing is lost if this fails."""
        if self.ledger.in_transaction or not self._untidy:
            return
        layouts, due, self._untidy, self._due = self._untidy, self._due, None, set()
        with suppress(SpamfilterError, OSError), self.ledger.transaction():
            for layout in (current := layouts()):
                if layout.prefix in due and not sweep_drafts(self.path, layout.prefix):
                    derived.save_table(self.ledger, layout, derived.fold(self.ledger, layout))
                    self._site_tables.pop(layout.name, None)
            derived.remove_replaced_snapshots(self.ledger, current)

    def check_writable(self) -> None:
        """Make the store if it is missing. Raises `SpamfilterError` now if a long job could not keep its result."""
        self.ledger.create()
        if not os.access(self.path, os.W_OK) or not os.access(self.ledger.path, os.W_OK):
            raise SpamfilterError(
                f"Cannot write the store {self.path}. Check its permissions, or name another with --db."
            )

    def packed(self, ids: Sequence[str]) -> dict[str, bytes]:
        """The packed excerpts of those of these messages that were learned, or judged lately."""
        packed = self.ledger.packed(ids)
        if missing := [id for id in ids if id not in packed]:
            with suppress(SpamfilterError):
                packed |= self.recent.packed(missing)
        return packed

    def set_aside(self, kind: str) -> list[Path]:
        """The ledgers that `restore` has kept as `replaced`, or as `damaged`."""
        return sorted(self.path.glob(f"{kind}-[0-9]*-[0-9]*.sqlite"))

    def close(self) -> None:
        self.ledger.close()
        self.recent.close()

    def _site_table(self, layout: Layout) -> CountTable:
        ledger, head = self.ledger, self.ledger.head(SITE)
        prefix, known, table = self._site_tables.get(layout.name, ("", (0, ""), None))
        if table and (prefix, known) == (layout.prefix, head):
            return table
        if table and prefix == layout.prefix and len(table.deltas) < 2 and derived.is_close_behind(ledger, *known):
            backlog = derived.backlog_after(ledger, layout, table, known[0])
        else:
            backlog = derived.site_backlog(ledger, layout)
        if len(backlog.ids) <= MAX_BACKLOG:
            table = backlog.applied(ledger, layout.stem)
        else:
            table = derived.fold(ledger, layout)
            if not self._site_is_changing:  # Halfway through a change, a table is not yet that change's.
                table = derived.try_to_save(ledger, layout, table)
        if not self._site_is_changing:
            self._site_tables[layout.name] = layout.prefix, head, table
        return table
