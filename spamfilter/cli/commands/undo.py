import click

from spamfilter.cli.options import open_filter, undo_command, user_option
from spamfilter.cli.output import format_option, note, print_result


@click.command("undo")
@click.argument("number", type=click.IntRange(1), required=False, metavar="[N]")
@user_option
@format_option
def command(number: int | None, form: str) -> None:
    """Reverse your last change, or entry N of the history.

    Moved mail goes back. Run it again to go further back. A `forget` cannot be undone: name the change before it.

    \b
    Examples:
      spamfilter undo
      spamfilter undo 12
    """
    done = open_filter().undo(number)
    change, id, subject = done.undone
    text = f"Undid change {change.number}: {change.summary}" + (f" ({subject})." if subject else ".")
    row = {"change": done.change, "undone": change.number, "kind": change.kind, "summary": change.summary}
    text += f" Moved {done.moved:,} back{' to Junk' * (done.junked == done.moved)}." if done.moved else ""
    print_result(row | {"id": id, "subject": subject, "moved": done.moved}, text, form)
    if form == "table" and change.kind == "train":
        note(f"If that was one too many, {undo_command(done.change)} brings the training back.")
