"""What a sender's good mail, name and rules earn it, and that a forgery earns none of that."""

import pytest

from spamfilter import Filter, SpamfilterError
from spamfilter.engine.learning.senders import note_senders
from spamfilter.errors import UsageError
from spamfilter.text.reading import read_excerpt
from tests.mail import examples, hams, message, rows, text, typical

OWN, SHOP, FRIEND = "mx.example.net", "orders@shop.example", "ann@gmail.com"
SPAM = "spam", "score"


def stamp(sender, result="pass", server=OWN, receiver=OWN):
    domain = sender.partition("@")[2].rstrip(">")
    return [f"Received: by {receiver}", f"Authentication-Results: {server}; dmarc={result} header.from={domain}"]


def pitch(sender, number=0, ending="", headers=None, **stamping):
    body, subject = f"{text('spam', 7000 + number, 150)} {ending}", text("spam", -7000 - number, 4)
    return message(body, subject, sender, number, stamp(sender, **stamping) if headers is None else headers)


def letter(sender, number=0, **stamping):
    return message(text("ham", 7000 + number), "Notes", sender, number, stamp(sender, **stamping))


def on_top(lines, raw):
    return "\n".join([*lines, ""]).encode() + raw


@pytest.fixture
def filter(db):
    with Filter(db, workers=1) as filter:
        filter.learn((on_top(stamp("@example.org", "none"), raw), label) for raw, label in examples(100))
        yield filter


def ruling(filter, raw):
    """Whether a pitch is familiar enough to be called spam is another guard's business."""
    judgement = filter.classify(raw)
    return SPAM if judgement.reason == "unfamiliar" else (judgement.verdict, judgement.reason)


def forgeries(sender):
    return [pitch(sender, result="fail"), pitch(sender, result="none"), pitch(sender, server="mx.thief.example")]


def test_a_known_sender_is_at_worst_unsure_until_a_mark_on_its_own_mail(filter):
    assert ruling(filter, pitch(FRIEND)) == SPAM
    filter.learn([(letter(FRIEND), "ham")])
    filter.learn([(pitch(FRIEND, 1), "spam")])
    filter.mark("spam", pitch(FRIEND, 2, result="fail"))
    assert ruling(filter, pitch(FRIEND)) == ("unsure", "known sender")
    assert {ruling(filter, raw) for raw in [*forgeries(FRIEND), pitch("bob@gmail.com")]} == {SPAM}
    filter.for_user("eve").mark("spam", pitch(FRIEND, 3))
    assert ruling(filter, pitch(FRIEND)) == ("unsure", "known sender")
    filter.mark("spam", pitch(FRIEND, 3))
    assert ruling(filter, pitch(FRIEND)) == SPAM
    filter.undo()
    assert ruling(filter, pitch(FRIEND)) == ("unsure", "known sender")


def test_a_mark_reports_the_verdict_that_the_sender_had_before_it(filter):
    (shift,) = filter.mark("ham", pitch(FRIEND)).marked
    assert (shift.before.verdict, shift.after.verdict) == ("spam", "ham")


def test_a_rescue_protects_a_sender_that_is_never_authenticated_but_no_worse_mail(filter):
    filter.mark("ham", letter(FRIEND, result="none"), letter(SHOP))
    assert ruling(filter, pitch(FRIEND, result="none")) == ("unsure", "known sender")
    assert {ruling(filter, raw) for raw in [pitch(FRIEND, result="fail"), *forgeries(SHOP)]} == {SPAM}


def test_spam_from_a_shared_address_ends_a_rescue_only_under_its_own_name(filter):
    ann, thief = (f"{name} via List <list@lists.example>" for name in ("Ann", "Thief"))
    filter.mark("ham", letter(ann))
    filter.mark("spam", pitch(thief, 1))
    assert [ruling(filter, pitch(sender)) for sender in (ann, thief)] == [("unsure", "known sender"), SPAM]
    filter.mark("spam", pitch(ann, 2))
    assert ruling(filter, pitch(ann)) == SPAM


def test_a_rescue_protects_its_sender_at_the_end_of_a_long_scan(filter):
    filter.mark("ham", letter(FRIEND, result="none"))
    senders = [*(f"stranger{number}@bulk.example" for number in range(300)), FRIEND]
    judged = filter.classify_many(pitch(sender, result="none") for sender in senders)
    assert [one.reason == "known sender" for one in judged] == [False] * 300 + [True]


