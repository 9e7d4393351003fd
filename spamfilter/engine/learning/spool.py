"""Rows and excerpts on their way into the store. Past a modest size they wait on disk, not in memory."""

import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock

import numpy as np

from spamfilter.bayes.rows import Integers, Rows
from spamfilter.store.packing import ExcerptRow

_IN_MEMORY = 16 << 20


class Spool:
    def __init__(self, folder: Path) -> None:
        """`folder` takes the files, which have no names and so vanish even if the process is killed."""
        self._tokens = SpooledTemporaryFile(_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._excerpts = SpooledTemporaryFile(_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._batches = 0
        self.places: dict[str, tuple[int, int]] = {}
        """The offset and size of each message's tokens."""

    def add(self, ids: Sequence[str], rows: Rows, excerpts: Sequence[ExcerptRow] = ()) -> None:
        starts = (self._tokens.seek(0, 2) + 4 * rows.indptr[:-1]).tolist()
        self.places.update(zip(ids, zip(starts, (4 * rows.lengths).tolist(), strict=True), strict=True))
        self._tokens.write(rows.indices.data)
        pickle.dump(excerpts, self._excerpts)
        self._batches += 1

    def excerpts(self) -> Iterator[ExcerptRow]:
        self._excerpts.seek(0)
        for _ in range(self._batches):
            yield from pickle.load(self._excerpts)

    def rows(self, ids: Sequence[str]) -> "SpooledRows":
        return SpooledRows(self._tokens, np.array([self.places[id] for id in ids], np.int64).reshape(-1, 2))

    def close(self) -> None:
        self._tokens.close()
        self._excerpts.close()


class SpooledRows:
    def __init__(self, file: SpooledTemporaryFile[bytes], places: Integers) -> None:
        self._file, self._places, self._lock = file, places, Lock()

    def take(self, numbers: Integers) -> Rows:
        """Rows that lie one after another are read together."""
        (starts, sizes), pieces = self._places[numbers].T, []
        ends = starts + sizes
        is_first = starts != np.append(-1, ends[:-1])
        runs = zip(starts[is_first].tolist(), ends[np.roll(is_first, -1)].tolist(), strict=True)
        with self._lock:
            for start, end in runs:
                self._file.seek(start)
                pieces.append(self._file.read(end - start))
        return Rows(np.append(0, sizes.cumsum() // 4), np.frombuffer(b"".join(pieces), np.uint32))
