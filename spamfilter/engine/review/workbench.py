"""A review in progress: the open mail, kept up with the filter as it learns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.rows import Integers
from spamfilter.engine.filter import Filter
from spamfilter.engine.finding import Found
from spamfilter.engine.judging.explaining import Explanation
from spamfilter.engine.judging.verdicts import NOWHERE, Judge, Judgement
from spamfilter.engine.learning.correcting import Shift
from spamfilter.engine.review.pile import VERDICTS, Pile
from spamfilter.engine.review.queue import (
    VIEWS,
    Group,
    closest_calls,
    grouped,
    in_view,
    open_copies,
    select,
    teaching_order,
)
from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes.base import Mail
from spamfilter.store.reviewing import kept_ids

PAGE = 30
FIRST_LOOK = 64
"""How many close calls, and how many copies of a marked message, are judged again before a change is shown."""
STEP = 64
COPIES_SHOWN = 8


class Line(NamedTuple):
    judgement: Judgement
    copies: int


class Page(NamedTuple):
    lines: list[Line]
    has_more: bool


class Detail(NamedTuple):
    explanation: Explanation
    place: Mail = NOWHERE
    copies: Sequence[Judgement] = ()
    """A few of the near copies that a mark would settle."""
    copy_count: int = 0


class Workbench:
    """Not for several threads at once. After a change, call `catch_up` until it returns False."""

    def __init__(self, filter: Filter, judgements: Iterable[Judgement] | None = None) -> None:
        """Open the judgements of a scan or, without any, what was judged lately and whatever is judged from now on."""
        self.filter, self.memory, self.pile = filter, filter.memory, Pile()
        self.follows_recent = judgements is None
        self.changed: list[Shift] = []
        """The open messages that the filter's last change gave another verdict, as far as they are known."""
        self.era = 0
        """How many changes of the filter the workbench has seen."""
        self.judge = self._before = self.memory.judge()
        self._waiting = self._in_doubt = np.zeros(0, np.int64)
        self.pile.add(judgements or (), self.era)
        self.refresh()

    @property
    def waiting(self) -> int:
        """How many messages the filter has yet to judge as it is now."""
        return len(self._waiting)

    def refresh(self, touched: str | None = None) -> None:
        """Take in new mail and changes by any process. The `touched` message and its copies are judged again first."""
        if (judge := self.memory.judge()) is not self.judge:
            self._before, self.judge, self.changed = self.judge, judge, []
            self.era += 1
            number = self.pile.numbers.get(touched or "")
            group = np.zeros(0, np.int64) if number is None else np.r_[number, self.pile.copies(number)]
            order = closest_calls(self.pile, judge.calibration)
            self._judge_again(np.union1d(order[:FIRST_LOOK], group[:FIRST_LOOK]).tolist())
            self._in_doubt = self._stale(group)
            self._waiting = np.r_[self._in_doubt, self._stale(order[~np.isin(order, group)])]
        if self.follows_recent:
            with suppress(SpamfilterError):
                self._add_recent(judge)

    def catch_up(self) -> bool:
        """Judge a few more messages again, the least certain first. Returns whether any were waiting."""
        step, self._waiting = self._waiting[:STEP], self._waiting[STEP:]
        self._judge_again(step.tolist())
        return bool(len(step))

    def finish_group(self) -> None:
        """Catch up until every copy of the touched message has its new verdict."""
        while self.waiting and len(self._stale(self._in_doubt)):
            self.catch_up()

    def counts(self) -> dict[str, int]:
        """How many messages each of `VIEWS` holds."""
        return {view: int(in_view(self.pile, view).sum()) for view in VIEWS}

    def page(self, view: str = "", query: str = "", number: int = 1, size: int = PAGE) -> Page:
        """One page of the queue, counted from 1."""
        numbers = select(self.pile, teaching_order(self.pile), view, query)
        numbers = numbers[~np.isin(numbers, self._stale(self._in_doubt))]  # Or a large group is asked about twice.
        # Marks carry over to near copies only once there are verdicts.
        groups = grouped(self.pile, numbers) if self.judge.is_trained else (Group(one, []) for one in numbers.tolist())
        shown = list(islice(groups, (number - 1) * size, number * size + 1))
        judgements = self.pile.judge(self.judge, [group.leader for group in shown[:size]])
        lines = [Line(judgement, len(group.copies)) for judgement, group in zip(judgements, shown, strict=False)]
        return Page(lines, len(shown) > size)

    def find(self, id: str) -> Found:
        """An open or learned message. Raises `SpamfilterError` if there is none."""
        if id in self.pile.numbers:
            return Found(id, self.pile.excerpts([self.pile.numbers[id]])[0], self.pile.places[id][0])
        return self.filter.select(ids=[id])[0]

    def detail(self, id: str) -> Detail:
        found, number = self.find(id), self.pile.numbers.get(id)
        copies = open_copies(self.pile, number) if number is not None and self.judge.is_trained else []
        examples = self.pile.judge(self.judge, copies[:COPIES_SHOWN])
        return Detail(self.filter.explain(found), found.mail, examples, len(copies))

    def followers(self) -> Counter[str]:
        """For each marked message, how many open ones follow it as near copies."""
        return Counter(self.pile.follows.values())

    def _stale(self, numbers: Integers) -> Integers:
        stale: Integers = numbers[self.pile.state["era"][numbers] != self.era]
        return stale

    def _judge_again(self, numbers: list[int]) -> None:
        pile = self.pile
        verdicts = pile.state["verdict"][numbers].tolist()
        after = pile.judge(self.judge, numbers)
        pile.record(after, self.era)
        # The recorded verdict may be from before an earlier change, which must not get the credit.
        differing = [new for new, verdict in zip(after, verdicts, strict=True) if new.verdict != VERDICTS[verdict]]
        before = self._before.judge([new.id for new in differing], [new.excerpt for new in differing])
        self.changed += [
            Shift(old, new) for old, new in zip(before, differing, strict=True) if old.verdict != new.verdict
        ]

    def _add_recent(self, judge: Judge) -> None:
        recent, user = self.memory.store.recent, self.memory.user
        if ids := [id for id in kept_ids(recent, user) if id not in self.pile.numbers]:
            places = {
                id: Mail(b"", seen.source, seen.position, seen.key) for id, seen in recent.sightings(user, ids).items()
            }
            judgements = judge.judge(ids, self.memory.excerpts(ids))
            self.pile.add((one._replace(mail=places.get(one.id, NOWHERE)) for one in judgements), self.era)
