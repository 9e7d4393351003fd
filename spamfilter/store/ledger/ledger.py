"""The ledger: numbered changes, and the lessons that they began and ended. It is the truth; all else is derived."""

import json
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from spamfilter.judging.lessons import FOLDER, Lesson
from spamfilter.labels import HAM, SPAM
from spamfilter.store.database import AMONG, BEYOND_ANY_ROW, LISTED, listed
from spamfilter.store.ledger.file import LedgerFile
from spamfilter.store.ledger.records import LESSON_COLUMNS, SITE, Change, Fit, Move, State
from spamfilter.store.packing import ExcerptRow

SELECT_CHANGES = f"SELECT {', '.join(Change._fields)} FROM changes"
IS_NEW_MARK = """origin = 'mark' AND NOT EXISTS (
    SELECT 1 FROM lessons AS old INDEXED BY lessons_by_id WHERE old.until = new.since
    AND (old.id, old.user, old.label, old.origin) = (new.id, new.user, new.label, new.origin))"""
"""A condition on the lesson `new`: it is a mark, and not an older one that was weighed anew."""
_LESSON = f"SELECT {LESSON_COLUMNS} FROM lessons"
_LESSON_BY_ID = f"{_LESSON} INDEXED BY lessons_by_id"
_MOVE = f"SELECT {', '.join(Move._fields)} FROM moves"
_tally_key = attrgetter("user", "label", "origin", "counted")


