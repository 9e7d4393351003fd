"""One scan of mailboxes, with the moving or splitting that was asked for."""

import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from spamfilter.atomic import remove
from spamfilter.engine.learning.tracking import learn_correspondents
from spamfilter.engine.moves.filing import permitted, plan_for
from spamfilter.engine.moves.moving import Folders, cannot_move, carry_out, holding
from spamfilter.engine.moves.watched import held_to_bars
from spamfilter.engine.sources import Absent, Progress, left_out, stream
from spamfilter.engine.status import account_names, shortfall
from spamfilter.engine.streaming import judge_all, remembered
from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.judging.verdicts import Judgement
from spamfilter.labels import HAM, SPAM, UNSURE
from spamfilter.mailboxes.base import Folder, Mailbox
from spamfilter.mailboxes.files.split import MboxWriter
from spamfilter.store.store import Store

SPARED = "from the move, as you brought them back, answered or flagged them"


class Scan(Iterator[Judgement]):
    """An iterator of verdicts. The counts are complete once it has ended."""

    def __init__(
        self,
        store: Store,
        user: str,
        mailboxes: Sequence[Mailbox],
        move: bool,
        split: Path | None,
        sort: bool,
        progress: Progress | None,
        workers: int | None,
    ) -> None:
        if sort and not (move or split):
            raise UsageError("--sort says where --move or --split puts good mail. Add one of them.")
        if move and (fixed := [one.name for one in mailboxes if not isinstance(one, Folder | Absent)]):
            raise cannot_move(fixed[0])
        if split and (taken := sorted(split.glob("*.mbox"))):
            raise SpamfilterError(f"{taken[0]} exists, and an mbox is never overwritten. Choose another folder.")
        if move:
            store.check_writable()
        self._store, self._user, self._workers = store, user, workers
        self.verdicts = Counter(dict.fromkeys((SPAM, UNSURE, HAM), 0))
        self.planned = self.moved = 0
        self._spared = Counter[str]()
        judge = store.models.judge(user)
        self._mailboxes, self._sort = mailboxes, sort and judge.is_trained
        self.advice = None if judge.is_trained else shortfall(*judge.learned, account_names(store))
        """Why no score makes a message spam, if none does."""
        self.sorts = judge.scorer.sorter is not None
        self._judgements = self._run(move, split, progress)

    @property
    def left_out(self) -> Counter[str]:
        return left_out(self._mailboxes) + self._spared

    def __next__(self) -> Judgement:
        return next(self._judgements)

    def close(self) -> None:
        """Stop early. Nothing is moved or split then."""
        self._judgements.close()

    def _run(self, move: bool, split: Path | None, progress: Progress | None) -> Generator[Judgement]:
        store, user, moves = self._store, self._user, []
        folders = Folders(store, (mailbox for mailbox in self._mailboxes if isinstance(mailbox, Folder)))
        if move:
            self._prepare(folders)
        mails = stream([(mailbox, None) for mailbox in self._mailboxes], progress)
        with ExitStack() as stack:
            splitter = stack.enter_context(_splitting(split, self._sort)) if split else None
            judgements = held_to_bars(store, user, folders, judge_all(store, user, mails, self._workers))
            for judgement in stack.enter_context(closing(remembered(store, user, judgements))):
                self.verdicts[judgement.verdict] += 1
                if splitter:
                    splitter.add(judgement)
                if move and (plan := plan_for(user, folders, judgement, self._sort)):
                    moves.append(plan)
                yield judgement
        allowed = permitted(store, user, folders, moves)
        self._spared[SPARED] = len(moves) - len(allowed)
        self.planned, self.moved = len(allowed), len(carry_out(store, user, folders, allowed))

    def _prepare(self, folders: Folders) -> None:
        """Finish moves that were interrupted, and find out whose mail must never be junked."""
        for source, folder in folders.items():
            with holding(self._store, self._user, folder):
                learn_correspondents(self._store, self._user, folder, folders.roles(source))


@contextmanager
def _splitting(folder: Path, sort: bool) -> Iterator["_Splitter"]:
    """Unless all of the mail reaches the disk, no file stays: a part could be taken for the whole."""
    with ExitStack() as on_failure:
        with ExitStack() as files:
            yield _Splitter(folder, sort, files, on_failure)
        on_failure.pop_all()


class _Splitter:
    """Copies each message into the new mbox for its verdict or folder."""

    def __init__(self, folder: Path, sort: bool, stack: ExitStack, on_failure: ExitStack) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._folder, self._sort, self._stack, self._on_failure = folder, sort, stack, on_failure
        self._files: dict[str, MboxWriter] = {}

    def add(self, judgement: Judgement) -> None:
        mail = judgement.mail
        if isinstance(mail.content, str):
            raise UsageError(f"--split writes mail, and {mail.source} holds texts. Use --format csv.")
        if mail.cut:
            raise SpamfilterError(
                f"Message {mail.position} of {mail.source} was not read whole, so it cannot be copied."
            )
        name = judgement.verdict
        if self._sort and name == HAM and judgement.folder:
            name = re.sub(r"[^\w -]", "_", judgement.folder)
        for new in {name, SPAM, UNSURE, HAM} - self._files.keys():
            self._files[new] = self._stack.enter_context(MboxWriter(self._folder / f"{new}.mbox"))
            self._on_failure.callback(remove, self._files[new].path)
        self._files[name].add(mail.content)