def test_a_sender_can_be_known_without_a_lesson_to_one_user(filter):
    ann = filter.for_user("ann")
    note_senders(filter.store, "ann", [SHOP.upper(), ""])
    assert [ruling(one, pitch(SHOP)) for one in (ann, filter)] == [("unsure", "known sender"), SPAM]
    assert ann.history() == []


def test_forget_leaves_no_address_of_a_sender_that_was_known_without_a_lesson(filter):
    note_senders(filter.store, "", [SHOP])
    filter.mark("ham", pitch(SHOP))
    filter.forget(pitch(SHOP))
    assert not [file.name for file in filter.path.iterdir() if SHOP.encode() in file.read_bytes()]


def test_an_organisation_is_one_sender_and_a_provider_is_not(filter):
    senders = f"The Shop <{SHOP}>", "Gmail <team@gmail.com>", "Ann Lee <ann@smallmail.example>"
    filter.learn((letter(sender, number), "ham") for number, sender in enumerate(senders))
    assert ruling(filter, pitch("offers@news.shop.example")) == ("unsure", "known sender")
    assert {ruling(filter, pitch(sender)) for sender in ("bob@gmail.com", "bob@smallmail.example")} == {SPAM}
    filter.mark("spam", pitch("bob@shop.example", 1))
    assert [ruling(filter, pitch(sender)) for sender in ("offers@shop.example", SHOP)] == [
        SPAM,
        ("unsure", "known sender"),
    ]


def test_a_first_message_that_is_named_after_its_site_and_links_only_there_is_at_worst_unsure(filter):
    bank, home = "North Bank <codes@id.northbank.co.uk>", "https://www.northbank.co.uk/help"
    assert ruling(filter, pitch(bank, ending=home)) == ("unsure", "consistent sender")
    others = (
        *forgeries(bank),
        pitch(bank, ending=f"{home} https://elsewhere.co.uk/"),
        pitch(bank, headers=[*stamp(bank), "Reply-To: thief@elsewhere.example"]),
        pitch("North Bank <codes@northbank-secure.example>"),
        pitch('"x@cheap.example" <x@cheap.example>'),
        pitch("Gmail Team <thief@gmail.com>"),
    )
    assert {ruling(filter, raw) for raw in others} == {SPAM}
    filter.mark("spam", pitch(bank, 1))
    assert ruling(filter, pitch(bank, ending=home)) == SPAM


def test_a_spam_mark_ends_a_correspondents_standing_and_an_address_is_no_message_id(filter):
    with filter.store.ledger.transaction(write=True):
        filter.store.ledger.add_correspondents("", [FRIEND, "<sent.1@example.net>"])
    reply = pitch(SHOP, headers=[*stamp(SHOP, "none"), "References: <sent.1@example.net>"])
    assert {ruling(filter, raw) for raw in (pitch(FRIEND), reply)} == {("unsure", "correspondent")}
    assert ruling(filter, pitch(SHOP, headers=[*stamp(SHOP), f"References: {FRIEND} <{FRIEND}>"])) == SPAM
    filter.mark("spam", pitch(FRIEND, 1), pitch(SHOP, 2, result="none"))
    assert {ruling(filter, raw) for raw in (pitch(FRIEND), reply)} == {SPAM}


def test_each_account_believes_only_the_server_that_stamped_most_of_its_good_mail(filter):
    second, bare, a_list = "mx.second.example", "mx.bare.example", "lists.example"
    filter.learn((letter(SHOP, number, server=second, receiver=second), "ham") for number in range(8))
    filter.learn((on_top([f"Received: by {bare}"], raw), "ham") for raw in hams(12, 300))
    filter.learn((letter(SHOP, number, server=a_list, receiver=bare), "ham") for number in range(10, 18))
    filter.learn((pitch("x@y.example", number, server=a_list, receiver=bare), "spam") for number in range(20, 60))
    senders = filter.store.models.judge("").senders
    pairs = [(server, receiver) for server in (OWN, second, a_list) for receiver in (OWN, second, bare)]
    excerpts = {pair: read_excerpt(pitch(SHOP, server=pair[0], receiver=pair[1])) for pair in pairs}
    believed = [pair for pair, excerpt in excerpts.items() if senders.standing(excerpt) == "known sender"]
    assert believed == [(OWN, OWN), (second, second)]


def test_the_settings_can_name_several_servers(filter):
    filter.learn([(letter(SHOP), "ham")])
    filter.configure(server="in.first.example, mx.second.example")
    reasons = [filter.classify(pitch(SHOP, server=name)).reason for name in ("a.first.example", "second.example", OWN)]
    assert reasons == ["known sender", "known sender", "score"]


