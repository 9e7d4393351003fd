"""Marks across all users: who has reported what, and what the site has made of it."""

from collections import Counter
from collections.abc import Mapping

from spamfilter.bayes.rows import Tokens
from spamfilter.bayes.table import CountTable
from spamfilter.judging.lessons import MARK, SHARED, Lesson
from spamfilter.judging.origins import Origin
from spamfilter.store.database import AMONG
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.records import LESSON_COLUMNS

_FILED_PAIRS = 6
"""Near copies share at least 60% of their rare pairs, so one in 250 has none of these."""
_MAX_ROWS = 1000
_NEWEST = {
    MARK: "INDEXED BY lessons_marked WHERE user = ?1 AND origin = 'mark'",
    SHARED: "INDEXED BY lessons_shared WHERE user = ?1 AND origin = 'shared'",
}
_IN_ORDER = "AND until IS NULL ORDER BY time DESC, id DESC LIMIT ?2 OFFSET ?3"


def newest_lessons(ledger: Ledger, user: str, origin: str, limit: int) -> list[Lesson]:
    """The user's marks, or the site's shared lessons, oldest first."""
    rows = ledger.all(f"SELECT {LESSON_COLUMNS} FROM lessons {_NEWEST[origin]} {_IN_ORDER}", user, limit, 0)
    return list(map(Lesson._make, reversed(rows)))


def newest_labels(ledger: Ledger, user: str, origin: str, limit: int = -1, skip: int = 0) -> dict[str, str]:
    """As `newest_lessons`, but only each id's label."""
    return dict(ledger.all(f"SELECT id, label FROM lessons {_NEWEST[origin]} {_IN_ORDER}", user, limit, skip))


def file_reports(ledger: Ledger, user: str, sketches: Mapping[str, Tokens], site: CountTable) -> None:
    """Each under the pairs of its sketch that are rarest in the site's good mail, so that a footer finds nothing."""
    for id, sketch in sketches.items():
        pairs = sketch[sketch > 0]
        rarest = pairs[site.gather(pairs)[:, 0].argsort(kind="stable")[:_FILED_PAIRS]]
        ledger.each("INSERT OR IGNORE INTO reports VALUES (?, ?, ?)", [(pair, user, id) for pair in rarest.tolist()])


def unfile_reports(ledger: Ledger, user: str, sketches: Mapping[str, Tokens]) -> None:
    for id, sketch in sketches.items():
        ledger.all(f"DELETE FROM reports WHERE pair {AMONG} AND user = ? AND id = ?", _listed(sketch), user, id)


def site_lessons_like(ledger: Ledger, sketch: Tokens) -> list[str]:
    """The site's marks and shared lessons that may be near copies."""
    sql = f"SELECT DISTINCT id FROM reports WHERE pair {AMONG} AND user = '' LIMIT {_MAX_ROWS}"
    return [id for (id,) in ledger.all(sql, _listed(sketch))]


def reports_like(ledger: Ledger, sketch: Tokens, site: str) -> list[tuple[str, str]]:
    """The user and id of marks that may be near copies, likeliest first. No user's many marks can crowd out others.

    Of a short text, copies from the same site may be all that count, so those are sought too.
    """
    reports = f"SELECT user, max(id) FROM reports WHERE pair {AMONG} AND user > ''"
    one_each = f"GROUP BY pair, user LIMIT {_MAX_ROWS}"
    rows = ledger.all(f"{reports} {one_each}", _listed(sketch))
    if rows and not sketch.all():
        from_site = "EXISTS (SELECT 1 FROM excerpts WHERE excerpts.id = reports.id AND site = ?)"
        rows = ledger.all(f"{reports} AND {from_site} {one_each}", _listed(sketch), site) + rows
    return [report for report, _ in Counter(rows).most_common()]


def undone_shares(ledger: Ledger, limit: int) -> list[tuple[str, str]]:
    """The id and label of the newest shared lessons that the admin has taken back."""
    sql = """SELECT id, label FROM changes CROSS JOIN lessons INDEXED BY lessons_begun
        ON lessons.user = '' AND since = number
        WHERE changes.user = '' AND kind = 'share' AND undone_by IS NOT NULL ORDER BY number DESC LIMIT ?"""
    return ledger.all(sql, limit)


def valuing_users(ledger: Ledger, origin: Origin) -> set[str]:
    """Those who have good mail from the address, unless that was better proven. The site counts for its own only."""
    sql = """SELECT DISTINCT iif(lessons.user = '', ifnull(donors.user, ''), lessons.user)
        FROM excerpts CROSS JOIN lessons INDEXED BY lessons_by_id USING (id) LEFT JOIN donors USING (id)
        WHERE site = ? AND sender = ? AND proof <= ? AND until IS NULL AND label != 'spam' AND origin != 'shared'"""
    return {user for (user,) in ledger.all(sql, origin.site, origin.sender, origin.proof)} if origin.sender else set()


def _listed(sketch: Tokens) -> str:
    return str(sketch[sketch > 0].tolist())
