"""Which mail moves where: spam to Junk, and good mail to its folder."""

from collections.abc import Sequence

from spamfilter.engine.finding import Found
from spamfilter.engine.moves.fingerprints import FIELDS, fingerprints_of, sender_key
from spamfilter.engine.moves.locating import places_now
from spamfilter.engine.moves.marked import sparing_good_mail
from spamfilter.engine.moves.moving import Folders, carry_out, grouped, holding
from spamfilter.engine.moves.returning import bring_back, cleared_by
from spamfilter.judging.verdicts import Judgement
from spamfilter.labels import HAM, SPAM
from spamfilter.mailboxes.base import Folder
from spamfilter.store.ledger import moves as record
from spamfilter.store.ledger.records import Move
from spamfilter.store.store import Store
from spamfilter.text.mail import Mail


def plan_move(user: str, folders: Folders, id: str, mail: Mail, label: str) -> Move | None:
    """The move to where mail with this label belongs, or None if it is there or cannot be moved."""
    if not mail.key:
        return None
    folder, junk = folders[mail.source], folders.junk(mail.source)
    in_junk = mail.source == junk or folders.roles(mail.source)[mail.source] == "junk"
    if (label == SPAM and in_junk) or (label == HAM and not in_junk):
        return None
    destination = junk if label == SPAM else folder.inbox() if label == HAM else folder.sibling(label)
    if destination == mail.source:
        return None
    return Move(id, user, mail.source, mail.key, destination, None, label == SPAM)


def plan_for(user: str, folders: Folders, judgement: Judgement, sort: bool) -> Move | None:
    """Spam goes to Junk and, with `sort`, good mail to its folder. Unsure mail stays."""
    label = SPAM if judgement.verdict == SPAM else judgement.folder if sort and judgement.verdict == HAM else None
    return _plan(user, folders, judgement, label) if label else None


def _plan(user: str, folders: Folders, judgement: Judgement, label: str) -> Move | None:
    """With what it takes to bring the message back when its mark is taken back, or its sender is rescued."""
    move = plan_move(user, folders, judgement.id, judgement.mail, label)
    return move and move._replace(follows=judgement.copy_of or "", sender=sender_key(judgement.excerpt))


def permitted(
    store: Store,
    user: str,
    folders: Folders,
    moves: Sequence[Move],
    delivered_anew: bool = False,
    is_asked_for: bool = False,
) -> list[Move]:
    """The moves that do not overrule the user, who may have rescued, answered or flagged a message.

    Mail that we moved once and meet again was brought back, unless it is known to have been `delivered_anew`.
    A later mark sets a message free. A move that `is_asked_for` may also take what we brought back ourselves.
    """
    allowed = []
    for origin, group in grouped(moves, lambda move: move.origin).items():
        ids = [move.id for move in group]
        with holding(store, user, folders[origin]):
            earlier = record.moved_before(store.ledger, user, ids, folders.roles(origin))
        returned = {id for id, is_junk in earlier.items() if not (delivered_anew if is_junk else is_asked_for)}
        if not delivered_anew:
            returned |= _taken_out_of_junk(store, user, folders[origin], group)
        allowed += [move for move in group if move.id not in returned]
    return sparing_good_mail(store, user, folders, allowed)


def follow_mark(store: Store, user: str, change: int | None, label: str, messages: Sequence[Found], file: bool) -> int:
    """Bring back what a good label clears and, with `file`, put all of the messages where the label belongs.

    The moves are part of the mark's `change` or, where it was only repeated, of the change that first made it.
    """
    folders, judge = Folders(store), store.models.judge(user)
    marked = [message for message in messages if judge.lesson_id(message.id, message.excerpt) in judge.labels]
    if change is None and marked:
        change = record.change_of_mark(store.ledger, user, judge.lesson_id(marked[0].id, marked[0].excerpt))
    made = 0 if label == SPAM else bring_back(store, user, folders, cleared_by(store, user, marked), change)
    if file:
        made += file_with_mark(store, user, change, label, _judged_in_place(store, user, messages))
    return made


def file_with_mark(store: Store, user: str, change: int | None, label: str, judgements: Sequence[Judgement]) -> int:
    """Put messages, each from the place in its `mail`, where a mark's label belongs."""
    folders = Folders(store)
    plans = list(filter(None, (_plan(user, folders, judgement, label) for judgement in judgements)))
    return len(carry_out(store, user, folders, sparing_good_mail(store, user, folders, plans), change))


def _judged_in_place(store: Store, user: str, messages: Sequence[Found]) -> list[Judgement]:
    """A judgement for each copy, with the place where it is now."""
    copies = grouped(messages, lambda message: message.id)
    places = places_now(store.ledger, user, {id: [one.mail for one in group] for id, group in copies.items()})
    judgements = store.models.judge(user).judge(list(copies), [group[0].excerpt for group in copies.values()])
    return [judgement._replace(mail=mail) for judgement in judgements for mail in places[judgement.id]]


def _taken_out_of_junk(store: Store, user: str, folder: Folder, moves: Sequence[Move]) -> set[str]:
    """Mail that `watch` last saw in Junk, and that we have not brought back: a rescue that it has yet to notice."""
    log, ids = store.watchlog.account(user, folder.inbox()), {move.origin_key: move.id for move in moves}
    fingerprints = fingerprints_of(folder, folder.headings(ids, FIELDS)) if log.progress().started else {}
    last_in_junk = {fingerprint for fingerprint, one in log.messages(fingerprints.values()).items() if one.in_junk}
    junked = {ids[key] for key, fingerprint in fingerprints.items() if fingerprint in last_in_junk}
    return junked - {id for id, move in store.ledger.last_moves(user, junked).items() if not move.is_junk}
