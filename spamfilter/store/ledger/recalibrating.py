"""The step of the migration to format 2 that fits the thresholds anew. Wrong labels could bend those of format 1."""

import json
import sqlite3
from contextlib import suppress

from spamfilter.judging.calibration import SAMPLE, Calibration
from spamfilter.judging.lessons import Lesson, calibration_of
from spamfilter.store.database import BEYOND_ANY_ROW
from spamfilter.store.ledger.records import LESSON_COLUMNS


def recalibrate(connection: sqlite3.Connection) -> None:
    """Earlier thresholds too, as `undo` goes back to them. Those that were equal stay equal."""
    states = connection.execute("SELECT number, state FROM changes WHERE state IS NOT NULL ORDER BY number DESC")
    refitted: dict[str, Calibration] = {}
    held_until = BEYOND_ANY_ROW
    for number, text in states.fetchall():
        with suppress(ValueError, LookupError, TypeError):  # Damaged settings are reported when they are read.
            state = json.loads(text)
            if (old_fit := repr(state["fit"])) not in refitted:
                refitted[old_fit] = calibration_of(_lessons_before(connection, held_until))
            state["fit"][-1] = refitted[old_fit]
            connection.execute("UPDATE changes SET state = ? WHERE number = ?", (json.dumps(state), number))
        held_until = number


def _lessons_before(connection: sqlite3.Connection, change: int) -> list[Lesson]:
    """A fair sample of the site's, as ids are hashes."""
    sql = f"""SELECT {LESSON_COLUMNS} FROM lessons INDEXED BY lessons_by_id
        WHERE user = '' AND since < ?1 AND (until IS NULL OR until >= ?1) ORDER BY id LIMIT ?2"""
    return list(map(Lesson._make, connection.execute(sql, (change, SAMPLE))))