def test_without_its_sender_a_message_is_judged_as_before_that_sender_was_learned(filter):
    raw = pitch(SHOP)
    before = filter.classify(raw)
    filter.mark("ham", raw, pitch(SHOP, 1))
    (as_stranger,) = filter.store.models.judge("").without_sender(SHOP).judge([before.id], [before.excerpt])
    assert (as_stranger.verdict, as_stranger.reason, as_stranger.score) == (*SPAM, pytest.approx(before.score))


def test_an_allowed_sender_is_ham_and_its_forgery_gains_nothing(filter):
    filter.allow_sender("Shop.example")
    assert {ruling(filter, pitch(sender)) for sender in (SHOP, "a@mail.shop.example")} == {("ham", "allowed sender")}
    others = [*forgeries(SHOP), pitch("a@myshop.example"), pitch(f'"{SHOP}" <a@shop.example.thief.example>')]
    assert {ruling(filter, raw) for raw in others} == {SPAM}
    filter.mark("spam", pitch(SHOP))
    assert ruling(filter, pitch(SHOP)) == ("spam", "marked")


def test_the_users_rule_comes_before_the_sites_and_the_narrower_before_the_wider(filter):
    ann, other = filter.for_user("ann"), "news@shop.example"
    filter.block_sender("shop.example")
    filter.allow_sender(SHOP)
    assert [ruling(ann, letter(SHOP)), ruling(ann, letter(other))] == [
        ("ham", "allowed sender"),
        ("spam", "blocked sender"),
    ]
    ann.allow_sender("shop.example")
    assert [one.classify(letter(other)).verdict for one in (ann, filter, filter.for_user("bob"))] == [
        "ham",
        "spam",
        "spam",
    ]
    assert ruling(ann, letter(other, result="fail")) == ("spam", "blocked sender")
    with pytest.raises(SpamfilterError, match="the site's"):
        ann.remove_sender(SHOP)


def test_the_rule_in_force_is_that_of_the_newest_change_that_stands(filter):
    def in_force():
        return [rule.rule for rule in filter.sender_rules()]

    allowed, blocked = filter.allow_sender(SHOP), filter.block_sender(SHOP)
    assert filter.block_sender(SHOP) is None
    filter.remove_sender(SHOP)
    assert in_force() == []
    filter.undo()
    undoing = filter.undo(allowed)
    assert in_force() == ["block"]
    filter.undo(blocked)
    assert (in_force(), ruling(filter, pitch(SHOP))) == ([], SPAM)
    filter.undo(undoing.change)
    assert in_force() == ["allow"]


@pytest.mark.parametrize(
    "who", ["@Bücher.de", "*@xn--bcher-kva.de", " bücher.de. ", "*.bücher.de", "Ann <A@bücher.de>"]
)
def test_a_sender_may_be_written_as_people_do(filter, who):
    filter.block_sender(who)
    assert ruling(filter, letter("a@xn--bcher-kva.de")) == ("spam", "blocked sender")


@pytest.mark.parametrize("who", ["", "com", "co.uk", "ann", "a@", "a@b.example, c@d.example", "a*@b.example", "a b.de"])
def test_what_is_not_one_sender_is_refused(db, who):
    with Filter(db) as filter, pytest.raises(UsageError):
        filter.block_sender(who)
    assert not db.exists()


def test_the_commands_and_their_history(run, tmp_path):
    assert "--server" in run("sender", "allow", "bank.example").err
    assert "Anyone can have an address" in run("sender", "block", "gmail.com", "--user", "ann").err
    listed = rows(run("sender", "list", "--user", "ann", "--format", "jsonl"))
    assert [(row["who"], row["rule"], row["user"]) for row in listed] == [
        ("gmail.com", "block", "ann"),
        ("bank.example", "allow", ""),
    ]
    assert b"X-Spam-Flag: YES" in run("filter", "--user", "ann", input=letter(FRIEND)).stdout
    assert b"X-Spam-Flag" not in run("filter", "--user", "ann", input=typical("spam", 1)).stdout
    run("backup", tmp_path / "backup")
    run("sender", "remove", "bank.example")
    assert "removed the rule on bank.example" in run("history").out
    run("sender", "remove", "bank.example", status=1)
    run("restore", tmp_path / "backup")
    assert "bank.example" in run("sender", "list").out
