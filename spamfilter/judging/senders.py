"""What a message's sender has earned, or has been given by a rule."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from spamfilter.judging.lessons import MARK, Lesson
from spamfilter.judging.origins import AUTHENTICATED, FAILED, UNPROVEN, Origin, is_named_after, is_provider, stays_home
from spamfilter.labels import SPAM
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.senders import UNNAMED, host_of

ALLOW, BLOCK = "allow", "block"
CORRESPONDENT, KNOWN, CONSISTENT = "correspondent", "known sender", "consistent sender"
"""The standings that keep a message from being spam. Each is also the verdict's reason."""
FEWEST_FOR_ACCOUNT = 5
"""Until this much of an account's good mail is learned, all of the good mail speaks for it."""

_MESSAGE_ID = re.compile(r"<[^<>\s]+>")


class SenderRule(NamedTuple):
    who: str
    """An address, or a domain with its hosts."""
    rule: str
    """`allow` or `block`."""
    user: str
    """Whose rule it is. The site's has no name."""
    change: int


class Record(NamedTuple):
    """Lessons that are alike in all but their text and time."""

    origin: Origin
    is_spam: bool
    taught_by: str
    """As `Lesson.origin`."""
    user: str
    time: float
    """Of the newest."""


class SenderHistory(Protocol):
    """What only the store knows, for one user. It is asked only when a rule could apply."""

    def rules(self, candidates: Sequence[str]) -> Sequence[SenderRule]:
        """The user's and the site's rules for any of these addresses and domains."""

    def has_rules(self) -> bool: ...

    def own_servers(self) -> Sequence[str]:
        """Those that the settings name."""

    def stamps(self, account: str | None) -> Mapping[str, int]:
        """In a sample of an account's good mail, or of all, how much each server stamped. No stamp counts as ''."""

    def has_more_spam(self, account: str, count: int) -> bool:
        """Whether more than so much of an account's spam is learned."""

    def records(self, site: str, sender: str | None) -> Sequence[Record]:
        """Of the lessons from one sender, or else of the authenticated ones from a whole site."""

    def may_have_rescued(self, sender: str) -> bool:
        """False only where no mark calls mail from this address good."""

    def lessons_from(self, sender: str) -> Sequence[Lesson]: ...

    def has_written(self, keys: Sequence[str]) -> bool:
        """Whether the user wrote to one of these addresses, or wrote one of these Message-IDs."""

    def has_accepted(self, sender: str) -> bool:
        """Whether the user has kept or read mail from this address that was not learned."""

    def excerpts(self, ids: Sequence[str]) -> list[Excerpt]: ...


