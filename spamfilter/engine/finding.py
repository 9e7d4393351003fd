"""The messages that a command names: by a source, by ids, or both."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from spamfilter.engine.kinds import of_the_stores_kind
from spamfilter.engine.sources import Source, open_in
from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.judging.twins import is_same_text, may_have_twin
from spamfilter.mailboxes.base import Reading
from spamfilter.store.ledger.moves import moved_ids_starting, standing
from spamfilter.store.ledger.records import SITE
from spamfilter.store.packing import unpack
from spamfilter.store.store import Store
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.identity import message_id
from spamfilter.text.mail import Mail


class Found(NamedTuple):
    id: str
    excerpt: Excerpt
    mail: Mail
    """Where it was, as far as that is known."""


def read(mail: Mail) -> Found:
    from spamfilter.text.reading import read_excerpt

    return Found(message_id(mail.content, mail.repeat), read_excerpt(mail.content), mail._replace(content=b""))


def select(store: Store, source: Source, reading: Reading, prefixes: Sequence[str], everything: bool) -> list[Found]:
    """The messages of a source whose ids start so; without ids, all of them if asked, or else its only one."""
    if isinstance(source, str) and re.fullmatch("[0-9a-f]{6,32}", source) and not os.path.lexists(source):
        raise SpamfilterError(f"{source} does not exist. If that is a message's id, give it as --id {source}.")
    mailbox = open_in(store, source, reading)
    mails = of_the_stores_kind(store, mailbox)
    if prefixes:
        found = list(_matching(mails, tuple(map(_checked, prefixes))))
        for prefix in map(_checked, prefixes):
            _only({one.id for one in found if one.id.startswith(prefix)}, prefix, f"in {mailbox.name}")
        return found
    found = list(map(read, mails if everything else islice(mails, 2)))
    if len(found) > 1 and not everything:
        raise UsageError(
            f"{mailbox.name} holds several messages. Choose one with --id ID from `scan`;"
            " `mark` and `forget` also take --all."
        )
    if not found:
        raise SpamfilterError(f"{mailbox.name} holds no message.")
    return found


def recall(store: Store, user: str, prefix: str) -> Found:
    """A message that was learned or judged lately. If its text is no longer kept, it is read again from its place."""
    prefix, recent = _checked(prefix), store.recent
    ids = set(store.ledger.ids_starting(prefix, user))
    ids.update(moved_ids_starting(store.ledger, user, prefix))
    with suppress(SpamfilterError):
        ids.update(recent.ids_starting(prefix, user))
    if not ids and store.has_joined:
        raise SpamfilterError(
            f"No id among learned mail, or mail that this host judged, starts with {prefix}. If another host judged it,"
            " run this command there, or name the message's file or mailbox."
        )
    id, mail = _only(ids, prefix, "among learned or recently scanned mail"), Mail(b"")
    with suppress(SpamfilterError):
        if seen := (recent.sightings(user, [id]) or recent.sightings(SITE, [id])).get(id):
            mail = Mail(b"", seen.source, seen.position, seen.key)
    if (excerpt := store.excerpts([id])[0]) is not Excerpt.EMPTY:
        if may_have_twin(excerpt) and not is_same_text(excerpt, _last_judged(store, id) or excerpt):
            raise SpamfilterError(
                f"Two different texts have the id {prefix}. Name the one that you mean by its source."
            )
        return Found(id, excerpt, mail)
    for place in {mail.source, *(row.move.destination for row in standing(store.ledger, user, [id]))} - {"", "-"}:
        with suppress(SpamfilterError):
            if found := next(_matching(open_in(store, place), (id,)), None):
                return found
    raise SpamfilterError(f"Message {prefix} is no longer where it was scanned. Name the mailbox that holds it now.")


def _last_judged(store: Store, id: str) -> Excerpt | None:
    with suppress(SpamfilterError):
        return next(iter(unpack(store.recent.packed([id]).values())), None)
    return None


def _matching(mails: Iterable[Mail], prefixes: tuple[str, ...]) -> Iterator[Found]:
    return (read(mail) for mail in mails if message_id(mail.content, mail.repeat).startswith(prefixes))


def _checked(prefix: str) -> str:
    if not prefix or prefix.lower().strip("0123456789abcdef"):
        raise UsageError(f"{prefix!r} is not the start of an id. Take one from `scan` or `history`.")
    return prefix.lower()


def _only(ids: set[str], prefix: str, where: str) -> str:
    if len(ids) > 1:
        raise SpamfilterError(f"Several ids {where} start with {prefix}. Give more of the id.")
    if not ids:
        raise SpamfilterError(f"No id {where} starts with {prefix}. Take one from `scan`, or name the mailbox.")
    return ids.pop()
