"""What undoing asks of the ledger: how things stood earlier, and which change made them so."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamfilter.judging.lessons import Lesson
from spamfilter.store.database import LISTED, listed
from spamfilter.store.ledger.ledger import SELECT_CHANGES, Ledger
from spamfilter.store.ledger.records import LESSON_COLUMNS, Change

_CHANGES_AT_ONCE = 64


class Version(NamedTuple):
    """A lesson, and the changes that began and ended it."""

    lesson: Lesson
    since: int
    until: int | None


def newest_first(ledger: Ledger, user: str) -> Iterator[Change]:
    """The user's changes, read only as far back as they are asked for."""
    sql = f"{SELECT_CHANGES} WHERE user = ? AND number < ? ORDER BY number DESC LIMIT ?"
    before = ledger.head(user)[0] + 1
    while changes := list(map(Change._make, ledger.all(sql, user, before, _CHANGES_AT_ONCE))):
        yield from changes
        before = changes[-1].number


def newest_undo_of(ledger: Ledger, change: Change) -> Change | None:
    sql = f"{SELECT_CHANGES} WHERE user = ? AND number > ? AND undoes = ? ORDER BY number DESC LIMIT 1"
    return next(map(Change._make, ledger.all(sql, change.user, change.number, change.number)), None)


def changes_of_state(ledger: Ledger) -> list[Change]:
    """Everyone's changes that altered the state, oldest first."""
    return list(map(Change._make, ledger.all(f"{SELECT_CHANGES} WHERE state IS NOT NULL ORDER BY number")))


def versions(ledger: Ledger, user: str, ids: Iterable[str]) -> list[Version]:
    """All that the user's lessons on these messages have been, oldest first."""
    sql = f"""SELECT {LESSON_COLUMNS}, since, until FROM lessons INDEXED BY lessons_by_id
        WHERE user = ? AND {LISTED} ORDER BY rowid"""
    return [Version(Lesson._make(lesson), since, until) for *lesson, since, until in ledger.all(sql, user, listed(ids))]


def differences_from(ledger: Ledger, user: str, moment: int) -> tuple[list[Lesson], list[Lesson]]:
    """The user's lessons that hold now and did not after that change, and those that held then and no longer do."""
    sql = f"SELECT {LESSON_COLUMNS} FROM lessons WHERE user = ?"
    begun = ledger.all(f"{sql} AND since > ? AND until IS NULL", user, moment)
    ended = ledger.all(f"{sql} AND until > ? AND since + 0 <= ?", user, moment, moment)  # + 0: by the index of ends.
    return list(map(Lesson._make, begun)), list(map(Lesson._make, ended))
