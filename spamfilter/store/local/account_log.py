"""One account's part of the watch log: its folders, the places in them, and the messages in those places."""

import json
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, NamedTuple

from spamfilter.mailboxes.base import Flags
from spamfilter.store.database import AMONG, Database, listed
from spamfilter.store.local.watched import account_number

FORGET_AFTER = 90 * 86400
"""Seconds for which a message that left every folder is still recognised."""


class Step(IntEnum):
    """How much is known of a place."""

    LISTED = 0
    """Only its key and flags."""
    IDENTIFIED = 1
    """Its headers have been read."""
    UNDERSTOOD = 2
    """It is known whether the message is new, or was put there by the user."""
    GONE = 3
    """The message has left, and may yet turn up under another key."""


class Appearance(IntEnum):
    FOUND = 0
    """It was there before we first looked, or out of sight."""
    ARRIVED = 1
    IN_NEW_FOLDER = 2


class Filing(IntEnum):
    """What `watch` may do with a message in the Inbox."""

    LEAVE_ALONE = 0
    """It is old, or the user put it there."""
    TO_JUDGE = 1
    JUDGED = 2
    TAGGED_AS_SPAM = 3


class Taught(IntEnum):
    """What has been learned from a message."""

    NOTHING = 0
    SENDER = 1
    """Its sender has been dealt with. It is a lesson if it is read and kept."""
    PASSED_OVER = 2
    """It is a lesson only if it is answered or flagged."""
    ALL = 3


class Place(NamedTuple):
    """A message in a folder."""

    source: str
    key: str
    flags: int = Flags.NONE
    appearance: int = Appearance.FOUND
    step: int = Step.LISTED
    fingerprint: str = ""
    sender: str = ""
    """A hash of the address."""
    arrival: float = 0
    filing: int = Filing.LEAVE_ALONE
    id: str = ""
    """Empty unless it was judged."""


class Message(NamedTuple):
    """One delivery, in however many places it is."""

    fingerprint: str
    in_junk: bool
    """Whether it was last put into Junk or outside it."""
    id: str = ""
    """Empty unless it was downloaded."""
    is_backlog: bool = False
    """It was there before we first looked."""
    taught: int = Taught.NOTHING
    is_dragged: bool = False
    """The user has moved it into or out of Junk, and that has yet to be learned."""


class Progress(NamedTuple):
    started: bool = False
    """Every folder has been looked at once."""
    caught_up: bool = False
    """What the folders held then has been learned."""
    looked: float = 0
    """When the Inbox's arrivals were last told apart."""
    stamped_on_time: int = 0
    stamped_late: int = 0
    """How much of the Inbox's mail came soon after its last Received line, and long after, until that was believed."""
    worked: float = 0
    error: str = ""
    is_delayed: bool = False
    """The user has been told that some mail has to wait."""
    last_move: int = 0
    """The newest of our own moves that has been taken into account."""
    marks: str = ""
    """Stands for the marks whose near copies have followed."""
    cleared: Mapping[str, int | None] = {}
    """The ids of mail that is to come back from Junk, each with the change that learned the rescue."""
    tested: int = 0
    """How much of the account's good mail the filter was last tested on."""
    misfiled: Collection[str] = ()
    is_unlike_training: bool = False
    """Too little of it is learned for a test, and most of what it held at first would be moved."""
    tested_model: str = ""
    passed: bool = False
    failing_since: float = 0
    bar: float | None = None
    """The score from which authenticated mail is moved, where that is above the threshold."""
    bar_time: float = 0
    bar_spam: int = 0
    """How much spam had been learned when the bar was set."""
    tag_only: bool = False
    digested: float = 0
    """When the last digest was due."""
    download_day: int = 0
    downloaded: int = 0
    """Bytes on that day."""


_PLACE = ", ".join(f"places.{name}" for name in Place._fields[1:])
_MESSAGE = ", ".join(f"messages.{name}" for name in Message._fields)
_FOLDERS_PLACES = "folders CROSS JOIN places ON folder = number"


