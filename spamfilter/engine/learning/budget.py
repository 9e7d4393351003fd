"""Bounded growth: the oldest lessons retire when the budget is full."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping

from spamfilter.judging.lessons import MARK
from spamfilter.labels import SPAM
from spamfilter.store.ledger.erasing import retire
from spamfilter.store.ledger.ledger import Ledger

MIN_BUDGET = 100
_SPARE_SHARE, _LEAST_SHARE_OF_A_SIDE = 0.01, 0.25


def make_room(ledger: Ledger, user: str, change: int, labels: Mapping[str, str], origin: str) -> set[str]:
    """Retire as many messages as the budget calls for, before those in `labels` are learned. Returns their ids.

    Folder mail goes before corrections, and old before new, so folder mail in `labels` may go too. Neither good mail
    nor spam is cut below a quarter of the budget: a filter needs both.
    """
    budget = ledger.state().budget
    if (excess := ledger.lesson_count(user) + len(labels) - budget) > 0:
        excess -= len(ledger.lessons(user, labels))
    if excess <= 0:
        return set()
    if origin == MARK:  # Finding the oldest takes a while, so one mark makes room for many.
        excess += int(_SPARE_SHARE * budget)
    held = ledger.lessons(user)
    queue = [(old.origin == MARK, old.time, id, old.label == SPAM) for id, old in held.items() if id not in labels]
    queue += [(False, math.inf, id, label == SPAM) for id, label in labels.items() if origin != MARK]
    sides, leaving = Counter(is_spam for *_, is_spam in queue), set[str]()
    heapq.heapify(queue)
    while queue and len(leaving) < excess:
        *_, id, is_spam = heapq.heappop(queue)
        if sides[is_spam] > int(_LEAST_SHARE_OF_A_SIDE * budget):
            sides[is_spam] -= 1
            leaving.add(id)
    ledger.replace(change, [held[id] for id in leaving if id in held], [])
    retire(ledger, user, change, leaving)
    return leaving
