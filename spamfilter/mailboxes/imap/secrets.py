"""Passwords and tokens: fetched for each login, and never written down by us."""

import os
import subprocess
from contextlib import suppress

from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes.imap.accounts import Account

_PATIENCE = 120
"""Seconds for a command, which may have to ask for a passphrase."""
_NO_KEYRING = "There is no system keyring to use. Add the account with --password-command or --password-env."


def secret_of(account: Account) -> str:
    """The account's password or token, as it is now. Raises `SpamfilterError` if there is none to be had."""
    if command := account.token_command or account.password_command:
        return _run(command, f"The {'token' if account.token_command else 'password'} command of {account.name}")
    if account.password_env:
        if not os.environ.get(account.password_env):
            raise SpamfilterError(f"${account.password_env} should hold the password of {account.name}. Set it.")
        return os.environ[account.password_env]
    import keyring

    try:
        password = keyring.get_password(*_entry(account))
    except keyring.errors.KeyringError as error:
        raise SpamfilterError(_NO_KEYRING) from error
    if not password:
        raise SpamfilterError(f"The keyring has no password for {account.name}. Run `spamfilter account add` again.")
    return password


def require_keyring() -> None:
    """Raises `SpamfilterError` if there is no keyring that would keep a password."""
    import keyring

    if keyring.get_keyring().priority <= 0:  # The stand-ins that refuse or drop everything.
        raise SpamfilterError(_NO_KEYRING)


def keep_in_keyring(account: Account, password: str) -> None:
    import keyring

    try:
        keyring.set_password(*_entry(account), password)
    except keyring.errors.KeyringError as error:
        raise SpamfilterError(_NO_KEYRING) from error


def drop_from_keyring(account: Account) -> None:
    import keyring

    with suppress(keyring.errors.KeyringError):
        keyring.delete_password(*_entry(account))


def _entry(account: Account) -> tuple[str, str]:
    return f"spamfilter {account.name} {account.host}", account.user


def _run(command: str, title: str) -> str:
    """The first line that a command prints. Errors quote neither the command nor its output, which may be secret."""
    try:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE, check=False
        )
    except subprocess.TimeoutExpired:
        raise SpamfilterError(f"{title} did not end within {_PATIENCE} s. Try it in a shell.") from None
    line = done.stdout.partition(b"\n")[0].removesuffix(b"\r")
    if done.returncode or not line:
        outcome = f"failed with status {done.returncode}" if done.returncode else "printed nothing"
        raise SpamfilterError(f"{title} {outcome}. Try it in a shell.")
    return line.decode(errors="replace")
