"""What the review page and the audit ask of a store."""

from collections.abc import Iterable

from spamfilter.judging.lessons import Lesson
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.moves import MoveRow, standing
from spamfilter.store.ledger.records import LESSON_COLUMNS, SITE, Move


def doubted_lessons(ledger: Ledger, user: str, limit: int | None) -> list[Lesson]:
    """The user's lessons from folders, those that are set aside first, and then the least believed when learned."""
    sql = f"""SELECT {LESSON_COLUMNS} FROM lessons WHERE user = ? AND until IS NULL AND origin = 'folder'
        ORDER BY counted, iif(label = 'spam', held_out, -held_out) LIMIT ?"""
    return list(map(Lesson._make, ledger.all(sql, user, limit or -1)))


def held_out_scores(ledger: Ledger, user: str, limit: int) -> list[tuple[str, bool, float]]:
    """The id, whether it is spam, and the held-out score of the newest lessons, the user's own first."""
    sql = """SELECT id, label = 'spam', held_out FROM lessons
        WHERE user = ? AND until IS NULL ORDER BY since DESC LIMIT ?"""
    rows = ledger.all(sql, user, limit)
    if user != SITE:
        own = {id for id, _, _ in rows}
        rows += [row for row in ledger.all(sql, SITE, limit - len(rows)) if row[0] not in own]
    return rows


def marks_since(ledger: Ledger, user: str, time: float) -> list[tuple[float, bool, float]]:
    """The time, whether it is spam, and the score before the mark, of marks that still stand."""
    first_score = """SELECT held_out FROM lessons AS first INDEXED BY lessons_by_id
        WHERE (first.id, first.user, first.label, first.origin, first.time) = (now.id, ?1, now.label, 'mark', now.time)
        ORDER BY since LIMIT 1"""
    sql = f"""SELECT time, label = 'spam', ({first_score}) FROM lessons AS now
        WHERE user = ?1 AND origin = 'mark' AND until IS NULL AND time >= ?2"""
    return ledger.all(sql, user, time)


def newest_move(ledger: Ledger) -> int:
    return int(ledger.one("SELECT rowid FROM moves WHERE key IS NOT NULL ORDER BY rowid DESC LIMIT 1") or 0)


def moves_after(ledger: Ledger, user: str, number: int, also: Iterable[int]) -> dict[int, Move]:
    """The user's moves past that number, and those with some earlier numbers, by number."""
    sql = f"SELECT rowid, {', '.join(Move._fields)} FROM moves WHERE user = ? AND rowid"
    rows = ledger.all(f"{sql} > ?", user, number)
    rows += [row for earlier in also if earlier <= number for row in ledger.all(f"{sql} = ?", user, earlier)]
    return {row[0]: Move._make(row[1:]) for row in rows}


def junked_by_us(ledger: Ledger, user: str, ids: Iterable[str]) -> set[str]:
    """Those that we have put in Junk, other than by undoing the rescue of what others had put there."""

    def is_ours(row: MoveRow) -> bool:
        change = None if row.trail[0].is_junk else ledger.change(row.change)
        return row.trail[0].is_junk or bool(change and not change.undoes)

    return {row.move.id for row in standing(ledger, user, ids) if row.move.is_junk and is_ours(row)}
