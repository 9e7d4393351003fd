"""Mistakes by the user or the provider that must not go on costing good mail."""

import re

import pytest

from spamfilter.engine.review import actions
from spamfilter.engine.review.review import Review
from tests.everyday_mail import everyday, several
from tests.mail import hams, message, spams, text

SEEN = [r"\Seen"]
pytestmark = pytest.mark.parametrize("user", ["full", "Maildir"], indirect=True)


@pytest.fixture
def phished(untrained, user, once):
    """A watched account whose model knows the wording of codes from phishing alone."""
    user.add("INBOX", several("friend", 150, senders=25), SEEN, days_ago=10)
    user.add("Junk", several("phishing", 80), days_ago=10)
    once(user)
    return untrained


def test_one_code_that_the_provider_junked_does_not_cost_the_next(phished, user, once):
    user.add("Junk", [everyday("reset", 1000 + sender, sender) for sender in (40, 41, 42)], SEEN)
    once(user)
    later = [everyday("reset", 1100 + number, 40 + number % 3) for number in range(9)]
    user.add("INBOX", later)
    once(user)
    assert set(later) <= set(user.mail("INBOX"))
    assert phished.status().messages["spam"] == 80


def test_a_consistent_sender_that_keeps_landing_in_junk_is_learned(phished, user, once):
    user.add("Junk", [everyday("offer", 1000 + number, 40) for number in range(3)], SEEN)
    once(user)
    assert phished.status().messages["spam"] == 83


def test_undoing_a_spam_mark_brings_back_what_its_sender_lost_by_it(phished, user, once):
    change = phished.mark("spam", everyday("reset", 1000, 7)).change
    later = [everyday(kind, 1002 + number, 7) for number, kind in enumerate(["reset", "code"] * 3)]
    user.add("INBOX", later)
    moved = [event.judgement for event in once(user) if event.action == "moved"]
    assert "score" in {one.reason for one in moved}
    assert phished.undo(change).moved == len(moved)
    once(user)
    assert set(later) <= set(user.mail("INBOX"))


def test_a_large_drag_takes_back_the_marks_of_small_ones(filter, user, once):
    letters = hams(60)
    user.add("INBOX", letters, SEEN)
    once(user)
    for some in letters[:30], letters[30:]:
        user.drag("INBOX", "Junk", some)
        once(user)
    user.drag("Junk", "INBOX", letters)
    once(user)
    assert {(one.verdict, one.reason) for one in filter.classify_many(letters)} == {("ham", "marked")}


@pytest.mark.parametrize("how", ["remove", "undo"])
def test_taking_a_block_back_brings_back_the_good_mail_that_it_junked(filter, user, once, how):
    good, spam = (message(text(label, 1), sender="a@mail.shop.example", number=len(label)) for label in ("ham", "spam"))
    once(user)
    block = filter.block_sender("shop.example")
    user.add("INBOX", [good, spam])
    once(user)
    assert user.mail("INBOX") == []
    change = filter.remove_sender("shop.example") if how == "remove" else filter.undo(block).change
    once(user)
    assert (user.mail("INBOX"), user.mail("Junk")) == ([good], [spam])
    assert filter.undo(change).junked == 1
    assert user.mail("INBOX") == []


def test_a_block_files_mail_before_any_training(untrained, user):
    blocked = message("Buy", sender="a@shop.example")
    untrained.block_sender("shop.example")
    user.add("INBOX", [blocked, *spams(1)])
    list(untrained.scan(user.inbox, move=True))
    assert user.mail("Junk") == [blocked]


@pytest.mark.parametrize("how", ["scan", "review"])
def test_other_commands_leave_the_codes_that_watch_spares(untrained, user, once, how):
    def unstamped(kind, *arguments, **options):
        return [re.sub(rb"Authentication-Results:.*\n", b"", raw) for raw in several(kind, *arguments, **options)]

    user.add("INBOX", hams(150), SEEN, days_ago=10)
    user.add("Trash", unstamped("code", 10, senders=5), SEEN, days_ago=10)
    user.add("Junk", unstamped("phishing", 100) + spams(100), days_ago=10)
    once(user)
    good, phishing = unstamped("reset", 16, 300), unstamped("phishing", 5, 200)
    assert "spam" in {one.verdict for one in untrained.classify_many(good)}
    user.add("INBOX", good + phishing)
    if how == "scan":
        assert sum(one.verdict == "spam" for one in untrained.scan(user.inbox, move=True)) == len(phishing)
    else:
        actions.file_spam(Review(untrained, untrained.scan(user.inbox)))
    assert sorted(user.mail("Junk")[200:]) == sorted(phishing)
