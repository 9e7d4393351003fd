import shutil

import pytest

from spamfilter import Filter, SpamfilterError
from spamfilter.mailboxes.maildir.accounts import find_accounts
from tests.engine.learning.test_sharing import copy
from tests.engine.test_users import traces
from tests.mail import hams, message, rows, spams, text, write_maildir

USERS = 8


@pytest.fixture
def vmail(tmp_path):
    for user in range(USERS):
        keep(tmp_path / "vmail", user, ".Archive", hams(10, 100 * user))
        keep(tmp_path / "vmail", user, ".Junk", spams(10, 100 * user))
    return tmp_path / "vmail"


@pytest.fixture
def site(db, vmail):
    with Filter(db, workers=1) as filter:
        assert filter.train_from_users(vmail).training.learned == {"ham": 80, "spam": 80}
        yield filter


def keep(vmail, user, folder, messages):
    """Put these in place of what the folder holds."""
    maildir = write_maildir(vmail / "example.org" / f"User{user}" / "Maildir", [])
    shutil.rmtree(maildir / folder, ignore_errors=True)
    write_maildir(maildir / folder, messages)


def scores(filter):
    return [seen.score for seen in filter.classify_many(hams(10, 5000) + spams(10, 5000))]


def label_of(site, raw):
    lesson = site.store.ledger.lessons("").get(site.classify(raw).id)
    return lesson and lesson.label


def test_the_command_learns_only_what_is_new(site, vmail, run):
    assert [seen.verdict for seen in site.classify_many(hams(1, 5000) + spams(1, 5000))] == ["ham", "spam"]
    keep(vmail, 0, ".Archive.2026", hams(2, 3000))
    for folder in ".Archive.Spam", ".Trash", ".Lists":
        keep(vmail, 0, folder, hams(2, 3100))
    (done,) = rows(run("users", "train", vmail, "--format", "jsonl"))
    assert (done["learned"], done["users"], done["distrusted"]) == ({"ham": 2}, USERS, [])
    assert "nothing new" in run("users", "train", f"{vmail}/*/*/Maildir").out
    assert rows(run("users", "list", "--format", "jsonl"))[0]["given"] == 22


def test_two_users_who_file_everything_wrongly_change_nothing(site, vmail, tmp_path):
    for liar in "a", "b":
        keep(vmail, liar, ".Junk", hams(300, 2000))
        keep(vmail, liar, ".Archive", spams(300, 2000))
    with Filter(tmp_path / "other", workers=1) as other:
        done = other.train_from_users(vmail)
        assert scores(other) == scores(site)
    assert done.distrusted == ["usera@example.org", "userb@example.org"]
    assert site.train_from_users(vmail).training.change is None


def test_a_few_wrong_labels_are_left_out(site, vmail):
    keep(vmail, 0, ".Junk", [*spams(11), *hams(1, 2000)])
    keep(vmail, 0, ".Archive", [*hams(11), *spams(1, 2000)])
    done = site.train_from_users(vmail)
    assert done.training.learned == {"ham": 1, "spam": 1} and not done.distrusted
    assert label_of(site, hams(1, 2000)[0]) is label_of(site, spams(1, 2000)[0]) is None


@pytest.mark.parametrize("is_archived_first", [True, False])
def test_one_archived_copy_does_not_overrule_many_in_junk(site, vmail, is_archived_first):
    keep(vmail, 0, ".Archive.Kept", [copy(0)])
    if is_archived_first:
        assert site.train_from_users(vmail).training.learned == {"ham": 1}
    for user in range(1, USERS):
        keep(vmail, user, ".Junk.New", [copy(0), copy(user)])
    assert site.train_from_users(vmail).training.learned == {"spam": USERS}
    assert label_of(site, copy(0)) == "spam" and site.train_from_users(vmail).training.change is None


