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


def test_codes_that_the_provider_junked_do_not_cost_the_next(phished, user, once):
    user.add("Junk", [everyday("reset", 1000 + number, 40 + number % 3) for number in range(9)], SEEN)
    once(user)
    later = [everyday("reset", 1100 + number, 40 + number % 3) for number in range(9)]
    user.add("INBOX", later)
    once(user)
    assert set(later) <= set(user.mail("INBOX"))
    assert phished.status().messages["spam"] == 80


def test_a_consistent_sender_that_keeps_landing_in_junk_is_learned(phished, user, once):
    for day in range(3):
        user.add("Junk", [everyday("offer", 1000 + day, 40)], SEEN, days_ago=day)
    once(user)
    assert phished.status().messages["spam"] == 83


@pytest.mark.parametrize("how", ["undo", "mark ham"])
def test_taking_a_spam_mark_back_brings_back_what_its_site_lost_by_it(phished, user, once, how):
    marked = re.sub(rb"(From: .*<)[\w.-]+@", rb"\1another@", everyday("reset", 1000, 7))
    change = phished.mark("spam", marked).change
    later = [everyday(kind, 1002 + number, 7) for number, kind in enumerate(["reset", "code"] * 3)]
    user.add("INBOX", later)
    moved = [event.judgement for event in once(user) if event.action == "moved"]
    assert "score" in {one.reason for one in moved}
    assert (phished.undo(change) if how == "undo" else phished.mark("ham", marked)).moved == len(moved)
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
@pytest.mark.parametrize("are_texts_kept", [True, False])
def test_taking_a_block_back_brings_back_the_good_mail_that_it_junked(filter, user, once, how, are_texts_kept):
    good, spam = (message(text(label, 1), sender="a@mail.shop.example", number=len(label)) for label in ("ham", "spam"))
    once(user)
    block = filter.block_sender("shop.example")
    user.add("INBOX", [good, spam])
    once(user)
    assert user.mail("INBOX") == []
    if not are_texts_kept:
        filter.store.recent.discard()
    change = filter.remove_sender("shop.example") if how == "remove" else filter.undo(block).change
    once(user)
    assert (user.mail("INBOX"), user.mail("Junk")) == ([good], [spam])
    filter.undo(change)
    assert user.mail("INBOX") == [good]


def test_a_rule_brings_back_no_one_elses_mail(filter, user):
    mails = [message(text("ham", n), sender=f"{name}@gmail.com", number=n) for n, name in enumerate(["mum", "other"])]
    filter.block_sender("mum@gmail.com")
    user.add("INBOX", mails)
    wrong = filter.block_sender("other@gmail.com")
    list(filter.scan(user.inbox, move=True))
    with filter.store.ledger.transaction(write=True):  # As when a score has drifted.
        filter.store.ledger.all("DELETE FROM sender_rules WHERE change = ?", wrong)
    filter.remove_sender("mum@gmail.com")
    assert user.mail("INBOX") == mails[:1]


def test_an_undo_does_not_junk_what_has_been_flagged_since(filter, user):
    user.add("INBOX", spams(1))
    list(filter.scan(user.inbox, move=True))
    filter.mark("ham", spams(1)[0])
    user.flag("INBOX", spams(1), r"\Flagged")
    assert filter.undo().junked == 0
    assert user.mail("INBOX") == spams(1)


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
