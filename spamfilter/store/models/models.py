"""The models that a ledger stands for. This is the one place where any of them is kept in memory."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from spamfilter.atomic import sweep_drafts
from spamfilter.bayes.table import CountTable
from spamfilter.errors import SpamfilterError
from spamfilter.judging.calibration import Calibration
from spamfilter.judging.learner import Learner
from spamfilter.judging.lessons import MARK, SHARED
from spamfilter.judging.models import find_model
from spamfilter.judging.scorer import Scorer
from spamfilter.judging.sorter import Sorter
from spamfilter.judging.verdicts import Judge
from spamfilter.labels import HAM, SPAM
from spamfilter.store.ledger.ledger import Ledger
from spamfilter.store.ledger.moments import Moment, moment_of
from spamfilter.store.ledger.records import SITE
from spamfilter.store.ledger.senders import LedgerHistory
from spamfilter.store.ledger.users import strictness_for
from spamfilter.store.models import derived
from spamfilter.store.models.derived import MAX_BACKLOG, MERGE_AFTER, TableLayout, current_layouts, spam_layout
from spamfilter.store.models.marks import Marks, current_marks, followed, keep_marks_ready
from spamfilter.store.models.overlay import Overlay, Overlays

Value = TypeVar("Value")

MAX_KEPT = 64
"""Users whose judges are in memory at once."""
_MAX_KEPT_LESSONS = 8000
"""Their lessons together. Each takes about 8 KB."""
_LESSONS_IN_MEMORY = 2000
"""A user with more takes no more memory: the rest is in a mapped file."""
_MAX_DELTAS = 2
"""On the site's table. Every token is looked up in each."""


class _Kept(NamedTuple):
    """A derived value, and all that it rests on. It is valid for as long as those are the same."""

    moment: Moment
    version: str
    value: Any


class _Shelf(NamedTuple):
    """What is kept for one user, by name."""

    values: dict[str, _Kept]
    lessons: int


