"""Everyday situations in which good mail must stay, and in which `watch` learns by itself."""

import os
import re
import time
from email import message_from_bytes, policy
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from spamfilter.text.identity import message_id
from tests.everyday_mail import GOOD_KINDS, SERVER, everyday, several
from tests.mail import hams, message, spams, text, typical

SEEN = [r"\Seen"]
on_dovecot = pytest.mark.parametrize("user", ["full"], indirect=True)


def said(events):
    return " ".join(event.text for event in events)


def lessons(filter):
    return {id: lesson.label for id, lesson in filter.store.ledger.lessons("").items()}


@on_dovecot
@pytest.mark.parametrize("kept", ["letters", "list mail"])
def test_codes_resets_offers_and_first_letters_stay_with_phishing_in_junk(untrained, user, once, kept):
    if kept == "letters":
        user.add("INBOX", several("friend", 150, senders=15), SEEN, days_ago=10)
    else:  # Then only the phishing has the headers of mail that is sent straight to the user.
        stamp = [f"Authentication-Results: {SERVER}; spf=pass smtp.mailfrom=lists.example"]
        user.add("INBOX", [typical("ham", number, stamp) for number in range(150)], SEEN, days_ago=10)
        user.add("Junk", [typical("spam", number, stamp) for number in range(100)], days_ago=10)
    user.add("INBOX", several("offer", 20, senders=5), days_ago=10)
    user.add("Trash", several("code", 10, senders=5), SEEN, days_ago=10)
    user.add("Junk", several("phishing", 100), days_ago=10)
    assert "now goes to Junk" in said(once(user))
    good = [raw for kind in GOOD_KINDS for raw in several(kind, 8, 200, senders=5) + several(kind, 16, 300)]
    phishing = several("phishing", 40, 200)
    user.add("INBOX", good + phishing)
    once(user)
    junk = set(user.mail("Junk"))
    assert junk.isdisjoint(good)
    assert len(junk.intersection(phishing)) >= 36


@on_dovecot
def test_codes_resets_and_offers_stay_where_the_server_authenticates_nothing(untrained, user, once):
    def unstamped(kind, *arguments, **options):
        return [re.sub(rb"Authentication-Results:.*\n", b"", raw) for raw in several(kind, *arguments, **options)]

    user.add("INBOX", hams(150), SEEN, days_ago=10)
    user.add("INBOX", unstamped("offer", 20, senders=5), days_ago=10)
    user.add("Trash", unstamped("code", 10, senders=5), SEEN, days_ago=10)
    user.add("Junk", unstamped("phishing", 100) + spams(100), days_ago=10)
    assert "now goes to Junk" in said(once(user))
    good = [raw for kind in ("code", "reset", "offer") for raw in unstamped(kind, 16, 300)]
    phishing = unstamped("phishing", 20, 200)
    assert "spam" in {one.verdict for one in untrained.classify_many(good)}
    user.add("INBOX", good + phishing)
    once(user)
    assert user.mail("Junk")[200:] == phishing


@pytest.mark.parametrize(("folder", "flags"), [("INBOX", []), ("Trash", SEEN)])
def test_mail_kept_unread_or_read_and_deleted_makes_its_sender_known(untrained, user, once, folder, flags):
    def from_shop(number):
        forged = everyday("phishing", number).partition(b"\n\n")[2]
        return (
            re.sub(rb"From: \w+", b"From: Your team", everyday("code", number, 1).partition(b"\n\n")[0])
            + b"\n\n"
            + forged
        )

    user.add("INBOX", several("friend", 40, senders=10), SEEN, days_ago=10)
    user.add("Junk", several("phishing", 40), days_ago=10)
    once(user)
    assert untrained.classify(from_shop(1)).reason != "known sender"
    before = lessons(untrained)
    user.add(folder, [from_shop(1)], flags, days_ago=4)
    once(user)
    assert untrained.store.models.judge("").senders.standing(untrained.classify(from_shop(2)).excerpt) == "known sender"
    assert lessons(untrained) == before


def test_mail_that_is_read_and_kept_for_some_days_is_ham(filter, user, once, days_pass):
    kept, filed, deleted, unread = hams(4)
    once(user)
    before = lessons(filter)
    user.add("INBOX", [kept, filed, deleted, unread])
    once(user)
    user.flag("INBOX", [kept, filed, deleted], r"\Seen")
    user.drag("INBOX", "Projects", [filed])
    once(user)
    user.drag("INBOX", "Trash", [deleted])
    assert lessons(filter) == before
    days_pass(4)
    once(user)
    assert lessons(filter) == before | {message_id(kept): "ham", message_id(filed): "ham"}
    filter.undo()
    once(user)
    assert lessons(filter) == before


