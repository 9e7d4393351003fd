"""The interface that every kind of mailbox offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntFlag
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from spamfilter.errors import SpamfilterError
from spamfilter.text.mail import Mail

if TYPE_CHECKING:
    from threading import Event

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".xlsx")
GONE = "moved or deleted meanwhile"
DELETED = "already deleted"
WITHHELD = "that the server would not send"
VANISHED = "folders that are no longer there"
"""Reasons in `Mailbox.left_out` that every kind of mailbox may have."""


class Heading(NamedTuple):
    """A message in a `Folder`, without its body."""

    key: str
    header: bytes
    arrival: float
    """When it was delivered. Moving, restoring and importing keep that."""


class Flags(IntFlag):
    NONE = 0
    READ = 1
    VALUED = 2
    """Answered or flagged."""
    DELETED = 4


class Changes(NamedTuple):
    """What has happened in a `Folder` since an earlier look. Mail that is flagged as deleted counts as there."""

    cursor: str
    """Stands for this look."""
    arrived: list[str]
    surfaced: list[str]
    """Keys that were there before, but out of sight: some servers show only a folder's newest mail."""
    gone: list[str]
    flags: Mapping[str, Flags]
    """Of what has arrived or surfaced, and of mail whose flags may have changed."""


Selection = Literal["all", "read", "unread", "valued"]
"""Valued mail is what the user answered or flagged."""


class NoMailError(SpamfilterError):
    """A source holds no mail. Among others that do, that is only worth a note."""


class MissingError(NoMailError):
    """A source is not there, or no longer."""


class RefusedError(SpamfilterError):
    """A server understood a request and said no. The connection still stands."""


class ConnectionLostError(SpamfilterError):
    """The next use connects again."""


class ThrottledError(SpamfilterError):
    """A server asks us to come back after `wait` seconds. Nothing is wrong with the mailbox or the login."""

    def __init__(self, text: str, wait: int) -> None:
        super().__init__(text)
        self.wait = wait


class RefusedLoginError(SpamfilterError):
    """Trying again soon will not help, and may lock the account."""


class Reading(NamedTuple):
    """How to read a source."""

    labelled: bool = False
    """Every message must come with a label."""
    as_ham: bool = False
    """It is learned as good mail, so Junk, Trash, Sent and Drafts inside it are left out."""
    text_column: str | None = None
    label_column: str | None = None
    spam_label: str | None = None
    """Takeout's name for Spam, in a language that we do not know."""
    accounts: Path | None = None
    """The folder that holds the IMAP account settings."""
    whole: bool = False
    """The messages will be copied, so none is cut to `MAX_MESSAGE_BYTES`."""


class Mailbox(ABC):
    """Messages in a fixed order, streamed. Reading changes nothing. Failures raise `SpamfilterError`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.left_out: Counter[str] = Counter()
        """Why messages or files were passed over while reading, as a phrase such as "in Trash", and how many."""

    @abstractmethod
    def __iter__(self) -> Iterator[Mail]: ...

    def progress(self) -> float | None:
        """The share read so far, or None where the size is unknown."""
        return None


class Folder(Mailbox):
    """A mailbox whose messages can be filed elsewhere in the same Maildir or account."""

    source: str
    """Its `Mail.source`."""

    @abstractmethod
    def find(self, which: Selection = "all", among: Collection[str] | None = None) -> list[str]:
        """The keys of messages now in the folder, or of those `among` some, in order. None is flagged as deleted."""

    @abstractmethod
    def fetch(self, keys: Iterable[str]) -> Iterator[Mail]:
        """The messages with these keys. Those that are gone, or that a server withholds, are counted in `left_out`."""

    @abstractmethod
    def headings(self, keys: Iterable[str], fields: Sequence[str]) -> Iterator[Heading]:
        """At least these header fields of the messages that are still there and not withheld."""

    @abstractmethod
    def order_of_entry(self, keys: Sequence[str]) -> dict[str, tuple[int, ...]]:
        """Ranks that are higher for mail that was put into the folder later, and equal where that cannot be told."""

    @abstractmethod
    def changes(self, cursor: str, known: Callable[[], Collection[str]]) -> Changes:
        """Since the look that gave `cursor`, which is empty if there was none. `known` gives the keys told so far."""

    @abstractmethod
    def version(self) -> str:
        """A cheap token that changes when mail comes or goes and, at least in an Inbox, when it is flagged."""

    @abstractmethod
    def wait(self, version: str, seconds: float, stop: "Event") -> None:
        """Return once the folder may differ from `version`, Junk may have changed, `stop` is set or the time is up."""

    @abstractmethod
    def bookmark(self) -> str:
        """Stands for what the folder holds now."""

    @abstractmethod
    def find_since(self, bookmark: str) -> list[str]:
        """The keys of mail that has arrived since; of all mail, if the bookmark is empty or void."""

    def is_void(self, key: str) -> bool:
        """Whether a key's absence says nothing, as it was never told or the folder has been renumbered since."""
        return not key

    @abstractmethod
    def roles(self) -> dict[str, str]:
        """Source name -> role for every folder of the account: `inbox`, a `roles.Role`, or empty for a plain folder.

        Folders that only mirror others are `all` if they show everything, and else `view`.
        """

    @abstractmethod
    def beside(self, source: str) -> "Folder":
        """Another folder of the same account. One that is missing holds no mail."""

    @abstractmethod
    def junk(self) -> str:
        """The source name of the Junk folder."""

    @abstractmethod
    def inbox(self) -> str:
        """The source name of the Inbox."""

    @abstractmethod
    def sibling(self, name: str) -> str:
        """The source name of the folder that a person would call `name`."""

    @abstractmethod
    def move(self, keys: Sequence[str], destination: str) -> dict[str, str]:
        """Move messages to another folder, made if missing, and return old key -> new key for those that moved.

        A new key is empty where the server does not tell it. A message that is gone is left out of the result.
        After a `SpamfilterError` some may have moved: `find_since` in the other folder tells which.
        """

    @abstractmethod
    def add(self, raw: bytes) -> None:
        """Put a message of our own into the folder, unread."""

    @abstractmethod
    def discard(self, keys: Sequence[str]) -> None:
        """Finish an interrupted move: remove these originals, whose copies are known to have arrived."""

    @abstractmethod
    def tag(self, keys: Sequence[str], keyword: str, on: bool = True) -> bool:
        """Set or clear a keyword. Returns False if the folder cannot keep it."""