def test_a_newsletter_that_others_archive_is_not_learned_as_spam(site, vmail):
    for user in range(3):
        keep(vmail, user, ".Junk.New", [copy(user)])
        keep(vmail, user + 3, ".Archive.News", [copy(user, issue=2)])
    assert site.train_from_users(vmail).training.learned == {"ham": 3}


def test_two_users_cannot_vouch_for_each_other(site, vmail):
    for user in range(2):
        keep(vmail, user, ".Junk.New", [copy(user), copy(user + 10)])
    assert site.train_from_users(vmail).training.change is None
    keep(vmail, 2, ".Junk.New", [copy(2)])
    assert site.train_from_users(vmail).training.learned == {"spam": 5}


def test_what_we_flagged_is_skipped(site, vmail):
    assert site.for_user("anyone").classify_delivery(spams(1, 2000)[0]).verdict == "spam"
    keep(vmail, 0, ".Junk.New", spams(2, 2000))
    done = site.train_from_users(vmail).training
    assert done.learned == {"spam": 1} and done.skipped["that we filed as spam ourselves"] == 1


def test_refiling_withdraws_a_lesson_but_never_the_admins(site, vmail):
    site.learn([(spams(1, 2000)[0], "spam")])
    keep(vmail, 0, ".Junk", spams(9, 1))
    keep(vmail, 0, ".Archive.Kept", [spams(1)[0], spams(1, 2000)[0]])
    assert site.train_from_users(vmail).withdrawn == 1
    assert (label_of(site, spams(1)[0]), label_of(site, spams(1, 2000)[0])) == (None, "spam")


def test_removing_a_user_takes_their_mail_from_the_site(site, vmail, db):
    common = message("quince " + text("ham", 2), number=2)
    keep(vmail, 0, ".Archive.Kept", [message("marmalade " + text("ham", 1)), common])
    keep(vmail, 1, ".Archive.Kept", [common])
    site.train_from_users(vmail)
    assert traces(db, "marmalade") and traces(db, "user0@")
    site.remove_user("User0@example.org")
    assert not traces(db, "marmalade") and not traces(db, "user0@") and label_of(site, common) == "ham"
    assert site.status().messages == {"ham": 71, "spam": 70} and site.check().repaired == []


def test_users_are_found_in_the_usual_layouts(tmp_path):
    for place in "a.example/ann/Maildir", "b.example/ben", "b.example/mail", "cat@c.example/mail", "dan.d/.maildir":
        write_maildir(tmp_path / place, [])
    write_maildir(tmp_path / "dan.d/sock/Maildir", [])
    (tmp_path / "link").symlink_to(tmp_path / "dan.d")
    names = ["ann@a.example", "ben@b.example", "cat@c.example", "dan.d", "mail@b.example"]
    assert list(find_accounts([tmp_path])) == names
    assert list(find_accounts([tmp_path / "a.example/ann/Maildir", tmp_path / "a.example"])) == names[:1]


def test_too_few_users_are_refused(db, vmail):
    with pytest.raises(SpamfilterError, match="It takes 3 users"):
        Filter(db).train_from_users(vmail / "example.org" / "User[01]")
    with pytest.raises(SpamfilterError, match="holds no Maildir"):
        Filter(db).train_from_users(vmail / "missing")
    assert not db.exists()


def test_one_users_archive_makes_a_sender_known_to_that_user_alone(site, vmail):
    def from_shop(label, number):
        stamp = "Authentication-Results: mx.example.org; dmarc=pass header.from=bulk.example"
        return message(text(label, number), sender="deals@bulk.example", number=number, headers=[stamp])

    def reason_for(user):
        return site.for_user(f"user{user}@example.org").classify(from_shop("spam", 9000)).reason

    site.configure(server="mx.example.org")
    for user in range(3):
        assert reason_for(7) == "score"
        keep(vmail, user, ".Archive.Shop", [from_shop("ham", 8000 + user)])
        assert site.train_from_users(vmail).training.learned == {"ham": 1}
        assert reason_for(user) == "known sender"
    assert reason_for(7) == "known sender"
