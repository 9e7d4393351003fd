"""Long jobs, which are shared among processes, give what short ones give."""

import os
from contextlib import closing

import numpy as np
import pytest

from spamfilter import Filter, SpamfilterError
from spamfilter.bayes.rows import Rows
from spamfilter.engine.learning.spool import Spool
from spamfilter.engine.workers import spread
from tests.mail import examples, hams, spams, typical

PARENT = os.getpid()


def square(number):
    return number**2, os.getpid()


def die(_):
    if os.getpid() != PARENT:
        os._exit(1)


def numbered(count):
    return ((number, number) for number in range(count))


@pytest.mark.parametrize("workers", [2, 5])
def test_results_come_in_order_from_this_process_and_others(workers):
    numbers, results = zip(*spread(square, numbered(200), workers), strict=True)
    squares, processes = zip(*results, strict=True)
    assert (numbers, squares) == (tuple(range(200)), tuple(number**2 for number in range(200)))
    assert {PARENT} < set(processes)


def test_a_killed_worker_is_an_error_in_words():
    with pytest.raises(SpamfilterError, match="worker process was killed"):
        list(spread(die, numbered(50), 2))


@pytest.mark.parametrize("user", ["", "ann"])
def test_a_long_scan_counts_recent_marks_as_a_short_one_does(db, user):
    with Filter(db, workers=2) as site:
        site.learn(examples(60))
        site.mark("spam", typical("receipts", 1))
        filter, mail = site.for_user(user), hams(2000, 100) + spams(2000, 100)
        filter.mark("ham", *spams(3, 50))
        long, short = filter.classify_many(mail)[::40], filter.classify_many(mail[::40])
    assert [judgement[:6] for judgement in long] == [judgement[:6] for judgement in short]


@pytest.mark.parametrize("numbers", [[], [2], [0, 1, 2, 3], [3, 0, 1, 1, 2]])
def test_spooled_rows_come_back_in_any_order(tmp_path, numbers):
    rows = Rows.of([np.arange(size, dtype=np.uint32) + 10 * size for size in (3, 0, 1, 4)])
    with closing(Spool(tmp_path)) as spool:
        spool.add("abcd", rows)
        taken = spool.rows("abcd").take(np.array(numbers, np.int64))
    assert [taken.row(place).tolist() for place in range(taken.size)] == [rows.row(n).tolist() for n in numbers]
