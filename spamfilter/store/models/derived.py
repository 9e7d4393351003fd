"""Count tables derived from the ledger: a snapshot, the site's changes since, and one user's lessons on top."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamfilter.atomic import remove
from spamfilter.bayes.rows import Integers, Rows
from spamfilter.bayes.table import Counts, CountTable, Delta
from spamfilter.judging.lessons import Lesson, lesson_weights
from spamfilter.judging.sorter import folder_weights
from spamfilter.judging.two_tables import COLUMNS
from spamfilter.labels import HAM, SPAM
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.records import SITE, State
from spamfilter.store.models.cache import Cache
from spamfilter.store.models.snapshot import read_snapshot, write_snapshot
from spamfilter.store.packing import unpack
from spamfilter.text.tokens import VERSION, tokenize

MERGE_AFTER = 128
"""Once more lessons than this have changed, the writer merges them into a new snapshot, after its commit."""
MAX_BACKLOG = 4 * MERGE_AFTER
"""More than this are merged at once, by whoever finds them."""
_MAX_SPARSE = 1000
"""Sorting the tokens of more messages takes more memory than a whole table."""
_BATCH = 64
_MAX_FOLDER_COUNTS, _FEWEST_FOLDER_BITS, _MOST_FOLDER_BITS = 1 << 24, 18, 20
"""The sorter's table has a column for each folder. With many, its hash narrows to keep it near the model's size."""


class TableLayout(NamedTuple):
    """How lessons become a table."""

    name: str
    bits: int
    columns: tuple[str, ...]
    stem: str
    weights: Callable[[Sequence[Lesson]], Counts]
    """For each lesson, what it adds to each column."""

    @property
    def prefix(self) -> str:
        """Snapshots of any other layout or tokenizer have another name, and so are never read."""
        return f"{self.name}-{zlib.crc32(repr((VERSION, self.bits, self.columns, self.stem)).encode()):08x}"


def spam_layout(state: State) -> TableLayout:
    return TableLayout("model", state.fit.bits, COLUMNS, state.stem, lesson_weights)


def current_layouts(ledger: Ledger) -> list[TableLayout]:
    """The spam model's table and, if anyone has folders, the sorter's."""
    state = ledger.state()
    folders = tuple(label for label in ledger.labels() if label != SPAM)
    if set(folders) <= {HAM}:
        return [spam_layout(state)]
    bits_that_fit = (_MAX_FOLDER_COUNTS // len(folders)).bit_length() - 1
    bits = min(state.fit.bits, max(min(bits_that_fit, _MOST_FOLDER_BITS), _FEWEST_FOLDER_BITS))
    return [spam_layout(state), TableLayout("folders", bits, folders, state.stem, partial(folder_weights, folders))]


class Backlog(NamedTuple):
    """A table, and the messages that it has yet to count, or to count with other weights."""

    table: CountTable
    ids: list[str]
    weights: Counts

    def applied(self, ledger: Ledger, stem: str) -> CountTable:
        """The table with the backlog as a delta."""
        table = self.table.branch()
        if self.ids:
            table.add(stored_rows(ledger, self.ids, stem), self.weights)
        return table

    def merged(self, ledger: Ledger, stem: str) -> CountTable:
        """The table itself, which must be writable, with the backlog counted."""
        for start in range(0, len(self.ids), _BATCH):
            part = slice(start, start + _BATCH)
            self.table.add(stored_rows(ledger, self.ids[part], stem), self.weights[part])
        return self.table


def token_cache(ledger: Ledger, stem: str) -> Cache:
    return Cache(ledger, "tokens", f"{VERSION} {stem}", partial(_tokens, ledger, stem))


def stored_rows(ledger: Ledger, ids: Sequence[str], stem: str) -> Rows:
    """The tokens of learned messages."""
    return Rows.of([np.frombuffer(data, "<u4") for data in token_cache(ledger, stem).get(ids)])


def site_backlog(ledger: Ledger, layout: TableLayout, whole: bool = False) -> Backlog:
    """From the newest sound snapshot, or from nothing. Call it in a transaction."""
    for _ in range(2):  # A newer snapshot may replace the one listed before it is opened.
        for number, nonce, path in _snapshots(ledger, layout.prefix):
            if can_advance(ledger, number, nonce):
                if table := read_snapshot(path, whole):
                    return backlog_after(ledger, layout, table, number)
                remove(path)
    return backlog_after(ledger, layout, CountTable.empty(layout.bits, len(layout.columns)), 0)


def can_advance(ledger: Ledger, number: int, nonce: str) -> bool:
    """Whether the ledger can bring up to date a table that was made at this change."""
    return ledger.has_change(number, nonce) and number >= ledger.state().horizon


def is_close_behind(ledger: Ledger, number: int, nonce: str) -> bool:
    """Whether a table made at this change lacks only a few lessons."""
    return can_advance(ledger, number, nonce) and not ledger.has_edits_after(number, MERGE_AFTER)


def backlog_after(ledger: Ledger, layout: TableLayout, table: CountTable, change: int) -> Backlog:
    return Backlog(table, *_difference(layout, *ledger.edits_after(change)))


def as_delta(
    ledger: Ledger, layout: TableLayout, less: Sequence[Lesson], more: Sequence[Lesson]
) -> tuple[Delta | None, Integers]:
    """What taking out some lessons and counting others adds to a table's cells, and to its totals."""
    ids, weights = _difference(layout, less, more)
    if len(ids) > _MAX_SPARSE:
        table = Backlog(CountTable.empty(layout.bits, len(layout.columns)), ids, weights).merged(ledger, layout.stem)
        cells = np.flatnonzero(table.base.any(axis=1))
        return Delta(cells.astype(np.uint32), table.base[cells]) if len(cells) else None, table.totals
    rows = stored_rows(ledger, ids, layout.stem)
    return Delta.of(rows, weights, layout.bits) if len(rows.indices) else None, rows.sizes.T @ weights


