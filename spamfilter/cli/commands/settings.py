import click

from spamfilter.cli.options import open_filter
from spamfilter.cli.output import format_option, print_result


@click.command("settings")
@click.option(
    "--strictness", type=int, metavar="1-9", help="Higher catches more spam, and risks more good mail. 5 at first."
)
@click.option("--server", metavar="HOST", help="Your mail server, as its Authentication-Results name it.")
@click.option(
    "--budget", type=int, metavar="MESSAGES", help="The most to keep learned: the oldest retire. 500000 at first."
)
@format_option
def command(strictness: int | None, server: str | None, budget: int | None, form: str) -> None:
    """Show or change the store's settings.

    \b
    Examples:
      spamfilter settings --strictness 4
      spamfilter settings --budget 50000
    """
    filter = open_filter()
    if (strictness, server, budget) != (None, None, None):
        filter.configure(strictness, server, budget)
    status = filter.status()
    text = f"Strictness {status.strictness}: spam from a score of {status.spam_from:+z.2f}."
    text += f" Server: {status.server or 'taken from your mail'}. Budget: {status.budget:,} messages."
    row = {name: getattr(status, name) for name in ("strictness", "spam_from", "server", "budget")}
    print_result(row, text, form)
