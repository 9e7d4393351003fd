"""Scores to probabilities and verdicts, fitted to scores that the user's own mail got without itself.

Spam must score above the user's good mail. The less it is like known spam, the nearer it must also come to what their
spam scores. docs/accuracy.md has the measurements behind each constant.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes.formulas import Floats
from spamfilter.labels import HAM, SPAM, UNSURE

STRICTNESS = range(1, 10)
SAMPLE = 20_000
"""How many lessons calibration looks at."""

USUAL_HAM_BELOW, USUAL_SPAM_FROM, LOWEST_SPAM_FROM = -1.0, 3.7, 3.0
"""The default model's scores mean much the same on all mail, so the thresholds start from these."""
FEW_EXAMPLES = 25
"""A label with few examples has shown little of its variety, so its new mail leans towards the other label: by about
this, over the root of their number."""
RARE_HAM, USUAL_HAM = 0.999, 0.95
"""The thresholds rise until these shares of the user's good mail are not spam, and are ham."""
WEAK_SPAM, STRANGER_SHARE, SHARE_PER_LEAN = 0.1, 0.3, 1 / 6
"""Mail with strange phrases needs a share of the score that the weakest tenth of spam gets: a larger one, the more
that good mail leans towards spam."""
NARROWEST_BAND = 2.0
WELL_INSIDE = 0.25
"""A lesson that scores past this share of the other label's lessons is taken for a wrong label."""
HIDDEN_PER_STRAY = 0.5
"""For each such lesson, a third of a wrong label lies short of that score. Chance may make it a half."""

_SMALLEST_STEP = 0.5
_HEAVIEST_LABEL = 10
"""Folder sizes say little about an inbox, so for probabilities no label outweighs the other by more than this."""
_NEWTON_STEPS, _DAMPING, _LEAST_SLOPE = 15, 1e-3, 0.1


class Calibration(NamedTuple):
    slope: float = 1.0
    offset: float = 0.0
    ham_below: float = USUAL_HAM_BELOW
    spam_from: float = 4.0
    step: float = 1.0
    """How far one degree of strictness moves `spam_from`."""
    stranger_margin: float = 0.0
    """By how much a message must pass `spam_from` if learned spam has few of its word pairs."""

    def probability(self, score: float) -> float:
        odds = self.slope * score + self.offset
        return 1 / (1 + math.exp(min(-odds, 700)))

    def verdict(self, score: float) -> str:
        return SPAM if score >= self.spam_from else HAM if score < self.ham_below else UNSURE

    def at_strictness(self, strictness: int) -> "Calibration":
        """5 is as fitted. Higher catches more spam, and risks more good mail."""
        spam_from = self.spam_from - (strictness - 5) * self.step
        return self._replace(spam_from=spam_from, ham_below=min(self.ham_below, spam_from - self.step))


def calibrate(scores: Floats, is_spam: NDArray[np.bool_], is_counted: NDArray[np.bool_], marks: int = 0) -> Calibration:
    """Fit to the held-out scores of lessons, of which `marks` are marks. Those that do not count are set aside."""
    ham, spam = scores[is_counted & ~is_spam], scores[is_counted & is_spam]
    if not len(ham) or not len(spam):
        return Calibration()
    lean = FEW_EXAMPLES * (1 / math.sqrt(len(ham)) - 1 / math.sqrt(len(spam)))
    spam_from = max(USUAL_SPAM_FROM + lean, LOWEST_SPAM_FROM)
    if marks > is_counted.sum() / 2:  # Marks are the hardest messages, and no sample of the user's mail.
        # Even odds do not lean: a review asks about the mail there, and would never get to the scarcer label.
        return Calibration(offset=-(USUAL_HAM_BELOW + LOWEST_SPAM_FROM) / 2, spam_from=spam_from)
    ham, spam = _plausible(ham, spam), -_plausible(-spam, -ham)
    hard_ham = _merely_hard(scores[~is_counted & ~is_spam], spam)
    spam_from = max(spam_from, _quantile(np.concatenate([ham, hard_ham]), RARE_HAM))
    ham_below = min(max(USUAL_HAM_BELOW, _quantile(ham, USUAL_HAM)), spam_from - NARROWEST_BAND)
    stranger_share = STRANGER_SHARE + SHARE_PER_LEAN * max(lean, 0)
    stranger_margin = max(stranger_share * _quantile(spam, WEAK_SPAM) - spam_from, 0)
    slope, offset = _fit_logistic(ham, spam)
    offset = min(max(offset, -slope * spam_from), -slope * ham_below)  # Even odds lie within the unsure band.
    return Calibration(slope, offset, ham_below, spam_from, _SMALLEST_STEP / min(slope, 1), stranger_margin)


def _plausible(lower: Floats, upper: Floats) -> Floats:
    """The scores of the label that should score lower, less the few that lie well inside the other label's."""
    limit = max(_quantile(upper, WELL_INSIDE), _quantile(lower, 1 - WELL_INSIDE), USUAL_SPAM_FROM)
    return lower[lower <= limit]


def _merely_hard(set_aside: Floats, spam: Floats) -> Floats:
    """The scores of good mail that was set aside, less as many of the highest as wrong labels can account for."""
    is_stray = set_aside > _quantile(spam, WELL_INSIDE)
    hidden = math.ceil(HIDDEN_PER_STRAY * is_stray.sum())
    return np.sort(set_aside[~is_stray])[::-1][hidden:]


def _quantile(scores: Floats, share: float) -> float:
    """It rounds down, so that no single lesson is the highest share."""
    return float(np.sort(scores)[int(share * (len(scores) - 1))])


def _fit_logistic(ham: Floats, spam: Floats) -> tuple[float, float]:
    """The slope and offset of Platt's scaling, by Newton's method."""
    sizes, scores = np.array([len(ham), len(spam)]), np.concatenate([ham, spam])
    scale = _quantile(np.abs(scores), 0.5) + 1e-9
    inputs = np.stack([scores / scale, np.ones(len(scores))])
    targets = (np.array([1, sizes[1] + 1]) / (sizes + 2)).repeat(sizes)
    weights = np.minimum(1, _HEAVIEST_LABEL * sizes[::-1] / sizes).repeat(sizes)
    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        fitted = (1 + np.tanh(line @ inputs / 2)) / 2
        curvature = (inputs * weights * fitted * (1 - fitted)) @ inputs.T + _DAMPING * np.eye(2)
        line += np.linalg.solve(curvature, inputs @ (weights * (targets - fitted)))
    return max(float(line[0]), _LEAST_SLOPE) / scale, float(line[1])
