import os
import sqlite3
from contextlib import closing

import pytest

from spamfilter import Filter
from spamfilter.errors import SpamfilterError
from spamfilter.store.ledger.tables import all_tables
from tests.mail import examples, hams, rows, write_mbox
from tests.store.probes import PROBES, execute, overwrite, scores


@pytest.fixture
def backup(trained, tmp_path):
    trained.mark("spam", PROBES[0])
    trained.for_user("bob").mark("ham", PROBES[5])
    trained.configure(strictness=7)
    trained.backup(tmp_path / "backup")
    return tmp_path / "backup"


def test_restore_gives_the_same_scores_history_and_settings(trained, db, backup, tmp_path):
    with Filter(tmp_path / "new") as new:
        assert new.restore(backup) is None
        for user in "", "bob":
            assert scores(new.path, user) == scores(db, user)
            assert new.for_user(user).history() == trained.for_user(user).history()
        assert new.status().strictness == 7
        for filter in new, trained:
            filter.undo(2)
        assert scores(new.path) == scores(db)
        assert new.check().repaired == []


def test_any_file_name_will_do(trained, db, tmp_path):
    name = "備份 #1 100%?" + os.fsdecode(b"\xe9")
    trained.backup(tmp_path / f"{name}.backup")
    Filter(tmp_path / name).restore(tmp_path / f"{name}.backup")
    assert scores(tmp_path / name) == scores(db)


def test_a_backup_is_one_private_file_that_plain_sqlite_reads(backup):
    assert [path.name for path in backup.parent.glob("backup*")] == ["backup"]
    assert backup.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(backup)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    assert tables == {table.name for table in all_tables()}


def test_backup_does_not_wait_for_a_writer(trained, db, tmp_path, run):
    with trained.store.ledger.transaction(write=True):
        trained.mark("receipts", PROBES[0])
        run("backup", tmp_path / "backup")
    assert rows(run("restore", tmp_path / "backup", "--format", "jsonl"))[0]["messages"] == {"ham": 40, "spam": 40}


def test_restore_reaches_a_running_filter_and_keeps_what_it_replaces(trained, db, backup, tmp_path):
    old = scores(db)
    trained.learn(examples(30, 100))
    new = scores(db)
    with Filter(db) as other:
        kept = other.restore(backup)
    assert [(one.verdict, one.score) for one in trained.classify_many(PROBES)] == old
    assert str(kept) in trained.status().advice[-1]
    assert trained.restore(kept) is None
    assert scores(db) == new


def test_restore_sets_a_damaged_ledger_aside(trained, db, backup):
    expected = scores(db)
    trained.close()
    overwrite(db / "ledger.sqlite", 0, 20000)
    damaged = (db / "ledger.sqlite").read_bytes()
    assert trained.restore(backup).read_bytes() == damaged
    assert scores(db) == expected


def test_a_damaged_ledger_never_replaces_a_good_backup(trained, db, backup):
    good = backup.read_bytes()
    execute(db / "ledger.sqlite", "DELETE FROM excerpts WHERE rowid = 1")
    with pytest.raises(SpamfilterError, match=r"ledger\.sqlite is damaged"):
        trained.backup(backup)
    assert backup.read_bytes() == good


def test_backup_replaces_only_a_backup(trained, db, backup, tmp_path):
    mbox = write_mbox(tmp_path / "Inbox", PROBES)
    for path in mbox, tmp_path, db / "ledger.sqlite":
        with pytest.raises(SpamfilterError, match="is not a backup"):
            trained.backup(path)
    with pytest.raises(SpamfilterError, match=r"Cannot write.*No such file"):
        trained.backup(tmp_path / "missing" / "backup")
    with pytest.raises(SpamfilterError, match="is empty"):
        Filter(tmp_path / "mistyped").backup(backup)
    assert trained.backup(backup) == backup.stat().st_size


def test_an_empty_store_can_be_backed_up_and_checked(db, tmp_path):
    with Filter(db) as filter:
        assert filter.check().messages == 0
        filter.backup(tmp_path / "backup")
        filter.restore(tmp_path / "backup")
        assert filter.status().messages == {"ham": 0, "spam": 0}


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_bytes(b""), "is not a backup"),
        (lambda path: write_mbox(path, PROBES), "is not a backup"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9000]), "backup .* is damaged"),
        (lambda path: overwrite(path, path.stat().st_size // 2, 20000), "backup .* is damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 7"), "newer version"),
    ],
)
def test_a_bad_backup_changes_nothing(trained, db, backup, harm, cause):
    trained.mark("spam", PROBES[1])
    expected = scores(db)
    harm(backup)
    with pytest.raises(SpamfilterError, match=cause):
        trained.restore(backup)
    assert scores(db) == expected


def test_restore_keeps_a_ledger_whose_only_news_is_a_users_name(db, tmp_path):
    with Filter(db) as filter:
        filter.for_user("ann").mark("ham", hams(1)[0])
        filter.mark("ham", hams(1, 1)[0])
        filter.backup(tmp_path / "backup")
        assert filter.restore(tmp_path / "backup") is None
        filter.rename_user("ann", "anna")
        assert filter.restore(tmp_path / "backup").exists()


def test_restore_remembers_what_the_user_has_rescued(db, backup):
    with Filter(db) as filter:
        filter.store.watchlog.set_rescued("", ["abc"], True)
        filter.restore(backup)
        assert filter.store.watchlog.rescued("", ["abc", "def"]) == {"abc"}
