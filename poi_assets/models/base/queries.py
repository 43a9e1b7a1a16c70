"""What a model is asked: who, when, where, and what they have done since the fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poi_assets.data.dataset import Checkins, Dataset, frequented, places_by_region
from poi_assets.data.times import NO_TIME, hours_of_week
from poi_assets.kernels import Bools, Doubles, Ints, Longs, Rows, kernel

MAX_CHECKINS = 1000
"""How many of a person's latest check-ins are read in order."""


@dataclass(frozen=True)
class Queries:
    """A batch of requests for a ranked list. Every array and every derived value has one row per query."""

    data: Dataset
    user: Ints
    """-1 for someone the fit has not seen."""
    time: Longs
    revisits: bool
    """Whether places the person has visited may be recommended."""
    point: Doubles | None = None
    """Where they are, as unit vectors; NaN for a query that does not say."""
    session: Checkins | None = None
    """Visits that came with the query. The fit has not seen them, so models fold them in."""

    saved: Rows | None = None
    """Saves that the fit has not seen."""

    @staticmethod
    def of(data: Dataset, user: Ints, time: Longs | None = None, revisits: bool = False) -> "Queries":
        time = np.full(len(user), NO_TIME) if time is None else np.array(time, np.int64)
        return Queries(data, np.array(user, np.int32), time, revisits)

    def after(self, visits: Checkins, private: Bools | None = None) -> "Queries":
        """The same queries, asked after these visits, less any at someone else's private place."""
        hidden = (self.data.private if private is None else private)[visits.poi]
        if hidden.any():
            visits = visits.keep(~hidden | self.data.visits.take(self.user).holds(visits.owners, visits.poi))
        return replace(self, session=visits if len(visits.poi) else None)

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Ints) -> "Queries":
        return replace(
            self,
            user=self.user[rows],
            time=self.time[rows],
            point=None if self.point is None else self.point[rows],
            session=None if self.session is None else self.session.take(rows),
            saved=None if self.saved is None else self.saved.take(rows),
        )

    @cached_property
    def hour(self) -> Ints:
        """The hour of the week, or -1."""
        return hours_of_week(self.time)

    @cached_property
    def fresh(self) -> Bools:
        """Whether a query brings visits."""
        return np.zeros(len(self), np.bool_) if self.session is None else np.diff(self.session.indptr) > 0

    @cached_property
    def checkins(self) -> Checkins:
        """Each person's latest check-ins, the session's among them."""
        known = self.data.checkins
        session = self.session or known.take(np.full(len(self), -1, np.int32))
        return _merged(known, self.user, session, MAX_CHECKINS)

    def last_place(self, back: int = 1) -> Ints:
        """Each person's last place, or the one so many check-ins from the end; -1 without one."""
        checkins = self.checkins
        at = checkins.indptr[1:] - back
        return np.append(checkins.poi, np.int32(-1))[np.where(at >= checkins.indptr[:-1], at, -1)]

    @cached_property
    def visits(self) -> Rows:
        known = self.data.visits.take(self.user)
        return known if self.session is None else known.plus(self.session.totals())

    @cached_property
    def saves(self) -> Rows:
        known = self.data.saves.take(self.user)
        return known if self.saved is None else known.plus(self.saved)

    @cached_property
    def taste(self) -> Rows:
        """Visits and saves."""
        return self.visits.plus(self.saves) if self.saved or len(self.data.saves.indices) else self.visits

    @cached_property
    def friends(self) -> Rows:
        return self.data.friends.take(self.user)

    @cached_property
    def frequented(self) -> Rows:
        if self.session is None:
            return self.data.frequented.take(self.user)
        return frequented(places_by_region(self.visits, self.data.region))


@kernel
def _merged(known: Checkins, user: Ints, session: Checkins, most: int) -> Checkins:
    """Each user's last known check-ins and their session, by time. Visits without a time keep their turn."""
    ends = known.indptr[user + 1]  # 0 for user -1
    sizes = np.minimum(ends - known.indptr[np.maximum(user, 0)], most)
    indptr, total = np.zeros_like(session.indptr), sizes.sum() + len(session.poi)
    merged = Checkins(
        indptr, np.empty(total, np.int32), np.empty(total, np.int64), np.empty(total, np.float32)
    )
    for q in range(len(user)):
        old, new, last = ends[q] - sizes[q], session.indptr[q], session.indptr[q + 1]
        indptr[q + 1] = indptr[q] + sizes[q] + last - new
        for at in range(indptr[q], indptr[q + 1]):
            if old < ends[q] and (new == last or not NO_TIME < session.time[new] < known.time[old]):
                merged.poi[at], merged.time[at], merged.visits[at] = (
                    known.poi[old],
                    known.time[old],
                    known.visits[old],
                )
                old += 1
            else:
                merged.poi[at], merged.time[at], merged.visits[at] = (
                    session.poi[new],
                    session.time[new],
                    session.visits[new],
                )
                new += 1
    return merged
