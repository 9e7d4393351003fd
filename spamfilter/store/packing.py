"""Excerpts as they are stored."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import zstandard

from spamfilter.errors import SpamfilterError
from spamfilter.judging.origins import Origin
from spamfilter.text.excerpt import Excerpt

ExcerptRow = tuple[str, *tuple[object, ...], bytes]
"""A message's id, the fields of its `Origin`, and its packed excerpt."""


def excerpt_rows(ids: Sequence[str], excerpts: Sequence[Excerpt]) -> list[ExcerptRow]:
    """Messages as the ledger's `excerpts` table holds them."""
    return [
        (id, *Origin.of(excerpt), packed) for id, excerpt, packed in zip(ids, excerpts, pack(excerpts), strict=True)
    ]


def fill_origins(connection: sqlite3.Connection) -> None:
    """Give the excerpts of a format 1 ledger their origin's columns. A damaged one is left for `check` to report."""
    update = f"UPDATE excerpts SET ({', '.join(Origin._fields)}) = ({', '.join('?' * len(Origin._fields))})"
    for id, packed in connection.execute("SELECT id, packed FROM old_excerpts"):
        with suppress(SpamfilterError):
            connection.execute(f"{update} WHERE id = ?", (*Origin.of(unpack([packed])[0]), id))


def pack(excerpts: Iterable[bytes]) -> list[bytes]:
    return list(map(zstandard.ZstdCompressor(level=1, write_checksum=True).compress, excerpts))


def unpack_by_id(ids: Iterable[str], packed: Mapping[str, bytes]) -> list[Excerpt]:
    """`EMPTY` for an id that is not among them."""
    found = dict(zip(packed, unpack(packed.values()), strict=True))
    return [found.get(id, Excerpt.EMPTY) for id in ids]


def unpack(packed: Iterable[bytes]) -> list[Excerpt]:
    try:
        return list(map(Excerpt, map(zstandard.ZstdDecompressor().decompress, packed)))
    except (zstandard.ZstdError, TypeError, MemoryError) as error:
        raise SpamfilterError(f"A message in the store is damaged ({error}). Run `spamfilter check`.") from error
