import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.advice import pasteable
from spamfilter.cli.judgements import SHORT_ID, percent
from spamfilter.cli.options import open_filter, user_option
from spamfilter.cli.output import fit, format_option, plain, print_rows

if TYPE_CHECKING:
    from spamfilter.engine.status import Status
    from spamfilter.engine.watching.health import AccountHealth
    from spamfilter.engine.watching.protection import Protection

_STATES = {
    "moving": "new spam in {} goes to Junk",
    "tagging": "new spam in {} is tagged, not moved",
    "untrained": "there is too little training to judge {}",
    "stopped": "nothing is watching {}",
    "failing": "{} cannot be watched (see below)",
}


@click.command("status")
@click.option("--verbose", "-v", is_flag=True, help="Also show the model and its thresholds.")
@user_option
@format_option
def command(verbose: bool, form: str) -> None:
    """Show whether your mail is protected, and what was done this week.

    \b
    Example:
      spamfilter status
    """
    from spamfilter.engine.watching.protection import protection

    filter = open_filter()
    status, accounts = filter.status(), filter.account_health()
    summary = protection(filter.store, filter.user, accounts, status.trained)
    if form != "table":
        row = status._asdict() | {"store": str(status.store), "shared": status.shared and status.shared._asdict()}
        print_rows([row | {"accounts": list(map(_as_row, accounts)), "protected": summary.is_whole}], form)
        return
    _say(_headline(summary))
    _say(_week(summary, accounts))
    for account in accounts:
        _print_account(account)
    click.echo()
    for name, fact in _facts(status, verbose):
        _say(f"{name + ':':10}{fact}")
    for line in status.advice:
        _say(line)


def _say(line: str) -> None:
    click.echo(plain(pasteable(line)))


def _headline(summary: "Protection") -> str:
    if not summary.accounts:
        if summary.judged:
            return "No account is watched: only mail that is handed to it is judged. To add one: `spamfilter setup`."
        return "Not protected: no account is watched. Run `spamfilter setup`."
    names: dict[str, list[str]] = {}
    for name, state in summary.accounts.items():
        names.setdefault(state, []).append(name)
    facts = "; ".join(_STATES[state].format(", ".join(its)) for state, its in names.items())
    if summary.is_whole:
        return f"Protected: {facts}."
    way_on = " Run `spamfilter watch`, or `spamfilter service install` to keep it running." * ("stopped" in names)
    return f"{'Partly' if names.keys() & {'moving', 'tagging'} else 'Not'} protected: {facts}.{way_on}"


def _week(summary: "Protection", accounts: Sequence["AccountHealth"]) -> str:
    judged, moved = summary.judged, sum(account.moved for account in accounts)
    if not judged and not moved:
        return "This week: no mail was judged."
    text = f"This week: {judged.total():,} judged, of which {judged['spam']:,} spam and {judged['unsure']:,} unsure"
    return f"{text}; {moved:,} moved to Junk. To see them: `spamfilter moved`." if moved else f"{text}."


def _facts(status: "Status", verbose: bool) -> Iterator[tuple[str, str]]:
    yield "Learned", ", ".join(f"{count:,} {label}" for label, count in status.messages.items())
    yield "Marked", f"{status.corrections:,} of those, by you"
    yield "Strict", f"{status.strictness}, on a scale of 1 to 9"
    yield "Store", f"{status.store} ({status.bytes / 1e6:.1f} MB)"
    if shared := status.shared:
        yield "Shared", f"{shared.address}; {shared.seconds:,.0f} s behind, {shared.waiting:,} waiting marks"
    if verbose:
        yield "Model", f"{status.model}, alpha {status.alpha:g}" + (f", {status.stem} stems" if status.stem else "")
        yield "Verdicts", f"ham below a score of {status.ham_below:+z.2f}, spam from {status.spam_from:+z.2f}"


def _as_row(account: "AccountHealth") -> dict[str, Any]:
    doubts = {name: [doubt._asdict() for doubt in getattr(account, name)] for name in ("least_certain", "misfiled")}
    return account._asdict() | doubts


def _print_account(account: "AccountHealth") -> None:
    worked = time.strftime("%Y-%m-%d %H:%M", time.localtime(account.last_worked)) if account.last_worked else "never"
    click.echo()
    click.echo(plain(f"{account.name}: last worked {worked}; {account.moved:,} moved to Junk this week."))
    for problem in account.problems:
        _say(f"  {problem}")
    lists = {"Would be misfiled, if from a stranger": account.misfiled, "Least certain moves": account.least_certain}
    for title, doubts in lists.items():
        if doubts:
            click.echo(f"  {title}:")
        for id, probability, sender, subject in doubts:
            click.echo(f"    {id[:SHORT_ID]} {percent(probability):>6}  {fit(sender, 24)}  {fit(subject, 30)}".rstrip())
