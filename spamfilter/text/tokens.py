"""Excerpts to hashed tokens, a batch at a time. No token is ever a Python object."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from stringzilla import translate

from spamfilter.bayes.rows import FIELD_SHIFT, STAGE_SHIFT, STAGES, Integers, Rows, Tokens
from spamfilter.errors import UsageError
from spamfilter.text.excerpt import Sections

VERSION = 2
"""Raise it with any change to the tokens of an excerpt. Models are then rebuilt from the ledger."""
STAGE_STARTS = 0, 25, 50, 100, 200, 400
"""The words at which the stages of a section start. With each token's stage, any of these openings can be scored."""
NO_TOKEN = 0xFFFFFFFF

Hashes = NDArray[np.uint64]


class Field(IntEnum):
    """Each section of an excerpt gives single words and pairs of neighbours."""

    HEADER_WORD, HEADER_PAIR, SUBJECT_WORD, SUBJECT_PAIR, TEXT_WORD, TEXT_PAIR, TRAIT_WORD, TRAIT_PAIR = range(8)


_SECTIONS = len(Sections._fields)
_HAS_NAMED_LINES = np.array([name in ("headers", "traits") for name in Sections._fields])
_SPACE, _LETTER, _MARK, _SYMBOL = range(4)
_KINDS = bytes(
    _SPACE if byte <= 32 else _SYMBOL if byte >= 0xE2 else _LETTER if byte > 127 or chr(byte).isalnum() else _MARK
    for byte in range(256)
)
_ASCII_LOWER_CASE = bytes(range(256)).lower()
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_MIX = [np.uint64(odd) for odd in (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93)]
_HASH_BITS, _STAGE_BITS = STAGE_SHIFT, FIELD_SHIFT - STAGE_SHIFT
_HASH_SHIFT = 36
"""Where in a 64-bit product the hash is taken from. The low bits are poorly mixed."""
_STAGE_EDGES = np.array([*STAGE_STARTS, 1 << 62])
_HEADS = np.array(
    [
        NO_TOKEN if name == "facts" else (2 * number + is_pair) << FIELD_SHIFT | stage
        for number, name in enumerate(Sections._fields)
        for stage in range(len(STAGE_STARTS))
        for is_pair in (0, 1)
    ],
    "<u4",
)
"""The bits of a word's two keys that go by its section, and by its stage in that."""


class Words(NamedTuple):
    """Every word of a batch in order, with the token that it makes alone and the one it makes with the next word."""

    starts: Integers
    ends: Integers
    keys: Tokens
    """Two for each word. From the top: field, hash and stage; or `NO_TOKEN`."""
    edges: Integers
    """Where each message's words start, and last where all end."""

    def rows(self) -> Rows:
        keys, edges = self.keys.flatten(), 2 * self.edges
        for start, stop in pairwise(edges.tolist()):
            keys[start:stop].sort()
        wanted = keys != NO_TOKEN  # One ends each message's keys, so repeats never span two messages.
        wanted[1:] &= (keys[1:] ^ keys[:-1]) >= STAGES
        places = wanted.nonzero()[0]
        return Rows(places.searchsorted(edges), as_tokens(keys.take(places)))


def as_tokens(keys: Tokens) -> Tokens:
    fields, stages = keys & np.uint32(7 << FIELD_SHIFT), (keys & STAGES - 1) << STAGE_SHIFT
    hashes = keys >> _STAGE_BITS & (1 << _HASH_BITS) - 1
    return np.asarray(fields | stages | hashes, np.uint32)


def tokenize(excerpts: Sequence[bytes], stem: str = "") -> Rows:
    """The set of tokens in each excerpt. `stem` names a Snowball language."""
    return find_words(excerpts, stem).rows()


def find_words(excerpts: Sequence[bytes], stem: str = "") -> Words:
    """A word is a run of letters and digits, a run of punctuation, or one CJK character, symbol or emoji."""
    data = _fold_case(b"".join([*excerpts, b" " * 8]))
    octets = np.frombuffer(data, np.uint8)
    starts, ends = _edges(data, octets)
    lengths = ends - starts
    hashes = _hash(data, starts, lengths)
    if stem:
        hashes = _hash_stems(data, starts, ends, hashes, stem)

    section_ends = starts.searchsorted((octets == 0).nonzero()[0])
    sizes = section_ends.copy()
    sizes[1:] -= section_ends[:-1]
    places = _places(octets, starts, hashes, section_ends)
    hashes += places
    pairs = hashes * _MIX[1]
    pairs[:-1] += hashes[1:]
    # A long number seldom comes twice, but one of its length does. Its pairs keep its digits.
    numbers = ((octets.take(starts) - ord("0") < 10) & (lengths > 4)).nonzero()[0]
    hashes[numbers] = places[numbers] + lengths[numbers].astype(np.uint64) * _MIX[1]

    reached = np.minimum(sizes[:, None], _STAGE_EDGES)
    both = np.tile(_HEADS.view("<u8"), len(excerpts)).repeat((reached[:, 1:] - reached[:, :-1]).ravel())
    for wide, shift in (hashes, _STAGE_BITS), (pairs, 32 + _STAGE_BITS):
        wide *= _MIX[2] << np.uint64(64 - _HASH_BITS - _HASH_SHIFT)
        wide >>= np.uint64(64 - _HASH_BITS)
        wide <<= np.uint64(shift)
        both |= wide
    keys = both.view("<u4").reshape(-1, 2)
    keys[section_ends[sizes > 0] - 1, 1] = NO_TOKEN
    return Words(starts, ends, keys, np.concatenate([[0], section_ends[_SECTIONS - 1 :: _SECTIONS]]))


