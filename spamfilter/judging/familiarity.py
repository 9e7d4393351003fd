"""How much of a message the filter has seen before, and the two rules that rest on that.

A high score alone does not make spam: words that the known good mail lacks score high too, and a stranger or another
language brings many. docs/accuracy.md has the measurements behind each constant.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.evidence import Evidence, Tally
from spamfilter.bayes.formulas import Floats
from spamfilter.bayes.rows import FIELDS, sum_runs
from spamfilter.judging.calibration import Calibration
from spamfilter.text.tokens import Field

UNFAMILIAR, FAMILIAR = "unfamiliar", "familiar"
"""Reasons: for `unsure` in place of `spam`, and for `ham` while there is too little spam."""


class AccountStanding(Enum):
    """What is learned of the account that a message came to."""

    KNOWN = auto()
    NEW = auto()
    """Next to nothing. Any of its headers that are known are so by chance."""
    ONLY_SPAM = auto()
    """Whatever all of its mail has in common, in headers and in words, has been learned as a sign of spam."""


class Ramp(NamedTuple):
    """A doubt that goes by a share: none short of `start`, and `most` beyond `end`."""

    start: float
    end: float
    most: float = 1.0
    by_chance: float = 0.0
    """While little is known, much is new. This, over the root of the number of spam, is taken off the share."""

    def at(self, share: float, spam_learned: int = 1) -> float:
        share -= self.by_chance / math.sqrt(spam_learned)
        return self.most * min(max((share - self.start) / (self.end - self.start), 0), 1)


STRANGENESS = Ramp(0.27, 0.55)
"""By the word pairs that no spam has shown. Spam repeats its phrases, so mail with few new ones is never doubted."""
ONE_SIDED_STRANGENESS = Ramp(0.27, 0.4)
"""The same, for a kind of mail that is known from spam alone. Its good mail has half of its pairs from that spam."""
FOREIGN_LANGUAGE = Ramp(0.13, 0.1)
"""By the everyday words. They are a third of a text in the good mail's language, and a twentieth of one in another."""
FOREIGN_SCRIPT = Ramp(0.55, 0.75)
"""By the words that no good mail has shown. It holds where digits and punctuation pass for everyday words."""
EVERYDAY_SHARE, USUAL_WORDS = 0.1, 120
"""A word is everyday if this share of the good mail has it; a smaller one, if that mail has fewer words than usual."""
NEW_ORIGIN = Ramp(0.06, 0.08, most=0.72, by_chance=1.1)
"""By the header tokens that no mail has shown. The words of mail from a new source count for little."""
FOREIGN_ORIGIN = Ramp(0.2, 0.4)
"""By the same. With this many, the headers that happen to be known count for nothing."""
ORDINARINESS = Ramp(0.4, 0.5)
"""By the share that no spam has either, of the word pairs that good mail lacks. A stranger's letter has many pairs in
common with spam, but those are everyone's phrases, and what sets it apart is its own."""
STRANGE_ORIGIN = FOREIGN_ORIGIN._replace(by_chance=NEW_ORIGIN.by_chance)
"""Ordinary wording is doubted only from here: one's usual sources have shown what their good mail scores."""
PLAINLY_GOOD = 0.5
"""The share of its word pairs that mail must have in common with the known good mail to be plainly like it."""

_PARTS = np.array(
    [
        [field in part for field in Field]
        for part in (
            (Field.HEADER_WORD, Field.HEADER_PAIR),
            (Field.SUBJECT_WORD, Field.TEXT_WORD),
            (Field.SUBJECT_PAIR, Field.TEXT_PAIR),
        )
    ],
    float,
).T
_HEADERS, _WORDS, _PAIRS = range(3)


