import pytest

from spamfilter.engine.review import proof
from spamfilter.engine.review.workbench import Workbench
from spamfilter.errors import SpamfilterError
from spamfilter.text.identity import message_id
from tests.engine.review.scenes import PITCH, campaign, holds
from tests.mail import hams, message, spams, write_maildir

LEADER = message_id(campaign()[0])


def test_one_mark_settles_a_group_and_names_all_that_changed(filter):
    mail = campaign() + hams(100, 100) + spams(100, 100)
    before = filter.classify_many(mail)
    bench = Workbench(filter, before)
    done = proof.mark(bench, LEADER, "spam")
    assert (done.shift.before.verdict, done.shift.after.verdict, done.copies(bench)) == ("ham", "spam", 2)
    assert bench.counts()["settled"] == 3
    while bench.catch_up():
        pass
    differing = {
        new.id for old, new in zip(before, filter.classify_many(mail), strict=True) if old.verdict != new.verdict
    }
    assert {shift.after.id for shift in done.others(bench)} == differing - {LEADER} >= set(map(message_id, mail[1:3]))
    assert filter.status().corrections == 1


def test_a_large_group_leaves_the_queue_before_all_of_it_is_judged_again(filter):
    bench = Workbench(filter, filter.classify_many(campaign(300) + spams(2, 100)))
    done = proof.mark(bench, LEADER, "spam")
    assert bench.waiting
    assert len(bench.page().lines) == 2
    while bench.catch_up():
        pass
    assert (done.copies(bench), bench.counts()[""]) == (299, 2)


def test_a_large_group_is_filed_whole(filter, tmp_path):
    inbox = write_maildir(tmp_path / "Maildir", campaign(300))
    assert proof.mark(Workbench(filter, filter.scan(inbox)), LEADER, "spam").moved == 300


def test_ham_settles_only_the_same_senders_copies(filter):
    same_sender = message(f"{PITCH} again", "Following up", "rep0@firm0.example", 950)
    bench = Workbench(filter, filter.classify_many([*campaign(), same_sender]))
    assert proof.mark(bench, LEADER, "ham").copies(bench) == 1
    assert bench.counts()[""] == 2


def test_a_group_is_filed_and_comes_back(filter, tmp_path):
    good = hams(2, 100)
    inbox = write_maildir(tmp_path / "Maildir", campaign() + good)
    bench = Workbench(filter, filter.scan(inbox))
    assert len(holds(inbox)) == 5
    for _ in range(2):
        assert proof.mark(bench, LEADER, "spam").moved == 3
        assert (holds(inbox), holds(inbox / ".Junk")) == (sorted(good), sorted(campaign()))
        assert proof.undo(bench).moved == 3
        assert holds(inbox) == sorted(campaign() + good)


def test_a_copy_that_the_user_flagged_is_filed_only_by_its_own_mark(filter, tmp_path):
    inbox, flagged = write_maildir(tmp_path / "Maildir", campaign()), campaign()[1]
    (file,) = (path for path in inbox.glob("???/*") if path.read_bytes() == flagged)
    file.rename(inbox / "cur" / "flagged:2,F")
    bench = Workbench(filter, filter.scan(inbox))
    assert (proof.mark(bench, LEADER, "spam").moved, holds(inbox)) == (2, [flagged])
    assert (proof.mark(bench, message_id(flagged), "spam").moved, holds(inbox)) == (1, [])


def test_mail_on_imap_is_filed_though_every_move_renumbers_it(filter, imap):
    user, good = imap(), hams(2, 100)
    user.add("INBOX", campaign() + good)
    bench = Workbench(filter, filter.scan("imap:home/INBOX"))
    for _ in range(2):
        proof.mark(bench, LEADER, "spam")
        assert (user.mail("INBOX"), sorted(user.mail("Junk"))) == (good, sorted(campaign()))
        proof.undo(bench)
        assert (len(user.mail("INBOX", "UNSEEN")), user.mail("Junk")) == (5, [])


def test_marking_a_forgery_leaves_the_real_senders_mail_in_the_inbox(filter, tmp_path):
    def receipt(number, result):
        stamp = f"Authentication-Results: mx.example.net; dmarc={result} header.from=shop.example"
        return message(f"{PITCH} {number}", "Your order", "orders@shop.example", number, [stamp])

    real, forged = receipt(1, "pass"), receipt(2, "fail")
    inbox = write_maildir(tmp_path / "Maildir", [real, forged])
    proof.mark(Workbench(filter, filter.scan(inbox)), message_id(forged), "spam")
    assert (holds(inbox), holds(inbox / ".Junk")) == ([real], [forged])


def test_mail_that_a_scan_moved_is_found_again(filter, tmp_path):
    (raw,) = spams(1, 100)
    inbox = write_maildir(tmp_path / "Maildir", [raw])
    list(filter.scan(inbox, move=True))
    bench = Workbench(filter)
    for label, folder in ("ham", inbox), ("spam", inbox / ".Junk"), ("ham", inbox):
        assert proof.mark(bench, message_id(raw), label).moved == 1
        assert holds(folder) == [raw]


def test_the_lesson_stands_when_filing_fails(filter, tmp_path):
    inbox = write_maildir(tmp_path / "Maildir", campaign())
    bench = Workbench(filter, filter.scan(inbox))
    inbox.rename(tmp_path / "elsewhere")
    done = proof.mark(bench, LEADER, "spam")
    assert "Maildir" in done.trouble
    assert (done.moved, done.shift.after.verdict, len(holds(tmp_path / "elsewhere"))) == (0, "spam", 3)


def test_undo_restores_scores_and_never_reaches_the_training_unasked(filter):
    bench = Workbench(filter, filter.classify_many(campaign()))
    scores = bench.pile.state["score"].tolist()
    proof.mark(bench, LEADER, "spam")
    assert proof.undo(bench).shift.after.verdict == "ham"
    assert bench.pile.state["score"].tolist() == scores
    with pytest.raises(SpamfilterError, match="no correction"):
        proof.undo(bench)
    proof.undo(bench, 1)
    assert not filter.status().trained


def test_the_history_counts_each_repeat_once(filter):
    mail = campaign(5)
    filter.mark("spam", mail[0])
    filter.mark("spam", spams(1, 100)[0])
    filter.classify_many(mail[1:4], remember=True)
    records, has_more = proof.records(Workbench(filter, filter.classify_many(mail[3:])), 1)
    assert ([record.caught for record in records], has_more) == ([0, 4, None], False)
