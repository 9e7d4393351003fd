"""Finding the way back: what `undo` does, and what other commands say about it."""

import re
import shlex

import pytest

from spamfilter import Filter
from tests.mail import examples, hams, spams, write_maildir


@pytest.fixture
def filter(db):
    with Filter(db, workers=1) as filter:
        filter.learn(examples(30))
        yield filter


def follow_advice(run, done):
    """Run the `undo` that a command named."""
    words = shlex.split(re.search(r"`([^`]*undo \d[^`]*)`", done.err)[1])
    return run(*words[words.index("undo") :])


def test_undo_stops_at_a_forget_and_names_the_way_past_it(run, filter):
    for raw in spams(2, 100):
        filter.mark("spam", raw)
    for raw in hams(2):
        filter.forget(raw)
    for _ in range(2):
        refusal = run("undo", status=1)
        assert "cannot be undone" in refusal.err
        assert filter.status().messages == {"ham": 28, "spam": 32}
    assert "Undid change 3: marked" in follow_advice(run, refusal).out
    assert "Undid change 2: marked" in run("undo").out
    assert filter.status().messages == {"ham": 28, "spam": 30}
    filter.forget(*hams(1, 2))
    assert "(learned 30 ham, 30 spam), use `undo 1`" in run("undo", status=1).err


def test_a_mark_names_the_undo_for_its_own_store_and_user(run, filter, db):
    marked = run("mark", "spam", "-", "--user", "ann b", input=hams(1)[0])
    assert f"`spamfilter --db {db} undo 2 --user 'ann b'`" in marked.err
    follow_advice(run, marked)
    assert filter.for_user("ann b").status().messages == filter.status().messages == {"ham": 30, "spam": 30}


def test_training_that_was_undone_comes_back_exactly(run, filter):
    mail = hams(3, 100) + spams(3, 100)
    expected = filter.classify_many(mail)
    undone = run("undo")
    assert not filter.status().trained
    follow_advice(run, undone)
    assert filter.classify_many(mail) == expected


def test_undo_says_when_mail_goes_back_to_junk(run, filter, tmp_path):
    maildir = write_maildir(tmp_path / "Maildir", spams(1, 100))
    list(filter.scan(maildir, move=True))
    assert run("undo").out.endswith(" Moved 1 back.\n")
    list(filter.scan(write_maildir(maildir, spams(2, 100)), move=True))
    filter.mark("ham", *spams(1, 101))
    assert run("undo").out.endswith(" Moved 1 back to Junk.\n")
