"""What the ledger knows of senders: their lessons, the rules on them, and who the user has written to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from spamfilter.judging.lessons import Lesson
from spamfilter.judging.origins import AUTHENTICATED, Origin
from spamfilter.judging.senders import Record, SenderRule
from spamfilter.store.database import AMONG, listed
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.records import LESSON_COLUMNS, SITE, State
from spamfilter.store.packing import unpack_by_id
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.senders import address_key, site

NO_RULE = ""
"""What a `sender remove` writes. Rows are only ever added, so undoing a change is all it takes to undo a rule."""

_STAMP_SAMPLE = 200
_MAX_REMEMBERED = 4096
_WORTH_LISTING = 200
"""Asking about this many senders takes as long as going through thousands of marks."""
_ORIGIN = ", ".join(Origin._fields)
_LEARNED = """excerpts CROSS JOIN lessons INDEXED BY lessons_by_id USING (id)
    WHERE user IN ('', ?1) AND since <= ?2 AND (until IS NULL OR until > ?2)"""
"""The lessons of the site and of user ?1 that held after change ?2."""
_DONATED_HAM = """user = '' AND origin = 'folder' AND label != 'spam'
    AND EXISTS (SELECT 1 FROM donors WHERE donors.id = excerpts.id)"""


def add_rule(ledger: Ledger, user: str, change: int, who: str, rule: str) -> None:
    ledger.all("INSERT INTO sender_rules VALUES (NULL, ?, ?, ?, ?)", user, who, rule, change)


def rules_in_force(ledger: Ledger, user: str, among: Sequence[str] | None = None) -> list[SenderRule]:
    """The site's and the user's: for each address or domain, what the newest change that stands says."""
    sql = """SELECT who, rule, sender_rules.user, change FROM sender_rules CROSS JOIN changes ON number = change
        WHERE sender_rules.user IN ('', ?) AND undone_by IS NULL"""
    rows = ledger.all(sql, user) if among is None else ledger.all(f"{sql} AND who {AMONG}", user, listed(among))
    oldest_first = sorted(map(SenderRule._make, rows), key=lambda rule: rule.change)
    newest = {(rule.user, rule.who): rule for rule in oldest_first}
    return [rule for rule in newest.values() if rule.rule != NO_RULE]


def ruled_on(ledger: Ledger, change: int) -> list[str]:
    """The address or domain whose rule a change set, if it set one."""
    return [who for (who,) in ledger.all("SELECT who FROM sender_rules WHERE change = ?", change)]


def add_accepted(ledger: Ledger, user: str, senders: Iterable[str]) -> None:
    rows = ((user, address_key(sender)) for sender in senders)
    ledger.each("INSERT OR IGNORE INTO accepted_senders VALUES (NULL, ?, ?)", rows)


def kept_excerpts(ledger: Ledger, ids: Sequence[str]) -> list[Excerpt]:
    """`EMPTY` for a message that the ledger lacks."""
    return unpack_by_id(ids, ledger.packed(ids))


class LedgerHistory:
    """One user's `SenderHistory`. It keeps to the lessons of the moment when it was made, as the judge's model does."""

    def __init__(self, ledger: Ledger, user: str) -> None:
        self._ledger, self._user = ledger, user
        self._change: int = ledger.one("SELECT max(number) FROM changes") or 0
        self._has_rules = bool(ledger.all("SELECT 1 FROM sender_rules WHERE user IN ('', ?) LIMIT 1", user))
        state = ledger.state()
        self._servers = state.server.replace(",", " ").split()
        self._quorum = state.share_after or State().share_after
        self._stamps: dict[str | None, Counter[str]] = {}
        self._records: dict[tuple[str, str | None], list[Record]] = {}
        self._senders_asked = 0

    def rules(self, candidates: Sequence[str]) -> Sequence[SenderRule]:
        return rules_in_force(self._ledger, self._user, candidates)

    def has_rules(self) -> bool:
        return self._has_rules

    def own_servers(self) -> Sequence[str]:
        return self._servers

    def stamps(self, account: str | None) -> Mapping[str, int]:
        if account not in self._stamps:
            self._make_room()
            condition, values = ("", ()) if account is None else ("AND account = ?3", (account,))
            # Ids are hashes, so the first by id are a fair sample, and the same in any order of training.
            sql = f"SELECT server FROM {_LEARNED} AND label != 'spam' {condition} ORDER BY excerpts.id"
            rows = self._ledger.all(f"{sql} LIMIT {_STAMP_SAMPLE}", self._user, self._change, *values)
            self._stamps[account] = Counter(server for (server,) in rows)
        return self._stamps[account]

    def has_more_spam(self, account: str, count: int) -> bool:
        sql = f"SELECT 1 FROM {_LEARNED} AND label = 'spam' AND account = ?3 LIMIT 1 OFFSET ?4"
        return bool(self._ledger.all(sql, self._user, self._change, account, count))

    def records(self, site: str, sender: str | None) -> Sequence[Record]:
        if (site, sender) not in self._records:
            self._make_room()
            alike = f"{_ORIGIN}, label = 'spam', origin, user"
            column, value = ("proof", AUTHENTICATED) if sender is None else ("sender", sender)
            theirs = f"{_LEARNED} AND site = ?3 AND {column} = ?4"
            if self._has_donors and not self._donors_count(theirs, site, value):
                theirs += f" AND NOT ({_DONATED_HAM})"
            sql = f"SELECT {alike}, max(time) FROM {theirs} GROUP BY {alike}"
            rows, size = self._ledger.all(sql, self._user, self._change, site, value), len(Origin._fields)
            self._records[site, sender] = [Record(Origin._make(row[:size]), *row[size:]) for row in rows]
        return self._records[site, sender]

    def may_have_rescued(self, sender: str) -> bool:
        self._senders_asked += 1
        return self._senders_asked <= _WORTH_LISTING or sender in self._rescued

    def lessons_from(self, sender: str) -> Sequence[Lesson]:
        sql = f"SELECT {LESSON_COLUMNS} FROM {_LEARNED} AND site = ?3 AND sender = ?4"
        lessons = map(Lesson._make, self._ledger.all(sql, self._user, self._change, site(sender), sender))
        own_last = sorted(lessons, key=lambda lesson: lesson.user != SITE)
        return list({lesson.id: lesson for lesson in own_last}.values())

    def has_written(self, keys: Sequence[str]) -> bool:
        return self._ledger.knows_correspondent(self._user, keys)

    def has_accepted(self, sender: str) -> bool:
        sql = "SELECT 1 FROM accepted_senders WHERE user = ? AND sender = ?"
        return bool(self._ledger.all(sql, self._user, address_key(sender)))

    def excerpts(self, ids: Sequence[str]) -> list[Excerpt]:
        return kept_excerpts(self._ledger, ids)

    @cached_property
    def _has_donors(self) -> bool:
        return bool(self._ledger.all("SELECT 1 FROM donors LIMIT 1"))

    @cached_property
    def _rescued(self) -> set[str]:
        sql = """SELECT sender FROM lessons INDEXED BY lessons_marked CROSS JOIN excerpts USING (id)
            WHERE user IN ('', ?) AND origin = 'mark' AND until IS NULL AND label != 'spam'"""
        return {sender for (sender,) in self._ledger.all(sql, self._user)}

    def _donors_count(self, theirs: str, *values: object) -> bool:
        """Good mail from one user's folders vouches for its sender to that user alone, until several have some."""
        sql = f"SELECT DISTINCT user FROM donors WHERE id IN (SELECT id FROM {theirs} AND {_DONATED_HAM})"
        donors = {user for (user,) in self._ledger.all(sql, self._user, self._change, *values)}
        return not donors or self._user in donors or len(donors) >= self._quorum

    def _make_room(self) -> None:
        """A server may keep one judge for months."""
        if len(self._stamps) + len(self._records) > _MAX_REMEMBERED:
            self._stamps.clear()
            self._records.clear()
