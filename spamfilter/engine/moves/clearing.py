"""Mail that we junked because of a block or a spam mark, once that has been taken back."""

import time
from collections.abc import Collection, Iterable

from spamfilter.engine.moves.moved import by_route, judged_in_junk
from spamfilter.engine.moves.moving import Folders
from spamfilter.judging.origins import owner_of
from spamfilter.judging.senders import names_for
from spamfilter.labels import SPAM
from spamfilter.store.ledger.moves import MoveRow, junked_since
from spamfilter.store.ledger.records import Change
from spamfilter.store.store import Store
from spamfilter.text.excerpt import Excerpt

SENDERS_MAIL_RETURNS_FOR = 90 * 86400
"""Seconds. Providers have emptied Junk by then."""


def harmed_by_marks(marked: Iterable[Excerpt]) -> set[str]:
    """The addresses and domains whose standing ends when these messages are marked as spam."""
    return {owner_of(excerpt.fact("sender")) for excerpt in marked} - {""}


def no_longer_spam(
    store: Store, user: str, senders: Collection[str], since: float, may_download: bool
) -> list[MoveRow]:
    """Our moves to Junk since then, of mail from these addresses and domains that would not be moved today.

    Without `may_download`, mail whose text is no longer kept is left out.
    """

    def is_theirs(excerpt: Excerpt) -> bool:
        return any(name in senders for name in names_for(excerpt.fact("sender")))

    folders, since = Folders(store), max(int(since), time.time() - SENDERS_MAIL_RETURNS_FOR)
    rows = junked_since(store.ledger, user, since) if senders else []
    asked_for = {number for number in {row.change for row in rows} if _is_users_own(store.ledger.change(number))}
    rows = [row for row in rows if row.change not in asked_for]
    kept = zip(rows, store.excerpts([row.move.id for row in rows]), strict=True)
    candidates = (row for row, excerpt in kept if (may_download if excerpt is Excerpt.EMPTY else is_theirs(excerpt)))
    cleared = []
    for (origin, _), group in by_route(candidates).items():
        if folders.is_known(origin):
            judged = zip(group, judged_in_junk(store, user, folders, group), strict=True)
            cleared += [row for row, now in judged if now.verdict != SPAM and is_theirs(now.excerpt)]
    return cleared


def _is_users_own(change: Change | None) -> bool:
    """What a mark or an undo has moved goes by that change, and not by a verdict."""
    return change is not None and change.kind != "move"
