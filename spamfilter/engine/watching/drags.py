"""Learning from the mail that the user has dragged into or out of Junk."""

from collections.abc import Iterator, Mapping, Sequence

from spamfilter.engine.finding import Found, read
from spamfilter.engine.learning.correcting import learn_marks, meant_label
from spamfilter.engine.learning.training import Recipe, train
from spamfilter.engine.moves.moving import Folders, grouped
from spamfilter.engine.moves.returning import bring_back, cleared_by, leave_to_watch
from spamfilter.engine.watching.account import WatchedAccount
from spamfilter.engine.watching.events import LEARNED, NOTE, Event
from spamfilter.engine.watching.inbox_filer import InboxFiler
from spamfilter.labels import HAM, SPAM
from spamfilter.store.ledger.moves import change_of_mark, standing
from spamfilter.store.local.account_log import Message, Place
from spamfilter.text.mail import Mail

MAX_MARKS = 50
"""More messages than this, dragged one way at once, are a folder to train on."""


class Drags:
    def __init__(self, name: str, account: WatchedAccount) -> None:
        self._name, self._account = name, account
        self._store, self._user = account.store, account.user

    def learn(self) -> Iterator[Event]:
        dragged = self._account.log.dragged()
        rescued = (place for message, places in dragged.items() if not message.in_junk for place in places)
        InboxFiler(self._account).untag([place.key for place in rescued if self._account.role(place) == "inbox"])
        for label, messages in self._by_label(dragged).items():
            if messages:
                yield from self._learn_as(label, messages)
        yield from self._bring_back_cleared()

    def _by_label(self, dragged: Mapping[Message, Sequence[Place]]) -> dict[str, dict[Place, Message]]:
        """Each message under the place where it was dropped. One that has left it again teaches nothing."""
        by_label: dict[str, dict[Place, Message]] = {HAM: {}, SPAM: {}}
        for message, places in dragged.items():
            dropped = [place for place in places if (self._account.role(place) == "junk") == message.in_junk]
            if dropped:
                by_label[SPAM if message.in_junk else HAM][dropped[0]] = message
            else:
                self._account.log.remember([message._replace(is_dragged=False)])
        return by_label

    def _learn_as(self, label: str, messages: Mapping[Place, Message]) -> Iterator[Event]:
        mails = {
            place: mail._replace(label=meant_label(self._store.ledger, self._user, messages[place].id, label))
            for place, mail in self._account.download(messages)
        }
        marked = self._store.models.judge(self._user).labels  # Only a mark replaces a mark.
        as_marks = {place for place in mails if len(messages) <= MAX_MARKS or messages[place].id in marked}
        yield from self._mark(label, [mail for place, mail in mails.items() if place in as_marks])
        if as_folder := [mail for place, mail in mails.items() if place not in as_marks]:
            yield from self._train(label, as_folder)
        self._account.log.remember(messages[place]._replace(is_dragged=False) for place in mails)

    def _mark(self, label: str, mails: Sequence[Mail]) -> Iterator[Event]:
        store, user = self._store, self._user
        for found in map(read, mails):
            learn_marks(store, user, found.mail.label or label, {found.id: found.excerpt})
            judge = store.models.judge(user)
            if label == HAM:
                self._clear([found], change_of_mark(store.ledger, user, judge.lesson_id(found.id, found.excerpt)))
            (judgement,) = judge.judge([found.id], [found.excerpt])
            yield Event(self._name, LEARNED, judgement._replace(mail=found.mail))

    def _train(self, label: str, mails: Sequence[Mail]) -> Iterator[Event]:
        training = train(self._store, self._user, mails, Recipe())
        if label == HAM:
            self._clear(list(map(read, mails)), training.change)
        count = sum(training.learned.values())
        text = f"{len(mails):,} were dragged at once, so they count as a folder: learned {count:,} {label}."
        yield Event(self._name, NOTE, text=text)

    def _clear(self, rescued: Sequence[Found], change: int | None) -> None:
        """Tell each account what to bring back. To reach into another would be to wait for its lock and its server."""
        leave_to_watch(self._store, self._user, cleared_by(self._store, self._user, rescued), change)

    def _bring_back_cleared(self) -> Iterator[Event]:
        store, user, log = self._store, self._user, self._account.log
        cleared, count = log.progress().cleared, 0
        for change, ids in grouped(cleared, lambda id: cleared[id]).items():
            rows = (row for row in standing(store.ledger, user, ids) if row.move.is_junk)
            own_rows = [row for row in rows if row.move.origin in self._account.roles]
            count += bring_back(store, user, Folders(store, [self._account.inbox]), own_rows, change)
            with log.writing():
                log.advance(cleared={id: its for id, its in log.progress().cleared.items() if id not in ids})
        if count:
            text = f"Brought back {count:,} more from Junk: copies of rescued mail, or from its senders."
            yield Event(self._name, NOTE, text=text)
