"""Twins: different texts with one id. An id covers only the start of a long body, and can never change."""

import re
from collections.abc import Callable, Iterable, Sequence

from spamfilter.text.excerpt import Excerpt
from spamfilter.text.identity import message_id

SAME_WORDS = 0.8
"""Format 1 read messages another way. Its excerpt is of the same text if one has this share of the other's words."""


def may_have_twin(excerpt: Excerpt) -> bool:
    return bool(excerpt.fact("long"))


def twin_id(id: str, excerpt: Excerpt) -> str:
    """What a text is learned under where another already has its id."""
    return message_id(f"{id} {_content(excerpt)}")


def ids_of(id: str, excerpt: Excerpt, kept: Excerpt) -> list[str]:
    """All that a text may be kept under. `kept` is what has its id now, which is left out if it is surely a twin."""
    if not may_have_twin(excerpt):
        return [id]
    is_taken = may_have_twin(kept) and not is_same_text(kept, excerpt)
    return [twin_id(id, excerpt)] if is_taken else [id, twin_id(id, excerpt)]


def is_same_text(kept: Excerpt, excerpt: Excerpt) -> bool:
    """Of two excerpts with one id."""
    if not may_have_twin(excerpt) or kept is Excerpt.EMPTY:
        return True
    if may_have_twin(kept):
        return _content(kept) == _content(excerpt)
    old, new = (set(re.findall(r"\w+", one.sections.text.lower())) for one in (kept, excerpt))
    return len(old & new) >= SAME_WORDS * min(len(old), len(new))


def kept_apart(
    messages: Iterable[tuple[str, Excerpt]], kept: Callable[[Sequence[str]], list[Excerpt]]
) -> dict[str, Excerpt]:
    """Each text by the id to learn it under. `kept` gives the excerpts that the ledger has, and `EMPTY` for others."""
    apart: dict[str, Excerpt] = {}
    for id, excerpt in messages:
        is_twin = False
        if may_have_twin(excerpt):
            first, as_twin = kept([id, twin_id(id, excerpt)])
            first = apart.get(id, first) if first is Excerpt.EMPTY else first
            is_twin = as_twin is not Excerpt.EMPTY or not is_same_text(first, excerpt)
        apart[twin_id(id, excerpt) if is_twin else id] = excerpt
    return apart


def _content(excerpt: Excerpt) -> str:
    sections = excerpt.sections
    return " ".join([*sections.text.split(), *re.findall(r"(?m)^link: .*", sections.traits)])
