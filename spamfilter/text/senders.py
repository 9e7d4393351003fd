"""Addresses, and the sites that they and hosts belong to."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from spamfilter.text.identity import digest

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_HOST = 253
"""The longest name that DNS has room for."""
UNNAMED = "unnamed"
"""Stands for a server that gives no name, as Microsoft's, or a new one without a domain each time, as 163's."""

_ADDRESS = re.compile(r"""(?<![^\s<>"',;:()])[^\s<>"',;:()@][^\s<>",;:()@]*+@[\w.-]*\w""")
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|\([^()]*\)')
_SHOWN_HOST = re.compile(r"\s*(?:https?://)?((?:[\w-]++\.)+[a-z]{2,})(?:[/\s]|$)")


def addresses(header: str) -> list[str]:
    """The addresses in a header, in lower case. Those inside a display name do not count."""
    return _ADDRESS.findall(_QUOTED_OR_COMMENT.sub(" ", header).lower())


def address(header: str) -> str:
    """The address of a header that names one person, or nothing."""
    bracketed = header[header.rfind("<") + 1 : -1] if header.endswith(">") else ""
    found = _ADDRESS.findall(bracketed.lower()) or addresses(header)
    return found[-1] if found else ""


def address_key(sender: str) -> str:
    """Stands for an address in records that hold no text from mail."""
    return digest(sender.encode(errors="replace"))[:16] if sender else ""


def host_of(name: str) -> str:
    """The host of an address, or a host itself, in one spelling: Unicode for punycode, and no final dot."""
    host = name.rpartition("@")[2].rstrip(".")[-MAX_HOST:]
    if "xn--" in host:
        with suppress(UnicodeError):
            return ".".join(map(_in_unicode, host.split(".")))
    return host


@lru_cache(1 << 12)
def site(name: str) -> str:
    """The part of a host or address, in lower case, that one owner registers: `example.co.uk`."""
    host = host_of(name)
    if host.count(".") < 2:
        return host
    return _suffixes_under(host.rpartition(".")[2]).privatesuffix(host) or host


def is_public_suffix(host: str) -> bool:
    """Whether anyone can register a name under it, as under `com`, `me.uk` or `github.io`."""
    return _suffixes_under(host.rpartition(".")[2]).is_public(host)


def shown_site(text: str) -> str:
    """The site that a link's text or a sender's name passes itself off as, if it reads like a host name."""
    return site(host[1]) if (host := _SHOWN_HOST.match(text.lower())) else ""


def _in_unicode(label: str) -> str:
    if not label.startswith("xn--"):
        return label
    letters = label[4:].encode().decode("punycode")
    return letters if letters.isprintable() and not letters.isascii() else label


@lru_cache(1 << 11)
def _suffixes_under(top_level: str) -> "PublicSuffixList":
    """Parsing the whole list would add a tenth to each start, so only the part that is asked about is parsed."""
    from publicsuffixlist import PublicSuffixList

    ending = f".{top_level}\n".encode(errors="replace")
    *up_to_each_ending, _ = _suffix_list().split(ending)
    rules = [text[text.rfind(b"\n") + 1 :] + ending for text in up_to_each_ending]
    return PublicSuffixList(rules, accept_encoded_idn=False)


@cache
def _suffix_list() -> bytes:
    from publicsuffixlist import PSLFILE

    return Path(PSLFILE).read_bytes()