@on_dovecot
def test_an_account_is_learned_and_tested_although_the_store_is_trained(filter, user, once):
    def trade_mail(number):  # This user's good mail is worded like the spam that the store knows.
        return message(text("spam", number), text("spam", -number, 4), f"trader{number}@desk.example", number)

    user.add("INBOX", [*hams(60), *map(trade_mail, range(1, 5))], SEEN)
    assert "only tagged" in said(once(user))
    assert filter.status().messages["ham"] == 150 + 64
    user.add("INBOX", [trade_mail(9)])
    once(user)
    assert user.mail("Junk") == []


@pytest.mark.parametrize(("folder", "flags"), [("INBOX", []), ("Projects", SEEN)])
def test_an_account_with_nothing_to_learn_is_tested_on_what_it_keeps(filter, user, once, folder, flags):
    user.add(folder, spams(30), flags)  # This user's good mail is worded like the spam that the store knows.
    assert "only tagged" in said(once(user))
    user.add("INBOX", spams(1, 100))
    once(user)
    assert user.mail("Junk") == []
    user.add("INBOX", hams(20), [r"\Answered"])
    assert "now goes to Junk" in said(once(user))


@on_dovecot
def test_an_inbox_that_is_full_of_unread_spam_is_filtered(filter, user, once):
    user.add("INBOX", spams(30) + hams(10))
    once(user)
    user.add("INBOX", spams(1, 100))
    once(user)
    assert user.mail("Junk") == spams(1, 100)


@on_dovecot
def test_the_test_leaves_out_the_sender_and_not_just_the_message(filter, user, once):
    wording = text("spam", 1)
    user.add("INBOX", [*hams(60), *(message(f"{wording} {n}", sender="a@b.example", number=n) for n in range(9))], SEEN)
    assert "9 of your 69" in said(once(user))


@pytest.mark.parametrize("user", ["Maildir"], indirect=True)
@pytest.mark.parametrize(("hammy_words", "ends"), [(0, True), (25, False)])
def test_spam_that_was_read_and_left_does_not_fail_the_test_for_ever(
    untrained, user, once, days_pass, hammy_words, ends
):
    """But mail that scores well below most spam may be good, and does."""
    bodies = (
        f"{text('spam', number, 120 - 2 * hammy_words)} {text('ham', number, hammy_words)}"
        for number in range(700, 704)
    )
    left = [message(body, text("spam", n, 4), f"left{n}@offers.example", n) for n, body in enumerate(bodies)]
    user.add("INBOX", hams(200) + left, SEEN)
    user.add("Junk", spams(200))
    assert "only tagged" in said(once(user))
    days_pass(15)
    user.add("Junk", spams(1, 900))
    assert ("now goes to Junk" in said(once(user))) == ends


def test_a_second_account_is_learned_too(untrained, imap, once):
    home, work = imap("home"), imap("work")
    home.add("INBOX", hams(40), SEEN)
    home.add("Junk", spams(40))
    once(home)
    receipts = [typical("receipts", number) for number in range(60)]
    work.add("INBOX", receipts[:40], SEEN)
    assert "Tested on your 40" in said(once(work))
    work.add("INBOX", receipts[40:] + spams(1, 100))
    once(work)
    assert work.mail("Junk") == spams(1, 100)


def test_read_mail_is_never_moved(filter, user, once):
    rescued, unread = spams(2)
    once(user)
    user.add("Junk", [rescued])
    user.drag("Junk", "INBOX", [rescued])
    user.flag("INBOX", [rescued], r"\Seen")
    user.add("INBOX", [unread])
    once(user)
    assert (user.mail("INBOX"), user.mail("Junk"), user.flags("INBOX", rescued)) == ([rescued], [unread], {r"\Seen"})


@pytest.mark.parametrize("folder", ["Junk", "Trash"])
def test_unread_mail_that_was_brought_back_while_watch_was_off_stays(filter, user, once, folder):
    earlier, rescued, later = spams(3)
    once(user)
    user.add("INBOX", [earlier], days_ago=0.3)
    user.add(folder, [rescued], days_ago=0.2)
    user.add("INBOX", hams(1), days_ago=0.1)
    time.sleep(2.1)  # A Maildir tells the order by its files' times.
    user.drag(folder, "INBOX", [rescued])
    user.add("INBOX", [later])
    once(user)
    assert user.mail("Junk") == [earlier, later]


@on_dovecot
def test_dovecots_own_maildir_tells_a_rescue_even_after_later_mail_was_read(filter, user, once):
    earlier, rescued = spams(2)
    maildir = SimpleNamespace(account_name=str(user.server.home / "mail" / user.name))
    user.add("INBOX", hams(1, 1), SEEN, days_ago=1)
    once(maildir)
    user.add("INBOX", [earlier], days_ago=0.3)
    user.add("Junk", [rescued], days_ago=0.2)
    user.add("INBOX", hams(1), days_ago=0.1)
    user.drag("Junk", "INBOX", [rescued])
    user.flag("INBOX", hams(1), SEEN[0])
    once(maildir)
    assert user.mail("Junk") == [earlier]


