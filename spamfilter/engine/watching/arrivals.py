"""What it means that a message has turned up in a folder: new mail, a correction by the user, or neither."""

import time
from collections import Counter
from collections.abc import Sequence

from spamfilter.engine.moves.moving import grouped
from spamfilter.engine.watching.account import DAY, KEEPING, WatchedAccount
from spamfilter.store.local.account_log import Appearance, Filing, Message, Place, Step, Taught
from spamfilter.text.identity import message_id

MAX_DRAGGED_TO_NEW = 3
"""If more have crossed into a folder that we never saw, it is taken for an old one under a new name."""
LATE_BY_AT_MOST = DAY
"""How much earlier than our last look new mail may be dated: a Maildir is filled late, or a clock is hours wrong."""
CLOCK_SLACK = 300
"""The same, while older mail is turning up too. The newest of an import is no more new than the rest."""
_OWN_WRITING = ("sent", "drafts")


class Arrivals:
    """One reading of the places that have been identified since the last. Nothing is kept before `record`."""

    def __init__(self, account: WatchedAccount) -> None:
        self._account, self._log = account, account.log
        places = [place for place in self._log.at_step(Step.IDENTIFIED) if account.role(place) is not None]
        self._departed = self._log.at_step(Step.GONE)
        self._unseen_moves = self._log.unseen_moves()
        self._before = self._log.messages(place.fingerprint for place in places)
        self._after: dict[str, Message] = {}
        self._understood: list[Place] = []
        self.renamed: list[str] = []
        """Folders that seem to have become Junk, or ceased to be, by a new name. Their mail teaches nothing."""

        places = self._set_aside_same_side_moves(places)
        self._ids = self._download_ids(places)
        self._thrown_away = {place.fingerprint for place in places if account.role(place) in ("junk", "trash")}
        by_folder = grouped(places, lambda place: place.source)
        for source in filter(by_folder.__contains__, account.roles):
            self._read_folder(source, by_folder[source])

    def record(self) -> None:
        if not self._understood and not self._departed:
            return
        with self._log.writing():
            self._log.remove(self._departed)
            self._log.put(place._replace(step=Step.UNDERSTOOD) for place in self._understood)
            self._log.remember(self._after.values())
            self._log.set_unseen_moves(self._unseen_moves)
            for message in self._after.values():
                if message.is_dragged:
                    self._account.store.watchlog.set_rescued(self._account.user, [message.id], not message.in_junk)

    def _set_aside_same_side_moves(self, places: Sequence[Place]) -> list[Place]:
        """Mail that was renumbered, or moved within Junk or outside it, means nothing. Returns the rest.

        Only this tells such a move from a correction where the user left a copy on either side.
        """
        sided = [place for place in self._departed if self._has_side(place)]
        departures = Counter((self._is_junk(place), place.fingerprint) for place in sided)
        renumbered = {(place.source, place.fingerprint): place for place in sided}
        rest = []
        for place in places:
            departure = self._is_junk(place), place.fingerprint
            if departures[departure] > 0 and self._has_side(place) and place.fingerprint in self._before:
                departures[departure] -= 1
                former = renumbered.get((place.source, place.fingerprint), place)
                self._understood.append(place._replace(filing=former.filing, id=former.id))
            else:
                rest.append(place)
        return rest

    def _download_ids(self, places: Sequence[Place]) -> dict[Place, str]:
        return {
            place: message_id(mail.content) for place, mail in self._account.download(filter(self._needs_id, places))
        }

    def _needs_id(self, place: Place) -> bool:
        """To be sure of a correction, or to recognise mail that we moved without ever having seen it here."""
        if place.appearance == Appearance.FOUND or not self._has_side(place):
            return False
        known = self._before.get(place.fingerprint)
        return known.in_junk != self._is_junk(place) if known else bool(self._unseen_moves)

    def _read_folder(self, source: str, places: Sequence[Place]) -> None:
        first_seen, crossed = [], []
        for place in places:
            if self._needs_id(place) and place not in self._ids:
                continue  # It was withheld, and waits for the next pass.
            id = self._ids.get(place, "")
            place, known = self._recognise(place, id)
            if not known:
                first_seen.append(place)
                continue
            self._understood.append(place)
            if id and known.in_junk != self._is_junk(place):
                crossed.append(known._replace(in_junk=self._is_junk(place), id=id, taught=Taught.ALL))
            elif self._account.role(place) in _OWN_WRITING:
                self._after[place.fingerprint] = known._replace(taught=Taught.ALL)
        is_renamed = self._seems_renamed(places, len(crossed))
        self.renamed += [source] * is_renamed
        self._after |= {message.fingerprint: message._replace(is_dragged=not is_renamed) for message in crossed}
        self._meet(first_seen)

    def _recognise(self, place: Place, id: str) -> tuple[Place, Message | None]:
        """The message as we last knew it, if we did."""
        known = self._before.get(place.fingerprint)
        if known and id and known.id not in ("", id):  # Another text under the same headers goes by its id.
            place, known = place._replace(fingerprint=id), self._log.messages([id]).get(id)
        if not known and id in self._unseen_moves:
            in_junk = self._unseen_moves.pop(id)
            known = Message(place.fingerprint, in_junk, id, taught=Taught.ALL if in_junk else Taught.SENDER)
            self._after[place.fingerprint] = known
        return place, known

    def _meet(self, places: Sequence[Place]) -> None:
        """Messages of one folder that we have never seen. Only a fresh delivery to the Inbox is judged."""
        delivered = self._delivered([place for place in places if self._account.role(place) == "inbox"])
        for place in places:
            role, has_arrived = self._account.role(place), place.appearance == Appearance.ARRIVED
            is_new = has_arrived and place in delivered and place.fingerprint not in self._thrown_away
            self._understood.append(place._replace(filing=Filing.TO_JUDGE) if is_new else place)
            message = self._after.get(place.fingerprint) or Message(
                place.fingerprint, role == "junk", "", not has_arrived
            )
            if role in KEEPING:  # Of copies on both sides, the kept one counts.
                message = message._replace(in_junk=False)
            elif role in _OWN_WRITING:
                message = message._replace(taught=Taught.ALL)
            self._after[place.fingerprint] = message

    def _delivered(self, places: Sequence[Place]) -> set[Place]:
        """Those whose dates fit a delivery to the Inbox since the last look.

        Mail that came into it after later mail did was elsewhere first: it was rescued or restored while we were off.
        """
        looked, delivered = self._log.progress().looked, set()
        is_import = any(place.arrival < looked - LATE_BY_AT_MOST for place in places)
        horizon = looked - (CLOCK_SLACK if is_import else LATE_BY_AT_MOST)
        ranks = self._account.inbox.order_of_entry([place.key for place in places])
        for place in sorted(places, key=lambda place: (ranks.get(place.key, ()), place.arrival)):
            if place.arrival >= horizon:
                delivered.add(place)
            if place.arrival <= time.time() + CLOCK_SLACK:
                horizon = max(horizon, place.arrival - CLOCK_SLACK)
        return delivered

    def _seems_renamed(self, places: Sequence[Place], crossed: int) -> bool:
        """A missing folder is not the only sign: servers make a new Junk or Trash at once."""
        if not crossed or places[0].appearance != Appearance.IN_NEW_FOLDER:
            return False
        missing = self._log.folders().keys() - self._account.inbox.roles().keys()
        if self._is_junk(places[0]):  # Junk is recorded even before it exists, and so may be missing and empty.
            missing = set(filter(self._log.keys, missing))
        return crossed > MAX_DRAGGED_TO_NEW or bool(missing)

    def _has_side(self, place: Place) -> bool:
        """Trash, Sent and All Mail say nothing of whether a message is wanted."""
        return self._account.role(place) in ("junk", *KEEPING)

    def _is_junk(self, place: Place) -> bool:
        return self._account.role(place) == "junk"
