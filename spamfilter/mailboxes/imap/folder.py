"""One folder of an IMAP account. A key is `UIDVALIDITY:UID`, so a renumbered folder voids it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from hashlib import sha256
from math import ceil
from threading import Event
from typing import Any

from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes.base import (
    DELETED,
    GONE,
    WITHHELD,
    Changes,
    Folder,
    Heading,
    Reading,
    RefusedError,
    Selection,
)
from spamfilter.mailboxes.files.local import natural
from spamfilter.mailboxes.imap.client import Client, await_news, uid_set
from spamfilter.mailboxes.imap.download import download
from spamfilter.mailboxes.imap.listing import INBOX
from spamfilter.mailboxes.imap.session import NEWS, Session
from spamfilter.mailboxes.imap.tracking import NEWEST_WATCHED, Cursor, changes_since
from spamfilter.text.mail import Mail

BATCH = 250
"""Messages a command. So many UIDs also fit the 8,192 bytes that servers take in a line."""

_CRITERIA = {
    "all": [],
    "read": ["SEEN"],
    "unread": ["UNSEEN"],
    "valued": ["OR", "ANSWERED", "FLAGGED"],
}
_ATTEMPTS = 3
_POLL_EVERY = 15
"""Seconds between two looks at the Inbox of a server without IDLE."""
_NEWEST_FLAGS = b"NEWEST FLAGS"


class ImapFolder(Folder):
    """Messages in the order of their UIDs. Those flagged \\Deleted count as gone."""

    def __init__(self, session: Session, folder: str, reading: Reading) -> None:
        self._session, self._folder, self._reading = session, folder, reading
        super().__init__(self._source_of(folder))
        self.source = self.name
        self._share = 0.0

    def __iter__(self) -> Iterator[Mail]:
        self.left_out.clear()
        held = self._session.select(self._folder, afresh=True)[b"EXISTS"]
        keys = self._search([])
        if held > len(keys):
            self.left_out[DELETED] = held - len(keys)
        if self._reading.as_ham and self._has("X-GM-EXT-1"):
            everything, keys = len(keys), self._search(["X-GM-RAW", "-in:sent -in:drafts"])
            self.left_out["in Sent or Drafts"] = everything - len(keys)
        yield from self.fetch(keys)
        if keys and self.left_out[WITHHELD] == len(keys):
            raise RefusedError(f"The server would send none of the mail in {self.name}. Try again later.")
        self._share = 1.0

    def progress(self) -> float:
        return self._share

    def find(self, which: Selection = "all", among: Collection[str] | None = None) -> list[str]:
        if (among is not None and not among) or not self._exists():
            return []
        self._session.refresh(self._folder)
        if among is None:
            return self._search(_CRITERIA[which])
        batches = self._batches(sorted(among, key=natural))
        return [key for _, uids in batches for key in self._search(["UID", uid_set(uids), *_CRITERIA[which]])]

    def fetch(self, keys: Iterable[str]) -> Iterator[Mail]:
        keys, count, withheld = list(keys), 0, 0
        for validity, uids in self._batches(keys):
            missing = set(uids)
            for uid, content, cut in download(partial(self._open, validity), uids, self._reading.whole):
                count += 1
                missing.discard(uid)
                self._share = count / len(keys)
                yield Mail(content, self.source, count, f"{validity}:{uid}", None, 0, None, cut)
            if missing:
                withheld += len(self.find(among=[f"{validity}:{uid}" for uid in missing]))
        self.left_out += Counter({WITHHELD: withheld, GONE: len(keys) - count - withheld})

    def headings(self, keys: Iterable[str], fields: Sequence[str]) -> Iterator[Heading]:
        for validity, uids in self._batches(keys, 2 * BATCH):
            with self._open(validity) as client:
                found = client.fetch_items(uids, f"INTERNALDATE BODY.PEEK[HEADER.FIELDS ({' '.join(fields)})]")
            for uid in filter(found.__contains__, uids):
                yield Heading(f"{validity}:{uid}", found[uid].content, found[uid].arrival)

    def order_of_entry(self, keys: Sequence[str]) -> dict[str, tuple[int, ...]]:
        return {key: tuple(map(int, key.split(":"))) for key in keys}

    def changes(self, cursor: str, known: Callable[[], Collection[str]]) -> Changes:
        if not self._exists():
            return Changes("", [], [], list(known()), {})
        selection = self._session.select(self._folder)
        opened = Cursor(selection[b"UIDVALIDITY"], modseq=selection.get(b"HIGHESTMODSEQ", 0) * self._has("CONDSTORE"))
        with self._open(opened.validity) as client:
            return changes_since(client, opened, cursor, known)

    def find_tagged(self, keyword: str) -> list[str]:
        """The keys of the messages that have a keyword."""
        return self._search(["KEYWORD", keyword])

    def add(self, raw: bytes) -> None:
        with self._session.client(f"add a message to {self._folder}") as client:
            client.append(self._folder, raw)

    def is_void(self, key: str) -> bool:
        return self._exists() and not key.startswith(f"{self._session.select(self._folder)[b'UIDVALIDITY']}:")

    def roles(self) -> dict[str, str]:
        return {self._source_of(name): role for name, role in self._session.listing(afresh=True).roles().items()}

    def beside(self, source: str) -> "ImapFolder":
        return ImapFolder(self._session, source.partition("/")[2], Reading())

    def junk(self) -> str:
        return self._source_of(self._session.listing().junk())

    def inbox(self) -> str:
        return self._source_of(INBOX)

    def sibling(self, name: str) -> str:
        return self._source_of(self._session.listing().resolve(name))

    def move(self, keys: Sequence[str], destination: str) -> dict[str, str]:
        moved: dict[str, str] = {}
        if not keys or destination == self.source:
            return moved
        target = destination.partition("/")[2]
        self._session.ensure(target)
        self._session.refresh(self._folder, write=True)
        for validity, uids in self._batches(keys):
            moved |= self._move_batch(validity, uids, target)
        return moved

    def discard(self, keys: Sequence[str]) -> None:
        for validity, uids in self._batches(keys):
            with self._open(validity, write=True) as client:
                _delete(client, uids)

    def tag(self, keys: Sequence[str], keyword: str, on: bool = True) -> bool:
        if not keys:
            return True
        kept = {
            flag.lower() for flag in self._session.select(self._folder, write=True).get(b"PERMANENTFLAGS", [b"\\*"])
        }
        if not kept & {b"\\*", keyword.lower().encode()}:
            return False
        try:
            for validity, uids in self._batches(keys):
                with self._open(validity, write=True) as client:
                    (client.add_flags if on else client.remove_flags)(uids, [keyword], silent=True)
        except RefusedError:
            return False
        return True

    def version(self) -> str:
        if not self._exists():
            return "missing"
        flags_go_unseen = self._folder == INBOX and not self._has("CONDSTORE")
        is_open = flags_go_unseen or self._session.is_selected(self._folder)  # STATUS may be stale for an open folder.
        if is_open or b"UIDNEXT" not in (status := self._status()):
            status = self._session.refresh(self._folder)
        facts = [status.get(item) for item in (b"UIDVALIDITY", b"UIDNEXT", b"HIGHESTMODSEQ", NEWS)]
        facts.append(status.get(b"MESSAGES", status.get(b"EXISTS")))
        if flags_go_unseen:
            facts.append(self._newest_flags(status))
        if b"UIDNEXT" not in status:
            facts.append(self._search([])[-1:])
        return sha256(repr(facts).encode()).hexdigest()[:16]

    def wait(self, version: str, seconds: float, stop: Event) -> None:
        self._session.select(self._folder, write=True)  # Ready for the next move.
        if not self._has("IDLE"):
            for _ in range(ceil(seconds / _POLL_EVERY)):
                if self.version() != version or stop.wait(min(seconds, _POLL_EVERY)):
                    break
            return
        listing = self._session.listing()
        was_watching = self._session.is_watching(listing.junk())
        lookout = self._session.lookout(listing.junk()) if listing.junk() in listing.names else None
        if self.version() != version or (lookout and not was_watching):  # Junk may have changed before it was opened.
            return
        with ExitStack() as stack:
            sessions = filter(None, (self._session, lookout))
            await_news([stack.enter_context(one.client(f"watch {self._folder}")) for one in sessions], seconds, stop)

    def bookmark(self) -> str:
        status = self._status() if self._exists() else {}
        return f"{status.get(b'UIDVALIDITY', '')}:{status.get(b'UIDNEXT', 0)}"

    def find_since(self, bookmark: str) -> list[str]:
        validity, _, following = bookmark.partition(":")
        pairs = (key.split(":") for key in self.find())
        return [f"{era}:{uid}" for era, uid in pairs if era != validity or int(uid) >= int(following)]

    def _newest_flags(self, selection: dict[bytes, Any]) -> object:
        """As they were when the folder was opened. The server tells of later changes."""
        if _NEWEST_FLAGS not in selection:
            newest = f"{max(1, selection[b'EXISTS'] - NEWEST_WATCHED + 1)}:*" if selection[b"EXISTS"] else "ALL"
            selection[_NEWEST_FLAGS] = [self._search([newest, *_CRITERIA[which]]) for which in ("read", "valued")]
        return selection[_NEWEST_FLAGS]

    def _status(self) -> dict[bytes, Any]:
        items = ["UIDVALIDITY", "UIDNEXT", "MESSAGES"] + ["HIGHESTMODSEQ"] * self._has("CONDSTORE")
        with self._session.client(f"look at {self._folder}") as client:
            return dict(client.folder_status(self._folder, items))

    def _move_batch(self, validity: int, uids: list[int], target: str) -> dict[str, str]:
        can_move = self._has("MOVE")
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                with self._open(validity, write=True, task=f"move mail to {target}") as client:
                    present = client.search(["UNDELETED", "UID", uid_set(uids)])
                    report = client.transfer(present, target, can_move) if present else None
                break
            except RefusedError as error:
                if not attempts_left or "[EXPUNGEISSUED]" not in str(error):  # Another client took one meanwhile.
                    raise
                self._session.refresh(self._folder, write=True)
        keys = {uid: f"{report[0]}:{new}" for uid, new in report[1].items()} if report else dict.fromkeys(present, "")
        moved = {f"{validity}:{uid}": key for uid, key in sorted(keys.items())}
        if not can_move:
            self.discard(list(moved))
        return moved

    def _batches(self, keys: Iterable[str], size: int = BATCH) -> Iterator[tuple[int, list[int]]]:
        """The UIDs of those keys that are still valid."""
        pairs = [key.partition(":") for key in keys]
        if pairs and self._exists():
            validity = self._session.select(self._folder)[b"UIDVALIDITY"]
            uids = [int(uid) for era, _, uid in pairs if era == str(validity)]
            yield from ((validity, uids[start : start + size]) for start in range(0, len(uids), size))

    def _open(self, validity: int, write: bool = False, task: str = "") -> AbstractContextManager[Client]:
        if self._session.select(self._folder, write)[b"UIDVALIDITY"] != validity:
            raise SpamfilterError(f"The server renumbered {self.name} meanwhile. No mail is lost: try again.")
        return self._session.client(task or f"{'change' if write else 'read'} {self._folder}")

    def _search(self, criteria: list[str]) -> list[str]:
        validity = self._session.select(self._folder)[b"UIDVALIDITY"]
        with self._open(validity) as client:
            return [f"{validity}:{uid}" for uid in sorted(client.search(["UNDELETED", *criteria]))]

    def _exists(self) -> bool:
        return any(self._folder in self._session.listing(afresh).names for afresh in (False, True))

    def _has(self, capability: str) -> bool:
        with self._session.client("say what it can do") as client:
            return bool(client.has_capability(capability))

    def _source_of(self, folder: str) -> str:
        return f"imap:{self._session.account.name}/{folder}"


def _delete(client: Client, uids: list[int]) -> None:
    """Without UIDPLUS they stay flagged: a plain EXPUNGE would also destroy what the user has flagged."""
    client.delete_messages(uids, silent=True)
    if client.has_capability("UIDPLUS"):
        client.uid_expunge(uids)
