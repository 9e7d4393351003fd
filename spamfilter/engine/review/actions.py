"""Changes made during a review, and what each of them did."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spamfilter.engine.kinds import require_mail_store
from spamfilter.engine.learning.correcting import Shift
from spamfilter.engine.learning.tracking import learn_correspondents
from spamfilter.engine.moves.filing import file_with_mark, permitted, plan_for
from spamfilter.engine.moves.moving import Folders, carry_out, grouped, holding
from spamfilter.engine.moves.watched import held_to_bars
from spamfilter.engine.review.history import unlearns_training
from spamfilter.engine.review.queue import ready_to_file
from spamfilter.engine.review.review import NO_ERA, Review
from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.judging.verdicts import Judgement
from spamfilter.labels import HAM, SPAM
from spamfilter.store.ledger.moves import change_of_mark


class ActionResult(NamedTuple):
    summary: str
    changes: Sequence[int]
    """The entries of the history that reverse it. Empty if nothing changed."""
    era: int
    """While the review is in this era, `Review.changed` is this action's doing."""
    shifts: Sequence[Shift] = ()
    """The messages that it was about."""
    moved: int = 0
    spared: int = 0
    """How much spam was not filed, as the user has flagged, answered or rescued it."""
    trouble: str = ""
    """Why mail was not filed."""
    cautions: Sequence[str] = ()
    reversal: str = ""
    """For an undo or a redo: `Redo` or `Undo`, if one click may take that back."""
    is_undo: bool = False

    def stands(self, review: Review) -> bool:
        """Whether it changed something, and has not been undone anywhere since."""
        changes = map(review.store.ledger.change, self.changes)
        return bool(self.changes) and all(change and not change.undone_by for change in changes)

    def copies(self, review: Review) -> int:
        """How many open near copies follow the marked messages."""
        followers = review.followers()
        return 0 if self.is_undo else sum(followers[shift.after.id] for shift in self.shifts)

    def others(self, review: Review) -> list[Shift] | None:
        """Other open messages whose verdict it changed, or None if the filter has changed again since."""
        if review.era != self.era or not self.changes:
            return None
        own = {shift.after.id for shift in self.shifts}
        return [shift for shift in review.changed if shift.after.id not in own]


def mark(review: Review, ids: Sequence[str], answer: str) -> ActionResult:
    """Mark messages as `spam` or `ham`, and file them together with the open near copies that follow.

    Only these messages are learned. Which copies follow is the verdict's decision, so a forgery never takes the
    real sender's mail with it.
    """
    if answer not in (SPAM, HAM) or not ids:
        raise UsageError("Choose a message, and say whether it is spam or ham.")
    review.refresh()
    filter, messages = review.filter, [review.find(id) for id in ids]
    by_label = grouped(messages, lambda message: filter.meant_label(message.id, answer))
    how_many = f" {len(ids):,} messages" if len(ids) > 1 else ""
    before = _newest_change(review)
    try:
        corrections = [filter.mark(label, *group, prove=False) for label, group in by_label.items()]
    except (SpamfilterError, OSError) as error:  # It may have been learned, and only failed to bring mail back.
        if not (changes := _made_since(review, before, "mark")):
            raise
        return ActionResult(f"Marked{how_many} as {answer}", changes, review.era, trouble=str(error))
    if any(done.waiting for done in corrections):
        return ActionResult(
            "The shared ledger cannot be reached. The mark is kept, and counts once it can.", [], NO_ERA
        )

    changes, marked = [done.change for done in corrections if done.change], [message.id for message in messages]
    summary = f"{'Marked' if changes else 'Already marked'}{how_many} as {answer}"
    # Where the mark was only repeated, the moves belong to the first one: undoing that must return them.
    owner = changes[0] if changes else change_of_mark(review.store.ledger, review.user, marked[0])
    filed, trouble = _file_marked(review, marked, answer, owner)
    moved = filed + sum(done.moved for done in corrections)
    if not changes and moved and owner:
        changes = [owner]
    shifts = [shift for done in corrections for shift in done.marked]
    return ActionResult(summary, changes, review.era, shifts, moved, trouble=trouble)


