"""Bringing mail back: when a move is undone, a mark is taken back, or a sender turns out to be good."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence

from spamfilter.engine.finding import Found
from spamfilter.engine.moves.clearing import SENDERS_MAIL_RETURNS_FOR, harmed_by_marks, no_longer_spam
from spamfilter.engine.moves.fingerprints import sender_keys_like
from spamfilter.engine.moves.locating import still_there
from spamfilter.engine.moves.marked import not_marked_as_spam, sparing_good_mail
from spamfilter.engine.moves.moving import Folders, carry_out, grouped, holding
from spamfilter.errors import SpamfilterError
from spamfilter.judging.lessons import MARK, Lesson
from spamfilter.labels import SPAM
from spamfilter.store.ledger import moves as record
from spamfilter.store.ledger.moves import MoveRow
from spamfilter.store.ledger.records import Change, Move
from spamfilter.store.ledger.undoing import versions
from spamfilter.store.store import Store

PlaceFor = Callable[[MoveRow], str]
"""The folder for a message that this move was the last to touch."""


def take_back(store: Store, user: str, original: Change, last_turn: Change, place_for: PlaceFor) -> int:
    """The first step of an undo or a redo of the `original` change. After a failure it can be run again.

    The mail that it or its `last_turn` moved goes to its place. The near copies that followed its spam marks come back.
    """
    ledger, folders, numbers = store.ledger, Folders(store), {original.number, last_turn.number}

    def place_if_moved(row: MoveRow) -> str:  # Another change may have moved another copy of the message.
        return place_for(row) if numbers.intersection(row.changes) else row.move.destination

    moves = [move for number in numbers for move in ledger.moves_in(number)]
    if original.kind == "sender":  # It only ever brought mail back, which may be good for other reasons by now.
        moves = []
    if elsewhere := [move for move in moves if _is_on_another_host(store, folders, move)]:
        raise SpamfilterError(
            f"Change {original.number} moved mail in {elsewhere[0].origin}, which is not on this host."
            " Undo it where that is."
        )
    made = _relocate(store, user, folders, moves, place_if_moved, record.UNADOPTED)
    if last_turn.kind in ("mark", "undo"):
        as_spam = {lesson.id for lesson in ledger.edits(last_turn)[1] if lesson.label == SPAM}
        marked = as_spam.intersection(ledger.marked_in(last_turn))
        made += bring_back(store, user, folders, record.followers_of(ledger, user, marked), record.UNADOPTED)
    return made


def cleared_by(store: Store, user: str, marked: Sequence[Found]) -> list[MoveRow]:
    """Our moves to Junk of mail that is now marked as good, of its followers, and of its senders' mail."""
    ledger, judge, ids = store.ledger, store.models.judge(user), {message.id for message in marked}
    rows = record.standing(ledger, user, ids) + record.unsettled(ledger, user)
    own = [row for row in rows if row.move.is_junk and row.move.id in ids]
    followers = record.followers_of(ledger, user, {judge.lesson_id(one.id, one.excerpt) for one in marked})
    senders = {key for message in marked for key in sender_keys_like(message.excerpt)}
    theirs = record.junked_from(ledger, user, senders, time.time() - SENDERS_MAIL_RETURNS_FOR)
    spam_marks = [one.lesson for one in versions(ledger, user, ids) if _is_spam_mark(one.lesson)]
    if spam_marks:
        first_made = min(mark.time for mark in spam_marks)
        harmed = harmed_by_marks(one.excerpt for one in marked)
        theirs += no_longer_spam(store, user, harmed, first_made, may_download=False)  # That may be another server.
    return own + followers + theirs


def leave_to_watch(store: Store, user: str, rows: Sequence[MoveRow], change: int | None) -> None:
    """Have each watched account reverse its own of these moves to Junk, in its next pass."""
    for inbox in store.watchlog.progress(user):
        log = store.watchlog.account(user, inbox)
        folders = log.folders()
        if cleared := {row.move.id: change for row in rows if row.move.origin in folders}:
            with log.writing():
                log.advance(cleared={**log.progress().cleared, **cleared})


def bring_back_from(store: Store, user: str, senders: Collection[str], since: float, change: int) -> int:
    """After a change in favour of some addresses or domains, which stands even if this fails."""
    rows: list[MoveRow] = []
    try:
        rows = no_longer_spam(store, user, senders, since, may_download=True)
        return bring_back(store, user, Folders(store), rows, change)
    except SpamfilterError as error:
        leave_to_watch(store, user, rows, change)
        raise SpamfilterError(
            f"Change {change} is saved, but mail that it clears is still in Junk. {error}"
            " If `watch` does not bring it back, `moved` lists it for `mark ham`."
        ) from error


def bring_back(store: Store, user: str, folders: Folders, rows: Iterable[MoveRow], change: int | None) -> int:
    """Reverse moves to Junk, unless the mail is itself marked as spam or its account has been removed.

    It goes folder by folder, so one that cannot be reached does not hold up those before it.
    """
    made = 0
    within_reach = (row.move for row in rows if folders.is_known(row.move.origin))
    for (origin, destination), moves in grouped(within_reach, _route).items():
        junk = folders[origin].beside(destination)
        unmarked = not_marked_as_spam(store, user, junk, {move: move.key or "" for move in moves})
        made += _relocate(store, user, folders, unmarked, _out_of_junk, change)
    return made


def _is_on_another_host(store: Store, folders: Folders, move: Move) -> bool:
    return store.has_joined and not folders.is_known(move.origin)


def _out_of_junk(row: MoveRow) -> str:
    return row.move.origin if row.move.is_junk else row.move.destination


def _relocate(
    store: Store, user: str, folders: Folders, moves: Sequence[Move], place_for: PlaceFor, change: int | None
) -> int:
    """Put these moves' messages in their places, if they are still where we left them and the user has not done it."""
    rescued, made = store.watchlog.rescued(user, (move.id for move in moves)), 0
    moves = [move for move in moves if not (move.is_junk and move.id in rescued)]
    for route, group in grouped(moves, _route).items():
        known = folders[route[0]]
        with holding(store, user, known):
            rows = record.standing(store.ledger, user, (move.id for move in group))
            rows = [row for row in rows if route in map(_route, row.trail)]
            for (here, there), misplaced in grouped(rows, lambda row: (row.move.destination, place_for(row))).items():
                if here != there:
                    folders[here] = known.beside(here)
                    made += _move_on(store, user, folders, misplaced, there, change)
    return made


def _move_on(store: Store, user: str, folders: Folders, rows: Sequence[MoveRow], there: str, change: int | None) -> int:
    """The rows are of moves into one folder."""
    here = rows[0].move.destination
    to_junk = folders.roles(here).get(there) == "junk" or there == folders.junk(here)
    moves = [
        move._replace(origin=here, origin_key=move.key or "", destination=there, key=None, is_junk=to_junk)
        for move in (row.move for row in still_there(store.ledger, folders[here], rows))
    ]
    return len(carry_out(store, user, folders, sparing_good_mail(store, user, folders, moves), change))


def _is_spam_mark(lesson: Lesson) -> bool:
    return (lesson.origin, lesson.label) == (MARK, SPAM)


def _route(move: Move) -> tuple[str, str]:
    return move.origin, move.destination
