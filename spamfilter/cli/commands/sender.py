import click

from spamfilter.cli.options import open_filter, user_option
from spamfilter.cli.output import format_option, note, print_result, print_rows

_RESULTS = {
    "allow": "Authenticated mail from {} is ham.",
    "block": "Mail from {} is spam.",
    "remove": "Removed the rule on {}.",
}


@click.group("sender")
def command() -> None:
    """Allow or block an address or a domain.

    WHO is an address, or a domain with all of its hosts. Each rule is an entry of `history`, and can be undone.

    \b
    Examples:
      spamfilter sender allow bank.example
      spamfilter sender block offers@shop.example --user ann
      spamfilter sender list
    """


@command.command("allow")
@click.argument("who")
@user_option
@format_option
def allow(who: str, form: str) -> None:
    """Call authenticated mail from WHO ham. A forgery gains nothing.

    \b
    Example:
      spamfilter sender allow bank.example
    """
    _report(open_filter().allow_sender(who), who, "allow", form)


@command.command("block")
@click.argument("who")
@user_option
@format_option
def block(who: str, form: str) -> None:
    """Call all mail from WHO spam.

    \b
    Example:
      spamfilter sender block offers@shop.example
    """
    _report(open_filter().block_sender(who), who, "block", form)


@command.command("remove")
@click.argument("who")
@user_option
@format_option
def remove(who: str, form: str) -> None:
    """Judge mail from WHO like any other again.

    \b
    Example:
      spamfilter sender remove offers@shop.example
    """
    _report(open_filter().remove_sender(who), who, "remove", form)


@command.command("list")
@user_option
@format_option
def list_rules(form: str) -> None:
    """Show the rules in force: the user's own, and then the site's.

    \b
    Example:
      spamfilter sender list --user ann
    """
    rules = open_filter().sender_rules()
    print_rows((rule._asdict() for rule in rules), form)
    if not rules and form == "table":
        note("No sender is allowed or blocked.")


def _report(change: int | None, who: str, action: str, form: str) -> None:
    from spamfilter.engine.learning.senders import checked_sender

    filter, who = open_filter(), checked_sender(who)
    text = _RESULTS[action].format(who) + (" That rule was in force already." if change is None else "")
    if moved := len(filter.store.ledger.moves_in(change)) if change else 0:
        text += f" Moved {moved:,} back from Junk."
    print_result({"who": who, "rule": action, "change": change, "moved": moved}, text, form)
    for caution in filter.sender_cautions(who, action) if action != "remove" else ():
        note(caution)
