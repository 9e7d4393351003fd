"""A Maildir, which other programs deliver to and rename within while we read it."""

# pathlib would cost as much as reading the message.
# ruff: noqa: PTH110, PTH114, PTH116

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes.base import (
    DELETED,
    GONE,
    VANISHED,
    Changes,
    Flags,
    Folder,
    Heading,
    MissingError,
    Reading,
    Selection,
)
from spamfilter.mailboxes.files.local import LocalMailbox, natural, unreadable
from spamfilter.mailboxes.maildir.listing import changed_at, list_messages, split_name
from spamfilter.text.mail import Mail

if TYPE_CHECKING:
    from threading import Event

    from spamfilter.mailboxes.maildir.layout import AccountLayout

T = TypeVar("T")

_USUAL_FLAGS = ("", "S", "RS", "FS", "F", "FRS", "ST")
_ATTEMPTS = 5
_WORTH_GUESSING = 100
_SELECTIONS = {"all": "", "read": "S", "unread": "^[^S]*$", "valued": "[FR]"}
_FLAGS = {"S": Flags.READ, "F": Flags.VALUED, "R": Flags.VALUED, "T": Flags.DELETED}
_CLOCK_GRAIN_NS = 2 * 10**9


@cache
def _meaning(letters: str) -> Flags:
    flags = Flags.NONE
    for letter in letters:
        flags |= _FLAGS.get(letter, Flags.NONE)
    return flags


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

    def find(self, which: Selection = "all", among: Collection[str] | None = None) -> list[str]:
        if among is not None and not among:
            return []
        if among is None or not self._guess_places(among):
            self._list()
        keys, wanted = self._places.keys() if among is None else self._places.keys() & among, _SELECTIONS[which]
        found = (key for key in keys if "T" not in (flags := self._flags(key)) and re.search(wanted, flags))
        return sorted(found, key=natural)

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
        keys = list(keys)
        arrivals = dict(self._for_each(keys, lambda place: os.stat(f"{self.source}/{place}").st_mtime))
        for mail in self.fetch(arrivals):
            if isinstance(mail.content, bytes):
                yield Heading(mail.key, mail.content, arrivals[mail.key])

    def order_of_entry(self, keys: Sequence[str]) -> dict[str, tuple[int, ...]]:
        from spamfilter.mailboxes.maildir.entry import ranks

        renamed = dict(self._for_each(keys, lambda place: os.stat(f"{self.source}/{place}").st_ctime_ns))
        return ranks(Path(self.source), {key: self._places.get(key, "") for key in renamed}, renamed) if keys else {}

    def changes(self, cursor: str, known: Callable[[], Collection[str]]) -> Changes:
        present, old = self.keys(), set(known())
        flags = {key: _meaning(letters) for key, letters in present.items()}
        return Changes("", [key for key in present if key not in old], [], list(old - present.keys()), flags)

    def add(self, raw: bytes) -> None:
        name = f"{time.time():.0f}.{os.urandom(8).hex()}.spamfilter"
        draft = Path(self.source, "tmp", name)
        for part in "tmp", "new":
            Path(self.source, part).mkdir(0o700, exist_ok=True)
        draft.touch(0o600)
        draft.write_bytes(raw)
        draft.rename(Path(self.source, "new", name))

    def version(self) -> str:
        changed = changed_at(self.source)
        # A second change may leave the same time stamp, so a folder looks different once more when it has settled.
        return f"{changed} {'fresh' if time.time_ns() - max(changed, default=0) < _CLOCK_GRAIN_NS else 'settled'}"

    def wait(self, version: str, seconds: float, stop: "Event") -> None:
        deadline, junk = time.monotonic() + seconds, self.beside(self.junk())
        versions = version, junk.version()
        while (self.version(), junk.version()) == versions and time.monotonic() < deadline and not stop.wait(0.2):
            pass

    def bookmark(self) -> str:
        return "\0".join(list_messages(self.source))

    def find_since(self, bookmark: str) -> list[str]:
        before = set(bookmark.split("\0"))
        return [key for key in self.find() if key not in before]

    def roles(self) -> dict[str, str]:
        from spamfilter.roles import role_of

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
        from spamfilter.mailboxes.maildir.moving import FileMover

        moved: dict[str, str] = {}
        if not keys or os.path.realpath(destination) == os.path.realpath(self.source):
            return moved
        self._list_unless_known(keys)
        try:
            mover = FileMover(self.source, destination)
            for key in keys:
                try:
                    moved[key] = self._follow(key, mover.move)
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
        from spamfilter.mailboxes.maildir.keywords import letter_of, set_flag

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
        from spamfilter.mailboxes.maildir.layout import folders_in
        from spamfilter.roles import not_ham

        for name, path in folders_in(self.source).items():
            reason = not_ham(*name.split("/")) if self.reading.as_ham else None
            folder = Maildir(path, path, self.reading)
            folder.left_out, folder._position = self.left_out, self._position
            try:
                if not os.path.lexists(path):
                    self.left_out[VANISHED] += 1
                elif reason or not self._subfolders:
                    self.left_out += Counter({reason or "in sub-folders": len(folder.keys())})
                else:
                    yield from folder._read_own()
            except MissingError:
                self.left_out[VANISHED] += 1
            self._position = folder._position

    def _layout(self) -> "AccountLayout":
        from spamfilter.mailboxes.maildir.layout import AccountLayout

        try:
            return AccountLayout(self.source)
        except OSError as error:
            raise unreadable(self.name, error) from error

    def _list(self) -> None:
        try:
            self._places = list_messages(self.source)
        except OSError as error:
            raise unreadable(self.name, error) from error

    def _list_unless_known(self, keys: Sequence[str]) -> None:
        if not self._guess_places([key for key in keys if key not in self._places]):
            self._list()

    def _guess_places(self, keys: Collection[str]) -> bool:
        """Whether a few messages were all found under their usual names. That is far cheaper than a listing."""
        if len(keys) > _WORTH_GUESSING:
            return False
        for key in keys:
            guesses = (f"new/{key}", *(f"cur/{key}:2,{flags}" for flags in _USUAL_FLAGS))
            if not (place := next((guess for guess in guesses if os.path.exists(f"{self.source}/{guess}")), None)):
                return False
            self._places[key] = place
        return True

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
                if not self._guess_places([key]):
                    self._list()
        raise FileNotFoundError(key)
