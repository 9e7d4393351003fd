"""Regular expressions for many names at once."""

from collections import defaultdict
from collections.abc import Iterable


def any_case(names: Iterable[str]) -> str:
    """A pattern for any of the names in any letter case. The matcher skips a group quickly by its first letter."""
    endings = defaultdict(list)
    for name in sorted(names):
        endings[name[0]].append(name[1:])
    commonest_first = sorted(endings, key=lambda first: -len(endings[first]))
    groups = (
        f"{letter}(?ai:{'|'.join(endings[first])})" for first in commonest_first for letter in (first, first.upper())
    )
    return f"(?:{'|'.join(groups)})"
