import random

import pytest

from spamfilter import Filter
from spamfilter.judging.accounts import standing_of_account
from spamfilter.judging.familiarity import AccountStanding
from spamfilter.text.reading import read_excerpt
from tests.everyday_mail import several
from tests.mail import examples, hams, message, spams, text, typical

LETTERS = [chr(code) for code in range(0x4E00, 0x4E00 + 150)]


def chinese(number, phrases=None):
    """Made up. Spam repeats a few phrases, and a letter has the same characters in any order."""
    chance = random.Random(number)
    body = "".join(chance.choices(phrases, k=12) if phrases else chance.choices(LETTERS, k=80))
    return message(body, body[:6], f"sender{number % 7}@offers.example", number)


PHRASES = ["".join(LETTERS[start : start + 6]) for start in range(0, len(LETTERS), 6)]


def outcomes(filter, messages):
    return {(judgement.verdict, judgement.reason) for judgement in filter.classify_many(messages)}


@pytest.fixture
def filter(db):
    with Filter(db, workers=1) as filter:
        yield filter


@pytest.mark.parametrize("foreign", [10, 100])
def test_a_language_seen_only_in_spam_is_unsure_unless_its_phrases_are_spams(filter, foreign):
    filter.learn(examples(100) + [(chinese(number, PHRASES), "spam") for number in range(200, 200 + foreign)])
    letters = list(map(chinese, range(1000, 1020)))
    assert min(judgement.score for judgement in filter.classify_many(letters)) > filter.status().spam_from
    assert outcomes(filter, letters) == {("unsure", "unfamiliar")}
    assert outcomes(filter, (chinese(number, PHRASES) for number in range(1000, 1020))) == {("spam", "score")}


@pytest.fixture
def mail_of(corpus):
    def mail_of(name, wanted):
        index = [line.split() for line in (corpus(name) / "index").read_text().splitlines()]
        paths = [path for label, path in index if label == wanted]
        return [(corpus(name) / path).read_bytes() for path in random.Random(0).sample(paths, 800)]

    return mail_of


def called_spam(filter, messages):
    return sum(judgement.verdict == "spam" for judgement in filter.classify_many(messages))


def test_spam_marks_in_an_account_whose_good_mail_is_unknown_spare_that_mail(filter, mail_of):
    filter.learn((raw, label) for label in ("ham", "spam") for raw in mail_of("spamassassin", label)[:500])
    good, spam = mail_of("enron2", "ham"), mail_of("enron2", "spam")
    for marks in 1, 20, 100:
        filter.mark("spam", *spam[:marks], prove=False)
        assert called_spam(filter, good[:300]) <= 6
    unaided = called_spam(filter, spam[100:400])
    filter.learn((raw, "ham") for raw in good[300:500])
    assert called_spam(filter, spam[100:400]) > unaided > 60


@pytest.mark.parametrize("amount", [20, 500])
@pytest.mark.parametrize(("home", "abroad"), [("zh", "enron2"), ("enron2", "zh"), ("nvdimm", "zh")])
def test_spam_in_another_language_does_not_condemn_its_good_mail(filter, mail_of, home, abroad, amount):
    def in_utf8(raw):
        sections = read_excerpt(raw).sections
        return message(sections.text, " ".join(sections.subject.split()))

    spam = mail_of(home, "spam") + mail_of(abroad, "spam")[:amount]
    filter.learn([(in_utf8(raw), "ham") for raw in mail_of(home, "ham")] + [(in_utf8(raw), "spam") for raw in spam])
    assert called_spam(filter, map(in_utf8, mail_of(abroad, "ham")[:300])) <= 15


def test_first_letters_and_resets_to_a_new_account_are_seldom_spam(filter, mail_of):
    filter.learn([(raw, label) for label in ("ham", "spam") for raw in mail_of("nvdimm", label)])
    good = several("letter", 40) + several("reset", 40)
    judgements = filter.classify_many(good)
    assert sum(one.score > filter.calibration.spam_from for one in judgements) >= 40
    assert sum(one.verdict == "spam" for one in judgements) <= 4


def test_mail_that_lacks_its_servers_received_line_belongs_to_its_recipients_site(filter):
    delivered = b"Received: by mx.example.net\n"
    filter.learn((delivered + raw, label) for raw, label in examples(30))
    history, relayed = filter.store.models.judge("").history, b"Received: by relay.example\nTo: kim@%b\n\nHello"
    accounts = [
        standing_of_account(history, read_excerpt(relayed % host), 30) for host in (b"example.net", b"a.example")
    ]
    assert accounts == [AccountStanding.KNOWN, AccountStanding.NEW]


@pytest.mark.parametrize("spam", [0, 1, 5, 19])
def test_with_scarce_spam_only_mail_like_the_good_mail_is_ham_and_scores_rank(filter, spam):
    filter.learn([(raw, "ham") for raw in hams(200)] + [(raw, "spam") for raw in spams(spam)])
    good, junk = hams(20, 1000), spams(20, 1000)
    assert outcomes(filter, good) == {("ham", "familiar")}
    assert outcomes(filter, [*junk, typical("receipts", 0), message("", "")]) == {("unsure", "untrained")}
    assert max(one.score for one in filter.classify_many(good)) < min(one.score for one in filter.classify_many(junk))


def test_scores_rank_from_the_first_lesson_but_nothing_is_ham_yet(filter):
    filter.learn([(hams(1)[0], "ham")])
    again, other = filter.classify_many([message(text("ham", 0)), spams(1)[0]])
    assert again.score < other.score
    assert (again.verdict, again.reason) == ("unsure", "untrained")


@pytest.mark.parametrize("words", [20, 60, 150])
def test_padding_hides_a_pitch_of_any_length_no_more_than_it_makes_it_unfamiliar(filter, words):
    filter.learn(examples(120))
    padded = (
        message(f"{text('spam', n, words)}\n\n{text('ham', n, 300)}", text("spam", -n, 4), "sender1@offers.example", n)
        for n in range(1000, 1020)
    )
    assert outcomes(filter, padded) == {("spam", "score")}
