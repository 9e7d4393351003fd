"""The order in which messages entered a Maildir. Their own dates do not tell: a move keeps those."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spamfilter.mailboxes.maildir.listing import split_name

_ONE_GO_NS = 2 * 10**9
"""A mail program renames a folder's new files together, in any order."""
_NOT_YET_NUMBERED = sys.maxsize


def ranks(folder: Path, places: Mapping[str, str], renamed: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
    """By the UID that a server or a sync program has given each key, and else by when its file was last renamed."""
    uids = _dovecots_uids(folder) | _synced_uids(places)
    found: dict[str, tuple[int, ...]] = {}
    goes = previous = 0
    for key in sorted(renamed, key=renamed.__getitem__):
        goes += renamed[key] - previous > _ONE_GO_NS
        previous = renamed[key]
        found[key] = uids.get(key, _NOT_YET_NUMBERED), goes
    return found


def _dovecots_uids(folder: Path) -> dict[str, int]:
    with suppress(OSError):
        listed = re.findall(r"\n(\d{1,10}) [^:\n]*:(.+)", os.fsdecode((folder / "dovecot-uidlist").read_bytes()))
        return {split_name(name)[0]: int(uid) for uid, name in listed}
    return {}


def _synced_uids(places: Mapping[str, str]) -> dict[str, int]:
    """mbsync and OfflineIMAP put them in the files' names."""
    return {key: int(uid[1]) for key, place in places.items() if (uid := re.search(r",U=(\d+)", place))}
