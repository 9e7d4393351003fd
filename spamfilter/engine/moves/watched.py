"""What `watch` knows of an account also counts when another command judges or files its mail."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from spamfilter.engine.moves.moving import Folders
from spamfilter.errors import SpamfilterError
from spamfilter.judging.bar import held_to
from spamfilter.judging.verdicts import Judgement
from spamfilter.labels import SPAM
from spamfilter.store.store import Store


def held_to_bars(store: Store, user: str, folders: Folders, judgements: Iterable[Judgement]) -> Iterator[Judgement]:
    """Each as the bar of the account that holds it has it."""

    @cache
    def bar_in(source: str) -> float | None:
        with suppress(SpamfilterError):  # Judging does without the watch log. Filing meets the error again.
            return store.watchlog.account(user, folders[source].inbox()).progress().bar
        return None

    senders = store.models.judge(user).senders
    for judgement in judgements:
        is_filable_spam = judgement.verdict == SPAM and judgement.mail.key
        yield held_to(bar_in(judgement.mail.source), judgement, senders) if is_filable_spam else judgement
