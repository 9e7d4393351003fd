"""Two bodies behind the same long style sheet share an id, and nothing else."""

import pytest

from spamfilter import Filter, SpamfilterError
from spamfilter.judging.twins import is_same_text
from spamfilter.text.excerpt import Excerpt
from spamfilter.text.identity import message_id
from spamfilter.text.reading import read_excerpt
from tests.mail import examples, message, text

STYLE = "".join(f".c{number} {{ margin: {number}px }}\n" for number in range(2000))


def styled(body):
    return message(f"<style>{STYLE}</style><p>{body}").replace(b"text/plain", b"text/html")


GOOD, SPAM = styled(text("ham", 900)), styled(text("spam", 900))


@pytest.fixture
def filter(db):
    with Filter(db, workers=1) as filter:
        filter.learn(examples())
        yield filter


def rulings(filter, *messages):
    return [(one.verdict, one.reason) for one in filter.classify_many(messages)]


@pytest.mark.parametrize("other", [SPAM, styled(f"{text('ham', 900)} {text('spam', 900, 200)}")], ids=["new", "added"])
def test_a_mark_on_one_does_not_label_the_other(filter, other):
    assert message_id(GOOD) == message_id(other)
    filter.mark("ham", GOOD)
    assert filter.classify(other).reason != "marked"
    assert rulings(filter, GOOD, GOOD.replace(b"\n", b"\r\n")) == [("ham", "marked")] * 2


def test_each_keeps_a_mark_of_its_own(filter):
    filter.mark("ham", GOOD)
    filter.mark("spam", SPAM)
    assert rulings(filter, GOOD, SPAM) == [("ham", "marked"), ("spam", "marked")]
    assert filter.mark("spam", SPAM).change is None
    filter.undo()
    assert [reason == "marked" for _, reason in rulings(filter, GOOD, SPAM)] == [True, False]


def test_a_mark_works_where_the_other_was_trained_or_is_marked_with_it(filter):
    filter.learn([(GOOD, "ham")])
    filter.mark("spam", SPAM)
    assert rulings(filter, GOOD, SPAM) == [("ham", "score"), ("spam", "marked")]
    filter.mark("ham", GOOD, SPAM)
    assert rulings(filter, GOOD, SPAM) == [("ham", "marked")] * 2


def test_forgetting_a_twin_erases_it(filter):
    filter.mark("ham", GOOD)
    filter.mark("spam", SPAM)
    assert filter.forget(SPAM)
    assert filter.classify(SPAM).reason != "marked"


def test_a_mark_from_format_1_still_speaks_for_its_text_as_it_is_read_today():
    headers, subject, body, *_ = read_excerpt(GOOD).sections
    old = Excerpt.of(headers, subject, f"{body}\nA plain alternative, which is no longer read", "", "\nsender: a@b\n")
    assert [is_same_text(old, read_excerpt(raw)) for raw in (GOOD, SPAM)] == [True, False]


def test_forgetting_one_leaves_the_other(filter):
    filter.mark("ham", GOOD)
    assert filter.forget(SPAM) == 0
    filter.mark("spam", SPAM)
    assert filter.forget(SPAM) == 1
    assert rulings(filter, GOOD) == [("ham", "marked")]


def test_a_twin_that_is_forgotten_by_its_own_id_leaves_the_record_of_scans(filter):
    filter.mark("ham", GOOD)
    filter.classify(SPAM, remember=True)
    filter.mark("spam", SPAM)
    assert filter.store.recent.packed([message_id(SPAM)])
    assert filter.forget(ids=[filter.history(1)[0].id]) == 1
    assert not filter.store.recent.packed([message_id(SPAM)])


def test_an_id_that_names_two_texts_is_refused(filter):
    filter.mark("ham", filter.classify(GOOD, remember=True))
    id = filter.classify(SPAM, remember=True).id
    with pytest.raises(SpamfilterError, match="Two different texts"):
        filter.mark("spam", ids=[id])
    assert rulings(filter, GOOD) == [("ham", "marked")]


@pytest.mark.parametrize("is_marked", [False, True])
def test_training_one_does_not_relabel_the_other(filter, is_marked):
    filter.mark("ham", GOOD) if is_marked else filter.learn([(GOOD, "ham")])
    assert filter.learn([(SPAM, "spam")]).learned == {"spam": 1}
    assert filter.status().messages == {"ham": 41, "spam": 41}
    assert filter.store.ledger.lessons("")[message_id(GOOD)].label == "ham"
    assert filter.learn([(SPAM, "spam")]).change is None
