"""The label that a name stands for."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from spamfilter.engine.judging.calibration import HAM, SPAM
from spamfilter.errors import UsageError

if TYPE_CHECKING:
    from spamfilter.engine.memory import Memory


def check_label(label: str) -> str:
    """`spam` or `ham` in any letter case, or a folder's name. Raises `UsageError` for anything else."""
    if not label.strip() or not label.isprintable() or label.lower() == "unsure" or len(label) > 200:
        raise UsageError(f"{label!r} cannot be a label. Use spam, ham or the name of a folder.")
    return label.lower() if label.lower() in ("spam", "ham") else label


def label_for(name: str, known: Iterable[str] = ()) -> str:
    """Any name of the Junk folder means spam, never a folder for good mail. A `known` label keeps its spelling."""
    if name in (SPAM, HAM):
        return name
    from spamfilter.mailboxes.roles import fold, role_of

    if not isinstance(name, str):
        raise UsageError(f'A label is "spam", "ham" or the name of a folder, not {name!r:.40}.')
    if role_of(name) == "junk":
        return SPAM
    if re.fullmatch(r"no[nt]?[-_ ]?(spam|junk)", fold(name)):
        return HAM
    spellings = [label for label in known if fold(label) == fold(name)]
    return name if name in spellings or not spellings else spellings[0]


def meant_label(memory: "Memory", id: str, answer: str) -> str:
    """The label for a message that the user calls `spam` or `ham`. Good mail keeps the folder it was learned under."""
    lesson = memory.ledger.lessons(memory.user, [id]).get(id)
    return lesson.label if answer == HAM and lesson and lesson.label != SPAM else answer


def refuse_slip(name: str, known: Collection[str]) -> None:
    """A new folder that is all but called `spam` would teach the opposite of what was meant. Raises `UsageError`."""
    label = label_for(name, known)
    if label in (SPAM, HAM) or label in known:
        return
    from difflib import get_close_matches

    if len(label) > 3 and get_close_matches(label.lower(), ["spam", "phish"], cutoff=0.75):
        raise UsageError(
            f"Did you mean `mark spam`? {label!r} would be a new folder for good mail."
            f" If you want that, start it with `train --label {label}=SOURCE`."
        )
