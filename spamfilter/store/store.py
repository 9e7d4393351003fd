"""A store: a folder with the ledger, the models derived from it, and this host's own records."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from spamfilter.errors import SpamfilterError
from spamfilter.store.folder import cannot_use
from spamfilter.store.ledger.erasing import shed_past
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.records import SITE
from spamfilter.store.ledger.shared.notices import has_receipt, request_erasure
from spamfilter.store.ledger.shared.replica import Replica
from spamfilter.store.local.outbox import Outbox
from spamfilter.store.local.recent import Recent
from spamfilter.store.models.derived import spam_layout
from spamfilter.store.models.marks import keep_marks_ready
from spamfilter.store.models.models import Models
from spamfilter.store.packing import unpack_by_id
from spamfilter.text.excerpt import Excerpt

if TYPE_CHECKING:
    from spamfilter.store.local.watchlog import Watchlog

_MARKS_BETWEEN_PRUNINGS = 100
"""Small changes come often and end few lessons, so they seldom look for old values to drop."""
_SMALL_CHANGES = "mark", "share", "undo", "move"
_FRESH_FOR = 0.25
"""Seconds for which a program's calls do without another look at the shared ledger."""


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
        self.replica = Replica(self.path / "ledger.sqlite")
        self.ledger = Ledger(self.replica)
        self.recent = Recent(self.path / "recent.sqlite")
        self.outbox = Outbox(self.path)
        self.models = Models(self.ledger)
        self._fresh_until = 0.0
        self.replica.before_writing = partial(_prepare_marks, self.ledger, self.models)
        self.replica.on_arrival = partial(_prepare_models, self.ledger, self.models)

    @cached_property
    def watchlog(self) -> "Watchlog":
        from spamfilter.store.local.watchlog import Watchlog  # Most commands start without it.

        return Watchlog(self.path)

    @property
    def has_joined(self) -> bool:
        return os.path.exists(self.replica.joined.path)  # noqa: PTH110 - Path.exists raises where it may not look.

    def is_due_to_catch_up(self) -> bool:
        """Whether a joined store has gone long enough without the other hosts' changes. Asking starts the wait anew."""
        if (now := time.monotonic()) < self._fresh_until or self.ledger.in_transaction:
            return False
        self._fresh_until = now + _FRESH_FOR
        return self.has_joined

    def stop_catching_up(self) -> None:
        """From now on, reading does without the network."""
        self._fresh_until = math.inf

    def last_sent(self) -> int:
        """The number of the newest mark in the outbox that the ledger has learned."""
        return next((serial for serial, batch in self.outbox.batches() if has_receipt(self.ledger, batch)), 0)

    @contextmanager
    def erasing(self, user: str, ids: Collection[str] | None, heir: str | None = None) -> Iterator[bool]:
        """For the block that takes messages or a user out of the ledger, or renames a user to `heir`.

        Gives whether the caller is to see to this host's own records. If not, each host finds a request in the ledger.
        """
        if not self.has_joined and not self.ledger.in_transaction:
            yield True
            return
        with self.ledger.transaction(write=True):
            request_erasure(self.ledger, user, ids, heir)
            yield False
        self.models.tidy()

    @contextmanager
    def failures(self) -> Iterator[None]:
        """For a block that touches no files but the store's: puts an `OSError` in words."""
        try:
            yield
        except OSError as error:
            raise cannot_use(self.path, error) from error

    @contextmanager
    def change(self, user: str, kind: str) -> Iterator[Callable[..., int]]:
        """Take the write lock, keep all that the block writes or none of it, and tidy after the commit.

        The block calls what it is given, with the number of a change that it undoes if any, to get the new change's
        number. One that finds nothing to do never calls it, and leaves no trace.
        """
        with self.ledger.transaction(write=True), self.failures(), ExitStack() as begun:

            def begin(undoes: int | None = None) -> int:
                return begun.enter_context(self._numbered(user, kind, undoes))

            yield begin
        self.models.tidy()

    def check_writable(self) -> None:
        """Make the store if it is missing. Raises `SpamfilterError` now if a long job could not keep its result."""
        self.ledger.create()
        if not os.access(self.path, os.W_OK) or not os.access(self.ledger.path, os.W_OK):
            raise SpamfilterError(
                f"Cannot write the store {self.path}. Check its permissions, or name another with --db."
            )

    def excerpts(self, ids: Sequence[str]) -> list[Excerpt]:
        """Of learned or recently judged messages. One that is no longer kept reads as empty."""
        packed = self.ledger.packed(ids)
        if missing := [id for id in ids if id not in packed]:
            with suppress(SpamfilterError):
                packed |= self.recent.packed(missing)
        return unpack_by_id(ids, packed)

    def set_aside(self, kind: str) -> list[Path]:
        """The ledgers that `restore` has kept as `replaced`, or as `damaged`."""
        return sorted(self.path.glob(f"{kind}-[0-9]*-[0-9]*.sqlite"))

    def close(self) -> None:
        self.ledger.close()
        self.recent.close()
        self.outbox.close()
        if "watchlog" in vars(self):
            self.watchlog.close()

    @contextmanager
    def _numbered(self, user: str, kind: str, undoes: int | None) -> Iterator[int]:
        with self.models.changing(user):
            yield (change := self.ledger.begin(user, kind, undoes))
            if kind not in _SMALL_CHANGES or not change % _MARKS_BETWEEN_PRUNINGS:
                shed_past(self.ledger, user, change)


def _prepare_models(ledger: Ledger, models: Models, users: Collection[str] | None) -> None:
    """Do for changes that came from other hosts what their writers did there. None stands for all users."""
    if users is None:
        models.drop()
        models.overlays.remove(SITE)
    for user in sorted({SITE, *ledger.users()} if users is None else users):
        with models.changing(user):
            pass


def _prepare_marks(ledger: Ledger, models: Models, users: Collection[str] | None) -> None:
    """What shared learning needs to count the marks that came from other hosts."""
    if users is None:
        _prepare_models(ledger, models, users)
    for user in sorted(users or ()):
        keep_marks_ready(ledger, user, partial(models.table, spam_layout(ledger.state())))