@pytest.mark.parametrize("user", ["Maildir"], indirect=True)
def test_mail_that_was_rescued_on_the_server_stays_in_a_synced_maildir(filter, user, once):
    earlier, rescued, later = spams(3)
    once(user)
    for uid, (raw, hours_ago) in enumerate([(earlier, 7), (hams(1)[0], 2), (rescued, 5), (later, 0)], 8):
        (file := user.root / "new" / f"1772409600.{uid}.laptop,U={uid}").write_bytes(raw)
        os.utime(file, (time.time() - hours_ago * 3600,) * 2)
    once(user)
    assert sorted(user.mail("Junk")) == sorted([earlier, later])


@pytest.mark.parametrize("user", ["Maildir"], indirect=True)
def test_files_that_a_mail_program_renamed_together_are_all_new(filter, user, once):
    once(user)
    for number, raw in enumerate(spams(4)):
        user.add("INBOX", [raw], days_ago=0.4 - number / 10)
    for file in sorted((user.root / "new").iterdir(), reverse=True):
        file.rename(user.root / "cur" / f"{file.name}:2,")
    once(user)
    assert user.mail("Junk") == spams(4)


def test_imported_and_restored_mail_is_not_judged(filter, user, once):
    imported, yesterdays, trashed_before, trashed_since, new = spams(5)
    user.add("Trash", [trashed_before])
    once(user)
    user.add("Trash", [trashed_since])
    once(user)
    user.add("INBOX", [imported], days_ago=400)
    user.add("INBOX", [yesterdays], days_ago=0.5)
    user.drag("Trash", "INBOX", [trashed_before, trashed_since])
    user.add("INBOX", [new])
    assert [event.judgement.id for event in once(user) if event.judgement] == [message_id(new)]
    assert user.mail("Junk") == [new]


def test_an_import_that_is_dated_today_shows_by_its_received_lines(filter, user, once):
    def received(label, number, days_ago):
        return typical(label, number, [f"Received: by {SERVER}; {formatdate(time.time() - days_ago * 86400)}"])

    imported, new = received("spam", 1, 400), received("spam", 2, 0)
    user.add("INBOX", [received("ham", number, 0) for number in range(20)])
    once(user)
    user.add("INBOX", [imported, new])
    once(user)
    assert user.mail("Junk") == [new]


def test_mail_that_came_while_watch_was_off_for_weeks_is_new(filter, user, once, days_pass):
    once(user)
    user.add("INBOX", spams(1))
    days_pass(30)
    once(user)
    assert user.mail("Junk") == spams(1)


@pytest.mark.parametrize("how", ["drag", "undo", "mark ham"])
def test_taking_a_drag_back_returns_the_copies_that_followed_it(filter, user, once, how):
    wording = text("ham", 7, 150)
    first, *copies, later = (message(f"Dear {n}, {wording}", sender=f"{n}@else.example", number=n) for n in range(7))
    once(user)
    user.add("INBOX", [first, *copies])
    once(user)
    user.drag("INBOX", "Junk", [first])
    once(user)
    if how != "undo":
        user.add("INBOX", [later])
        once(user)
        copies.append(later)
    assert sorted(user.mail("Junk")) == sorted([first, *copies])
    if how == "drag":
        user.drag("Junk", "INBOX", [first])
        once(user, dry_run=True)
        assert user.mail("INBOX") == [first]
    else:
        filter.undo() if how == "undo" else filter.mark("ham", first)
    once(user), once(user)
    assert set(user.mail("INBOX")) - {first} == set(copies)


def test_copies_that_were_only_tagged_lose_the_tag_with_the_mark(filter, user, once):
    first, copy = (message(f"Dear {n}, {text('ham', 7, 150)}", sender=f"{n}@else.example", number=n) for n in range(2))
    once(user)
    user.add("INBOX", [copy])
    filter.mark("spam", first)
    once(user, tag_only=True)
    assert user.flags("INBOX", copy) == {"spamfilter-spam"}
    filter.undo()
    once(user, tag_only=True)
    assert user.flags("INBOX", copy) == set()


def test_spam_that_is_dragged_to_junk_while_watch_is_off_is_learned(filter, user, once):
    once(user)
    user.add("INBOX", spams(1))
    user.drag("INBOX", "Junk", spams(1))
    once(user)
    assert lessons(filter)[message_id(spams(1)[0])] == "spam"


