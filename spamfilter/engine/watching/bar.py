"""A higher bar for moving mail, where the user accepts kinds of mail that teach no lesson.

Codes are deleted and newsletters stay unread, so the model may know their wording from phishing alone. Their senders
are known, but the next shop's are not. What this mail scores shows how high good mail from a stranger can score.
"""

import time

from spamfilter.engine.streaming import judge_all
from spamfilter.engine.watching.account import DAY, WatchedAccount
from spamfilter.judging.bar import held_to
from spamfilter.judging.origins import Origin, is_named_after, stays_home
from spamfilter.judging.verdicts import Judge, Judgement
from spamfilter.labels import SPAM
from spamfilter.text.excerpt import Excerpt

SENDERS_SAMPLED, FEWEST_SENDERS = 200, 3
OUTLIERS = 0.1
"""The share of the sample, the highest scores, that may be spam after all."""
MARGIN = 4.0
"""Above the rest of the sample, as it lacks some kinds. A password reset scores about so much more than a code."""
_RENEW_EVERY = 7 * DAY
_RENEW_ON_GROWTH = 1.2


def renew_bar(account: WatchedAccount) -> None:
    """Each week, and when the model has learned much more spam."""
    judge, progress = account.store.models.judge(account.user), account.log.progress()
    _, spam = judge.learned
    is_stale = time.time() > progress.bar_time + _RENEW_EVERY or spam > _RENEW_ON_GROWTH * progress.bar_spam
    if not is_stale or not progress.caught_up or not judge.is_trained:
        return
    mails = (mail for _, mail in account.download(account.log.newest_accepted(SENDERS_SAMPLED)))
    sample = judge_all(account.store, account.user, mails)
    scores = sorted(one.score for one in sample if _is_from_organisation(judge, one.excerpt))
    highest = scores[-1 - int(OUTLIERS * len(scores))] if len(scores) >= FEWEST_SENDERS else None
    bar = highest + MARGIN if highest is not None and highest >= judge.calibration.spam_from else None
    account.log.advance(bar=bar, bar_time=time.time(), bar_spam=spam)


def held_to_bar(account: WatchedAccount, judgement: Judgement) -> Judgement:
    if judgement.verdict != SPAM:
        return judgement
    return held_to(account.log.progress().bar, judgement, account.store.models.judge(account.user).senders)


def _is_from_organisation(judge: Judge, excerpt: Excerpt) -> bool:
    """Spam is very seldom named after its own site, and authenticated or linked only there. Their mail usually is."""
    origin = Origin.of(excerpt)
    is_consistent = is_named_after(excerpt, origin.site) and stays_home(excerpt, origin.site)
    return origin.speaks_for_site or (is_consistent and judge.senders.lacks_only_proof(excerpt))
