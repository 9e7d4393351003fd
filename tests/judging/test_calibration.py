import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.judging.calibration import STRICTNESS, Calibration, calibrate


def fitted(ham, spam, marks=0, ham_set_aside=()):
    sizes = len(ham), len(spam), len(ham_set_aside)
    is_spam, is_counted = np.repeat([False, True, False], sizes), np.repeat([True, True, False], sizes)
    return calibrate(np.r_[ham, spam, ham_set_aside].astype(float), is_spam, is_counted, marks)


def normal(mean, deviation, size, seed=0):
    return np.random.default_rng([seed, size, mean > 0]).normal(mean, deviation, size)


def test_the_unsure_band_includes_its_lower_edge_only():
    verdicts = map(Calibration(ham_below=-1, spam_from=4).verdict, [-1.01, -1, 3.99, 4])
    assert list(verdicts) == ["ham", "unsure", "unsure", "spam"]


def test_extreme_scores_have_probabilities():
    assert [Calibration().probability(score) for score in (-1e300, 0, 1e300)] == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize(("ham", "spam"), [([], []), ([-3, -4], []), ([], [5])])
def test_one_label_alone_fits_nothing(ham, spam):
    assert fitted(ham, spam) == Calibration()


def test_probabilities_are_the_true_ones_for_normal_scores():
    calibration = fitted(normal(-8, 4, 5000), normal(8, 4, 5000))  # The true log-odds equal the score.
    for score in -3, -1, 0, 1, 3:
        assert calibration.probability(score) == pytest.approx(1 / (1 + math.exp(-score)), abs=0.05)


@pytest.mark.parametrize("deviation", [3, 6])
def test_the_threshold_rises_above_the_users_own_ham(deviation):
    calibration = fitted(normal(-8, deviation, 5000), normal(25, 5, 5000))
    assert np.mean(normal(-8, deviation, 50_000, seed=1) >= calibration.spam_from) < 0.004
    assert np.mean(normal(25, 5, 50_000, seed=1) >= calibration.spam_from) > 0.95


def test_spam_in_the_ham_folder_does_not_raise_the_threshold_out_of_reach():
    spam = normal(20, 3, 2000)
    calibration = fitted(np.r_[normal(-20, 3, 2000), normal(20, 3, 40)], spam)
    assert np.mean(spam >= calibration.spam_from) > 0.8


def test_good_mail_that_was_set_aside_for_being_hard_still_raises_the_threshold():
    ham, spam, hard = normal(-10, 3, 3000), normal(20, 6, 1000), np.linspace(4, 8, 20)
    assert fitted(ham, spam, ham_set_aside=hard).spam_from > 6 > fitted(ham, spam).spam_from


@pytest.mark.parametrize("seed", range(5))
def test_wrong_labels_that_were_set_aside_leave_the_threshold_alone(seed):
    ham, spam, wrong = normal(-10, 3, 3000), normal(20, 6, 8000), normal(20, 6, 160, seed)
    assert fitted(ham, spam, ham_set_aside=wrong).spam_from == fitted(ham, spam).spam_from


def test_it_is_more_careful_with_little_ham():
    spam = normal(15, 5, 1000)
    assert fitted(normal(-15, 3, 25), spam).spam_from > fitted(normal(-15, 3, 2000), spam).spam_from


def test_corrections_are_not_taken_for_a_sample_of_the_mail():
    assert fitted([9] * 50, [-9] * 50, marks=90) == fitted([-2] * 50, [2] * 50, marks=90)


SCORES = st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=40)


@given(SCORES, SCORES, st.integers(0, 80))
def test_any_scores_give_an_ordered_band_that_strictness_moves(ham, spam, marks):
    calibration = fitted(ham, spam, marks)
    assert all(map(math.isfinite, calibration))
    assert calibration.slope > 0
    assert calibration.probability(calibration.spam_from) >= 0.5 - 1e-6
    assert calibration.probability(calibration.ham_below) <= 0.5 + 1e-6
    levels = [calibration.at_strictness(strictness) for strictness in STRICTNESS]
    assert calibration.at_strictness(5).spam_from == calibration.spam_from
    assert all(level.ham_below < level.spam_from for level in levels)
    assert all(np.diff([level.spam_from for level in levels]) < 0)


def test_even_odds_stay_put_while_marks_are_mostly_spam():
    """A review asks about the mail at even odds. If they rose, it would ask about nothing but spam."""
    balanced, lopsided = (fitted([-2] * ham, [2] * 200, marks=ham + 200) for ham in (200, 10))
    assert lopsided.spam_from > balanced.spam_from + 3
    assert lopsided.probability(1) == balanced.probability(1) == 0.5
