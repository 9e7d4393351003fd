"""What an HTML part shows, hides and links to."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from stringzilla import contains, count

MAX_TAGS = 12_000
MAX_LINKS = 20
MAX_HIDDEN_ELEMENTS = 300

_BLOCKS = b"br,di,td,th,li,hr,h1,h2,h3,h4,h5,h6,p>,p ,p\t,p\r,p\n".split(b",")
"""How the tags of blocks, cells and line breaks begin."""
_LOWER_CASE = 32
_IS_BLOCK = np.zeros((256, 256), bool)
_IS_BLOCK[tuple(np.array(list(map(list, _BLOCKS))).T | _LOWER_CASE)] = True
_NEVER_IN_UTF8 = b"\xff"
_COPIED_OR_MERGED = rb"(?i:b(?:ig|ody)?|code|em|font|html|i|nobr|s(?:mall|trike|trong)?|tt|u)\b"
_CONCEALING = re.compile(
    rb":(?=[ 01#nhw])(?:(?<=display:) ?none|(?<=visibility:) ?hidden|(?<=opacity:) ?0(?![.\d])"
    rb"|(?<=max-height:) ?0(?![.\d])|(?<=size:) ?(?P<tiny>0(?![.\d])|1px)"
    rb"|(?<=[^-]color:) ?(?P<white>#fff(?:fff)?\b|white))",
    re.IGNORECASE,
)
_BACKDROP = rb"b(?:ackground(?:-color|-image)?\s*[:=]|gcolor\s*=)(?![\s\"']*(?:#fff|white))"


class Page(NamedTuple):
    visible: str
    hidden: str
    links: list[tuple[str, str]]
    """Each target, and the text shown for it."""


def read_pages(pages: Sequence[str]) -> list[Page]:
    return list(map(_read, _with_line_breaks([_tamed(page.encode(errors="replace")) for page in pages])))


def _tamed(html: bytes) -> bytes:
    """The page without what, in a large one, makes the parser's work grow with the square of its size.

    That is deep nesting, open formatting tags (copied into each paragraph), and endless attributes in one tag.
    """
    if len(html) <= 100_000 and count(html, b"<") <= 1000:
        return html
    html = b"<".join(re.sub(rb"base64,[\w\s+/]{1000,}", b"", html).split(b"<", MAX_TAGS)[:MAX_TAGS])
    for opening in b"<", b"</":
        html = re.sub(opening + _COPIED_OR_MERGED, opening + b"span", html)
    # Between tags this is a comment. Inside one, whatever quote is open, it ends the tag.
    return b"""<!--"'">-->""".join(re.findall(rb"(?s).{1,16000}[^<]{0,4000}[\x80-\xbf]{0,3}", html))


def _with_line_breaks(pages: list[bytes]) -> Iterator[bytes]:
    """Each page with a line end before every block, so that the words on its two sides stay apart."""
    data = bytearray(b"   ").join([*pages, b""])
    octets = np.frombuffer(data, np.uint8)
    tags = (octets == ord("<")).nonzero()[0]
    names = tags + 1 + (octets.take(tags + 1) == ord("/"))
    is_block = _IS_BLOCK[octets.take(names) | _LOWER_CASE, octets.take(names + 1) | _LOWER_CASE]
    octets[tags[is_block]] = ord(_NEVER_IN_UTF8)
    for start, stop in pairwise(accumulate((len(page) + 3 for page in pages), initial=0)):
        yield octets[start : stop - 3].tobytes().replace(_NEVER_IN_UTF8, b"\n<")


def _read(html: bytes) -> Page:
    document = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    if (body := document.body) is None:
        return Page("", "", [])
    document.strip_tags(["style", "script"])
    anchors = {node.attrs.get("href") or "": node for node in document.tags("a")[:MAX_LINKS]}
    links = [(target, node.text()[:100]) for target, node in anchors.items()]
    links += [(node.attrs.get("src") or "", "") for node in document.tags("img")[:3]]
    tricks = {trick.lastgroup for trick in _CONCEALING.finditer(html)}
    if "white" in tricks and re.search(_BACKDROP, html.lower()):
        tricks.remove("white")
    hidden = _take_hidden(body, tricks) if tricks or contains(html, b" hidden") else ""
    return Page(body.text_lexbor(), hidden, links)


def _take_hidden(body: LexborNode, tricks: set[str | None]) -> str:
    """Remove what no reader sees, and return its text. `tricks` names the groups of `_CONCEALING` that work here."""
    texts = []
    for node in reversed(body.css("[hidden],[style]" if tricks else "[hidden]")[:MAX_HIDDEN_ELEMENTS]):
        attributes = node.attributes
        hides, style = "hidden" in attributes, attributes.get("style") or ""
        for trick in _CONCEALING.finditer(f" {style[:1000]}".encode()):
            # Layouts give containers a font size of zero, and the text inside them one of its own.
            is_inherited = trick.lastgroup and not node.text(deep=False).strip()
            hides |= trick.lastgroup in tricks and not is_inherited
        if hides and node != body:
            texts.append(node.text())
            node.decompose(recursive=False)
    return " ".join(reversed(texts))
