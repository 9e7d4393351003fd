"""Which mail moves where: spam to Junk, good mail to its folder, and either of them back again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing

from spamfilter.engine.finding import Found
from spamfilter.engine.judging.calibration import HAM, SPAM
from spamfilter.engine.judging.verdicts import Judgement
from spamfilter.engine.memory import Memory
from spamfilter.engine.moving import Folders, carry_out, grouped, holding
from spamfilter.engine.watching.prints import prints_of
from spamfilter.mailboxes.base import Folder, Mail
from spamfilter.store import moves as record
from spamfilter.store.moves import MoveRow
from spamfilter.store.records import Move
from spamfilter.store.watchlog import Watchlog
from spamfilter.text.identity import message_id


def plan_move(memory: Memory, folders: Folders, id: str, mail: Mail, label: str) -> Move | None:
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
    return Move(id, memory.user, mail.source, mail.key, destination, None, label == SPAM)


def plan_for(memory: Memory, folders: Folders, judgement: Judgement, sort: bool) -> Move | None:
    """Spam goes to Junk and, with `sort`, good mail to its folder. Unsure mail stays."""
    label = SPAM if judgement.verdict == SPAM else judgement.folder if sort and judgement.verdict == HAM else None
    return plan_move(memory, folders, judgement.id, judgement.mail, label) if label else None


def permitted(memory: Memory, folders: Folders, moves: Sequence[Move], delivered_anew: bool = False) -> list[Move]:
    """The moves that do not overrule the user, who may have rescued, answered or flagged a message.

    Mail that we moved once and meet again was brought back, unless it is known to have been `delivered_anew`.
    A later mark sets a message free.
    """
    allowed = []
    for origin, group in grouped(moves, lambda move: move.origin).items():
        ids = [move.id for move in group]
        with holding(memory, folders[origin]):
            earlier = record.moved_before(memory.ledger, memory.user, ids, folders.roles(origin))
        returned = {id for id, is_junk in earlier.items() if not (is_junk and delivered_anew)}
        if not delivered_anew:
            returned |= _taken_out_of_junk(memory, folders[origin], group)
        allowed += [move for move in group if move.id not in returned]
    return _sparing_good_mail(memory, folders, allowed)


def take_back(memory: Memory, change: int) -> int:
    """Return the mail that a change moved, as the first step of undoing it. After a failure it can be run again."""

    def is_wanted(row: MoveRow) -> bool:  # Later moves count for nothing once they have been undone.
        movers = *row.earlier, row.change
        later = (memory.ledger.change(number) for number in movers if number > change)
        return change in movers and all(one and (one.undoes or one.undone_by) for one in later)

    return _bring_back(memory, Folders(memory), memory.ledger.moves_in(change), is_wanted, record.UNADOPTED)


def follow_mark(memory: Memory, change: int | None, label: str, messages: Sequence[Found], file: bool) -> int:
    """Bring back good mail that we moved to Junk and, with `file`, put all marked mail where its label belongs."""
    folders, ids, made = Folders(memory), [message.id for message in messages], 0
    if label != SPAM:
        rows = record.standing(memory.ledger, memory.user, ids) + record.unsettled(memory.ledger, memory.user)
        marked = set(ids)
        junked = [row.move for row in rows if row.move.is_junk and row.move.id in marked]
        made += _bring_back(memory, folders, junked, lambda row: row.move.is_junk, change)
    if file:
        last = memory.ledger.last_moves(memory.user, ids)
        plans = (plan_move(memory, folders, one.id, _place_now(one, last), label) for one in messages)
        made += len(carry_out(memory, folders, _sparing_good_mail(memory, folders, list(filter(None, plans))), change))
    return made


def _sparing_good_mail(memory: Memory, folders: Folders, moves: Sequence[Move]) -> list[Move]:
    """Mail that the user has rescued, answered or flagged goes to Junk only if it is itself marked as spam."""
    marks = memory.judge().labels
    unmarked = [move for move in moves if move.is_junk and marks.get(move.id) != SPAM]
    rescued = _rescued(memory, (move.id for move in unmarked))
    valued = {origin: set(folders[origin].find("valued")) for origin in {move.origin for move in unmarked}}
    spared = {move for move in unmarked if move.id in rescued or move.origin_key in valued[move.origin]}
    return [move for move in moves if move not in spared]


def _bring_back(
    memory: Memory, folders: Folders, moves: Sequence[Move], is_wanted: Callable[[MoveRow], bool], change: int | None
) -> int:
    """Return messages to where they were, if they are still where we put them and the user has not done it."""
    rescued, made = _rescued(memory, (move.id for move in moves)), 0
    moves = [move for move in moves if not (move.is_junk and move.id in rescued)]
    for (origin, destination), group in grouped(moves, lambda move: (move.origin, move.destination)).items():
        place = folders[destination] = folders[origin].beside(destination)
        with holding(memory, place):
            rows = record.standing(memory.ledger, memory.user, (move.id for move in group))
            rows = [row for row in rows if is_wanted(row) and row.move.origin == origin]
            rows = [row for row in rows if row.move.destination == destination]
            keys = _keys_now(place, rows)
            record.rekey(memory.ledger, keys)
            to_junk = folders.roles(origin)[origin] == "junk"
            found = ((row.move.id, keys[row.number]) for row in rows if row.number in keys)
            returns = [Move(id, memory.user, destination, key, origin, None, to_junk) for id, key in found]
            made += len(carry_out(memory, folders, returns, change))
    return made


def _keys_now(folder: Folder, rows: Sequence[MoveRow]) -> dict[int, str]:
    """By the number of each move. Where the server told no key, or has changed it, the message is found by its id."""
    present = folder.find() if rows else []
    valid = set(present)
    keys = {row.number: row.move.key for row in rows if row.move.key and row.move.key in valid}
    if lost := grouped((row for row in rows if row.number not in keys), lambda row: row.move.id):
        taken = set(keys.values())
        for mail in folder.fetch(key for key in reversed(present) if key not in taken):
            if waiting := lost.get(message_id(mail.content)):
                keys[waiting.pop().number] = mail.key
                if len(keys) == len(rows):
                    break
    return keys


def _taken_out_of_junk(memory: Memory, folder: Folder, moves: Sequence[Move]) -> set[str]:
    """Mail that `watch` last saw in Junk, and that we have not brought back: a rescue that it has yet to notice."""
    with closing(Watchlog(memory.store.path)) as watchlog:
        log, ids = watchlog.account(memory.user, folder.inbox()), {move.origin_key: move.id for move in moves}
        prints = prints_of(folder, ids) if log.progress().started else {}
        sides = log.sides(prints.values())
    junked = {ids[key] for key, print in prints.items() if print in sides and sides[print][0].in_junk}
    return junked - {id for id, move in memory.ledger.last_moves(memory.user, junked).items() if not move.is_junk}


def _rescued(memory: Memory, ids: Iterable[str]) -> set[str]:
    with closing(Watchlog(memory.store.path)) as log:
        return log.rescued(memory.user, ids)


def _place_now(message: Found, moves: Mapping[str, Move]) -> Mail:
    move = moves.get(message.id)
    if move and move.key and (move.origin, move.origin_key) == (message.mail.source, message.mail.key):
        return message.mail._replace(source=move.destination, key=move.key)
    return message.mail
