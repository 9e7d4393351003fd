"""Which marks a message follows as their near copy, and which only imitate it."""

from collections.abc import Sequence
from typing import NamedTuple

from spamfilter.judging.lessons import SHARED, Lesson
from spamfilter.judging.near_copies import CANDIDATE, Comparison, Outline, Phrasing, compare, phrasings
from spamfilter.judging.origins import AUTHENTICATED, Origin, linked_sites, owner_of
from spamfilter.judging.scorer import Resemblance, Scorer
from spamfilter.judging.senders import SenderHistory, Senders
from spamfilter.labels import SPAM
from spamfilter.text.excerpt import Excerpt

MAX_COMPARED = 8
"""A message is compared in full with at most this many marks, the likest by their sketches."""
FEW_PAIRS = 25
"""Strangers may write the same text of so few word pairs."""
_NEARLY_ALL = 0.9
_MAX_KEPT = 2000

Text = tuple[Excerpt, Phrasing]


class Mark(NamedTuple):
    """A correction, as near copies and senders are matched against it."""

    lesson: Lesson
    sender: str
    server: str
    is_authenticated: bool

    @classmethod
    def of(cls, lesson: Lesson, excerpt: Excerpt) -> "Mark":
        return cls(lesson, excerpt.fact("sender"), excerpt.fact("server"), bool(excerpt.fact("genuine")))


class MarkedTexts:
    """The marked messages that a judge has had to look at. With a banner on all mail, each message resembles them."""

    def __init__(self, history: SenderHistory, stem: str) -> None:
        self._history, self._stem = history, stem
        self._kept: dict[str, Text] = {}

    def of(self, marks: Sequence[Mark]) -> list[Text]:
        if len(self._kept) > _MAX_KEPT:
            self._kept.clear()
        if missing := [mark.lesson.id for mark in marks if mark.lesson.id not in self._kept]:
            excerpts = self._history.excerpts(missing)
            self._kept.update(zip(missing, zip(excerpts, phrasings(excerpts, self._stem), strict=True), strict=True))
        return [self._kept[mark.lesson.id] for mark in marks]


class Following(NamedTuple):
    """The one near-copy rule: `near_copies` compares the texts, and this adds what the senders say."""

    scorer: Scorer
    senders: Senders
    history: SenderHistory
    texts: MarkedTexts | None = None

    def original(self, excerpt: Excerpt, resembled: Sequence[tuple[Mark, Resemblance]]) -> Mark | None:
        """Of the marks that it resembles, likest first, the one that the message follows. Users' reports come last."""
        sender = excerpt.fact("sender")
        marks = [
            mark
            for mark, resemblance in resembled
            if _is_worth_comparing(resemblance) and (mark.lesson.label == SPAM or mark.sender == sender)
        ]
        if not marks:
            return None
        outline, texts = Outline.of(excerpt), (self.texts or MarkedTexts(self.history, self.scorer.stem)).of(marks)
        candidates = [
            (mark, marked, original)
            for mark, (marked, original) in zip(marks, texts, strict=True)
            if outline.may_be_copy_of(original.outline)
        ]
        if not candidates:
            return None
        candidates.sort(key=lambda one: (one[0].lesson.origin == SHARED, not outline.has_subject_of(one[2].outline)))
        (phrasing,) = phrasings([excerpt], self.scorer.stem)
        for mark, marked, original in candidates[:MAX_COMPARED]:
            is_spam, is_shared = mark.lesson.label == SPAM, mark.lesson.origin == SHARED
            if self._carries(is_spam, (marked, original), (excerpt, phrasing), is_shared):
                return mark
        return None

    def copies_of(
        self, marked: Excerpt, others: Sequence[Excerpt], is_spam: bool = True, is_shared: bool = False
    ) -> list[bool]:
        """Which of the others a mark, or a shared lesson, on that message carries over to."""
        original, *theirs = phrasings([marked, *others], self.scorer.stem)
        pairs = zip(others, theirs, strict=True)
        return [self._carries(is_spam, (marked, original), other, is_shared) for other in pairs]

    def forgeries(self, excerpt: Excerpt, lookalikes: Sequence[Mark], marks: Sequence[Mark]) -> list[Mark]:
        """The spam marks that imitate an authenticated message: of those that resemble it, and those in its name."""
        if not excerpt.fact("genuine"):
            return []
        origin = Origin.of(excerpt)
        endings = f"@{origin.site}", f".{origin.site}"
        namesakes = [mark for mark in marks if not mark.is_authenticated and mark.sender.endswith(endings)]
        suspects = [mark for mark in dict.fromkeys((*lookalikes, *namesakes)) if mark.lesson.label == SPAM]
        excerpts = self.history.excerpts([mark.lesson.id for mark in suspects]) if suspects else []
        return [mark for mark, marked in zip(suspects, excerpts, strict=True) if self._imitates(marked, origin)]

    def _carries(self, is_spam: bool, marked: Text, other: Text, is_shared: bool) -> bool:
        if is_shared and _may_be_chance(marked, other[0]):
            return False
        comparison = compare(marked[1], other[1], self.scorer.learner.table, is_original_ham=not is_spam)
        return (self._carries_spam if is_spam else self._carries_ham)(marked[0], other[0], comparison)

    def _carries_spam(self, marked: Excerpt, other: Excerpt, comparison: Comparison) -> bool:
        """To any sender but one that it imitates. Text that a known sender has sent before is theirs to send again."""
        if not comparison.is_copy and not comparison.is_reissue:
            return False
        origin = Origin.of(other)
        if self._imitates(marked, origin):
            return False
        if comparison.is_copy:
            return True
        is_same_in_all = comparison.is_familiar and origin.sender == marked.fact("sender")
        return is_same_in_all or not self.senders.has_good_mail(origin)

    def _carries_ham(self, marked: Excerpt, other: Excerpt, comparison: Comparison) -> bool:
        """Only to the same sender, proven as well as the first time."""
        first, again = Origin.of(marked), Origin.of(other)
        is_as_proven = first.proof != AUTHENTICATED or (again.proof, again.server) == (AUTHENTICATED, first.server)
        return (comparison.is_copy or comparison.is_reissue) and first.sender == again.sender and is_as_proven

    def _imitates(self, spam: Excerpt, real: Origin) -> bool:
        """Whether spam that resembles an authenticated message, or bears its address, is a forgery of it."""
        if real.proof != AUTHENTICATED:
            return False
        forged = Origin.of(spam)
        if forged.server != real.server and self.senders.proof(real) != AUTHENTICATED:
            return False
        if forged.proof != AUTHENTICATED:
            return True
        names_its_site = forged.site != real.site and spam.mentions(real.site)
        return forged.sender != real.sender and (names_its_site or self.senders.has_good_mail(real))


def _may_be_chance(reported: Text, other: Excerpt) -> bool:
    """Whether nothing but a sentence or two ties them, such as "Please see the attached invoice"."""
    marked, phrasing = reported
    if len(phrasing.distinct) > FEW_PAIRS or owner_of(marked.fact("sender")) == owner_of(other.fact("sender")):
        return False
    return linked_sites(marked).isdisjoint(linked_sites(other))


def _is_worth_comparing(resemblance: Resemblance) -> bool:
    """One that shares nothing but common pairs has the mark's footer, unless the sketch is little else."""
    return resemblance.share >= (CANDIDATE if resemblance.rare_share else _NEARLY_ALL)