def file_spam(review: Review) -> ActionResult:
    """Move the spam that is beyond doubt to Junk, as one change. Nothing is learned: these are our own verdicts."""
    store, user, open_mail = review.store, review.user, review.open_mail
    require_mail_store(store)
    folders, offered = Folders(store), np.flatnonzero(ready_to_file(open_mail))
    places = (mail for number in offered for mail in open_mail.places.of(open_mail.ids[number]))
    for source in {mail.source for mail in places if mail.key}:
        with holding(store, user, folders[source]):  # Whom the user has written to is never filed.
            learn_correspondents(store, user, folders[source], folders.roles(source))
    review.refresh()
    judgements = review.judge_again(offered.tolist())
    is_ready = ready_to_file(open_mail)  # Never more than was offered, and nothing that has become doubtful since.
    still_ready = _in_place(review, [one for one in judgements if is_ready[open_mail.numbers[one.id]]])
    held = list(held_to_bars(store, user, folders, still_ready))
    plans = [plan for one in held if (plan := plan_for(user, folders, one, sort=False))]
    allowed = permitted(store, user, folders, plans, is_asked_for=True)
    spared = {plan.id for plan in plans} - {plan.id for plan in allowed}
    under_a_bar = {one.id for one in held if one.verdict != SPAM}
    open_mail.state["is_spared"][[open_mail.numbers[id] for id in spared | under_a_bar]] = True
    before, trouble = _newest_change(review), ""
    try:
        carry_out(store, user, folders, allowed)
    except (SpamfilterError, OSError) as error:
        trouble = str(error)
    changes = _made_since(review, before, "move")
    moved = sum(len(store.ledger.moves_in(change)) for change in changes)
    return ActionResult(f"Filed {moved:,} spam in Junk", changes, NO_ERA, spared=len(spared), trouble=trouble)


def undo(review: Review, numbers: Sequence[int]) -> ActionResult:
    """Reverse these changes, newest first."""
    if not numbers:
        raise SpamfilterError("There is nothing here to undo. The history has every change.")
    review.refresh()
    before = review.judge
    undoings = [review.filter.undo(number) for number in sorted(numbers, reverse=True)]
    original, ids = undoings[0].original, [done.original.id for done in undoings if done.original.id]
    review.refresh(ids)
    shifts = []
    if len(ids) == 1:
        with suppress(SpamfilterError):
            found = review.find(ids[0])
            shifts = [Shift(*(judge.judge([found.id], [found.excerpt])[0] for judge in (before, review.judge)))]
    is_redo = undoings[0].is_redo
    return ActionResult(
        f"{'Redone' if is_redo else 'Undone'}: {original.change.summary}",
        [done.change for done in undoings],
        review.era,
        shifts,
        moved=sum(done.moved for done in undoings),
        reversal="" if unlearns_training(original.change) else "Undo" if is_redo else "Redo",
        is_undo=True,
    )


def set_strictness(review: Review, strictness: int) -> ActionResult:
    before = _newest_change(review)
    review.filter.configure(strictness)
    changes = _made_since(review, before, "settings")
    return ActionResult(f"Strictness is {strictness}", changes, review.era)


def rule_on_sender(review: Review, who: str, rule: str) -> ActionResult:
    """`rule` is `allow`, `block` or `remove`. A blocked sender's mail is filed later, with the rest of the spam."""
    filter = review.filter
    rules = {
        "allow": (filter.allow_sender, "Allowed"),
        "block": (filter.block_sender, "Blocked"),
        "remove": (filter.remove_sender, "Removed the rule on"),
    }
    if rule not in rules:
        raise UsageError("A sender can be allowed or blocked, and such a rule removed.")
    apply, verb = rules[rule]
    change = apply(who)
    review.refresh()
    cautions = filter.sender_cautions(who, rule) if rule != "remove" else []
    return ActionResult(f"{verb} {who}", [change] if change else [], review.era, cautions=cautions)


def _file_marked(review: Review, marked: Collection[str], label: str, change: int | None) -> tuple[int, str]:
    """How many messages moved, and why filing failed if it did."""
    review.refresh(marked)
    try:
        judgements = _in_place(review, _with_copies(review, marked))
        return file_with_mark(review.store, review.user, change, label, judgements), ""
    except (SpamfilterError, OSError) as error:
        return 0, str(error)
    finally:
        review.refresh()


def _with_copies(review: Review, marked: Collection[str]) -> list[Judgement]:
    """The marked messages that are open, and their near copies."""
    open_mail = review.open_mail
    if not open_mail.places.folders():
        return []
    review.judge_again(review.in_doubt().tolist())
    copies = [copy for copy, original in open_mail.follows.items() if original in marked]
    return open_mail.judge(
        review.judge, [open_mail.numbers[id] for id in (*marked, *copies) if id in open_mail.numbers]
    )


def _in_place(review: Review, judgements: Sequence[Judgement]) -> list[Judgement]:
    """One for each place from which it can be moved."""
    return [one._replace(mail=mail) for one in judgements for mail in review.open_mail.places.of(one.id) if mail.key]


def _newest_change(review: Review) -> int:
    return review.store.ledger.head(review.user)[0]


def _made_since(review: Review, before: int, kind: str) -> list[int]:
    """The number of the change that was just made, if one was."""
    review.refresh()
    newest = review.store.ledger.changes(review.user, 1)
    return [change.number for change in newest if change.number > before and change.kind == kind]
