"""A Maildir, which other programs deliver to and rename within while we read it."""

# pathlib would cost as much as reading the message.
# ruff: noqa: PTH110, PTH112, PTH114, PTH116, PTH208

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes.base import Folder, Heading, Mail, Reading, Selection
from spamfilter.mailboxes.local import DELETED, GONE, LocalMailbox, natural, unreadable

if TYPE_CHECKING:
    from threading import Event

    from spamfilter.mailboxes.maildir_layout import Layout

T = TypeVar("T")

_USUAL_FLAGS = ("", "S", "RS", "FS", "F", "FRS", "ST")
_ATTEMPTS = 5
_SELECTIONS = {"all": "", "read": "S", "unread": "^[^S]*$", "valued": "[FR]"}
_CLOCK_GRAIN_NS = 2 * 10**9


def is_maildir(path: str) -> bool:
    """Whether `path` is a Maildir. Archivers and git drop the empty ones among cur/, new/ and tmp/."""
    if not os.path.isdir(f"{path}/cur"):
        if not os.path.isdir(f"{path}/new"):
            return False
        return all(
            name in ("new", "tmp", "maildirfolder") or name.startswith((".", "dovecot")) for name in os.listdir(path)
        )
    if os.path.isdir(f"{path}/new") or os.path.isdir(f"{path}/tmp"):
        return True
    from spamfilter.mailboxes.tree import has_message_name

    files = (name for name in os.listdir(path) if not os.path.isdir(f"{path}/{name}"))
    return not any(has_message_name((), name) or name.lower().endswith(".mbox") for name in files)


def split_name(name: str) -> tuple[str, str, str]:
    """A file's name as its stable unique part, the mark before its flags (such as `:2,`), and its flags."""
    unique, mark, flags = name.partition(":2,")
    if not mark and (other := re.search(r"[;!]2,(?=[A-Za-z,]*$)", name)):  # Where a colon is not allowed.
        unique, mark, flags = name[: other.start()], other[0], name[other.end() :]
    if ",U=" in unique:  # mbsync adds its folder's UID by renaming.
        unique = re.sub(r",U=\d+", "", unique)
    return unique, mark, flags


def list_messages(path: str) -> dict[str, str]:
    """Key -> place, such as `cur/NAME`. A rename can hide a file from a listing, so one that raced is made again."""
    places: dict[str, str] = {}
    for _ in range(3):
        before = _changed_at(path)
        places |= _list_once(path)
        if _changed_at(path) == before:
            break
    return places


def _changed_at(path: str) -> list[int]:
    return [os.stat(f"{path}/{part}").st_mtime_ns for part in ("new", "cur") if os.path.isdir(f"{path}/{part}")]


def _list_once(path: str) -> dict[str, str]:
    places: dict[str, str] = {}
    for part in ("new", "cur"):  # The direction in which files travel, so that none slips between the two.
        for name in sorted(os.listdir(f"{path}/{part}")) if os.path.isdir(f"{path}/{part}") else ():
            if not name.startswith("."):
                key, place = split_name(name)[0], f"{part}/{name}"
                twin = key in places and os.path.lexists(f"{path}/{places[key]}") and os.path.lexists(f"{path}/{place}")
                places[place if twin else key] = place
    return places