def merged_counts(ledger: Ledger, layout: TableLayout) -> CountTable:
    """The site's counts now, without deltas. The old snapshot is verified, so that damage does not pass on."""
    return site_backlog(ledger, layout, whole=True).merged(ledger, layout.stem)


def save_table(ledger: Ledger, layout: TableLayout, table: CountTable) -> CountTable:
    """Keep the site's counts as of its newest change, and return them mapped from the file.

    That change must edit no more lessons.
    """
    number, nonce = ledger.head(SITE)
    path = ledger.path.with_name(f"{layout.prefix}-{number}-{nonce}.counts")
    write_snapshot(path, table)
    return read_snapshot(path) or table


def try_to_save(ledger: Ledger, layout: TableLayout, table: CountTable) -> CountTable:
    with suppress(OSError):  # A reader that cannot write still has its answer.
        return save_table(ledger, layout, table)
    return table


def snapshot_files(ledger: Ledger, prefix: str = "*") -> list[Path]:
    return [path for _, _, path in _snapshots(ledger, prefix)]


def remove_dead_snapshots(ledger: Ledger) -> None:
    """Delete those of changes that were rolled back. Call it with the write lock, when none can be in progress."""
    for number, nonce, path in _snapshots(ledger, "*"):
        if not can_advance(ledger, number, nonce):
            remove(path)


def remove_replaced_snapshots(ledger: Ledger, layouts: Sequence[TableLayout]) -> None:
    """Keep only the newest snapshot of each layout, and those of changes that have yet to show."""
    head, wanted = ledger.head(SITE)[0], {layout.prefix for layout in layouts}
    for number, nonce, path in _snapshots(ledger, "*"):
        if number <= head:
            prefix = path.name.rsplit("-", 2)[0]
            if prefix in wanted and can_advance(ledger, number, nonce):
                wanted.remove(prefix)
            else:
                remove(path)


def _tokens(ledger: Ledger, stem: str, ids: Sequence[str]) -> list[bytes]:
    packed = ledger.packed(ids)
    if lost := set(ids) - packed.keys():
        raise ledger.damaged(f"message {min(lost)} has no text")
    return _tokenized(tuple(packed[id] for id in ids), stem)


@lru_cache(2)  # A mark asks for its message's tokens several times in a row: to weigh, to count and to keep them.
def _tokenized(packed: tuple[bytes, ...], stem: str) -> list[bytes]:
    rows = tokenize(unpack(packed), stem)
    return [rows.row(number).astype("<u4", copy=False).tobytes() for number in range(rows.size)]


def _snapshots(ledger: Ledger, prefix: str) -> Iterator[tuple[int, str, Path]]:
    """The change's number and nonce, and the file. Newest first."""
    named = ((path.stem.split("-")[-2:], path) for path in ledger.path.parent.glob(f"{prefix}-*-*.counts"))
    yield from sorted(((int(n), nonce, path) for (n, nonce), path in named if n.isdecimal()), reverse=True)


def _difference(layout: TableLayout, ended: Sequence[Lesson], begun: Sequence[Lesson]) -> tuple[list[str], Counts]:
    """The messages whose weights change, and by how much."""
    places = {id: place for place, id in enumerate(dict.fromkeys(lesson.id for lesson in (*ended, *begun)))}
    weights = np.zeros((len(places), len(layout.columns)), np.int32)
    for lessons, sign in (ended, -1), (begun, 1):
        if lessons:
            np.add.at(weights, [places[lesson.id] for lesson in lessons], sign * layout.weights(lessons))
    differs = np.count_nonzero(weights, axis=1) > 0
    return [id for id, keep in zip(places, differs.tolist(), strict=True) if keep], weights[differs]
