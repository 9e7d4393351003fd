"""Which moves overrule the user, unless the mail is itself marked as spam. The id alone does not tell twins apart."""

from collections.abc import Mapping, Sequence

from spamfilter.engine.finding import read
from spamfilter.engine.moves.moving import Folders, grouped
from spamfilter.judging.twins import may_have_twin
from spamfilter.labels import SPAM
from spamfilter.mailboxes.base import Folder
from spamfilter.store.ledger.records import Move
from spamfilter.store.store import Store


def sparing_good_mail(store: Store, user: str, folders: Folders, moves: Sequence[Move]) -> list[Move]:
    """Mail that the user has rescued, answered or flagged goes to Junk only if it is itself marked as spam."""
    to_junk, spared = [move for move in moves if move.is_junk], set[Move]()
    rescued = store.watchlog.rescued(user, (move.id for move in to_junk))
    for origin, group in grouped(to_junk, lambda move: move.origin).items():
        valued = set(folders[origin].find("valued", among=[move.origin_key for move in group]))
        good = {move: move.origin_key for move in group if move.id in rescued or move.origin_key in valued}
        spared.update(not_marked_as_spam(store, user, folders[origin], good))
    return [move for move in moves if move not in spared]


def not_marked_as_spam(store: Store, user: str, folder: Folder, keys: Mapping[Move, str]) -> list[Move]:
    """Of these moves, each with its message's key in the folder. Only mail that may have a twin is downloaded."""
    judge, excerpts = store.models.judge(user), store.excerpts([move.id for move in keys])
    in_doubt = [key for key, excerpt in zip(keys.values(), excerpts, strict=True) if may_have_twin(excerpt)]
    downloaded = map(read, folder.fetch(key for key in in_doubt if not folder.is_void(key)))
    lesson_ids = {found.mail.key: judge.lesson_id(found.id, found.excerpt) for found in downloaded}
    return [move for move, key in keys.items() if judge.labels.get(lesson_ids.get(key, move.id)) != SPAM]
