"""What the ledger holds."""

from typing import NamedTuple

from spamfilter.judging.lessons import Lesson

SITE = ""
"""The user whose lessons everyone shares."""
LESSON_COLUMNS = ", ".join(Lesson._fields)


class Fit(NamedTuple):
    """What training worked out from the lessons as a whole."""

    bits: int = 18
    """The width of the model's hash."""
    messages: int = 0
    """How many lessons there were when all were last weighed together."""
    calibration: tuple[float, ...] = ()


class State(NamedTuple):
    """Everything in a store but its lessons. Each change records the state that it leaves."""

    model: str = "default"
    alpha: float | None = None
    """None is the model's own default."""
    stem: str = ""
    holds: str = ""
    """`mail` or `texts`, from the first lesson on."""
    strictness: int = 5
    server: str = ""
    """Whose Authentication-Results to believe. If empty, it is taken from the learned mail."""
    budget: int = 500_000
    """The most lessons that the site, or any one user, may have."""
    share_after: int = 3
    """How many users' marks on near copies count for the site. With 0, none do."""
    keep_excerpts: bool = True
    """Whether the text of delivered mail is kept for a while, for `mark --id` and `review`."""
    horizon: int = 0
    """Lessons were erased by this change, so no older snapshot can be brought up to date."""
    fit: Fit = Fit()


class Change(NamedTuple):
    number: int
    nonce: str
    """Tells it from a change of the same number that was rolled back, or is in another store."""
    time: int
    user: str
    kind: str
    """train, mark, share, sender, move, forget, undo, rebuild or settings."""
    summary: str
    """Never text from mail, which `forget` must be able to erase."""
    undoes: int | None
    undone_by: int | None
    expired: bool = False
    """Its old values have been dropped to save space, so it can no longer be undone."""


class Move(NamedTuple):
    """A message that we filed. It is recorded before the move, with `key` None until the move is known to be done."""

    id: str
    user: str
    origin: str
    origin_key: str
    destination: str
    key: str | None
    is_junk: bool
    follows: str = ""
    """The id of the marked message of which it was a near copy."""
    sender: str = ""
    """A hash that stands for its sender."""
