"""The store's folder, which only its owner may read."""

import re
import stat
from contextlib import suppress
from pathlib import Path

from spamfilter.errors import SpamfilterError

DATABASE_NAMES = "ledger.sqlite", "recent.sqlite", "watch.sqlite", "outbox.sqlite"
_OURS = re.compile(rf"({'|'.join(DATABASE_NAMES)}).*|.+\.(counts|secret|lock)|accounts\.ini.*|joined\..+|users")


class UnusableError(SpamfilterError):
    """The store's files cannot be written or read for now."""


def make_private_folder(folder: Path) -> None:
    """A folder that exists is closed to others too, unless it also serves another purpose, as /tmp or ~ does."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    mode = folder.stat().st_mode
    if mode & 0o077 and not mode & stat.S_ISVTX and all(_OURS.fullmatch(path.name) for path in folder.iterdir()):
        with suppress(PermissionError):
            folder.chmod(0o700)


def cannot_use(folder: Path, cause: object) -> UnusableError:
    if isinstance(cause, OSError):
        cause = cause.strerror or cause
    return UnusableError(f"Cannot write or read the store {folder}: {cause}. Check its permissions and free space.")
