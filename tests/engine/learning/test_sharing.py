import random
import time

import pytest

from spamfilter import Filter, SpamfilterError
from spamfilter.engine.serving import DeliveryFilter
from tests.engine.test_users import scores, traces
from tests.mail import examples, hams, message, rows, text

REPORTERS = "ann", "ben", "cat"


def copy(number, issue=1, sender="desk@notices.example", note=""):
    """One recipient's copy of a mailing that reads like good mail."""
    words = random.Random(issue).choices([f"{a}{b}le" for a in "bcdfgmpst" for b in ("an", "or", "ib", "um")], k=40)
    body = f"Dear {note} customer {number}, {text('ham', 7000 + issue)} {' '.join(words)}"
    return message(body, " ".join(words[:4]), sender, 100 * issue + number)


@pytest.fixture
def site(db):
    with Filter(db, workers=1) as filter:
        filter.learn(examples())
        yield filter


def report(site, label="spam", users=REPORTERS, start=0, **options):
    for number, user in enumerate(users, start):
        site.for_user(user).mark(label, copy(number, **options))


def for_others(site, **options):
    seen = site.for_user("zed").classify(copy(99, **options))
    return seen.verdict, seen.reason


def is_junked(site, **options):
    return for_others(site, **options) == ("spam", "reported")


def others_scores(site):
    return [(seen.score, seen.verdict) for seen in site.for_user("zed").classify_many([copy(99), *hams(10, 500)])]


def test_three_users_decide_for_all_and_two_change_nothing(site, run):
    before = others_scores(site)
    report(site, users=["ann", "ANN", "ann", "ben"])
    assert others_scores(site) == before and before[0][1] != "spam"
    report(site, users=["cat"], start=5)
    assert is_junked(site) and is_junked(site, sender="other@elsewhere.example") and not is_junked(site, issue=2)
    assert [verdict for _, verdict in others_scores(site)[1:]] == [verdict for _, verdict in before[1:]]
    report(site, users=["dan"], start=6)
    (entry, _) = rows(run("history", "--format", "jsonl"))
    assert entry["kind"] == "share" and "3 users" in entry["summary"] and entry["subject"]


@pytest.mark.parametrize(
    "retract",
    [
        lambda ann: ann.undo(),
        lambda ann: ann.mark("ham", copy(0)),
        lambda ann: ann.forget(copy(0)),
        lambda ann: ann.remove_user("ann"),
        lambda ann: ann.rename_user("ann", "ben"),
        lambda ann: ann.for_user("").configure(share_after=4),
        lambda ann: ann.for_user("").configure(share_after=0),
    ],
)
def test_it_is_withdrawn_with_its_support(site, retract):
    before = others_scores(site)
    report(site)
    assert is_junked(site)
    retract(site.for_user("ann"))
    assert others_scores(site) == before and site.check().repaired == []


def test_it_stands_while_enough_still_agree_and_returns_with_a_redo(site):
    report(site, users=[*REPORTERS, "dan"])
    site.for_user("ann").undo()
    assert is_junked(site)
    undoing = site.for_user("ben").undo()
    assert not is_junked(site)
    site.for_user("ben").undo(undoing.change)
    assert is_junked(site)


def test_a_removed_users_copy_leaves_the_site_too(site, db):
    site.for_user("eve").mark("spam", copy(50, note="marmalade"))
    report(site)
    assert "shared 3" in site.history()[0].change.summary and traces(db, "marmalade")
    site.remove_user("eve")
    assert is_junked(site) and not traces(db, "marmalade")


def test_the_admins_undo_holds_against_more_reports(site):
    before = others_scores(site)
    report(site)
    undoing = site.undo()
    report(site, users=["dan", "eve", "fay"], start=10)
    assert others_scores(site) == before
    site.undo(undoing.change)
    assert is_junked(site)


def test_a_users_own_mark_and_the_admins_come_first(site):
    dan = site.for_user("dan")
    dan.mark("ham", copy(20))
    report(site)
    assert is_junked(site) and [seen.verdict for seen in dan.classify_many([copy(20), copy(0)])] == ["ham", "ham"]
    site.mark("ham", copy(0, issue=2))
    report(site, issue=2, start=1)
    assert for_others(site, issue=2) == ("ham", "near copy")


def test_it_takes_as_many_users_to_object(site):
    report(site)
    report(site, "ham", ["dan", "eve"], start=10)
    assert is_junked(site)
    report(site, "ham", ["fay"], start=12)
    assert not is_junked(site)
    report(site, users=[f"user{number}" for number in range(12)], start=20)
    assert is_junked(site)