class AccountLog:
    """Writes that belong together go inside `writing()`."""

    def __init__(self, database: Database, user: str, inbox: str) -> None:
        self._database, self._names = database, (user, inbox)
        self._number = account_number(user, inbox)

    def writing(self) -> AbstractContextManager[None]:
        return self._database.transaction(write=True)

    def progress(self) -> Progress:
        text = self._database.one("SELECT progress FROM accounts WHERE number = ?", self._number)
        return Progress(**json.loads(text or "{}"))

    def advance(self, **changes: Any) -> None:
        with self.writing():
            progress = json.dumps(self.progress()._replace(**changes)._asdict())
            self._database.all("REPLACE INTO accounts VALUES (?, ?, ?, ?)", self._number, *self._names, progress)

    # Folders

    def folders(self) -> dict[str, tuple[str, str]]:
        """The version and cursor of each folder that has been listed."""
        rows = self._database.all("SELECT source, version, cursor FROM folders WHERE account = ?", self._number)
        return {source: (version, cursor) for source, version, cursor in rows}

    def set_folder(self, source: str, version: str, cursor: str) -> None:
        sql = """INSERT INTO folders (account, source, version, cursor) VALUES (?, ?, ?3, ?4)
            ON CONFLICT DO UPDATE SET version = ?3, cursor = ?4"""
        with self.writing():
            self._database.all("INSERT OR IGNORE INTO accounts VALUES (?, ?, ?, '{}')", self._number, *self._names)
            self._database.all(sql, self._number, source, version, cursor)

    def keep_folders(self, sources: Iterable[str]) -> None:
        """Drop every other folder."""
        sql = f"DELETE FROM folders WHERE account = ? AND source NOT {AMONG} RETURNING number"
        with self.writing():
            dropped = self._database.all(sql, self._number, listed(sources))
            self._database.each("DELETE FROM places WHERE folder = ?", dropped)

    # Places

    def keys(self, source: str) -> list[str]:
        sql = f"SELECT key FROM places WHERE folder = ? AND step != {Step.GONE}"
        return [key for (key,) in self._database.all(sql, self._folder(source))]

    def flags(self, source: str, keys: Iterable[str]) -> dict[str, int]:
        sql = f"SELECT key, flags FROM places WHERE folder = ? AND step != {Step.GONE} AND key {AMONG}"
        return dict(self._database.all(sql, self._folder(source), listed(keys)))

    def places(self, source: str, keys: Iterable[str]) -> list[Place]:
        return self._places(f"source = ? AND key {AMONG}", source, listed(keys))

    def at_step(self, step: Step) -> list[Place]:
        """For any step but `UNDERSTOOD`, where nearly all places are."""
        return self._places(f"step != {Step.UNDERSTOOD} AND step = ?", int(step), index="places_under_way")

    def in_filing(self, *filings: Filing) -> list[Place]:
        condition = f"filing > 0 AND filing {AMONG} AND step != {Step.GONE}"
        return self._places(condition, json.dumps(filings), index="places_in_filing")

    def put(self, places: Iterable[Place]) -> None:
        sql = f"REPLACE INTO places (folder, {', '.join(Place._fields[1:])}) VALUES (?{', ?' * len(Place._fields[1:])})"
        with self.writing():
            numbers = self._folder_numbers()
            self._database.each(sql, ((numbers[place.source], *place[1:]) for place in places))

    def remove(self, places: Iterable[Place]) -> None:
        """Their messages are remembered for a while from now."""
        with self.writing():
            places, numbers = list(places), self._folder_numbers()
            sql = "DELETE FROM places WHERE folder = ? AND key = ?"
            self._database.each(sql, ((numbers[place.source], place.key) for place in places))
            sql = f"UPDATE messages SET time = ? WHERE account = ? AND fingerprint {AMONG}"
            self._database.all(sql, int(time.time()), self._number, listed(place.fingerprint for place in places))

    def count_from(self, sender: str) -> tuple[int, int]:
        """How many of a sender's messages are outside Junk, and how many in it."""
        sql = f"""SELECT in_junk, count(DISTINCT fingerprint) FROM {_FOLDERS_PLACES}
            CROSS JOIN messages USING (account, fingerprint) WHERE account = ? AND sender = ? GROUP BY 1"""
        counts = dict(self._database.all(sql, self._number, sender))
        return counts.get(0, 0), counts.get(1, 0)

    def days_junked(self, sender: str) -> int:
        """On how many different days the sender's mail in Junk arrived."""
        sql = f"""SELECT count(DISTINCT CAST(arrival / 86400 AS INTEGER)) FROM {_FOLDERS_PLACES}
            CROSS JOIN messages USING (account, fingerprint) WHERE account = ? AND sender = ? AND in_junk"""
        days: int = self._database.one(sql, self._number, sender)
        return days

    # Messages

    def messages(self, fingerprints: Iterable[str]) -> dict[str, Message]:
        rows = self._messages(f"fingerprint {AMONG}", listed(fingerprints))
        return {message.fingerprint: message for message in rows}

    def messages_with_id(self, id: str) -> list[Message]:
        return self._messages("id != '' AND id = ?", id)

    def remember(self, messages: Iterable[Message]) -> None:
        columns, now = ("account", "time", *Message._fields), int(time.time())
        sql = f"REPLACE INTO messages ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self.writing():
            self._database.each(sql, ((self._number, now, *message) for message in messages))

    def untaught(self) -> dict[Message, list[Place]]:
        """The messages from which nothing has been learned yet, with their places."""
        return self._with_places(f"taught < {Taught.ALL} AND taught = {Taught.NOTHING}", "messages_untaught")

    def possible_lessons(self) -> dict[Message, list[Place]]:
        """As `untaught`, and those whose flags may make them lessons now."""
        flagged = f"flags & {Flags.VALUED} OR taught = {Taught.SENDER} AND flags & {Flags.READ}"
        has_flag = f"""SELECT 1 FROM places INDEXED BY places_by_fingerprint
            WHERE fingerprint = messages.fingerprint AND ({flagged})"""
        condition = f"taught < {Taught.ALL} AND (taught = {Taught.NOTHING} OR EXISTS ({has_flag}))"
        return self._with_places(condition, "messages_untaught")

    def dragged(self) -> dict[Message, list[Place]]:
        return self._with_places("is_dragged", "messages_dragged")

    def newest_ids(self, in_junk: bool) -> list[str]:
        """The ids of the messages in Junk, or outside it, that we have downloaded and are done with, newest first."""
        sql = f"""SELECT messages.id FROM {_FOLDERS_PLACES} CROSS JOIN messages USING (account, fingerprint)
            WHERE account = ? AND taught = {Taught.ALL} AND in_junk = ? AND messages.id != ''
            GROUP BY 1 ORDER BY max(arrival) DESC, max(length(key)) DESC, max(key) DESC"""
        return [id for (id,) in self._database.all(sql, self._number, in_junk)]

    def newest_accepted(self, senders: int) -> list[Place]:
        """For that many senders, the newest message that is no lesson, but that the user has read or kept."""
        sql = f"""SELECT max(arrival), source, {_PLACE} FROM {_FOLDERS_PLACES}
            CROSS JOIN messages USING (account, fingerprint)
            WHERE account = ? AND taught IN ({Taught.SENDER}, {Taught.PASSED_OVER}) AND NOT in_junk
            AND step = {Step.UNDERSTOOD} AND filing != {Filing.TAGGED_AS_SPAM}
            GROUP BY sender ORDER BY 1 DESC LIMIT ?"""
        return [Place._make(place) for _, *place in self._database.all(sql, self._number, senders)]

    def newest_backlog(self, sources: Iterable[str], count: int) -> list[Place]:
        """In these folders, the newest of the mail that was there before we first looked."""
        sql = f"""SELECT source, {_PLACE} FROM {_FOLDERS_PLACES} CROSS JOIN messages USING (account, fingerprint)
            WHERE account = ? AND source {AMONG} AND is_backlog AND step = {Step.UNDERSTOOD}
            ORDER BY arrival DESC LIMIT ?"""
        return list(map(Place._make, self._database.all(sql, self._number, listed(sources), count)))

    def prune(self) -> None:
        """Forget messages that have long been gone."""
        present = "SELECT 1 FROM places INDEXED BY places_by_fingerprint WHERE fingerprint = messages.fingerprint"
        sql = f"DELETE FROM messages WHERE account = ? AND time < ? AND NOT EXISTS ({present})"
        with self.writing():
            self._database.all(sql, self._number, time.time() - FORGET_AFTER)

    # Our own moves of messages that `watch` has never seen

    def unseen_moves(self) -> dict[str, bool]:
        """By id, whether the move was to Junk."""
        return dict(self._database.all("SELECT id, in_junk FROM unseen_moves WHERE account = ?", self._number))

    def set_unseen_moves(self, moves: Mapping[str, bool]) -> None:
        with self.writing():
            self._database.all("DELETE FROM unseen_moves WHERE account = ?", self._number)
            rows = ((self._number, *move) for move in moves.items())
            self._database.each("INSERT INTO unseen_moves VALUES (?, ?, ?)", rows)

    def _folder(self, source: str) -> int | None:
        return self._folder_numbers().get(source)

    def _folder_numbers(self) -> dict[str, int]:
        return dict(self._database.all("SELECT source, number FROM folders WHERE account = ?", self._number))

    def _places(self, condition: str, *values: object, index: str = "") -> list[Place]:
        places = f"places INDEXED BY {index}" if index else "places"
        sql = f"""SELECT source, {_PLACE} FROM folders CROSS JOIN {places} ON folder = number
            WHERE account = ? AND {condition}"""
        return list(map(Place._make, self._database.all(sql, self._number, *values)))

    def _messages(self, condition: str, value: object) -> list[Message]:
        sql = f"SELECT {_MESSAGE} FROM messages WHERE account = ? AND {condition}"
        return list(map(Message._make, self._database.all(sql, self._number, value)))

    def _with_places(self, condition: str, index: str) -> dict[Message, list[Place]]:
        sql = f"""SELECT {_MESSAGE}, source, {_PLACE} FROM messages INDEXED BY {index}
            CROSS JOIN places INDEXED BY places_by_fingerprint USING (fingerprint)
            CROSS JOIN folders ON number = folder AND folders.account = messages.account
            WHERE messages.account = ? AND step = {Step.UNDERSTOOD} AND {condition}"""
        found: dict[Message, list[Place]] = {}
        size = len(Message._fields)
        for row in self._database.all(sql, self._number):
            found.setdefault(Message._make(row[:size]), []).append(Place._make(row[size:]))
        return found
