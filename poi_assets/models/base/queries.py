"""What a model is asked: who, when, where, and what they have done since the fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poi_assets.data.dataset import Checkins, Dataset, frequented
from poi_assets.data.times import NO_TIME, hours_of_week
from poi_assets.kernels import Bools, Doubles, Ints, Longs, Rows, kernel
from poi_assets.kernels.sparse import stacked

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
    def of(data: Dataset, user: Ints, time: Longs | None = None, revisits: bool = False) -> Queries:
        time = np.full(len(user), NO_TIME) if time is None else np.array(time, np.int64)
        return Queries(data, np.array(user, np.int32), time, revisits)

    @staticmethod
    def stacked(parts: list[Queries]) -> Queries:
        """One batch of queries that give no position, and agree on revisits."""
        user, time = (np.concatenate([getattr(part, name) for part in parts]) for name in ("user", "time"))
        batch = Queries(parts[0].data, user, time, parts[0].revisits)
        if any(part.session for part in parts):
            batch = replace(
                batch, session=stacked([part.session or Checkins.empty(len(part)) for part in parts])
            )
        if any(part.saved for part in parts):
            batch = replace(batch, saved=stacked([part.saved or Rows.empty(len(part)) for part in parts]))
        return batch

    def after(self, visits: Checkins, private: Bools | None = None) -> Queries:
        """The same queries, asked after these visits, less any at someone else's private place."""
        hidden = (self.data.private if private is None else private)[visits.poi]
        if hidden.any():
            visits = visits.keep(~hidden | self.data.visits.take(self.user).holds(visits.owners, visits.poi))
        return replace(self, session=visits if len(visits.poi) else None)

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Ints) -> Queries:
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
        return (
            np.zeros(len(self), np.bool_)
            if self.session is None
            else self.session.indptr[1:] > self.session.indptr[:-1]
        )

    @cached_property
    def checkins(self) -> Checkins:
        """Each person's latest check-ins, the session's among them."""
        known = self.data.checkins
        session = self.session or Checkins.empty(len(self))
        return _merged(known, self.user, session, MAX_CHECKINS)

    def last_place(self, back: int = 1) -> Ints:
        """Each person's last place, or the one so many check-ins from the end; -1 without one."""
        return _from_the_end(self.checkins, back)

    @cached_property
    def visits(self) -> Rows:
        known = self.data.visits.take(self.user)
        return (
            known
            if self.session is None
            else known.plus(Rows(self.session.indptr, self.session.poi, self.session.visits))
        )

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
        return frequented(self.visits, self.data.region)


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


@kernel
def _from_the_end(checkins: Checkins, back: int) -> Ints:
    places = np.full(len(checkins.indptr) - 1, -1, np.int32)
    for q in range(len(places)):
        if checkins.indptr[q + 1] - back >= checkins.indptr[q]:
            places[q] = checkins.poi[checkins.indptr[q + 1] - back]
    return places
