"""Messages and plain texts to their excerpts."""

import re
from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import TYPE_CHECKING

from spamfilter.text.disguises import undisguise
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.headers import MAX_HEADER, Head, read_head
from spamfilter.text.identity import message_id
from spamfilter.text.mime import Parts, read_parts
from spamfilter.text.senders import shown_site, site

if TYPE_CHECKING:
    from spamfilter.text.html import Page

MAX_TEXT = 6000
MAX_HIDDEN = 500
MAX_LISTED = 10
"""Links, and attachments."""

_URL = re.compile(r"://(?:[^\s/@]{0,100}+@)?([\w.-]{3,100})([^\s<>\"]{0,60})")

Content = tuple[bytes | str, int]
"""A message or text, and the number of equal rows before it."""


def read_contents(contents: Sequence[Content]) -> tuple[list[str], list[Excerpt]]:
    """The id and the excerpt of each."""
    return list(starmap(message_id, contents)), read_excerpts(content for content, _ in contents)


def read_excerpt(content: bytes | str) -> Excerpt:
    """The excerpt of a raw message (bytes) or a plain text (str). Any input has one."""
    return read_excerpts([content])[0]


def read_excerpts(contents: Iterable[bytes | str]) -> list[Excerpt]:
    """As `read_excerpt`. Each step runs over the whole batch, which keeps its code in the processor's cache."""
    contents = list(contents)
    parts = read_parts([content for content in contents if not isinstance(content, str)])
    heads = [read_head(message.headers) for message in parts]
    messages = map(_of_message, parts, heads, _read_pages(parts))
    return [_of_text(content) if isinstance(content, str) else next(messages) for content in contents]


def _read_pages(messages: Sequence[Parts]) -> "list[Page | None]":
    if not any(message.html for message in messages):
        return [None] * len(messages)
    from spamfilter.text.html import read_pages  # Its parser takes a while to load.

    pages = iter(read_pages(["\n".join(message.html) for message in messages if message.html]))
    return [next(pages) if message.html else None for message in messages]


def _of_text(content: str) -> Excerpt:
    text, disguised = _tidy(content, MAX_TEXT)
    return Excerpt.of("", "", text, "odd: look-alikes" if disguised else "", "")


def _of_message(parts: Parts, head: Head, page: "Page | None") -> Excerpt:
    text = "\n".join(parts.plain)
    traits = [f"attachment: {' '.join(name[:MAX_HEADER].split())}" for name in parts.attachments[:MAX_LISTED]]
    links = dict(_URL.findall(text, 0, 2 * MAX_TEXT))
    if page:
        for target, shown in page.links:
            if link := _URL.search(target, 0, MAX_HEADER):
                links[link[1]] = link[2]
                if "." in shown and (claimed := shown_site(shown)) not in ("", site(link[1].lower())):
                    traits.append(f"odd: link-shows-another-site {claimed}")
        if page.hidden and (hidden := _tidy(page.hidden, MAX_HIDDEN)[0].split()):
            traits.append(f"hidden: {' '.join(hidden)}")
        # Spam may say one thing in HTML, which is shown, and something harmless in its plain alternative.
        text = "\n".join([*filter(None, map(str.strip, page.visible[: 50 * MAX_TEXT].split("\n"))), text])
    if links:
        traits += [f"link: {host}{path}" for host, path in links.items()][:MAX_LISTED]
    (subject, odd_subject), (text, odd_text) = undisguise(head.subject), _tidy(text, MAX_TEXT)
    if oddities := head.oddities + ["look-alikes"] * (odd_subject or odd_text):
        traits.append(f"odd: {' '.join(oddities)}")
    return Excerpt.of(head.lines, subject, text, "\n".join(traits), head.facts)


def _tidy(text: str, limit: int) -> tuple[str, bool]:
    """The same opening, whatever line ends, mbox quoting and disguises the text came with."""
    text, disguised = undisguise(text.lstrip()[: 2 * limit].replace("\r", ""))
    if ">" in text and ">From " in text:
        text = re.sub(r"\n>+From ", "\nFrom ", "\n" + text)
    return text.lstrip()[:limit].rstrip(), disguised