class Familiarity(NamedTuple):
    """Of one message. All but the first are shares."""

    header_score: float
    """What its headers add to its score."""
    new_headers: float
    everyday_words: float
    pairs_unlike_spam: float
    pairs_unlike_ham: float
    words_unlike_ham: float
    own_among_unusual_pairs: float

    @property
    def repeats_spam(self) -> bool:
        return self.pairs_unlike_spam <= STRANGENESS.start

    def backs_spam(self, score: float, calibration: Calibration, spam_learned: int, account: AccountStanding) -> bool:
        """Whether a score above the spam threshold comes from likeness to known spam.

        The stranger its phrases, the more its evidence is doubted, and the higher what is left must be.
        """
        if self.repeats_spam:
            return score >= calibration.spam_from
        foreignness = max(FOREIGN_LANGUAGE.at(self.everyday_words), FOREIGN_SCRIPT.at(self.words_unlike_ham))
        one_sidedness = 1 if account is AccountStanding.ONLY_SPAM else foreignness
        new_headers = self.new_headers if account is AccountStanding.KNOWN else 1
        header_doubt = FOREIGN_ORIGIN.at(new_headers)
        content_doubt = 1 - (1 - one_sidedness) * (1 - NEW_ORIGIN.at(new_headers, spam_learned))
        headers = min(max(self.header_score, 0), score)
        doubted = headers * header_doubt + (score - headers) * content_doubt
        new_pairs = self.pairs_unlike_spam
        strangeness = max(STRANGENESS.at(new_pairs), one_sidedness * ONE_SIDED_STRANGENESS.at(new_pairs))
        ordinariness = STRANGE_ORIGIN.at(new_headers, spam_learned) * ORDINARINESS.at(self.own_among_unusual_pairs)
        margin = calibration.stranger_margin
        return score - calibration.spam_from >= max(strangeness * (doubted + margin), ordinariness * (score + margin))

    def is_plainly_good(self, score: float, calibration: Calibration) -> bool:
        """Whether it is good mail even though too little spam is known for the score alone to say so."""
        return score < calibration.ham_below and 1 - self.pairs_unlike_ham >= PLAINLY_GOOD


def measure_familiarity(tally: Tally, evidence: Evidence, vacancy: Floats) -> list[Familiarity]:
    """`vacancy` is the share of the table's cells without ham, and without spam.

    A new token is seen to be new only if its cell is vacant, so each share of new tokens is scaled up by that.
    """
    sizes = tally.rows.sizes[:, :-1]

    def by_part(values: np.ndarray, precision: type) -> Floats:
        sums: Floats = sum_runs(values, sizes.ravel(), precision).reshape(-1, FIELDS) @ _PARTS
        return sums

    no_ham, no_spam = tally.counts[:, 0] == 0, tally.counts[:, 1] == 0
    is_everyday = tally.counts[:, 0] >= _everyday_count(tally)
    totals = sizes @ _PARTS
    if (is_heeded := evidence.is_heeded) is not None:  # Padding must not make a known pitch unfamiliar.
        no_ham, no_spam, is_everyday = no_ham & is_heeded, no_spam & is_heeded, is_everyday & is_heeded
        totals = by_part(is_heeded, np.int32)
    unlike_ham, unlike_spam, new = (
        np.minimum(by_part(is_vacant, np.int32) / np.maximum(totals * vacant, 1e-9), 1)
        for is_vacant, vacant in ((no_ham, vacancy[0]), (no_spam, vacancy[1]), (no_ham & no_spam, vacancy.prod()))
    )
    is_wordless = totals[:, _PAIRS] == 0  # It is like nothing.
    columns = (
        by_part(evidence.tokens, np.float32)[:, _HEADERS],
        new[:, _HEADERS],
        by_part(is_everyday, np.int32)[:, _WORDS] / np.maximum(totals[:, _WORDS], 1),
        np.maximum(unlike_spam[:, _PAIRS], is_wordless),
        np.maximum(unlike_ham[:, _PAIRS], is_wordless),
        unlike_ham[:, _WORDS],
        np.minimum(new[:, _PAIRS] / np.maximum(unlike_ham[:, _PAIRS], 1e-9), 1),
    )
    return list(map(Familiarity._make, np.array(columns).T.tolist()))


def _everyday_count(tally: Tally) -> float:
    """How many good messages must have a word."""
    words, messages = tally.totals[0, [Field.TEXT_WORD, -1], 0].tolist()
    return float(max(EVERYDAY_SHARE * min(messages, words / USUAL_WORDS), 1))
