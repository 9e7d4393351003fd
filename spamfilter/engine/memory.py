"""One user's view of a store: it builds the `Judge` from the ledger, and frames each change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from spamfilter.bayes.table import Counts
from spamfilter.engine.judging.calibration import HAM, SPAM, Calibration
from spamfilter.engine.judging.learner import Learner, column_weights
from spamfilter.engine.judging.models import find_model
from spamfilter.engine.judging.scorer import Scorer
from spamfilter.engine.judging.sorter import Sorter, folder_weights
from spamfilter.engine.judging.two_tables import COLUMNS
from spamfilter.engine.judging.verdicts import Judge, is_own_server
from spamfilter.engine.learning.budget import shed_past
from spamfilter.engine.marks import Marks, keep_marks_ready, read_marks
from spamfilter.engine.sources import Source, open_source
from spamfilter.mailboxes.base import Mailbox, Reading
from spamfilter.store.derived import Layout
from spamfilter.store.packing import unpack
from spamfilter.store.records import SITE, Lesson, State
from spamfilter.store.store import Store
from spamfilter.text.excerpt import Excerpt

_MARKS_BETWEEN_PRUNINGS = 100


def lesson_weights(lessons: Sequence[Lesson]) -> Counts:
    spam = [lesson.label == SPAM for lesson in lessons]
    return column_weights(spam, [lesson.counted for lesson in lessons], [lesson.weight for lesson in lessons])


def spam_layout(state: State) -> Layout:
    return Layout("model", state.fit.bits, COLUMNS, state.stem, lesson_weights)


class Memory:
    def __init__(self, store: Store, user: str, workers: int | None) -> None:
        self.store, self.ledger, self.user, self.workers = store, store.ledger, user, workers
        self._judge: tuple[object, Judge] | None = None
        self._servers: dict[str, int] | None = None

    def judge(self) -> Judge:
        """The filter as it is now. It is built again only after a change, by any process."""
        with self.ledger.transaction():
            moment = self.ledger.head(SITE), self.ledger.head(self.user)
            if not self._judge or self._judge[0] != moment:
                self._judge, self._servers = (moment, self._build_judge()), None
            return self._judge[1]

    def learner(self, for_bulk: bool = False) -> Learner:
        """A learner of the user's own to change. One `for_bulk` takes a moment to load, and is quicker from then on."""
        state = self.ledger.state()
        layout = spam_layout(state)
        table = self.store.folded_table(layout, self.user) if for_bulk else self.store.table(layout, self.user).branch()
        return Learner(find_model(state.model, state.alpha), table)

    @contextmanager
    def change(self, kind: str, undoes: int | None = None) -> Iterator[int]:
        """One numbered change: all that the block writes is kept, or none. The model is ready before it shows."""
        with self.ledger.transaction(write=True):
            with self.store.change(self.user, kind, undoes, self.layouts) as change:
                yield change
                if kind not in ("mark", "undo") or not change % _MARKS_BETWEEN_PRUNINGS:
                    shed_past(self.ledger, self.user, change)
            keep_marks_ready(self.ledger, self.user)
            self._judge = None
        self.store.tidy()

    def refresh(self) -> None:
        """Derive everything anew when it is next needed."""
        self._judge = None
        self.store.refresh()

    def layouts(self) -> list[Layout]:
        """The spam model's table and, if anyone has folders, the sorter's."""
        state = self.ledger.state()
        folders = tuple(label for label in self.ledger.labels() if label != SPAM)
        if set(folders) <= {HAM}:
            return [spam_layout(state)]
        bits = min(state.fit.bits, 20 if len(folders) <= 16 else 19 if len(folders) <= 32 else 18)
        return [spam_layout(state), Layout("folders", bits, folders, state.stem, partial(folder_weights, folders))]

    def open(self, source: Source, reading: Reading | None = None) -> Mailbox:
        return open_source(source, (reading or Reading())._replace(accounts=self.store.path))

    def tally(self) -> dict[str, int]:
        """How many messages have each label: the site's, with the user's own in their place."""
        counts = {HAM: 0, SPAM: 0}
        for user in {SITE, self.user}:
            for label, _, _, messages in self.ledger.tallies(user):
                counts[label] = counts.get(label, 0) + messages
        if self.user:
            for label, messages in self.ledger.overruled(self.user).items():
                counts[label] -= messages
        return {label: count for label, count in counts.items() if count or label in (HAM, SPAM)}

    def excerpts(self, ids: Sequence[str]) -> list[Excerpt]:
        """Of learned or recently judged messages. One that is no longer kept reads as empty."""
        packed = self.store.packed(ids)
        found = dict(zip(packed, unpack(packed.values()), strict=True))
        return [found.get(id, Excerpt.EMPTY) for id in ids]

    def believes(self, server: str) -> bool:
        if named := self.ledger.state().server:
            return server == named
        if self._servers is None:
            self._servers = self.ledger.servers(self.user)
        return is_own_server(server, self._servers)

    def has_ham_from(self, sender: str) -> bool:
        return self.ledger.has_ham_from(sender, self.user)

    def has_written(self, keys: Sequence[str]) -> bool:
        return self.ledger.knows_correspondent(self.user, keys)

    def _build_judge(self) -> Judge:
        state, counts = self.ledger.state(), self.tally()
        marks: Marks = self.store.shared("marks", partial(read_marks, self.ledger, SITE))
        if self.user:
            marks = read_marks(self.ledger, self.user, marks)
        scorer = Scorer(self.learner(), state.stem, marks.lookup, self._sorter() if len(counts) > 2 else None)
        calibration = Calibration(*state.fit.calibration).at_strictness(state.strictness)
        learned = sum(counts.values()) - counts[SPAM], counts[SPAM]
        return Judge(scorer, calibration, marks.labels, marks.followed, self, learned)

    def _sorter(self) -> Sorter:
        layout = self.layouts()[-1]
        return Sorter(layout.columns, self.store.table(layout, self.user))
