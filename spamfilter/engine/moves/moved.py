"""What we filed in Junk and is still there."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spamfilter.engine.finding import read
from spamfilter.engine.moves.locating import still_there
from spamfilter.engine.moves.moving import Folders, grouped
from spamfilter.judging.bar import held_to
from spamfilter.judging.verdicts import MARKED, Judgement
from spamfilter.labels import SPAM
from spamfilter.mailboxes.base import Folder
from spamfilter.store.ledger.moves import MoveRow, junked_since
from spamfilter.store.store import Store
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.mail import Mail


class MovedMessage(NamedTuple):
    judgement: Judgement
    """By the filter as it is now. Its `mail` is the place in Junk."""
    time: float
    """When we moved it."""


def moved_mail(store: Store, user: str, days: float | None = None, inbox: Folder | None = None) -> list[MovedMessage]:
    """Least certain first: of every account and Maildir, or only what left one `inbox`. It looks in each Junk."""
    folders = Folders(store, [inbox] if inbox else [])
    rows = junked_since(store.ledger, user, time.time() - days * 86400 if days else 0)
    rows = [row for row in rows if not inbox or row.move.origin == inbox.source]
    found: list[MovedMessage] = []
    for (origin, destination), group in by_route(rows).items():
        if folders.is_known(origin):
            present = still_there(store.ledger, folders[origin].beside(destination), group)
            found += map(MovedMessage, judged_in_junk(store, user, folders, present), (row.time for row in present))
    return sorted(found, key=lambda one: _certainty(one.judgement))


def _certainty(judgement: Judgement) -> tuple[bool, bool, float]:
    return judgement.verdict == SPAM, judgement.reason == MARKED, judgement.score


def judged_in_junk(store: Store, user: str, folders: Folders, rows: Sequence[MoveRow]) -> Iterator[Judgement]:
    """The verdicts now on moves from one folder to its Junk. Only mail whose text is no longer kept is downloaded."""
    if not rows:
        return
    origin, junk = rows[0].move.origin, rows[0].move.destination
    ids, keys = [row.move.id for row in rows], [row.move.key or "" for row in rows]
    excerpts = store.excerpts(ids)
    if forgotten := [key for key, excerpt in zip(keys, excerpts, strict=True) if key and excerpt is Excerpt.EMPTY]:
        downloaded = {mail.key: read(mail).excerpt for mail in folders[origin].beside(junk).fetch(forgotten)}
        excerpts = list(map(downloaded.get, keys, excerpts))
    judge, bar = store.models.judge(user), store.watchlog.account(user, origin).progress().bar
    for key, judgement in zip(keys, judge.judge(ids, excerpts), strict=True):
        yield held_to(bar, judgement, judge.senders)._replace(mail=Mail(b"", junk, key=key))


def by_route(rows: Iterable[MoveRow]) -> dict[tuple[str, str], list[MoveRow]]:
    return grouped(rows, lambda row: (row.move.origin, row.move.destination))