@pytest.mark.parametrize("known_by", ["the site", "users", "delivery"])
def test_a_newsletter_that_others_read_is_not_junked(site, known_by):
    for number, user in enumerate(["dan", "eve", "fay"]):
        if known_by == "delivery":
            site.for_user(user).classify_delivery(copy(number, issue=2))
        else:
            site.for_user("" if known_by == "the site" else user).learn([(copy(number, issue=2), "ham")])
    report(site)
    assert for_others(site)[0] != "spam" and site.for_user("ann").classify(copy(50)).verdict == "spam"


def test_having_received_the_wave_makes_no_one_its_reader(site):
    for number in range(10, 30):
        site.for_user(f"user{number}").classify_delivery(copy(number))
    report(site)
    assert is_junked(site)


def test_rescues_are_shared_too(site):
    offer = [
        message(text("spam", 1) + " quince medlar sloe rowan" * 3, "Fruit", "shop@fruit.example", n) for n in range(4)
    ]
    assert site.classify(offer[3]).verdict == "spam"
    for user, raw in zip(REPORTERS, offer, strict=False):
        site.for_user(user).mark("ham", raw)
    assert site.for_user("zed").classify(offer[3]).verdict == "ham"
    site.for_user("ann").undo()
    assert site.for_user("zed").classify(offer[3]).verdict == "spam"


def test_a_server_sets_how_many_it_takes(site, db, tmp_path):
    server = DeliveryFilter(db, tmp_path / "users", share_after=2)
    assert server.correct("Ann", "spam", copy(0)).result()[1]
    assert server.classify([("zed", copy(99))])[0][0].verdict != "spam"
    site.for_user("ben").mark("spam", copy(1))
    assert server.classify([("zed", copy(99))])[0][0].reason == "reported"
    server.close()
    with pytest.raises(SpamfilterError, match="at least 2"):
        site.configure(share_after=1)


def picture(number, link="http://login.bank.example.tk/clients/form.jsp", subject="Urgent notice", sender=None):
    """Mail that has no text at all."""
    raw = message(f'<a href="{link}"><img src="cid:1"></a>', subject, sender or f"n{number}@far.example", number)
    return raw.replace(b"text/plain", b"text/html")


def test_a_wave_without_text_is_known_by_its_subject_and_links(site):
    def reason(**options):
        return site.for_user("zed").classify(picture(99, **options)).reason

    site.learn([(message(text("ham", 8000), sender="friend@far.example"), "ham")])
    for number, user in enumerate(REPORTERS):
        assert reason() != "reported"
        site.for_user(user).mark("spam", picture(number))
    assert reason() == "reported"
    assert reason(link="http://login.bank.example.tk/clients/other.jsp") != "reported"
    assert reason(subject="Our holiday") != "reported"
    assert reason(sender="friend@far.example") != "reported"


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_sharing_changes_no_score_even_after_a_rebuild(site, label):
    before = scores(site), site.calibration
    report(site, label)
    assert (scores(site), site.calibration) == before
    site.rebuild()
    assert (scores(site), site.calibration) == before
    assert for_others(site) == (label, "reported") and not site.status().set_aside


def test_the_admins_training_ends_what_is_shared(site):
    report(site)
    site.learn([(copy(50, issue=2), "ham")])
    assert not is_junked(site)


@pytest.mark.parametrize("how", ["undo", "undo --since"])
def test_the_admin_takes_back_their_own_change_and_not_what_users_agreed_on(site, how, monkeypatch):
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    report(site, issue=2)
    site.mark("spam", hams(1, 600)[0])
    report(site)
    site.for_user("ann").undo()
    site.undo() if how == "undo" else site.undo_since(later - 10)
    assert site.classify(hams(1, 600)[0]).reason != "marked"
    assert is_junked(site, issue=2) and not is_junked(site)


def test_a_reported_sentence_that_anyone_may_write_junks_only_its_senders_copies(site):
    def invoice(sender, number):
        body = "Please see the attached invoice. Let me know if you have any questions."
        return message(body, "Invoice", sender, number)

    for number, user in enumerate(REPORTERS):
        site.for_user(user).mark("spam", invoice(f"clerk{number}@bills.example", number))
    reasons = [site.classify(invoice(sender, 9)).reason for sender in ("x@bills.example", "dora@uni.example")]
    assert [reason == "reported" for reason in reasons] == [True, False]
    for number, user in enumerate(REPORTERS, 20):
        assert site.classify(invoice("x@dues.example", 9)).reason != "reported"
        site.for_user(user).mark("spam", invoice("clerk@dues.example", number))
    assert site.classify(invoice("x@dues.example", 9)).reason == "reported"