def _fold_case(text: bytes) -> bytes:
    """UTF-8 in lower case, with every character where it was."""
    text = translate(text, _ASCII_LOWER_CASE)
    octets = np.frombuffer(text, np.uint8)
    leads = ((octets - 0xC3 <= 0xD5 - 0xC3) | (octets == 0xE1)).nonzero()[0]
    if not len(leads):
        return text
    folded = bytearray(text)
    endings, places = np.ndarray(len(text) - 1, ">u2", folded, strides=(1,)), leads + (octets.take(leads) == 0xE1)
    endings[places] = _lower_endings().take(endings[places])
    return bytes(folded)


@cache
def _lower_endings() -> NDArray[np.uint16]:
    """For the last two bytes of a Latin, Greek, Cyrillic or Armenian letter, those of its lower case."""
    endings = np.arange(1 << 16, dtype=np.uint16)
    for letter in filter(str.isupper, map(chr, [*range(0xC0, 0x580), *range(0x1E00, 0x2000)])):
        upper, lower = letter.encode(), letter.lower().encode()
        if upper[:-2] == lower[:-2]:
            endings[int.from_bytes(upper[-2:])] = int.from_bytes(lower[-2:])
    endings[int.from_bytes("ς".encode())] = int.from_bytes("σ".encode())
    return endings


def _edges(data: bytes, octets: NDArray[np.uint8]) -> tuple[Integers, Integers]:
    kinds = np.frombuffer(translate(data, _KINDS), np.uint8)
    changes = np.ones(len(kinds), bool)
    np.not_equal(kinds[1:], kinds[:-1], out=changes[1:])
    symbols = (kinds == _SYMBOL).nonzero()[0]
    changes[symbols + 1] = False
    changes[symbols + 3 + (octets[symbols] >= 0xF0)] = True
    is_word = kinds != _SPACE
    return (changes & is_word).nonzero()[0], (changes[1:] & is_word[:-1]).nonzero()[0] + 1


def _hash(data: bytes, starts: Integers, lengths: Integers) -> Hashes:
    """Of each word's length and its first and last eight bytes."""
    windows = np.ndarray(len(data) - 7, "S8", data, strides=(1,))  # As unaligned numbers they are slower to pick.
    hashes: Hashes = windows[starts].view("<u8")
    hashes &= _MASKS.take(lengths, mode="clip")
    hashes *= _MIX[0]
    long = (lengths > 8).nonzero()[0]
    lengths = lengths.take(long)
    hashes[long] += windows[starts.take(long) + lengths - 8].view("<u8") * _MIX[1] + lengths.astype(np.uint64)
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _places(octets: NDArray[np.uint8], starts: Integers, hashes: Hashes, section_ends: Integers) -> Hashes:
    """What sets each word apart by where it stands: its section and, in `name: value` lines, the name."""
    runs = np.concatenate([[0], section_ends, (octets.take(starts - 1) == ord("\n")).nonzero()[0]])
    runs.sort(kind="stable")  # It merges what is in order already.
    sizes, runs = runs[1:] - runs[:-1], runs[:-1]
    sizes, runs = sizes[sizes > 0], runs[sizes > 0]
    section = section_ends.searchsorted(runs, "right") % _SECTIONS
    # A name is up to three words: `reply`, `-`, `to`.
    hyphenated = octets.take(starts.take(runs + 1, mode="clip")) == ord("-")
    names = hashes[runs] * _MIX[2] + hashes.take(runs + 2, mode="clip") * hyphenated
    places: Hashes = (names * _HAS_NAMED_LINES[section] + section.astype(np.uint64)).repeat(sizes)
    return places


def _hash_stems(data: bytes, starts: Integers, ends: Integers, hashes: Hashes, language: str) -> Hashes:
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    stems = [_stem(data[start:end], language) for start, end in zip(starts[firsts], ends[firsts], strict=True)]
    lengths = np.array(list(map(len, stems)), np.int64)
    return _hash(b"".join([*stems, b" " * 8]), lengths.cumsum() - lengths, lengths)[inverse]


@lru_cache(1 << 16)
def _stem(word: bytes, language: str) -> bytes:
    return stemmer(language)(word.decode()).encode() if 3 < len(word) <= 16 else word


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """Snowball's stemmer for a language. Raises `UsageError` if it has none."""
    from nltk.stem.snowball import SnowballStemmer

    if language not in SnowballStemmer.languages:
        raise UsageError(f"There is no stemmer for {language}. Choose from {', '.join(SnowballStemmer.languages)}.")
    stem: Callable[[str], str] = SnowballStemmer(language).stem
    return stem
