"""What makes a folder a Maildir, and the names of the files in it."""

# pathlib would cost as much as reading the message.
# ruff: noqa: PTH112, PTH116, PTH208

import os
import re


def is_maildir(path: str) -> bool:
    """Whether `path` is a Maildir. Archivers and git drop the empty ones among cur/, new/ and tmp/."""
    if not os.path.isdir(f"{path}/cur"):
        if not os.path.isdir(f"{path}/new"):
            return False
        return all(
            name in ("new", "tmp", "maildirfolder") or name.startswith((".", "dovecot")) for name in os.listdir(path)
        )
    if os.path.isdir(f"{path}/new") or os.path.isdir(f"{path}/tmp"):
        return True
    from spamfilter.mailboxes.files.tree import has_message_name

    files = (name for name in os.listdir(path) if not os.path.isdir(f"{path}/{name}"))
    return not any(has_message_name((), name) or name.lower().endswith(".mbox") for name in files)


def split_name(name: str) -> tuple[str, str, str]:
    """A file's name as its stable unique part, the mark before its flags (such as `:2,`), and its flags."""
    unique, mark, flags = name.partition(":2,")
    if not mark and (other := re.search(r"[;!]2,(?=[A-Za-z,]*$)", name)):  # Where a colon is not allowed.
        unique, mark, flags = name[: other.start()], other[0], name[other.end() :]
    if ",U=" in unique:  # mbsync adds its folder's UID by renaming.
        unique = re.sub(r",U=\d+", "", unique)
    return unique, mark, flags


def list_messages(path: str) -> dict[str, str]:
    """Key -> place, such as `cur/NAME`. A rename can hide a file from a listing, so one that raced is made again."""
    places: dict[str, str] = {}
    for _ in range(3):
        before = changed_at(path)
        places |= _list_once(path)
        if changed_at(path) == before:
            break
    return places


def changed_at(path: str) -> list[int]:
    return [os.stat(f"{path}/{part}").st_mtime_ns for part in ("new", "cur") if os.path.isdir(f"{path}/{part}")]


def _list_once(path: str) -> dict[str, str]:
    places: dict[str, str] = {}
    for part in ("new", "cur"):  # The direction in which files travel, so that none slips between the two.
        for name in sorted(os.listdir(f"{path}/{part}")) if os.path.isdir(f"{path}/{part}") else ():
            if not name.startswith("."):
                key, place = split_name(name)[0], f"{part}/{name}"
                twin = key in places and os.path.lexists(f"{path}/{places[key]}") and os.path.lexists(f"{path}/{place}")
                places[place if twin else key] = place
    return places
