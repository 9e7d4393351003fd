"""Bytes to text."""

import codecs
from contextlib import suppress

import webencodings
from chardetng_py import EncodingDetector
from stringzilla import translate

_SAMPLE = 160
_MARK_NON_ASCII = bytes(byte > 127 or byte == 27 for byte in range(256))


def guess_charset(data: bytes) -> str:
    """The charset that a web browser would take unlabelled bytes for. In doubt, it is the Western one."""
    marks = translate(data, _MARK_NON_ASCII)
    start = max(0, marks.find(1) - 8)  # It is slow, and learns nothing from ASCII.
    detector = EncodingDetector()
    detector.feed((data[start : marks.rfind(1, start, start + _SAMPLE) + 8] + b" ")[:_SAMPLE], last=False)
    return str(detector.guess(tld=b"uk", allow_utf8=True))


def is_plain_ascii(data: bytes) -> bool:
    """Whether the bytes read the same under any label. UTF-16 and ISO-2022-JP also keep to seven bits."""
    return data.isascii() and 0 not in data and 27 not in data


def decode(data: bytes, label: str = "") -> str:
    """Text by its byte-order mark or charset label; by `guess_charset` where the label is absent or does not fit."""
    charset = webencodings.lookup(label)
    if charset and charset.name != "windows-1252":  # Mailers stamp ASCII and Latin-1 on anything, and any bytes fit.
        with suppress(UnicodeError):
            return str(webencodings.decode(data, charset, "strict")[0])
    guess = guess_charset(data)
    return str(webencodings.decode(data, webencodings.Encoding(guess, codecs.lookup(guess)))[0])
