"""In each account, spam is only tagged until the filter has shown that it spares that account's own good mail."""

import time
from collections import Counter
from statistics import median

from spamfilter.engine.moves.moving import grouped
from spamfilter.engine.streaming import judge_all
from spamfilter.engine.watching.account import DAY, KEEPING, WatchedAccount
from spamfilter.engine.watching.bar import held_to_bar
from spamfilter.judging.verdicts import Judge, Judgement
from spamfilter.labels import HAM, SPAM
from spamfilter.store.local.account_log import Progress
from spamfilter.text.excerpt import Excerpt

MAX_MISFILED = 0.003
TESTED_SHARE, FEWEST_TESTED, MOST_TESTED = 0.2, 100, 1000
"""The test is on the newest fifth of the good mail, within these bounds."""
CONCLUSIVE = 20
"""With less good mail the test is repeated as more is learned."""
OVERLOOKED = 2
"""Until then, so many may be spam that the user read and left."""
PATIENCE = 14 * DAY
"""How long a failed test waits for the user to drag the spam that they once read. Then its amount is estimated."""
MOST_OVERLOOKED = 0.1
"""More than this share of someone's read and kept mail is not spam, whatever it scores."""
FEWEST_GOOD = 0.1
"""Even a neglected Inbox holds this share of good mail."""
_SPAM_SAMPLED = 500


def objection(progress: Progress) -> str | None:
    """Why spam is only tagged, if it is."""
    if progress.tag_only:
        return "Spam is only tagged, not moved, as you chose."
    if not progress.caught_up:
        return "Spam is only tagged, not moved, until this account's mail has been learned."
    if not _has_failed(progress):
        return None
    if progress.is_unlike_training:
        return (
            "Spam is only tagged, not moved: most of this account's mail looks like spam, and too little of it is read"
            f" for a test. Read {CONCLUSIVE} good messages and keep them, or drag the spam to Junk."
        )
    wrong, tested = len(progress.misfiled), progress.tested
    return (
        f"Spam is only tagged, not moved: {wrong:,} of your {tested:,} newest read messages ({wrong / tested:.1%}) "
        f"would be misfiled, and the limit is {MAX_MISFILED:.1%}. `status` lists them. "
        "Drag any spam among them to Junk, and `mark ham` the rest."
    )


def review(account: WatchedAccount) -> str | None:
    """Test again if anything was learned since, until the test is passed. Returns any news for the user."""
    store, user, before = account.store, account.user, account.log.progress()
    if before.passed or not before.caught_up or not (judge := store.models.judge(user)).is_trained:
        return None
    model = repr((store.ledger.tallies(user), store.ledger.state()))
    if model == before.tested_model:
        return None
    ids = _newest_good_mail(account, judge)
    called_spam = _misfiled(judge, ids, store.excerpts(ids))
    is_overdue = 0 < before.failing_since < time.time() - PATIENCE
    overlooked = min(_spam_among(account, called_spam), int(MOST_OVERLOOKED * len(ids))) if is_overdue else 0
    highest_first = sorted(called_spam, key=lambda one: one.score, reverse=True)
    misfiled = [one.id for one in reversed(highest_first[overlooked:])]
    is_conclusive = len(ids) >= CONCLUSIVE
    is_unlike = not is_conclusive and _is_unlike_training(account)
    with account.log.writing():
        account.log.advance(tested=len(ids), misfiled=misfiled, is_unlike_training=is_unlike, tested_model=model)
        if _has_failed(account.log.progress()):
            account.log.advance(failing_since=before.failing_since or time.time())
        else:
            account.log.advance(failing_since=0, passed=is_conclusive)
    return _news(before, account.log.progress(), excused=len(called_spam) - len(misfiled))


def _news(before: Progress, now: Progress, excused: int) -> str | None:
    """A failure is told once, and so is its end."""
    if _has_failed(now):
        return None if now.tag_only or _has_failed(before) else objection(now)
    if not now.passed and not _has_failed(before):
        return None
    outcome = objection(now) or "Spam now goes to Junk."
    besides = f", besides {excused:,} that seem to be spam" if excused else ""
    return f"Tested on your {now.tested:,} newest read messages: {len(now.misfiled):,} misfiled{besides}. {outcome}"


def _has_failed(progress: Progress) -> bool:
    allowed = MAX_MISFILED * progress.tested if progress.tested >= CONCLUSIVE else OVERLOOKED
    return progress.is_unlike_training or len(progress.misfiled) > allowed


def _is_unlike_training(account: WatchedAccount) -> bool:
    """By its unread and filed mail. Much of that may be spam, so the filter must also know next to none as good."""
    folders = (source for source, role in account.roles.items() if role in (*KEEPING, "all"))
    mails = (mail for _, mail in account.download(account.log.newest_backlog(folders, FEWEST_TESTED)))
    verdicts = Counter(held_to_bar(account, one).verdict for one in judge_all(account.store, account.user, mails))
    total = verdicts.total()
    return total >= CONCLUSIVE and verdicts[SPAM] > total / 2 and verdicts[HAM] < FEWEST_GOOD * total


def _newest_good_mail(account: WatchedAccount, judge: Judge) -> list[str]:
    ids = account.log.newest_ids(in_junk=False)
    lessons = account.store.ledger.lessons(account.user, ids)
    good = [id for id in ids if id in lessons and lessons[id].label != SPAM and id not in judge.labels]
    return good[: min(max(round(TESTED_SHARE * len(good)), FEWEST_TESTED), MOST_TESTED)]


def _spam_among(account: WatchedAccount, misfiled: list[Judgement]) -> int:
    """Half of all spam scores above the median of what is in Junk, and next to no good mail does."""
    lessons = account.store.ledger.lessons(account.user, account.log.newest_ids(in_junk=True)[:_SPAM_SAMPLED])
    scores = [lesson.held_out for lesson in lessons.values() if lesson.label == SPAM]
    if len(scores) < CONCLUSIVE:
        return 0
    middle = median(scores)
    return 2 * sum(one.score > middle for one in misfiled)


def _misfiled(judge: Judge, ids: list[str], excerpts: list[Excerpt]) -> list[Judgement]:
    """Each is judged as a stranger's mail would be: without anything that was learned from its sender."""
    misfiled = []
    for sender, group in grouped(zip(ids, excerpts, strict=True), lambda pair: pair[1].fact("sender")).items():
        judgements = judge.without_sender(sender).judge([id for id, _ in group], [excerpt for _, excerpt in group])
        misfiled += [one for one in judgements if one.verdict == SPAM]
    return misfiled
