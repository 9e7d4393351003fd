"""Changes to how the whole store judges."""

from spamfilter.engine.judging.calibration import STRICTNESS
from spamfilter.engine.learning.budget import MIN_BUDGET, make_room
from spamfilter.engine.learning.teaching import refit
from spamfilter.engine.learning.training import Recipe
from spamfilter.engine.memory import Memory
from spamfilter.errors import UsageError
from spamfilter.store.records import FOLDER, SITE
from spamfilter.text.senders import site


def rebuild(memory: Memory, recipe: Recipe) -> int:
    _require_site(memory)
    ledger = memory.ledger
    recipe.applied_to(ledger.state())  # Refuses a bad recipe before the store is made.
    with memory.change("rebuild") as change:
        state = recipe.applied_to(ledger.state())
        ledger.set_state(change, state)
        refit(memory, change)
        ledger.describe(change, f"rebuilt the {state.model} model")
    return sum(memory.tally().values())


def configure(memory: Memory, strictness: int | None, server: str | None, budget: int | None = None) -> None:
    _require_site(memory)
    if strictness is not None and strictness not in STRICTNESS:
        raise UsageError(f"Strictness is a whole number from {STRICTNESS[0]} (lenient) to {STRICTNESS[-1]}.")
    if budget is not None and budget < MIN_BUDGET:
        raise UsageError(f"The budget is a number of messages, at least {MIN_BUDGET}.")
    ledger = memory.ledger
    with ledger.transaction(write=True):
        old = ledger.state()
        new = old._replace(
            strictness=strictness or old.strictness,
            server=old.server if server is None else site(server.lower()),
            budget=budget or old.budget,
        )
        if new != old:
            with memory.change("settings") as change:
                ledger.set_state(change, new)
                values = new._asdict().items()
                changed = (f"{name} to {value or 'automatic'}" for name, value in values if value != getattr(old, name))
                retired = len(make_room(ledger, SITE, change, {}, FOLDER))
                ledger.describe(change, f"set {' and '.join(changed)}" + f"; retired {retired:,}" * bool(retired))
    memory.store.tidy()


def _require_site(memory: Memory) -> None:
    if memory.user:
        raise UsageError("The model and its settings belong to the whole store. Leave out --user.")
