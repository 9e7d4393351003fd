"""Erasing for good: some messages, or all of one user."""

from collections.abc import Collection, Sequence
from contextlib import closing

from spamfilter.engine.finding import Found
from spamfilter.engine.learning.sharing import reconsider
from spamfilter.errors import SpamfilterError
from spamfilter.judging.lessons import MARK
from spamfilter.judging.twins import ids_of
from spamfilter.store.ledger.erasing import erase
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.records import SITE
from spamfilter.store.ledger.reports import newest_labels
from spamfilter.store.ledger.senders import kept_excerpts
from spamfilter.store.ledger.users import borrowed_from, ever_learned
from spamfilter.store.local.watched import delete_watcher
from spamfilter.store.models.derived import current_layouts, merged_counts, save_table
from spamfilter.store.store import Store
from spamfilter.store.user_rows import delete_rows


def ids_to_forget(store: Store, messages: Sequence[Found]) -> set[str]:
    kept = kept_excerpts(store.ledger, [message.id for message in messages])
    return {id for one, first in zip(messages, kept, strict=True) for id in ids_of(one.id, one.excerpt, first)}


def forget(store: Store, user: str, ids: Collection[str]) -> int:
    """Unlearn messages and erase their text, for the user or, as the site, for everyone. Counts those unlearned."""
    ledger, unlearned = store.ledger, set[str]()
    with store.erasing(user, ids) as is_alone:
        if is_held := bool(_holdings(ledger, user, ids)):
            with store.change(user, "forget"):  # One commit, with a numbered change for each learner.
                unlearned = _erase_holdings(store, user, ids)
    if is_alone:
        was_cut_short = any(last.kind == "forget" for last in ledger.changes(user, 1))
        erase_locally(store, user, ids, scrub=is_held or was_cut_short)
    return len(unlearned)


def remove_user(store: Store, user: str) -> bool:
    """Leave no trace of the name or their mail. Returns whether there was one."""
    ledger = store.ledger
    with store.erasing(user, None) as is_alone:
        if is_known := bool(ledger.head(user)[0] or ever_learned(ledger, user)):
            with store.change(SITE, "forget") as begin:
                _erase_holdings(store, user, ever_learned(ledger, user))
                _delete_user(ledger, user, begin())
    return (is_alone and erase_locally(store, user, None)) or is_known


def erase_locally(store: Store, user: str, ids: Collection[str] | None, scrub: bool = True) -> bool:
    """What is left on this host once the ledger has let go of some messages or, with None, of the user.

    Returns whether its records named the user. It may be run again.
    """
    ledger, was_named = store.ledger, False
    if scrub and ledger.path.exists():
        try:
            ledger.scrub()
        except SpamfilterError as error:
            raise SpamfilterError(f"Unlearned, but not yet erased. {error} Then run this again.") from error
        # The scrub has waited for all readers, so no one can still write a file that counts the erased mail.
        store.models.overlays.remove_outdated(user)
    if store.recent.path.exists():
        was_named |= store.recent.erase(ids, user)
    if ids is None and store.watchlog.path.exists():
        with store.watchlog.transaction(write=True):
            was_named |= delete_watcher(store.watchlog.all, user)
        store.watchlog.scrub()
    for path in store.set_aside("replaced"):
        with closing(Ledger(path)) as copy:
            _erase_from_copy(copy, user, ids)
    return was_named


def _holdings(ledger: Ledger, user: str, ids: Collection[str]) -> dict[str, Collection[str]]:
    """Who must erase which of these messages, the site last. It gives up what it has from this user alone."""
    learners = [learner for learner in ledger.learners_of(ids) if user in (SITE, learner)]
    holdings = dict.fromkeys(sorted(learners, reverse=True), ids)
    if user and (borrowed := borrowed_from(ledger, user, ids)):
        holdings[SITE] = borrowed
    return holdings


def _erase_holdings(store: Store, user: str, ids: Collection[str]) -> set[str]:
    """Returns the messages that were unlearned."""
    ledger, unlearned = store.ledger, set[str]()
    holdings = _holdings(ledger, user, ids)
    all_marked = {id for learner in holdings if learner for id in newest_labels(ledger, learner, MARK)}
    marked = list(all_marked.intersection(ids))
    reported = dict(zip(marked, store.excerpts(marked), strict=True))
    for learner, held in holdings.items():
        with store.change(learner, "forget") as begin:
            change = begin()
            unlearned |= _unlearn(ledger, change, held, learner)
            if learner == SITE:  # Without the text, no older snapshot could ever be rid of these messages.
                for layout in current_layouts(ledger):
                    save_table(ledger, layout, merged_counts(ledger, layout))
                ledger.set_state(change, ledger.state()._replace(horizon=change))
            erase(ledger, held, learner)
    reconsider(store, user, reported)
    return unlearned


def _erase_from_copy(ledger: Ledger, user: str, ids: Collection[str] | None) -> None:
    with ledger.transaction(write=True):
        for learner, held in _holdings(ledger, user, ever_learned(ledger, user) if ids is None else ids).items():
            _unlearn(ledger, change := ledger.begin(learner, "forget"), held, learner)
            ledger.set_state(change, ledger.state()._replace(horizon=change))
            erase(ledger, held, learner)
        if ids is None:
            _delete_user(ledger, user, ledger.begin(SITE, "forget"))
    ledger.scrub()


def _unlearn(ledger: Ledger, change: int, ids: Collection[str], user: str) -> set[str]:
    lessons = ledger.lessons(user, ids)
    ledger.replace(change, lessons.values(), [])
    ledger.describe(change, f"forgot {len(lessons):,}")
    return set(lessons)


def _delete_user(ledger: Ledger, user: str, change: int) -> None:
    state = ledger.state()  # One of their changes may be the one that holds it.
    delete_rows(ledger.all, user)
    ledger.set_state(change, state)
    ledger.describe(change, "removed a user")