class Maildir(LocalMailbox, Folder):
    """One folder's messages, in the order of their names. A key stays the same when a message's flags change.

    With `subfolders`, or when it is learned as ham, the folders inside it are read too.
    """

    def __init__(self, name: str, source: str, reading: Reading, subfolders: bool = False) -> None:
        super().__init__(name, source, reading)
        self._subfolders = subfolders or reading.as_ham
        self._places: dict[str, str] = {}

    def keys(self) -> dict[str, str]:
        """Key -> flags (such as `RS`) for every message now in the folder, in order. No message is opened."""
        self._list()
        return {key: self._flags(key) for key in sorted(self._places, key=natural)}

    def find(self, which: Selection = "all") -> list[str]:
        wanted = re.compile(_SELECTIONS[which]).search
        return [key for key, flags in self.keys().items() if "T" not in flags and wanted(flags)]

    def fetch(self, keys: Iterable[str]) -> Iterator[Mail]:
        keys = list(keys)
        self._list_unless_known(keys)
        for done, key in enumerate(keys, 1):
            self._share = done / len(keys)
            try:
                if found := self._follow(key, self._read_place):
                    yield self._mail(*found, self.source, None, key)
            except FileNotFoundError:
                self.left_out[GONE] += 1

    def headings(self, keys: Iterable[str], fields: Sequence[str]) -> Iterator[Heading]:
        return (Heading(mail.key, mail.content) for mail in self.fetch(keys) if isinstance(mail.content, bytes))

    def arrival_times(self, keys: Iterable[str]) -> dict[str, float]:
        return dict(self._for_each(list(keys), lambda place: os.stat(f"{self.source}/{place}").st_mtime))

    def version(self) -> str:
        changed = _changed_at(self.source)
        # A second change may leave the same time stamp, so a folder looks different once more when it has settled.
        return f"{changed} {'fresh' if time.time_ns() - max(changed, default=0) < _CLOCK_GRAIN_NS else 'settled'}"

    def wait(self, version: str, seconds: float, stop: "Event") -> None:
        deadline = time.monotonic() + seconds
        while self.version() == version and time.monotonic() < deadline and not stop.wait(0.2):
            pass

    def bookmark(self) -> str:
        return "\0".join(list_messages(self.source))

    def find_since(self, bookmark: str) -> list[str]:
        before = set(bookmark.split("\0"))
        return [key for key in self.find() if key not in before]

    def roles(self) -> dict[str, str]:
        from spamfilter.mailboxes.roles import role_of

        return {source: "inbox" if name == "INBOX" else role_of(name) or "" for name, source in self.folders().items()}

    def beside(self, source: str) -> "Maildir":
        return Maildir(source, source, Reading())

    def folders(self) -> dict[str, str]:
        """Name -> source for every folder of the same account, such as `INBOX`, `Junk` and `Lists/Python`."""
        return self._layout().folders()

    def junk(self) -> str:
        return self._layout().junk()

    def inbox(self) -> str:
        return self._layout().inbox

    def sibling(self, name: str) -> str:
        return self._layout().folder(name)

    def move(self, keys: Sequence[str], destination: str) -> dict[str, str]:
        from spamfilter.mailboxes.maildir_filing import Filing

        moved: dict[str, str] = {}
        if not keys or os.path.realpath(destination) == os.path.realpath(self.source):
            return moved
        self._list_unless_known(keys)
        try:
            filing = Filing(self.source, destination)
            for key in keys:
                try:
                    moved[key] = self._follow(key, filing.move)
                except FileNotFoundError:
                    continue
                del self._places[key]
        except OSError as error:
            after = f" after moving {len(moved):,}" if moved else ""
            raise SpamfilterError(
                f"Cannot move mail to {destination}{after}: {error.strerror}. Check its permissions and free space."
            ) from error
        return moved

    def discard(self, keys: Sequence[str]) -> None:
        list(self._for_each(keys, lambda place: Path(self.source, place).unlink()))

    def tag(self, keys: Sequence[str], keyword: str, on: bool = True) -> bool:
        from spamfilter.mailboxes.maildir_keywords import letter_of, set_flag

        if keys and (letter := letter_of(Path(self.source), keyword, add=on)):
            self._places |= dict(self._for_each(keys, partial(set_flag, Path(self.source), letter, on)))
            return True
        return not (keys and on)

    def _for_each(self, keys: Sequence[str], action: Callable[[str], T]) -> Iterator[tuple[str, T]]:
        self._list_unless_known(keys)
        for key in keys:
            with suppress(FileNotFoundError):
                yield key, self._follow(key, action)

    def _read(self) -> Iterator[Mail]:
        yield from self._read_own()
        with os.scandir(self.source) as entries:
            others = {entry.name: entry.is_dir() for entry in entries if entry.name not in ("cur", "new", "tmp")}
        loose = sum(name.lower().endswith((".eml", ".mbox")) and not is_folder for name, is_folder in others.items())
        self.left_out += Counter({"in files beside cur/ and new/ (name them as sources)": loose})
        if any(others.values()):
            yield from self._read_subfolders()

    def _read_own(self) -> Iterator[Mail]:
        self._list()
        keys = sorted(self._places, key=natural)
        if self.reading.as_ham:
            keys = [key for key in keys if "T" not in self._flags(key)]
            self.left_out += Counter({DELETED: len(self._places) - len(keys)})
        return self.fetch(keys)

    def _read_subfolders(self) -> Iterator[Mail]:
        from spamfilter.mailboxes.maildir_layout import folders_in
        from spamfilter.mailboxes.roles import not_ham

        for name, path in folders_in(self.source).items():
            reason = not_ham(*name.split("/")) if self.reading.as_ham else None
            if reason or not self._subfolders:
                self.left_out += Counter({reason or "in sub-folders": len(list_messages(path))})
                continue
            folder = Maildir(path, path, self.reading)
            folder.left_out, folder._position = self.left_out, self._position
            yield from folder._read_own()
            self._position = folder._position

    def _layout(self) -> "Layout":
        from spamfilter.mailboxes.maildir_layout import Layout

        try:
            return Layout(self.source)
        except OSError as error:
            raise unreadable(self.name, error) from error

    def _list(self) -> None:
        try:
            self._places = list_messages(self.source)
        except OSError as error:
            raise unreadable(self.name, error) from error

    def _list_unless_known(self, keys: Sequence[str]) -> None:
        if not all(map(self._places.__contains__, keys)):
            self._list()

    def _flags(self, key: str) -> str:
        return split_name(self._places[key])[2]

    def _read_place(self, place: str) -> tuple[bytes, bool] | None:
        return self._message_file(f"{self.source}/{place}")

    def _follow(self, key: str, action: Callable[[str], T]) -> T:
        """Act on a message's file wherever it has been renamed to. Raises FileNotFoundError if it has left."""
        for _ in range(_ATTEMPTS):
            if key not in self._places:
                break
            try:
                return action(self._places[key])
            except FileNotFoundError:
                if os.path.islink(f"{self.source}/{self._places[key]}"):
                    break
                guesses = (f"cur/{key}:2,{flags}" for flags in _USUAL_FLAGS)  # Far cheaper than a listing.
                if place := next((guess for guess in guesses if os.path.exists(f"{self.source}/{guess}")), None):
                    self._places[key] = place
                else:
                    self._list()
        raise FileNotFoundError(key)
