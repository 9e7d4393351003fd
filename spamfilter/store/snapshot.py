"""A count table as a file that is mapped, not read: a page of JSON, then the counts."""

import json
import mmap
import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from spamfilter.bayes.table import CountTable
from spamfilter.store.files import drafted, publish

_PAGE = 4096


def write_snapshot(path: Path, table: CountTable) -> None:
    """Write a table without deltas. The file appears whole or not at all."""
    body = table.base.astype("<i4", copy=False).data.cast("B")
    totals = table.totals.tolist()
    checksum = zlib.crc32(body, zlib.crc32(repr(totals).encode()))
    header = json.dumps({"bits": table.bits, "totals": totals, "checksum": checksum}).encode() + b"\n"
    with drafted(path) as draft:
        with draft.open("wb") as file:
            file.write(header + bytes(-len(header) % _PAGE))
            file.write(body)
        _seal(draft, checksum)
        publish(draft, path)


def read_snapshot(path: Path, whole: bool = False) -> CountTable | None:
    """The mapped table or, with `whole`, a writable copy. None if the file is missing or damaged.

    Checking every byte would slow each start, so a mapped table is checked only if its file has been written to.
    """
    try:
        with path.open("rb") as file:
            line = file.readline(1 << 20)
            header = json.loads(line)
            file.seek(start := len(line) + -len(line) % _PAGE)
            if whole:
                base = np.fromfile(file, "<i4")
            else:
                base = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), "<i4", offset=start)
            modified = os.fstat(file.fileno()).st_mtime
        totals, checksum = header["totals"], header["checksum"]
        table = CountTable(base.reshape(1 << header["bits"], len(totals[0])), np.array(totals, np.int64))
        if whole or modified != _seal_time(checksum):
            if zlib.crc32(base.data, zlib.crc32(repr(totals).encode())) != checksum:
                return None
            with suppress(OSError):
                _seal(path, checksum)
    except (OSError, ValueError, LookupError, TypeError, OverflowError):
        return None
    return table


def _seal(path: Path, checksum: int) -> None:
    os.utime(path, (_seal_time(checksum),) * 2)


def _seal_time(checksum: int) -> int:
    """A modification time that only we would set, so that any later write shows."""
    return 1_000_000_000 + 2 * (checksum >> 4)