def test_mail_in_junk_that_looks_good_is_learned_only_once_it_has_stayed(filter, user, once, days_pass):
    doubtful = message(text("ham", 1), text("ham", 2, 4), "new@example.org")
    once(user)
    user.add("Junk", [doubtful])
    once(user)
    assert message_id(doubtful) not in lessons(filter)
    days_pass(4)
    once(user)
    assert lessons(filter)[message_id(doubtful)] == "spam"


def test_it_starts_by_itself_once_junk_fills(untrained, user, once):
    early, late = spams(2, 100)
    user.add("INBOX", hams(40), SEEN)
    once(user)
    user.add("INBOX", [early])
    once(user)
    assert user.flags("INBOX", early) == set()
    user.add("Junk", spams(40))
    assert "now goes to Junk" in said(once(user))
    user.add("INBOX", [late])
    once(user)
    assert user.mail("Junk")[40:] == [late]


def test_a_known_sender_is_not_learned_from_junk_but_a_forgery_is(untrained, user, once):
    junked, plain = everyday("friend", 100, 3), typical("ham", 7)
    forged = re.sub(rb"spf=pass.*", b"spf=fail; dmarc=fail", everyday("friend", 101, 3))
    user.add("INBOX", [*several("friend", 30, senders=10), typical("ham", 0)], SEEN)
    user.add("Junk", [junked, plain, forged], days_ago=10)
    once(user)
    assert [id for id, label in lessons(untrained).items() if label == "spam"] == [message_id(forged)]


def test_a_rescue_brings_back_the_senders_mail_and_spares_what_follows(filter, user, once):
    junked, first, second, third, strangers = (typical("spam", number) for number in (0, 7, 14, 21, 1))
    once(user)
    user.add("Junk", [junked])
    user.add("INBOX", [first, second, strangers])
    once(user)
    assert user.mail("INBOX") == []
    user.drag("Junk", "INBOX", [junked])
    user.add("INBOX", [third])
    once(user), once(user)
    assert user.mail("Junk") == [strangers]


def test_our_own_moves_teach_nothing_after_a_restore(filter, user, once, tmp_path):
    filter.backup(tmp_path / "backup")
    once(user)
    user.add("INBOX", spams(3))
    once(user)
    filter.restore(tmp_path / "backup")
    once(user)
    assert filter.status().messages["spam"] == 150


def test_tag_only_never_moves_and_what_it_tagged_makes_no_sender_known(filter, user, once, days_pass):
    once(user)
    user.add("INBOX", spams(1))
    once(user, tag_only=True)
    assert user.flags("INBOX", spams(1)[0]) == {"spamfilter-spam"}
    days_pass(4)
    once(user, tag_only=True)
    (health,) = filter.account_health()
    assert (health.moves, health.tagged, health.problems) == (False, 1, [])
    assert not filter.store.models.judge("").history.has_accepted("sender0@offers.example")


def test_a_first_dry_run_shows_verdicts(untrained, user, once):
    user.add("INBOX", hams(40), SEEN)
    user.add("Junk", spams(40))
    user.add("INBOX", spams(1, 100))
    actions = [event.action for event in once(user, dry_run=True) if event.judgement]
    assert actions == ["kept"] * 40 + ["moved"]
    assert (len(user.mail("Junk")), lessons(untrained)) == (40, {})


@on_dovecot
def test_an_account_is_prepared_with_progress_and_nothing_moves(untrained, user):
    user.add("INBOX", hams(40), SEEN)
    user.add("Junk", spams(40))
    user.add("INBOX", spams(1, 100))
    shares = []
    done = untrained.prepare_account("home", lambda share, _: shares.append(share))
    assert (done.learned, done.objection, done.latest[0].verdict) == ({"ham": 40, "spam": 40}, None, "spam")
    assert shares == sorted(shares) != []
    assert len(user.mail("Junk")) == 40


def test_the_digest_is_weekly_plain_and_neither_judged_nor_learned(filter, user, once, days_pass):
    linking = message(text("spam", 1), "win http://a.example/x, www.b.example or c.example", "x@offers.example")
    once(user, digest=True)
    user.add("INBOX", [linking])
    once(user, digest=True)
    (digest,) = user.mail("INBOX")
    parsed = message_from_bytes(digest, policy=policy.default)
    assert parsed.get_content_type() == "text/plain"
    assert message_id(linking)[:10] in parsed.get_content()
    assert not re.search(r"://|www|\.example", parsed.get_content())

    before = lessons(filter)
    user.add("INBOX", spams(1, 5))
    user.flag("INBOX", [digest], r"\Flagged")
    assert [event.action for event in once(user, digest=True)] == ["moved"]
    assert (list(filter.scan(user.inbox)), filter.train(ham=user.inbox).learned) == ([], {})
    user.drag("INBOX", "Junk", [digest])
    days_pass(7)
    once(user, digest=True)
    assert (len(user.mail("INBOX")), lessons(filter)) == (1, before)
