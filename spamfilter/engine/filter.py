"""`Filter`: what the commands do, for Python programs.

Modules that only some methods need are imported by those methods, so that judging one message starts fast.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Self

from spamfilter.engine import sources as opening
from spamfilter.engine.messages import as_mail
from spamfilter.engine.streaming import judge_all, record_delivered, remembered
from spamfilter.errors import UsageError
from spamfilter.labels import HAM, SPAM, label_for, refuse_slip, user_name
from spamfilter.mailboxes.base import Mailbox, Reading
from spamfilter.store.ledger.shared.membership import UnreachableError
from spamfilter.store.store import Store
from spamfilter.text.mail import Mail

if TYPE_CHECKING:
    from threading import Event

    from spamfilter.engine.audit import Suspect
    from spamfilter.engine.finding import Found
    from spamfilter.engine.hosts.joining import Joining
    from spamfilter.engine.learning.correcting import Correction
    from spamfilter.engine.learning.history import Entry
    from spamfilter.engine.learning.site_training import SiteTraining
    from spamfilter.engine.learning.training import Training
    from spamfilter.engine.learning.undoing import Rollback, Undoing
    from spamfilter.engine.maintenance import Checkup
    from spamfilter.engine.messages import Message
    from spamfilter.engine.moves.moved import MovedMessage
    from spamfilter.engine.scan import Scan
    from spamfilter.engine.sources import Progress, Source, Sources
    from spamfilter.engine.status import Status
    from spamfilter.engine.watching.accounts import Added
    from spamfilter.engine.watching.events import Report
    from spamfilter.engine.watching.health import AccountHealth
    from spamfilter.engine.watching.preparing import Preparation
    from spamfilter.judging.calibration import Calibration
    from spamfilter.judging.explaining import Explanation
    from spamfilter.judging.senders import SenderRule
    from spamfilter.judging.verdicts import Judgement
    from spamfilter.mailboxes.imap.accounts import Account
    from spamfilter.store.ledger.users import User

    Named = Message | Judgement

PLAIN_READING = Reading()


class Filter:
    """A spam filter and its store. Any number of processes may share a store; give each thread a Filter of its own.

    Every method raises `SpamfilterError`, with one line that names the cause, if it cannot do its job.
    """

    def __init__(
        self, path: str | os.PathLike[str] | Store | None = None, user: str = "", workers: int | None = None
    ) -> None:
        """Open the store at `path`, by default $SPAMFILTER_DB or the user's data directory. The first write makes it.

        With `user`, lessons are that user's own, on top of the site's. `workers` is the number of processes for
        long jobs: by default one a core where processes are forked, and otherwise none.
        """
        self._store = path if isinstance(path, Store) else Store(path)
        self.user, self.workers = user_name(user), workers

    def __repr__(self) -> str:
        return f"Filter({str(self.path)!r}, user={self.user!r})"

    @property
    def store(self) -> Store:
        """One that has joined a shared ledger is first brought level with the other hosts, if they can be reached."""
        if self._store.is_due_to_catch_up():
            from spamfilter.engine.hosts.following import try_to_catch_up

            try_to_catch_up(self._store)
        return self._store

    @property
    def path(self) -> Path:
        return self._store.path

    @property
    def calibration(self) -> Calibration:
        """The thresholds in force, and the way from a score to a probability."""
        return self.store.models.judge(self.user).calibration

    @property
    def is_known(self) -> bool:
        """Whether this is the site, or a user who has ever changed anything."""
        return not self.user or bool(self.store.ledger.head(self.user)[0])

    def for_user(self, user: str) -> Filter:
        """One user's filter on the same open store."""
        return Filter(self._store, user, self.workers)

    def open(self, source: Source, reading: Reading = PLAIN_READING) -> Mailbox:
        """The mailbox that a path, `-` or `imap:ACCOUNT/FOLDER` names."""
        return opening.open_in(self.store, source, reading)

    def train(
        self,
        *labelled: Source,
        ham: Sources = (),
        spam: Sources = (),
        labels: Mapping[str, Sources] | None = None,
        model: str | None = None,
        alpha: float | None = None,
        stem: str | None = None,
        reading: Reading = PLAIN_READING,
        progress: Progress | None = None,
    ) -> Training:
        """Learn what is new in these mailboxes, as one change. `model`, `alpha` and `stem` are for a new store."""
        from spamfilter.engine.learning.training import Recipe, train

        reading, known = reading._replace(accounts=self.path), self.store.ledger.labels()
        mailboxes = opening.open_labelled(labelled, ham, spam, labels or {}, reading, known)
        done = train(
            self.store, self.user, opening.stream(mailboxes, progress), Recipe(model, alpha, stem), self.workers
        )
        return done._replace(skipped=done.skipped | opening.left_out(mailbox for mailbox, _ in mailboxes))

    def train_from_users(self, *places: str | os.PathLike[str], progress: Progress | None = None) -> SiteTraining:
        """Teach the site what its users' Archive and Junk folders agree on. `places` hold their Maildirs."""
        from spamfilter.engine.learning.site_training import train_from_users

        return train_from_users(self.store, places, self.workers, progress)

    def learn(self, examples: Iterable[tuple[Message, str]]) -> Training:
        """As `train`, from pairs of a message or text and its label."""
        from spamfilter.engine.learning.training import Recipe, train

        label = cache(partial(label_for, known=self.store.ledger.labels()))

        def labelled(message: Message, name: str) -> Mail:
            if _is_swapped(message, name):
                raise UsageError("The message comes first in each pair: learn([(message, label), ...]).")
            return as_mail(message)._replace(label=label(name))

        return train(self.store, self.user, starmap(labelled, examples), Recipe(), self.workers)

    def classify(self, message: Message, remember: bool = False) -> Judgement:
        """The verdict on one message. With `remember`, `mark` can find it by its id, and `review` shows it."""
        return self.classify_many([message], remember)[0]

    def classify_delivery(self, message: Message) -> Judgement:
        """As `classify`, where the verdict will be acted on. It is remembered, and `train` will not learn it back."""
        judgement = self.classify(message)
        record_delivered(self.store, {self.user: [judgement]})
        return judgement

    def classify_many(self, messages: Iterable[Message], remember: bool = False) -> list[Judgement]:
        """As `classify`, and several times faster for each message."""
        if isinstance(messages, str | bytes):
            raise UsageError("`classify_many` takes a list of messages. For one, call `classify`.")
        judgements = judge_all(self.store, self.user, map(as_mail, messages), self.workers)
        return list(remembered(self.store, self.user, judgements) if remember else judgements)

    def scan(
        self,
        *sources: Source,
        move: bool = False,
        split: str | os.PathLike[str] | None = None,
        sort: bool = False,
        reading: Reading = PLAIN_READING,
        progress: Progress | None = None,
    ) -> Scan:
        """An iterator of verdicts, in order. Mail is only read, unless `move` files spam once the iterator has ended.

        `split` names a folder for new mbox files, one a verdict. With `sort`, both also file good mail by its folder.
        """
        from spamfilter.engine.scan import Scan

        if move:
            from spamfilter.engine.kinds import require_mail_store

            require_mail_store(self.store)
        mailboxes = opening.open_each(sources, reading._replace(whole=split is not None, accounts=self.path))
        return Scan(
            self.store, self.user, mailboxes, move, None if split is None else Path(split), sort, progress, self.workers
        )

    def select(
        self, source: Source | None = None, ids: Sequence[str] = (), all: bool = False, reading: Reading = PLAIN_READING
    ) -> list[Found]:
        """Messages to `mark`, `forget` or `explain`: from a source, or learned or scanned ones by id prefix.

        A source of several messages needs `ids` or `all`.
        """
        from spamfilter.engine.finding import recall, select

        if source is not None:
            return select(self.store, source, reading, ids, all)
        if not ids:
            raise UsageError("Name a message: give a SOURCE, - for standard input, or --id ID from `scan`.")
        return [recall(self.store, self.user, prefix) for prefix in ids]

    def mark(
        self,
        label: str,
        *messages: Named | Found,
        ids: Sequence[str] = (),
        file: bool = False,
        prove: bool = True,
        briefly: bool = False,
    ) -> Correction:
        """Record that messages are `spam`, `ham` or belong in a folder, and learn it at once.

        Good mail that we moved to Junk comes back, with its near copies and the rest of its sender's.
        With `file`, all of the messages move to where their label belongs.
        With `prove`, recently judged mail is judged again to see what else changed: with `briefly`, only near copies
        and a few more.
        While a shared ledger cannot be reached, a mark without `file` is kept on this host and is `waiting`.
        """
        from spamfilter.engine.learning.correcting import mark

        if len(messages) == 1 and _is_swapped(messages[0], label):
            raise UsageError(f"The label comes first: mark({messages[0]!r}, message).")
        if label not in (SPAM, HAM):
            refuse_slip(label, self.store.ledger.labels())
        found = self._found(messages, ids)
        try:
            return mark(self.store, self.user, label, found, file, prove, self.workers, briefly)
        except UnreachableError:
            from spamfilter.engine.hosts.sending import keep_for_later

            if file:
                raise
            return keep_for_later(self._store, self.user, label, found)

    def forget(self, *messages: Named | Found, ids: Sequence[str] = ()) -> int:
        """Unlearn messages and erase their text for good. Returns how many of them had been learned."""
        from spamfilter.engine.hosts.erasures import carry_out_erasures
        from spamfilter.engine.learning.forgetting import forget, ids_to_forget

        unlearned = forget(self.store, self.user, ids_to_forget(self.store, self._found(messages, ids)))
        carry_out_erasures(self._store)
        return unlearned

    def explain(self, message: Named | Found | None = None, id: str | None = None) -> Explanation:
        """The evidence behind one message's score."""
        from spamfilter.judging.explaining import explain

        found = self._found([] if message is None else [message], [] if id is None else [id])[0]
        return explain(self.store.models.judge(self.user), found.id, found.excerpt)

    def undo(self, number: int | None = None) -> Undoing:
        """Reverse the newest change that still stands, or the one with this number. A `forget` cannot be reversed."""
        from spamfilter.engine.learning.undoing import undo

        return undo(self.store, self.user, number, self.workers)

    def undo_since(self, time: float) -> Rollback:
        """Reverse every change from that Unix time on, newest first. Each undo is an entry of the history."""
        from spamfilter.engine.learning.undoing import undo_since

        return undo_since(self.store, self.user, time, self.workers)

    def history(self, limit: int | None = None) -> list[Entry]:
        """Changes, newest first."""
        from spamfilter.engine.learning.history import history

        return history(self.store, self.user, limit)

    def audit(self, progress: Progress | None = None, among: int | None = None) -> list[Suspect]:
        """The training mail whose label is probably wrong: of all, or `among` that many of the most doubted."""
        from spamfilter.engine.audit import audit

        return audit(self.store, self.user, among, progress)

    def explain_suspect(self, suspect: Suspect) -> Explanation:
        """The evidence that the rest of the training holds against a label that `audit` doubts."""
        from spamfilter.engine.audit import explain_suspect

        return explain_suspect(self.store, self.user, suspect)

    def meant_label(self, id: str, answer: str) -> str:
        """The label for a message that the user calls `spam` or `ham`. Good mail keeps the folder it was learned in."""
        from spamfilter.engine.learning.correcting import meant_label

        return meant_label(self.store.ledger, self.user, id, answer)

    def status(self) -> Status:
        """What the filter knows, and what keeps it from working well."""
        from spamfilter.engine.status import status

        return status(self.store, self.user)

    def rebuild(self, model: str | None = None, alpha: float | None = None, stem: str | None = None) -> int:
        """Make the model anew from the ledger, perhaps another one. Returns the number of messages in it."""
        from spamfilter.engine.learning.settings import rebuild
        from spamfilter.engine.learning.training import Recipe

        return rebuild(self.store, self.user, Recipe(model, alpha, stem), self.workers)

    def configure(
        self,
        strictness: int | None = None,
        server: str | None = None,
        budget: int | None = None,
        share_after: int | None = None,
        keep_excerpts: bool | None = None,
    ) -> None:
        """Change settings. None leaves one as it is.

        `strictness` runs from 1 (lenient) to 9. `server` is the one whose Authentication-Results are believed.
        `budget` is the most messages to keep learned: past it, the oldest retire. Near copies that `share_after`
        users have marked count for all. Without `keep_excerpts`, delivery keeps no text. A user can set only a
        strictness, where 0 is the site's.
        """
        from spamfilter.engine.learning.settings import Settings, configure

        configure(self.store, self.user, Settings(strictness, server, budget, share_after, keep_excerpts))

    def users(self) -> list[User]:
        """Everyone who has taught the filter anything, by name."""
        from spamfilter.engine.users import users

        return users(self.store)

    def remove_user(self, name: str) -> None:
        """Erase a user's name, marks and mail for good, with what the site has learned from them alone."""
        from spamfilter.engine.users import remove

        remove(self.store, name)

    def rename_user(self, old: str, new: str) -> None:
        """If the new name is in use, the two become one user."""
        from spamfilter.engine.users import rename

        rename(self.store, old, new)

    def allow_sender(self, who: str) -> int | None:
        """Call authenticated mail from an address or a domain ham. Returns the change's number, if it was one."""
        return self._set_sender_rule(who, "allow")

    def block_sender(self, who: str) -> int | None:
        """Call all mail from an address or a domain spam. Returns the change's number, if it was one."""
        return self._set_sender_rule(who, "block")

    def remove_sender(self, who: str) -> int | None:
        """End the user's rule on an address or a domain. Returns the change's number."""
        return self._set_sender_rule(who, "")

    def sender_rules(self) -> list[SenderRule]:
        """Those in force: the user's own, and then the site's."""
        from spamfilter.engine.learning.senders import sender_rules

        return sender_rules(self.store, self.user)

    def sender_cautions(self, who: str, rule: str) -> list[str]:
        """What a user may not expect of a rule to `allow` or `block`, in sentences."""
        from spamfilter.engine.learning.senders import cautions

        return cautions(self.store, self.user, who, rule)

    def backup(self, path: str | os.PathLike[str]) -> int:
        """Write all that the store has learned, for all users, to one file. Returns its size in bytes."""
        from spamfilter.engine.maintenance import backup

        return backup(self.store, Path(path))

    def restore(self, path: str | os.PathLike[str]) -> Path | None:
        """Replace all that the store has learned by a backup. If that loses anything, returns a file that keeps it."""
        from spamfilter.engine.maintenance import restore

        return restore(self.store, Path(path))

    def check(self) -> Checkup:
        """Read the whole store. Damage to the ledger raises `SpamfilterError`; all else is repaired."""
        from spamfilter.engine.maintenance import check

        return check(self.store)

    def moved(self, days: float | None = None) -> list[MovedMessage]:
        """What we filed in Junk, perhaps only in the last `days`, and is still there. The least certain comes first."""
        from spamfilter.engine.moves.moved import moved_mail

        return moved_mail(self.store, self.user, days)

    def join(self, url: str) -> Joining:
        """Move the ledger into an empty PostgreSQL database or, if this store is empty, follow the one there."""
        from spamfilter.engine.hosts.joining import join

        return join(self._store, url)

    def leave(self, force: bool = False) -> int:
        """Have a ledger of one's own again, and count its lessons. With `force`, even if the database is down."""
        from spamfilter.engine.hosts.leaving import leave

        return leave(self._store, force)

    def catch_up(self) -> None:
        """Get level with a shared ledger now, or raise. Other methods try that too, at most four times a second."""
        from spamfilter.engine.hosts.following import catch_up

        catch_up(self._store)

    def accounts(self) -> list[Account]:
        from spamfilter.mailboxes.imap.accounts import Accounts

        return list(Accounts(self.path).all().values())

    def add_account(self, account: Account, password: str | None = None) -> Added:
        """Test an IMAP login, and save the account."""
        from spamfilter.engine.watching.accounts import add_account

        return add_account(self.store, account, password)

    def remove_keywords(self, name: str) -> int:
        """Take the keywords that `watch` set off an account's mail. Returns how many there were."""
        from spamfilter.engine.watching.accounts import remove_keywords

        return remove_keywords(self.store, name)

    def remove_account(self, name: str) -> None:
        from spamfilter.engine.watching.accounts import remove_account

        remove_account(self.store, name)

    def account_health(self) -> list[AccountHealth]:
        """How each watched account and Maildir is doing."""
        from spamfilter.engine.watching.health import account_health

        return account_health(self.store, self.user)

    def prepare_account(self, name: str, progress: Progress | None = None) -> Preparation:
        """Learn an account's mail and test the filter on it, as the first `watch` would, and file nothing."""
        from spamfilter.engine.watching.preparing import prepare

        return prepare(self.store, self.user, name, progress)

    def watch(
        self,
        names: Sequence[str],
        report: Report,
        stop: Event,
        once: bool = False,
        dry_run: bool = False,
        tag_only: bool = False,
        digest: bool = False,
    ) -> bool:
        """File new spam in accounts and Maildirs until `stop` is set or, with `once`, say whether one pass worked."""
        from spamfilter.engine.watching.service import watch
        from spamfilter.engine.watching.watcher import Options

        return watch(self.store, self.user, names, report, stop, Options(once, dry_run, tag_only, digest))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _set_sender_rule(self, who: str, rule: str) -> int | None:
        from spamfilter.engine.learning.senders import set_rule

        return set_rule(self.store, self.user, who, rule)

    def _found(self, messages: Iterable[Named | Found], ids: Sequence[str]) -> list[Found]:
        from spamfilter.engine.finding import Found, read
        from spamfilter.judging.verdicts import Judgement

        found = [
            Found(one.id, one.excerpt, one.mail) if isinstance(one, Found | Judgement) else read(as_mail(one))
            for one in messages
        ]
        if found and not ids:
            return found
        return found + self.select(ids=[ids] if isinstance(ids, str) else ids)


def _is_swapped(message: object, label: object) -> bool:
    return label not in (SPAM, HAM) and isinstance(message, str) and message in (SPAM, HAM)