class Senders:
    """The senders that one user knows, at one moment. `stranger` is an address that is to count as new."""

    def __init__(self, history: SenderHistory, stranger: str | None = None) -> None:
        self._history, self._stranger = history, stranger

    def rule_for(self, excerpt: Excerpt) -> SenderRule | None:
        """The user's own before the site's, and the narrowest first. Only authenticated mail is allowed."""
        if not self._history.has_rules() or not (sender := excerpt.fact("sender")) or sender == self._stranger:
            return None
        rules = self._history.rules(names_for(sender))
        for rule in sorted(rules, key=lambda rule: (not rule.user, -len(rule.who))):
            if rule.rule == BLOCK or self.proof(Origin.of(excerpt)) == AUTHENTICATED:
                return rule
        return None

    def standing(self, excerpt: Excerpt, once_marked: Excerpt | None = None) -> str | None:
        """Why the message is at worst unsure, if it is; or would be, were `once_marked` marked as spam."""
        if not self._may_have_standing(excerpt) or (origin := Origin.of(excerpt)).sender == self._stranger:
            return None
        proof = self.proof(origin)
        marks = self._marks_that_speak(origin, proof)
        if marks and marks[-1].is_spam:
            is_rescued = not all(mark.is_spam for mark in marks)
            return KNOWN if is_rescued and not self._has_spam_under_its_name(excerpt) else None
        if once_marked and (marked := Origin.of(once_marked)).sender == origin.sender and self._ends(marked, proof):
            return None
        answered = _MESSAGE_ID.findall(excerpt.fact("replies-to").lower())
        written_to = [*answered, origin.sender] if proof == AUTHENTICATED else answered
        if written_to and self._history.has_written(written_to):
            return CORRESPONDENT
        if marks:  # A rescue protects even a sender whose mail is never authenticated.
            return KNOWN
        if proof != AUTHENTICATED:
            return KNOWN if proof != FAILED and self._passes_on(origin) else None
        return KNOWN if self.has_good_mail(origin) else self._standing_of_site(origin, excerpt)

    def has_good_mail(self, origin: Origin) -> bool:
        """Whether the address has sent good mail. That says nothing of who sent this message."""
        if not origin.sender or origin.sender == self._stranger:
            return False
        records = self._history.records(origin.site, origin.sender)
        return any(not record.is_spam for record in records) or self._history.has_accepted(origin.sender)

    def proof(self, origin: Origin) -> int:
        """What any server but the user's own says proves nothing."""
        return origin.proof if origin.proof != UNPROVEN and self._believes(origin) else UNPROVEN

    def lacks_only_proof(self, excerpt: Excerpt) -> bool:
        """Whether it would be from a known or a consistent sender, but came where no mail can be authenticated."""
        origin = Origin.of(excerpt)
        if origin.proof == FAILED or self.has_own_server(origin.account):
            return False
        if not origin.sender or any(record.is_spam for record in self._history.records(origin.site, origin.sender)):
            return False
        return self.has_good_mail(origin) or (is_named_after(excerpt, origin.site) and stays_home(excerpt, origin.site))

    def has_own_server(self, account: str | None = None) -> bool:
        """Whether mail can be authenticated: a server is named, or most of the good mail bears a stamp."""
        stamps = self._stamps(account)
        return bool(self._history.own_servers()) or 2 * stamps.get("", 0) < sum(stamps.values())

    def _may_have_standing(self, excerpt: Excerpt) -> bool:
        """Most spam has none of the grounds for one, and so needs no search among the lessons."""
        has_ground = any(map(excerpt.fact, ("genuine", "replies-to", "wrapper")))
        return has_ground or self._history.may_have_rescued(excerpt.fact("sender"))

    def _passes_on(self, origin: Origin) -> bool:
        """Whether it is a forward from someone who writes good mail. They may be asking whether a message is real."""
        records = self._history.records(origin.site, origin.sender) if origin.is_forward and origin.sender else ()
        return any(not record.is_spam and not record.origin.is_forward for record in records)

    def _believes(self, origin: Origin) -> bool:
        """The user's own server stamps all that comes to an account. A list's or a forger's stamps only a part."""
        server = _as_named_today(origin.server)
        if named := self._history.own_servers():
            return server in map(_as_named_today, named)
        stamps = self._stamps(origin.account)
        stamped = sum(count for name, count in stamps.items() if name and _as_named_today(name) == server)
        return 2 * stamped > sum(stamps.values())

    def _stamps(self, account: str | None) -> Mapping[str, int]:
        stamps = self._history.stamps(account)
        return stamps if sum(stamps.values()) >= FEWEST_FOR_ACCOUNT else self._history.stamps(None)

    def _marks_that_speak(self, origin: Origin, proof: int) -> list[Record]:
        """The marks on the address that speak for mail with this proof: the site's, then the user's, oldest first.

        So marking a forgery does the real sender no harm, and rescuing real mail does a forgery no good.
        """
        if not origin.sender:
            return []

        def speaks(mark: Record) -> bool:
            return self._ends(mark.origin, proof) if mark.is_spam else self.proof(mark.origin) <= proof

        marks = (record for record in self._history.records(origin.site, origin.sender) if record.taught_by == MARK)
        return sorted(filter(speaks, marks), key=lambda mark: (bool(mark.user), mark.time))

    def _has_spam_under_its_name(self, excerpt: Excerpt) -> bool:
        """A list or a service sends for many people from one address. One's spam must not cost another's rescue."""
        lessons = self._history.lessons_from(excerpt.fact("sender"))
        spam = self._history.excerpts([one.id for one in lessons if one.origin == MARK and one.label == SPAM])
        return any(marked.fact("from") == excerpt.fact("from") for marked in spam)

    def _ends(self, spam: Origin, proof: int) -> bool:
        """Whether a mark on this spam ends the standing of mail with that proof from the same address."""
        return not spam.is_forward and self.proof(spam) >= proof

    def _standing_of_site(self, origin: Origin, excerpt: Excerpt) -> str | None:
        """An organisation writes from many addresses. It is one sender for as long as none of them has sent spam."""
        if is_provider(origin.site):
            return None
        records = [
            record
            for record in self._history.records(origin.site, None)
            if record.origin.sender != self._stranger and self.proof(record.origin) == AUTHENTICATED
        ]
        if any(record.is_spam and not record.origin.is_forward for record in records):
            return None
        if any(record.origin.speaks_for_site and not record.is_spam for record in records):
            return KNOWN
        return CONSISTENT if origin.speaks_for_site and stays_home(excerpt, origin.site) else None


def names_for(sender: str) -> list[str]:
    """All that a rule may call it by: the address, its host, and each domain above that."""
    labels = host_of(sender).split(".")
    hosts = [".".join(labels[start:]) for start in range(len(labels))]
    return [f"{sender.rpartition('@')[0]}@{hosts[0]}", *hosts]


def _as_named_today(server: str) -> str:
    """Format 1 kept the names of servers without a domain."""
    return server if "." in server else UNNAMED
