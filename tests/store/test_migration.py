"""A whole store as release 0.1.0 left it, from model-written mail: marks, users, moves, an account and a watch log."""

import sqlite3
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from spamfilter import Filter
from spamfilter.judging.calibration import Calibration
from spamfilter.store.ledger.schema import FORMAT
from spamfilter.store.ledger.tables import shared_tables
from spamfilter.store.migration import migrate
from tests.mail import hams, spams, write_mbox
from tests.store.probes import contents
from tests.store.test_hindrances import unprivileged, verdicts  # noqa: F401


@pytest.fixture
def old(db):
    with tarfile.open(Path(__file__).parent / "formats" / "1-store.tar.xz") as archive:
        archive.extractall(db, filter="data")
    return db


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def assert_is_whole(db):
    with Filter(db) as filter:
        assert filter.check().repaired == []
        assert filter.classify(hams(1, 502)[0]).verdict == "spam"
        assert filter.for_user("bob").classify(spams(1, 504)[0]).verdict == "ham"
        assert len(list(filter.store.ledger.junked())) == 3


def test_every_row_keeps_its_values_and_its_number(old):
    path, queries = old / "ledger.sqlite", {}
    for table in "changes", "lessons", "tallies", "excerpts", "moves", "correspondents":
        columns = ", ".join(name for (name,) in query(path, f"SELECT name FROM pragma_table_info('{table}')"))
        columns = columns.replace("server, genuine_sender, ", "")  # These are worked out anew from each excerpt.
        columns = columns.replace("state", "json_remove(state, '$.fit[2]')")  # The thresholds are fitted anew.
        sql = f"SELECT rowid, {columns} FROM {table} ORDER BY rowid"
        queries[sql] = query(path, sql)
    Filter(old).store.ledger.labels()
    assert query(path, "PRAGMA user_version") == [(FORMAT,)]
    assert all(rows and query(path, sql) == rows for sql, rows in queries.items())


def test_thresholds_that_wrong_labels_had_bent_are_fitted_anew(old):
    with closing(sqlite3.connect(old / "ledger.sqlite")) as connection, connection:
        connection.execute("UPDATE changes SET state = json_set(state, '$.fit[2][2]', -40, '$.fit[2][3]', 40)")
    with Filter(old) as filter:
        assert [one.verdict for one in filter.classify_many(hams(1, 900) + spams(1, 900))] == ["ham", "spam"]


def test_undo_never_brings_the_old_thresholds_back(old):
    with closing(sqlite3.connect(old / "ledger.sqlite")) as connection, connection:
        connection.execute("UPDATE changes SET state = json_set(state, '$.fit[2][3]', 40)")
    with Filter(old) as filter:
        ledger = filter.store.ledger
        fits = [ledger.state(change.number).fit for change in ledger.changes("")]
        assert len(set(fits)) < len(fits)
        assert max(Calibration(*fit.calibration).spam_from for fit in fits) < 40


def test_the_senders_of_old_lessons_are_known(old):
    with Filter(old) as filter:
        assert filter.store.models.judge("").history.lessons_from("sender1@example.org")


def test_a_migrated_ledger_has_the_shape_of_a_new_one(old, tmp_path):
    for store in old, tmp_path / "new":
        Filter(store).mark("ham", hams(1, 700)[0])
    shape = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    assert query(old / "ledger.sqlite", shape) == query(tmp_path / "new" / "ledger.sqlite", shape)


def test_the_local_records_open_too(old):
    assert_is_whole(old)
    with Filter(old) as filter:
        assert [account.name for account in filter.accounts()] == ["home"]
        assert [progress.started for progress in filter.store.watchlog.progress("").values()] == [True]
        id = filter.classify(hams(1, 600)[0]).id
        assert filter.mark("ham", ids=[id]).change


@pytest.mark.parametrize("name", ["before.backup", "replaced-20260302-1.sqlite"])
def test_an_old_backup_restores_and_stays_as_it_is(old, tmp_path, name):
    before = (old / name).read_bytes()
    Filter(tmp_path / "new").restore(old / name)
    assert_is_whole(tmp_path / "new")
    assert (old / name).read_bytes() == before


def test_forget_reaches_a_ledger_that_was_set_aside_in_the_old_format(old, tmp_path):
    Filter(old).forget(hams(1, 502)[0])
    new = Filter(tmp_path / "new")
    new.restore(old / "replaced-20260302-1.sqlite")
    assert new.classify(hams(1, 502)[0]).verdict == "ham"


def test_a_read_only_store_of_the_old_format_judges(old, tmp_path, unprivileged):  # noqa: F811
    inbox, before = write_mbox(tmp_path / "in.mbox", hams(2, 501) + spams(1, 900)), contents(old)
    for path in *old.iterdir(), old:
        path.chmod(path.stat().st_mode & 0o555)
    try:
        scan = unprivileged("scan", inbox, "--format", "jsonl")
        assert [verdict for verdict, _ in verdicts(scan)] == ["ham", "spam", "spam"]
        assert "read-only" in unprivileged("mark", "ham", inbox, "--all").stderr
    finally:
        old.chmod(0o700)
    assert contents(old) == before


def test_a_kill_halfway_leaves_the_old_format_whole(old):
    script = f"""if True:
        import os, spamfilter, spamfilter.store.ledger.schema as schema
        schema.STEPS[schema.FORMAT].append(lambda connection: os._exit(9))
        spamfilter.Filter({str(old)!r}).status()"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert query(old / "ledger.sqlite", "PRAGMA user_version") == [(1,)]
    assert_is_whole(old)


def test_several_may_open_it_at_once(old):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: Filter(old).store.ledger.labels(), range(4)))
    assert_is_whole(old)


def test_steps_run_once_and_see_the_former_table():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.executescript("CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2); PRAGMA user_version = 1")
        steps = {1: ["DELETE FROM t"], 2: ["UPDATE t SET c = c + (SELECT b FROM old_t)"]}
        for _ in range(2):
            migrate(connection, "CREATE TABLE t (a, c DEFAULT 10)", 2, steps)
        assert connection.execute("SELECT * FROM t").fetchall() == [(1, 12)]


@pytest.mark.parametrize("table", shared_tables(), ids=lambda table: table.name)
def test_each_table_begins_with_the_number_by_which_hosts_know_a_row(db, table):
    Filter(db).store.ledger.create()
    keys = query(db / "ledger.sqlite", f"SELECT cid, type FROM pragma_table_info('{table.name}') WHERE pk")
    assert keys == [(0, "INTEGER")]
    assert set(table.columns.values()) <= {"INTEGER", "REAL", "TEXT", "BLOB"}
