"""What the score leaves out: text behind a limit, and a wrapper's own."""

import pytest

from spamfilter import Filter
from tests.mail import examples, hams, message, spams, text
from tests.text.disguised import enclosed, forwarded, in_report, multipart, page, plain


@pytest.fixture
def filter(db):
    with Filter(db) as filter:
        filter.learn(examples())
        yield filter


def with_body(raw, body):
    return raw.partition(b"Content-Type")[0] + body


def decision(filter, raw):
    judgement = filter.classify(raw)
    return judgement.verdict, judgement.reason


def test_a_message_that_a_limit_cuts_short_is_never_ham(filter):
    good, shown = hams(1, 100)[0], plain(text("ham", 100))
    assert decision(filter, with_body(good, multipart("mixed", shown, page("<i hidden>x</i>")))) == ("ham", "score")
    cut = with_body(good, multipart("mixed", shown, page("<i hidden>x</i>" * 7000 + text("spam", 1))))
    assert decision(filter, cut) == ("unsure", "partly unread")
    filter.mark("ham", filter.classify(cut))
    assert decision(filter, cut) == ("ham", "marked")


def test_good_mail_attached_to_a_pitch_does_not_save_it(filter):
    body = multipart("mixed", plain(text("spam", 100)), enclosed(hams(1, 100)[0]))
    assert decision(filter, with_body(spams(1, 100)[0], body)) == ("spam", "cover note")
    assert decision(filter, forwarded(hams(1, 100)[0])) == ("ham", "score")


@pytest.mark.parametrize("wrap", [forwarded, in_report])
def test_wrapped_spam_teaches_the_spam_and_not_the_reporter(db, wrap):
    with Filter(db) as filter:
        filter.learn([(wrap(raw) if label == "spam" else raw, label) for raw, label in examples()])
        assert filter.classify(spams(1, 100)[0]).verdict == "spam"
        own = b"From: lee@example.com\nSubject: Figures\n" + plain(f"{text('ham', 100)}\n\n-- \nLee, Accounts")
        assert filter.classify(own).verdict == "ham"


def test_spam_that_a_known_address_forwards_is_at_worst_unsure(filter):
    asking = forwarded(spams(1, 100)[0], "Is this real?")
    assert decision(filter, asking) == ("spam", "score")
    filter.learn([(message(text("ham", 101), sender="lee@example.com"), "ham")])
    assert decision(filter, asking) == ("unsure", "known sender")
    assert decision(filter, message(text("spam", 100), sender="lee@example.com")) == ("spam", "score")
