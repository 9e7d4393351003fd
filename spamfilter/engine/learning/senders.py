"""Rules on senders, and senders that become known without a lesson."""

import re
from collections.abc import Iterable
from email.utils import parseaddr

from spamfilter.errors import SpamfilterError, UsageError
from spamfilter.judging.origins import is_provider
from spamfilter.judging.senders import ALLOW, BLOCK, SenderRule
from spamfilter.store.ledger.moves import has_moved
from spamfilter.store.ledger.senders import NO_RULE, add_accepted, add_rule, rules_in_force
from spamfilter.store.store import Store
from spamfilter.text.senders import MAX_HOST, addresses, host_of, is_public_suffix, site

_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_SUMMARIES = {ALLOW: "allowed {}", BLOCK: "blocked {}", NO_RULE: "removed the rule on {}"}


def set_rule(store: Store, user: str, who: str, rule: str) -> int | None:
    """Returns the number of the change, or None if that rule was in force already.

    Mail that we have junked comes back if the change clears it.
    """
    who = checked_sender(who)
    if rule == NO_RULE:
        _require_own_rule(store, user, who)
    with store.change(user, "sender") as begin:
        own = [old.rule for old in rules_in_force(store.ledger, user, [who]) if old.user == user]
        if (own[0] if own else NO_RULE) == rule:
            return None
        change = begin()
        add_rule(store.ledger, user, change, who, rule)
        store.ledger.describe(change, _SUMMARIES[rule].format(who))
    if rule != BLOCK and has_moved(store.ledger, user):
        from spamfilter.engine.moves.returning import bring_back_from

        bring_back_from(store, user, [who], 0, change)
    return change


def sender_rules(store: Store, user: str) -> list[SenderRule]:
    """The user's own, and then the site's."""
    return sorted(rules_in_force(store.ledger, user), key=lambda rule: (not rule.user, rule.who))


def checked_sender(who: str) -> str:
    """An address or a domain in the one spelling that rules use. Raises `UsageError` if it is neither."""
    text = (parseaddr(who)[1] if "<" in who else who).strip().lower().removeprefix("mailto:")
    text = re.sub(r"^\*?[@.]", "", text)  # As other filters write a whole domain.
    (local, at, _), host = text.rpartition("@"), host_of(text)
    is_address = addresses(f"{local}@{host}") == [f"{local}@{host}"] and "*" not in local
    if len(text) > 2 * MAX_HOST or not text.isprintable() or not _DOMAIN.fullmatch(host) or (at and not is_address):
        raise UsageError(f"{who!r:.80} is not one address or domain. Write ann@example.org, or example.org.")
    if not at and is_public_suffix(host):
        raise UsageError(f"Anyone can have a name under {host}. Give a whole domain, such as example.{host}.")
    return f"{local}{at}{host}"


def cautions(store: Store, user: str, who: str, rule: str) -> list[str]:
    """What the user may not expect of a rule."""
    who, judge, found = checked_sender(who), store.models.judge(user), []
    if "@" not in who and who == site(who) and is_provider(who):
        found.append(f"Anyone can have an address at {who}, and this rule covers all of them.")
    if rule == ALLOW and not judge.senders.has_own_server():
        found.append(
            "Only mail that your own server has authenticated is allowed, and no server has stamped most of the good"
            " mail learned so far. Name yours with `spamfilter settings --server HOST`."
        )
    return found


def note_senders(store: Store, user: str, senders: Iterable[str]) -> None:
    """Make addresses known, as those of mail that was kept unread, or read and deleted. It is no change."""
    if senders := sorted({sender.lower() for sender in senders if sender}):
        with store.ledger.transaction(write=True):
            add_accepted(store.ledger, user, senders)


def _require_own_rule(store: Store, user: str, who: str) -> None:
    owners = {rule.user for rule in rules_in_force(store.ledger, user, [who])}
    if user not in owners:
        advice = "It is the site's: overrule it with `allow` or `block`." if owners else "See `spamfilter sender list`."
        raise SpamfilterError(f"You have no rule on {who}. {advice}")
