"""Changes to how the whole store judges."""

from typing import NamedTuple

from spamfilter.engine.learning.budget import MIN_BUDGET, make_room
from spamfilter.engine.learning.sharing import recount_shared
from spamfilter.engine.learning.teaching import refit
from spamfilter.engine.learning.training import Recipe
from spamfilter.errors import UsageError
from spamfilter.judging.calibration import STRICTNESS
from spamfilter.judging.lessons import FOLDER
from spamfilter.store.ledger.records import SITE
from spamfilter.store.ledger.users import own_strictness, set_own_strictness
from spamfilter.store.store import Store
from spamfilter.text.authentication import server_name

SITE_STRICTNESS = 0
"""With this, a user follows the site's strictness again."""
MIN_SHARERS = 2


class Settings(NamedTuple):
    """None leaves one as it is. docs/commands.md says what each does."""

    strictness: int | None = None
    server: str | None = None
    budget: int | None = None
    share_after: int | None = None
    keep_excerpts: bool | None = None


def rebuild(store: Store, user: str, recipe: Recipe, workers: int | None) -> int:
    _require_site(user)
    ledger = store.ledger
    recipe.applied_to(ledger.state())  # Refuses a bad recipe before the store is made.
    with store.change(user, "rebuild") as begin:
        change = begin()
        state = recipe.applied_to(ledger.state())
        ledger.set_state(change, state)
        refit(store, change, workers)
        ledger.describe(change, f"rebuilt the {state.model} model")
    return sum(store.ledger.message_counts(user).values())


def configure(store: Store, user: str, settings: Settings) -> None:
    strictness, server, budget, share_after, keep_excerpts = settings
    if user and settings == Settings(strictness) and strictness in (SITE_STRICTNESS, *STRICTNESS):
        _set_own_strictness(store, user, strictness or None)
        return
    if strictness is not None and strictness not in STRICTNESS:
        raise UsageError(f"Strictness is a whole number from {STRICTNESS[0]} (lenient) to {STRICTNESS[-1]}.")
    _require_site(user)
    if share_after is not None and share_after < MIN_SHARERS and share_after != 0:
        raise UsageError(f"Sharing takes at least {MIN_SHARERS} users, or one could decide for all. 0 turns it off.")
    if budget is not None and budget < MIN_BUDGET:
        raise UsageError(f"The budget is a number of messages, at least {MIN_BUDGET}.")
    ledger = store.ledger
    with store.change(user, "settings") as begin:
        old = ledger.state()
        new = old._replace(
            strictness=strictness or old.strictness,
            server=old.server if server is None else _server_names(server),
            budget=budget or old.budget,
            share_after=old.share_after if share_after is None else share_after,
            keep_excerpts=old.keep_excerpts if keep_excerpts is None else keep_excerpts,
        )
        if new != old:
            change = begin()
            ledger.set_state(change, new)
            values = new._asdict().items()
            changed = (_in_words(name, value) for name, value in values if value != getattr(old, name))
            retired = len(make_room(ledger, SITE, change, {}, FOLDER))
            ledger.describe(change, f"set {' and '.join(changed)}" + f"; retired {retired:,}" * bool(retired))
    if share_after is not None:
        recount_shared(store)
    if keep_excerpts is False and store.recent.path.exists():
        store.recent.erase_delivered_texts()


def _set_own_strictness(store: Store, user: str, level: int | None) -> None:
    with store.change(user, "settings") as begin:
        if level != own_strictness(store.ledger, user):
            set_own_strictness(store.ledger, user, change := begin(), level)
            store.ledger.describe(change, f"set strictness to {level or 'that of the site'}")


def _in_words(name: str, value: object) -> str:
    shown = "on" if value is True else "automatic" if value == "" else value or "off"
    return f"{name.replace('_', '-')} to {shown}"


def _server_names(hosts: str) -> str:
    return ",".join(sorted(set(map(server_name, hosts.lower().replace(",", " ").split()))))


def _require_site(user: str) -> None:
    if user:
        raise UsageError("The model and all settings but strictness belong to the whole store. Leave out --user.")
