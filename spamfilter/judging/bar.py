"""An account's own bar for spam, where the model knows codes and receipts from phishing alone."""

from spamfilter.judging.familiarity import UNFAMILIAR
from spamfilter.judging.senders import Senders
from spamfilter.judging.verdicts import SCORE, Judgement
from spamfilter.labels import SPAM, UNSURE


def held_to(bar: float | None, judgement: Judgement, senders: Senders) -> Judgement:
    """Where there is a bar, authenticated mail that is spam only by a score under it counts as unsure.

    If the server authenticates nothing, known and consistent senders are taken at their word instead.
    """
    if bar is None or (judgement.verdict, judgement.reason) != (SPAM, SCORE):
        return judgement
    is_under_bar = judgement.score < bar and judgement.excerpt.fact("genuine")
    if is_under_bar or senders.lacks_only_proof(judgement.excerpt):
        return judgement._replace(verdict=UNSURE, reason=UNFAMILIAR)
    return judgement