class Models:
    """Each value is derived again only after a change, by any process, and then from its former self if it can be."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.overlays = Overlays(ledger)
        self._site: dict[str, _Kept] = {}
        self._users: dict[str, _Shelf] = {}
        """The one that was used longest ago comes first."""
        self._changing: list[str] = []
        self._due: set[tuple[str, str]] = set()
        """The user and layout of each file that is to be written after the commit."""
        self._has_site_changed = False
        self.saves_files = True
        """Without it, changes are quicker, and someone else must call `save_files` after them."""

    def judge(self, user: str) -> Judge:
        """The user's filter as it is now."""
        return self._remember("judge", user, partial(self._build_judge, user))

    def learner(self, user: str, for_bulk: bool = False) -> Learner:
        """A learner of the caller's own to change. One `for_bulk` takes a moment to load, and is quicker after."""
        with self._ledger.transaction():
            state = self._ledger.state()
            layout = spam_layout(state)
            table = self._merged_table(layout, user) if for_bulk else self.table(layout, user).branch()
        return Learner(find_model(state.model, state.alpha), table)

    def table(self, layout: TableLayout, user: str = SITE) -> CountTable:
        """The counts now. Do not add to it: take a `branch`."""
        with self._ledger.transaction():
            table = self._remember(layout.name, SITE, partial(self._site_table, layout), layout.prefix)
            return self._overlay(layout, user).on(table) if user else table

    def drop(self) -> None:
        """Derive everything anew when it is next needed."""
        self._site.clear()
        self._users.clear()

    @contextmanager
    def changing(self, user: str) -> Iterator[None]:
        """For the block in which a user's lessons change: nothing halfway is kept, and the model is ready after."""
        if user == SITE:
            derived.remove_dead_snapshots(self._ledger)
            sweep_drafts(self._ledger.path.parent)
        self._changing.append(user)
        try:
            yield
        finally:
            self._changing.pop()
        self.prepare(user)

    def prepare(self, user: str) -> None:
        """Make sure that readers of the user's lessons find little to do. Call it in a write transaction."""
        ledger, layouts = self._ledger, current_layouts(self._ledger)
        ids: list[str] = []
        for layout in layouts:
            ids += self._prepare_overlay(layout, user) if user else self._prepare_table(layout)
        derived.token_cache(ledger, layouts[0].stem).keep(user, ids)
        keep_marks_ready(ledger, user, partial(self.table, layouts[0]))

    def tidy(self) -> None:
        """Do what a change left until after its commit, when nobody waits for it. Nothing is lost if this fails."""
        ledger = self._ledger
        if ledger.in_transaction or not (self._due or self._has_site_changed):
            return
        due, has_site_changed = self._due, self._has_site_changed
        self._due, self._has_site_changed = set(), False
        with suppress(SpamfilterError, OSError), ledger.transaction():
            for layout in (layouts := current_layouts(ledger)):
                for user in (user for user, prefix in due if prefix == layout.prefix and self.saves_files):
                    self._save(layout, user)
            if has_site_changed:
                derived.remove_replaced_snapshots(ledger, layouts)

    def save_files(self, user: str) -> None:
        """Write the files that the user's changes, through any `Models`, have made due."""
        ledger = self._ledger
        with suppress(SpamfilterError, OSError), ledger.transaction():
            for layout in current_layouts(ledger):
                if user:
                    self._prepare_overlay(layout, user)
                elif len(derived.site_backlog(ledger, layout).ids) > MERGE_AFTER:
                    self._due.add((SITE, layout.prefix))
                    self._has_site_changed = True
        self.tidy()

    def _prepare_table(self, layout: TableLayout) -> Collection[str]:
        """Returns the messages whose tokens readers will need."""
        ledger, self._has_site_changed = self._ledger, True
        backlog = derived.site_backlog(ledger, layout)
        if len(backlog.ids) > MAX_BACKLOG:
            derived.save_table(ledger, layout, derived.merged_counts(ledger, layout))
            return ()
        if len(backlog.ids) > MERGE_AFTER:
            self._due.add((SITE, layout.prefix))
        return backlog.ids

    def _prepare_overlay(self, layout: TableLayout, user: str) -> Collection[str]:
        """As `_prepare_table`."""
        if not self._ledger.tallies(user):
            self.overlays.remove(user)
        pending = self.overlays.pending(layout, user, self._former(layout.name, user))
        if len(pending) > self.overlays.most_pending(user):
            self._due.add((user, layout.prefix))
            return ()
        return pending

    def _save(self, layout: TableLayout, user: str) -> None:
        ledger = self._ledger
        if user and (overlay := self._overlay(layout, user)).pending:
            kept = _Kept(overlay.moment, layout.prefix, self.overlays.saved(layout, user, overlay))
            self._shelf(user)[layout.name] = kept
        elif not user and not sweep_drafts(ledger.path.parent, layout.prefix):
            derived.save_table(ledger, layout, derived.merged_counts(ledger, layout))
            self._site.pop(layout.name, None)

    def _remember(self, name: str, user: str, make: Callable[[], Value], version: str = "") -> Value:
        with self._ledger.transaction():
            if SITE in self._changing or user in self._changing:
                return make()
            moment, kept = moment_of(self._ledger, user), self._shelf(user).get(name)
            if not kept or (kept.moment, kept.version) != (moment, version):
                kept = self._shelf(user)[name] = _Kept(moment, version, make())
        value: Value = kept.value
        return value

    def _shelf(self, user: str) -> dict[str, _Kept]:
        """What is kept for the user. Others make way for it."""
        if not user:
            return self._site
        if shelf := self._users.pop(user, None):
            self._users[user] = shelf
            return shelf.values
        shelf = self._users[user] = _Shelf({}, min(self._ledger.lesson_count(user), _LESSONS_IN_MEMORY))
        while len(self._users) > MAX_KEPT or sum(one.lessons for one in self._users.values()) > _MAX_KEPT_LESSONS:
            del self._users[next(iter(self._users))]
        return shelf.values

    def _former(self, name: str, user: str) -> Any:
        """The value as it was last derived, if it is still kept."""
        return kept.value if (kept := self._shelf(user).get(name)) else None

    def _overlay(self, layout: TableLayout, user: str) -> Overlay:
        def make() -> Overlay:
            overlay = self.overlays.current(layout, user, self._former(layout.name, user))
            # A writer saves it long before this, so the file was lost or the site has changed much.
            is_far_behind = len(overlay.pending) > 2 * self.overlays.most_pending(user)
            return self.overlays.saved(layout, user, overlay) if is_far_behind and not self._changing else overlay

        return self._remember(layout.name, user, make, layout.prefix)

    def _build_judge(self, user: str) -> Judge:
        ledger = self._ledger
        state, history = ledger.state(), LedgerHistory(ledger, user)
        calibration = Calibration(*state.fit.calibration).at_strictness(strictness_for(ledger, user))
        if user and not ledger.tallies(user):  # Most of a server's users have no lessons, and share the site's model.
            site = self.judge(SITE)
            return Judge(site.scorer, calibration, site.labels, site.marks, history, site.learned)
        counts = Counter(ledger.message_counts(SITE))
        marks = followed(self._marks(SITE, SHARED), self._marks(SITE, MARK), self._marks(user, MARK) if user else None)
        if user:
            counts.update(self._overlay(spam_layout(state), user).messages)
        has_folders = any(count for label, count in counts.items() if label not in (HAM, SPAM))
        scorer = Scorer(self.learner(user), state.stem, marks.sketches, self._sorter(user) if has_folders else None)
        learned = sum(counts.values()) - counts[SPAM], counts[SPAM]
        return Judge(scorer, calibration, marks.labels, marks.marks, history, learned)

    def _marks(self, user: str, origin: str) -> Marks:
        return self._remember(
            origin, user, partial(current_marks, self._ledger, user, origin, self._former(origin, user))
        )

    def _sorter(self, user: str) -> Sorter:
        layout = current_layouts(self._ledger)[-1]
        return Sorter(layout.columns, self.table(layout, user))

    def _merged_table(self, layout: TableLayout, user: str) -> CountTable:
        """A writable copy without deltas. Unlike `table(...).merged()`, it maps no second one."""
        table = derived.merged_counts(self._ledger, layout)
        if user:
            overlay = self._overlay(layout, user)
            table.totals = table.totals + overlay.totals
            for delta in overlay.deltas:
                table.base[delta.cells] += delta.counts
        return table

    def _site_table(self, layout: TableLayout) -> CountTable:
        """From the table that is kept, if that is close behind, and else from the newest snapshot."""
        for shelf in self._users.values():  # Or idle users would keep old snapshots mapped.
            shelf.values.pop("judge", None)
        ledger, old = self._ledger, self._site.get(layout.name)
        is_usable = old is not None and old.version == layout.prefix and len(old.value.deltas) < _MAX_DELTAS
        if old and is_usable and derived.is_close_behind(ledger, *old.moment.site):
            backlog = derived.backlog_after(ledger, layout, old.value, old.moment.number)
        else:
            backlog = derived.site_backlog(ledger, layout)
        if len(backlog.ids) <= MAX_BACKLOG:
            return backlog.applied(ledger, layout.stem)
        table = derived.merged_counts(ledger, layout)
        # Halfway through a change, a table is not yet that change's.
        return table if SITE in self._changing else derived.try_to_save(ledger, layout, table)
