"""What a user has done that the fit has not seen: live events, and the rows of later imports."""

import logging
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from poi_assets.data.events import conventions
from poi_assets.data.settings import EventSettings
from poi_assets.data.times import NO_TIME
from poi_assets.errors import UserError
from poi_assets.kernels import Ints, Longs
from poi_assets.serving.lists.catalogue_index import CatalogueIndex
from poi_assets.serving.lists.local_time import QUARTER_HOUR, offset_seconds
from poi_assets.serving.lists.restrictions import LiveRestrictions
from poi_assets.store.events import MICROSECONDS, Event, event_store

VISIT, SAVE, DISLIKE = range(3)
KINDS = {
    event: VISIT if is_visit else SAVE if weight > 0 else DISLIKE
    for event, weight, is_visit in EventSettings().weights()
}
"""A user's own words count from the next fit, which has their weights."""
USERS_CACHED = 4096


class Recent(NamedTuple):
    """One user's events, oldest first. The arrays are shared, and must not be changed."""

    poi: Ints
    """The fit's index."""
    time: Longs
    """Local wall-clock seconds, or NO_TIME."""
    kind: Ints
    """VISIT, SAVE (or a like) or DISLIKE (or a hide, or a poor rating)."""
    unfitted: tuple[tuple[str, int], ...] = ()
    """The id and kind of each event at a place that the fit lacks."""


NOTHING = Recent(np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int32))


class RecentEvents:
    """Leaves out private places that are not the user's own, and erased users."""

    def __init__(self, index: CatalogueIndex, restrictions: LiveRestrictions) -> None:
        self._index, self._restrictions = index, restrictions
        self._store = event_store(restrictions.dataset)
        self._cached = lru_cache(USERS_CACHED)(self._read)
        self._warn = lru_cache(1)(logging.getLogger(__name__).error)

    def of(self, user_id: str) -> Recent:
        """All that any process had acknowledged when this was called."""
        try:
            return self._cached(user_id, self._store.version(), self._restrictions.version())
        except UserError as problem:  # an older list is better than none
            self._warn(f"Live events are not being used: {problem}")
            return self._read(user_id, None, None)

    def _read(self, user_id: str, events_version: Hashable, _rules_version: Hashable) -> Recent:
        # In this order, since an event leaves the store only once an import holds it.
        live = self._store.of_user(user_id) if events_version else []
        rules = self._restrictions.now()
        imported = rules.unseen.of_user(user_id)
        if not (live or imported) or rules.forgotten(user_id):
            return NOTHING
        places, fitted = self._index.pois, set() if user_id in rules.doubted else self._fitted(user_id)
        rows = [
            (places[poi], time, KINDS[event])
            for poi, time, event in imported
            if poi in places and event in KINDS
        ]
        own = {poi for poi, _, _ in fitted} | {poi for poi, _, kind in rows if kind == VISIT}
        live = [event for event in live if event.event in KINDS]
        rows += [self._row(event) for event in live if event.poi_id in places]
        rows = [row for row in dict.fromkeys(rows) if row[1] == NO_TIME or row not in fitted]
        rows = sorted(
            (row for row in rows if row[0] in own or not rules.private[row[0]]), key=lambda row: row[1]
        )
        poi, time, kind = np.array(rows, np.int64).reshape(-1, 3).T
        time = time.copy() if self._index.data.has_times else np.full(len(time), NO_TIME)
        unfitted = [(poi, KINDS[event]) for poi, _, event in imported if poi not in places and event in KINDS]
        unfitted += [(event.poi_id, self._kind(event)) for event in live if event.poi_id not in places]
        return Recent(poi.astype(np.int32), time, kind.astype(np.int32), tuple(unfitted))

    def _fitted(self, user_id: str) -> set[tuple[int, int, int]]:
        own = self._index.data.checkins.take(np.array([self._index.users.get(user_id, -1)], np.int32))
        return {(poi, time, VISIT) for poi, time in zip(own.poi.tolist(), own.time.tolist(), strict=True)}

    def _kind(self, event: Event) -> int:
        if KINDS[event.event] == VISIT and event.rating is not None:
            return DISLIKE if 2 * event.rating < sum(conventions(self._store.dataset).scale) else VISIT
        return KINDS[event.event]

    def _row(self, event: Event) -> tuple[int, int, int]:
        place, time = self._index.pois[event.poi_id], event.time // MICROSECONDS
        if event.offset_seconds:
            time += event.offset_seconds
        elif event.is_utc and (
            zone := self._index.data.pois.item(place, "timezone") or self._index.main_zone
        ):
            time += offset_seconds(zone, time - time % QUARTER_HOUR)
        return place, time, self._kind(event)
