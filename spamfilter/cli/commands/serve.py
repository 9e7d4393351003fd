import os
import sys
from pathlib import Path

import click

from spamfilter.cli.commands.filter import max_points_option

POSITIVE = click.IntRange(1)


def _octal(text: str) -> int:
    if not 0 <= (mode := int(text, 8)) <= 0o777:
        raise ValueError("a mode runs from 000 to 777")
    return mode


@click.command("serve", context_settings={"show_default": True})
@click.option("--listen", multiple=True, default=["localhost:783"], metavar="HOST:PORT|SOCKET", help="Repeatable.")
@click.option("--socket-mode", type=_octal, default="666", metavar="MODE", help="A Unix socket's permissions.")
@click.option("--allow-tell", is_flag=True, help="Learn from clients (spamc -L). Any client may name any user.")
@click.option("--allow-untrained", is_flag=True, help="Start even if the store has too little training.")
@click.option(
    "--users",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Give each User their own corrections. DIR holds the counts derived from them.",
)
@max_points_option
@click.option("--max-size", type=POSITIVE, default=64 << 20, metavar="BYTES", help="Refuse larger messages.")
@click.option("--max-connections", type=POSITIVE, default=1024, metavar="N", help="Open at once, for each worker.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="For a client to send its request, and again to read the reply.",
)
@click.option("--workers", type=POSITIVE, metavar="N", help="Processes. Default: one a core.")
@click.pass_context
def command(
    ctx: click.Context,
    listen: tuple[str, ...],
    socket_mode: int,
    allow_tell: bool,
    allow_untrained: bool,
    users: Path | None,
    max_points: float,
    max_size: int,
    max_connections: int,
    timeout: float,
    workers: int | None,
) -> None:
    """Answer spamc, Exim and other clients of SpamAssassin's spamd.

    It logs a line for each message to stderr. SIGTERM stops it once the requests under way are answered.

    \b
    Examples:
      spamfilter serve --listen 127.0.0.1:7830
      spamfilter --db /var/lib/spamfilter serve --allow-tell --users /var/cache/spamfilter
    """
    from spamfilter.delivery.server import serve
    from spamfilter.delivery.settings import Settings
    from spamfilter.store.store import store_path

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    settings = Settings(
        store=store_path(ctx.meta.get("db")),
        user=ctx.meta.get("user", ""),
        users=users,
        allow_tell=allow_tell,
        max_points=max_points,
        max_size=max_size,
        timeout=timeout,
        max_connections=max_connections,
        workers=workers or ctx.meta.get("workers") or cores,
    )
    serve(listen, socket_mode, settings, allow_untrained)
