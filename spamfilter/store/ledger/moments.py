"""What has happened to one user's lessons since an earlier moment. The cost follows that, and not their number."""

from collections.abc import Collection
from typing import NamedTuple

from spamfilter.judging.lessons import Lesson
from spamfilter.store.database import BEYOND_ANY_ROW, LISTED, listed
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.records import LESSON_COLUMNS, SITE

Head = tuple[int, str]
"""The number and nonce of someone's newest change."""
NO_CHANGE = 0, ""


class Moment(NamedTuple):
    """All that a user's filter rests on."""

    site: Head = NO_CHANGE
    user: Head = NO_CHANGE

    @property
    def number(self) -> int:
        return max(self.site[0], self.user[0])


def moment_of(ledger: Ledger, user: str) -> Moment:
    site = ledger.head(SITE)
    return Moment(site, ledger.head(user) if user else site)


def can_replay(ledger: Ledger, user: str, then: Moment) -> bool:
    """Whether the moment is in this ledger's past, and every lesson that held then is still on record."""
    sql = "SELECT 1 FROM changes WHERE user = ? AND number = ? AND nonce = ?"
    for owner, head in (SITE, then.site), (user, then.user):
        if head != NO_CHANGE and not ledger.all(sql, owner, *head):
            return False
    erasing = "SELECT 1 FROM changes WHERE user = ? AND number > ? AND (expired OR kind = 'forget') LIMIT 1"
    return then.number >= ledger.state().horizon and not ledger.all(erasing, user, then.number)


def edited_since(ledger: Ledger, user: str, then: Moment, most: int = BEYOND_ANY_ROW) -> set[str] | None:
    """The messages on which the user has begun or ended a lesson. None if that was more than `most` times."""
    sql = """SELECT id FROM lessons WHERE user = ?1 AND since > ?2
        UNION ALL SELECT id FROM lessons INDEXED BY lessons_ended WHERE user = ?1 AND until > ?2 LIMIT ?3"""
    rows = ledger.all(sql, user, then.number, most + 1)
    return None if len(rows) > most else {id for (id,) in rows}


def lessons_at(ledger: Ledger, user: str, then: Moment, ids: Collection[str]) -> dict[str, Lesson]:
    """The user's own lessons on these messages, as they were."""
    sql = f"""SELECT {LESSON_COLUMNS} FROM lessons INDEXED BY lessons_by_id
        WHERE user = ?1 AND since <= ?2 AND (until IS NULL OR until > ?2) AND {LISTED}"""
    return {row[0]: Lesson._make(row) for row in ledger.all(sql, user, then.number, listed(ids))} if ids else {}