class Ledger:
    """The questions and edits. Where the rows live, and who else shares them, is the business of its `database`."""

    def __init__(self, file: LedgerFile | Path) -> None:
        self.database = database = file if isinstance(file, LedgerFile) else LedgerFile(file)
        self.path = database.path
        self.all, self.one, self.each, self.stream = database.all, database.one, database.each, database.stream
        self.transaction, self.damaged = database.transaction, database.damaged
        self.create, self.scrub, self.close = database.create, database.scrub, database.close

    @property
    def in_transaction(self) -> bool:
        return self.database.in_transaction

    # Changes

    def begin(self, user: str, kind: str, undoes: int | None = None) -> int:
        """Add a change to the open write transaction, and return its number."""
        values = os.urandom(6).hex(), int(time.time()), user, kind, undoes
        number: int = self.one(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, '', ?, NULL, 0, NULL) RETURNING number", *values
        )
        is_undone = True
        while undoes:  # Undoing an undo reinstates what that undid, and so on down the line.
            sql = "UPDATE changes SET undone_by = ? WHERE number = ? RETURNING undoes"
            undoes, is_undone = self.one(sql, number if is_undone else None, undoes), not is_undone
        return number

    def describe(self, change: int, summary: str) -> None:
        self.all("UPDATE changes SET summary = ? WHERE number = ?", summary, change)

    def state(self, change: int = BEYOND_ANY_ROW) -> State:
        """The state that a change left; by default, today's."""
        sql = "SELECT state FROM changes INDEXED BY changes_of_state WHERE state IS NOT NULL AND number <= ?"
        text = self.one(f"{sql} ORDER BY number DESC LIMIT 1", change)
        try:
            return State() if text is None else _parse_state(text)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self.damaged("its settings cannot be read") from error

    def set_state(self, change: int, state: State) -> None:
        if state != self.state(change):
            self.all("UPDATE changes SET state = ? WHERE number = ?", json.dumps(state._asdict()), change)

    def has_change(self, number: int, nonce: str) -> bool:
        return bool(self.all("SELECT 1 FROM changes WHERE number = ? AND nonce = ?", number, nonce))

    def change(self, number: int) -> Change | None:
        return next(map(Change._make, self.all(f"{SELECT_CHANGES} WHERE number = ?", number)), None)

    def changes(self, user: str, limit: int = -1) -> list[Change]:
        """Newest first."""
        return list(
            map(Change._make, self.all(f"{SELECT_CHANGES} WHERE user = ? ORDER BY number DESC LIMIT ?", user, limit))
        )

    def last_standing(self, user: str) -> Change | None:
        """The user's newest change that is not an undo and has not been undone."""
        sql = f"{SELECT_CHANGES} WHERE user = ? AND undoes IS NULL AND undone_by IS NULL ORDER BY number DESC LIMIT 1"
        return next(map(Change._make, self.all(sql, user)), None)

    def head(self, user: str) -> tuple[int, str]:
        """The number and nonce of the user's newest change."""
        rows = self.all("SELECT number, nonce FROM changes WHERE user = ? ORDER BY number DESC LIMIT 1", user)
        return rows[0] if rows else (0, "")

    # Lessons

    def lessons(self, user: str, ids: Iterable[str] | None = None) -> dict[str, Lesson]:
        """The user's own lessons now, by id: all of them, or those among `ids`."""
        if ids is None:
            rows = self.all(f"{_LESSON} WHERE user = ? AND until IS NULL", user)
        elif not self.tallies(user):
            rows = []
        else:
            rows = self.all(f"{_LESSON_BY_ID} WHERE user = ? AND until IS NULL AND {LISTED}", user, listed(ids))
        return {row[0]: Lesson._make(row) for row in rows}

    def newest_lessons(self, limit: int) -> list[Lesson]:
        sql = f"{_LESSON} WHERE user = ? AND until IS NULL ORDER BY since DESC, rowid DESC LIMIT ?"
        return list(map(Lesson._make, self.all(sql, SITE, limit)))

    def edits(self, change: Change, limit: int = -1) -> tuple[list[Lesson], list[Lesson]]:
        """The lessons that a change ended, and those that it began."""
        ended, begun = (
            self.all(f"{_LESSON} WHERE user = ? AND {column} = ? LIMIT ?", change.user, change.number, limit)
            for column in ("until", "since")
        )
        return list(map(Lesson._make, ended)), list(map(Lesson._make, begun))

    def marked_in(self, change: Change) -> list[str]:
        """The messages that a change marked, without those that it only weighed anew."""
        sql = f"SELECT id FROM lessons AS new WHERE user = ? AND since = ? AND {IS_NEW_MARK}"
        return [id for (id,) in self.all(sql, change.user, change.number)]

    def edits_after(self, change: int) -> tuple[list[Lesson], list[Lesson]]:
        """The site's lessons that held after a change and no longer do, and those that hold now and did not then."""
        ended = self.all(
            f"{_LESSON} INDEXED BY lessons_ended WHERE user = ? AND until > ?2 AND since <= ?2", SITE, change
        )
        begun = self.all(f"{_LESSON} WHERE user = ? AND since > ? AND until IS NULL", SITE, change)
        return list(map(Lesson._make, ended)), list(map(Lesson._make, begun))

    def has_edits_after(self, change: int, count: int) -> bool:
        """Whether the site has begun, or ended, more than that many lessons since a change."""
        sql = "SELECT 1 FROM lessons WHERE user = ? AND {} > ? LIMIT 1 OFFSET ?"
        return any(self.all(sql.format(column), SITE, change, count) for column in ("since", "until"))

    def replace(self, change: int, old: Collection[Lesson], new: Collection[Lesson]) -> None:
        """End lessons that hold now, and begin others. One that is in both lists just stays."""
        if old and (same := set(old).intersection(new)):
            old, new = ([lesson for lesson in lessons if lesson not in same] for lessons in (old, new))
        self.each(
            "UPDATE lessons INDEXED BY lessons_by_id SET until = ? WHERE id = ? AND user = ? AND until IS NULL",
            ((change, lesson.id, lesson.user) for lesson in old),
        )
        self.database.insert(f"INSERT INTO lessons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, {change:d}, NULL)", new)
        tallies = Counter(map(_tally_key, new))
        tallies.subtract(Counter(map(_tally_key, old)))
        self.each(
            "INSERT INTO tallies VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET messages = messages + ?5",
            ((*key, messages) for key, messages in tallies.items()),
        )

    def tallies(self, user: str) -> list[tuple[str, str, int, int]]:
        """For each label, origin and `counted`, how many lessons the user has."""
        return self.all("SELECT label, origin, counted, messages FROM tallies WHERE user = ? AND messages", user)

    def message_counts(self, user: str) -> dict[str, int]:
        """How many messages have each label: the site's, with the user's own in their place."""
        counts = {HAM: 0, SPAM: 0}
        for learner in {SITE, user}:
            for label, _, _, messages in self.tallies(learner):
                counts[label] = counts.get(label, 0) + messages
        if user:
            for label, messages in self._overruled(user).items():
                counts[label] -= messages
        return {label: count for label, count in counts.items() if count or label in (HAM, SPAM)}

    def lesson_count(self, user: str) -> int:
        return sum(messages for *_, messages in self.tallies(user))

    def set_aside_count(self, user: str) -> int:
        """Of the user's lessons from folders, how many are taken for mislabelled."""
        return sum(messages for _, origin, counted, messages in self.tallies(user) if origin == FOLDER and not counted)

    def lesson_total(self) -> int:
        """Of the site and all users."""
        total: int = self.one("SELECT ifnull(sum(messages), 0) FROM tallies")
        return total

    def _overruled(self, user: str) -> dict[str, int]:
        """For each label, how many of the site's lessons are on messages that the user has a lesson for."""
        sql = """SELECT site.label, count(*) FROM lessons AS own CROSS JOIN lessons AS site INDEXED BY lessons_by_id
            USING (id) WHERE own.user = ? AND own.until IS NULL AND site.user = '' AND site.until IS NULL GROUP BY 1"""
        return dict(self.all(sql, user))

    def labels(self) -> list[str]:
        """Every label that any user has."""
        labels = [""]  # One step along the index for each label, however many users have it.
        while label := self.one("SELECT min(label) FROM tallies WHERE messages AND label > ?", labels[-1]):
            labels.append(label)
        return labels[1:]

    def users(self) -> list[str]:
        return [user for (user,) in self.all("SELECT DISTINCT user FROM tallies WHERE messages ORDER BY user")]

    def ids_starting(self, prefix: str, user: str) -> list[str]:
        """A few of the messages that have, or once had, a lesson: the user's or the site's; for the site, anyone's."""
        sql = """SELECT DISTINCT id FROM lessons INDEXED BY lessons_by_id
            WHERE id >= ? AND id < ? AND (user = '' OR ? IN ('', user)) LIMIT 2"""
        return [id for (id,) in self.all(sql, prefix, prefix + "g", user)]

    # Excerpts

    def keep_excerpts(self, rows: Iterable[ExcerptRow]) -> None:
        """A message keeps its first excerpt, so that unlearning it is exact."""
        self.database.insert("INSERT OR IGNORE INTO excerpts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def packed(self, ids: Iterable[str]) -> dict[str, bytes]:
        return dict(self.all(f"SELECT id, packed FROM excerpts WHERE {LISTED}", listed(ids)))

    def kept(self, ids: Iterable[str]) -> list[str]:
        """Those of these messages that have an excerpt."""
        return [id for (id,) in self.all(f"SELECT id FROM excerpts WHERE {LISTED}", listed(ids))]

    def learners_of(self, ids: Collection[str]) -> list[str]:
        """The users who have, or once had, a lesson on any of these messages."""
        sql = f"SELECT DISTINCT user FROM lessons INDEXED BY lessons_by_id WHERE {LISTED}"
        return [user for (user,) in self.all(sql, listed(ids))]

    # Moves and correspondents

    def record_moves(self, change: int, moves: Iterable[Move], made: int | None = None, host: str = "") -> None:
        """As made now by this host, unless they are of another time or host."""
        host, columns = host or self.database.host, (*Move._fields, "change", "host", "time")
        sql = f"INSERT INTO moves ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        self.each(sql, ((*move, change, host, int(time.time()) if made is None else made) for move in moves))

    def moves_in(self, change: int) -> list[Move]:
        return list(map(Move._make, self.all(f"{_MOVE} WHERE change = ?", change)))

    def last_moves(self, user: str, ids: Iterable[str]) -> dict[str, Move]:
        """Our newest move of each of these messages."""
        rows = self.all(f"{_MOVE} WHERE user = ? AND {LISTED} ORDER BY rowid", user, listed(ids))
        return {row[0]: Move._make(row) for row in rows}

    def junked(self) -> Iterator[str]:
        """Every message whose newest move, for anyone, was to Junk."""
        return (id for id, is_junk, _ in self.all("SELECT id, is_junk, max(rowid) FROM moves GROUP BY id") if is_junk)

    def add_correspondents(self, user: str, keys: Iterable[str]) -> None:
        self.each("INSERT OR IGNORE INTO correspondents VALUES (NULL, ?, ?)", ((user, key) for key in keys))

    def knows_correspondent(self, user: str, keys: Sequence[str]) -> bool:
        sql = f"SELECT 1 FROM correspondents WHERE user = ? AND key {AMONG}"
        return bool(self.all(sql, user, listed(keys)))


@lru_cache(8)
def _parse_state(text: str) -> State:
    values = json.loads(text)
    *sizes, calibration = values.pop("fit")
    return State(**values, fit=Fit._make((*sizes, tuple(calibration))))
