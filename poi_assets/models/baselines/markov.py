"""A first-order Markov chain over places: where people went straight from the person's last place."""

from dataclasses import dataclass

import numpy as np

from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.times import NO_TIME, TRAJECTORY_GAP
from poi_assets.errors import Unsupported
from poi_assets.kernels import Floats, Longs, Rows
from poi_assets.kernels.sparse import normalised
from poi_assets.models.base import Candidates, Queries, Timeless
from poi_assets.models.base.scoring import lookup


@dataclass(frozen=True)
class Transitions:
    onward: Rows
    """POI × POI: the people who went from one straight to the other."""


def steps(checkins: Checkins, longest: int = TRAJECTORY_GAP) -> Longs:
    """The positions of the check-ins that the same person follows with another within so many seconds."""
    time, owner = checkins.time, checkins.owners
    at = np.flatnonzero((owner[1:] == owner[:-1]) & (time[:-1] != NO_TIME) & (time[1:] != NO_TIME))
    return at[time[at + 1] - time[at] <= longest]


def count_transitions(data: Dataset) -> Rows:
    checkins = data.shared_checkins
    at = steps(checkins)
    moves, move = np.unique(
        checkins.poi[at].astype(np.int64) << 32 | checkins.poi[at + 1], return_inverse=True
    )
    once_each = moves[np.unique(move << 32 | checkins.owners[at], return_counts=True)[0] >> 32]
    return Rows.from_pairs(once_each >> 32, once_each.astype(np.int32), data.n_pois)


def fit_markov(data: Dataset) -> Transitions:
    if not data.has_times:
        raise Unsupported("the check-ins have no times, so they have no order")
    return Transitions(count_transitions(data))


@dataclass(frozen=True)
class Markov(Timeless):
    """Own moves from the last place, plus the place's shares of everyone's moves and of own visits."""

    transitions: Transitions

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        checkins, last = queries.checkins, queries.last_place()
        owner, at = checkins.owners, steps(checkins)
        at = at[checkins.poi[at] == last[owner[at]]]
        own = Rows.from_pairs(owner[at], checkins.poi[at + 1], len(queries))
        everyone = normalised(self.transitions.onward.take(last))
        return lookup(own.plus(everyone).plus(normalised(queries.visits)), candidates)
