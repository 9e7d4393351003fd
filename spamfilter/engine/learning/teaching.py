"""New lessons into the ledger, weighed either on top of the old ones or together with them."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from spamfilter.bayes.rows import Rows
from spamfilter.engine.workers import spread, threaded
from spamfilter.errors import UsageError
from spamfilter.judging.calibration import SAMPLE
from spamfilter.judging.learner import BATCH, Learner, RowSource
from spamfilter.judging.lessons import MARK, SHARED, Lesson, calibration_of, lesson_weights
from spamfilter.judging.models import find_model
from spamfilter.judging.policy import Arrival, LearningStep, Sizes, next_step
from spamfilter.judging.sorter import MAX_FOLDERS
from spamfilter.labels import SPAM
from spamfilter.store.ledger.records import SITE, Fit
from spamfilter.store.models.derived import MERGE_AFTER, save_table, spam_layout, stored_rows
from spamfilter.store.packing import unpack
from spamfilter.store.store import Store
from spamfilter.text.tokens import tokenize

if TYPE_CHECKING:
    from spamfilter.engine.learning.spool import Spool

_WORTH_THREADS = 2000


def teach(
    store: Store,
    user: str,
    change: int,
    labels: Mapping[str, str],
    origin: str,
    workers: int | None,
    spool: "Spool | None" = None,
    asked: float = 0,
) -> None:
    """Give messages new labels. Their excerpts are in the ledger, and `spool` may hold the rows of some."""
    ledger, now = store.ledger, asked or time.time()
    state = ledger.state()
    if len({*ledger.labels(), *labels.values()}) > MAX_FOLDERS:
        raise UsageError(f"A store holds at most {MAX_FOLDERS} labels. Check the label column, or merge some folders.")
    new = [Lesson(id, user, label, origin, now, counted=1, weight=0, held_out=0.0) for id, label in labels.items()]
    own = ledger.lessons(user, labels)
    replaced = list((ledger.lessons(SITE, labels) | own if user else own).values())
    # A user's lessons lie on top of the site's model, and share its thresholds.
    step = LearningStep.WEIGH if user else next_step(state.fit.messages, _arrival(store, labels, origin, replaced))
    if step is LearningStep.REFIT:
        refit(store, change, workers, new, spool)
        return
    learner = store.models.learner(user, for_bulk=len(new) > MERGE_AFTER)
    for start in range(0, len(replaced), BATCH):
        part = replaced[start : start + BATCH]
        learner.table.add(stored_rows(ledger, [old.id for old in part], state.stem), -lesson_weights(part))
    ledger.replace(change, own.values(), _study(store, learner, new, spool, workers))
    if not user and len(new) > MERGE_AFTER:
        save_table(ledger, spam_layout(state), learner.table)
    if step is LearningStep.RECALIBRATE:
        recalibrate(store, change)


def recalibrate(store: Store, change: int) -> None:
    """Fit the thresholds to the site's lessons as they are weighed now."""
    ledger, state = store.ledger, store.ledger.state()
    calibration = tuple(calibration_of(ledger.newest_lessons(SAMPLE)))
    ledger.set_state(change, state._replace(fit=state.fit._replace(calibration=calibration)))


def refit(
    store: Store, change: int, workers: int | None, new: Sequence[Lesson] = (), spool: "Spool | None" = None
) -> None:
    """Weigh all of the site's lessons together, so that the order in which they came leaves no trace."""
    ledger, state = store.ledger, store.ledger.state()
    old = ledger.lessons(SITE)
    standing = (old | {lesson.id: lesson for lesson in new}).values()
    shared = [lesson for lesson in standing if lesson.origin == SHARED]  # They stay out of the model.
    lessons = [lesson for lesson in standing if lesson.origin != SHARED]
    learner = Learner.empty(find_model(state.model, state.alpha), len(lessons))
    lessons = _study(store, learner, lessons, spool, workers)
    ledger.replace(change, old.values(), lessons + shared)
    state = state._replace(fit=Fit(learner.table.bits, len(lessons), tuple(calibration_of(lessons[-SAMPLE:]))))
    ledger.set_state(change, state)
    save_table(ledger, spam_layout(state), learner.table)


def _arrival(store: Store, labels: Mapping[str, str], origin: str, replaced: Sequence[Lesson]) -> Arrival:
    before = Counter(store.ledger.message_counts(SITE))
    after = before + Counter(labels.values()) - Counter(old.label for old in replaced)
    corrected = sum(old.origin != MARK and (old.label == SPAM) != (labels[old.id] == SPAM) for old in replaced)
    return Arrival(Sizes.of(before), Sizes.of(after), origin == MARK, corrected)


def _study(
    store: Store, learner: Learner, lessons: list[Lesson], spool: "Spool | None", workers: int | None
) -> list[Lesson]:
    """The lessons, weighed in the order of their ids. Those are hashes: labels mix, and always in the same way."""
    ids = [lesson.id for lesson in lessons]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    is_spam = np.array([lesson.label == SPAM for lesson in lessons], bool)
    is_mark = np.array([lesson.origin == MARK for lesson in lessons], bool)
    with _rows_of(store, ids, spool, workers) as rows, threaded(workers if len(ids) > _WORTH_THREADS else 1) as each:
        study = learner.study(rows, np.array(order, np.int64), is_spam, is_mark, each)
    findings = list(zip(*(column.tolist() for column in study), strict=True))
    return [Lesson._make(lessons[number][:5] + findings[number]) for number in order]


@contextmanager
def _rows_of(store: Store, ids: list[str], spool: "Spool | None", workers: int | None) -> Iterator[RowSource]:
    """The tokens of messages in the ledger. Many are spooled, as they may not fit in memory."""
    stem = store.ledger.state().stem
    if spool is None and len(ids) <= MERGE_AFTER:
        yield stored_rows(store.ledger, ids, stem)
        return
    from spamfilter.engine.learning.spool import Spool

    with closing(spool or Spool(store.path)) as rows:
        missing = [id for id in ids if id not in rows.places]
        stored = (store.ledger.packed(missing[start : start + BATCH]) for start in range(0, len(missing), BATCH))
        jobs = ((list(packed), list(packed.values())) for packed in stored)
        for batch, tokens in spread(partial(_tokenize_packed, stem), jobs, workers):
            rows.add(batch, tokens)
        yield rows.rows(ids)


def _tokenize_packed(stem: str, packed: list[bytes]) -> Rows:
    return tokenize(unpack(packed), stem)
