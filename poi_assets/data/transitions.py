"""People's moves from one place straight to another."""

import numpy as np

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import NO_TIME, TRAJECTORY_GAP
from poi_assets.kernels import Longs, Rows


def steps(checkins: Checkins, longest: int = TRAJECTORY_GAP) -> Longs:
    """The positions of the check-ins that the same person follows with another within so many seconds."""
    time, owner = checkins.time, checkins.owners
    at = np.flatnonzero((owner[1:] == owner[:-1]) & (time[:-1] != NO_TIME) & (time[1:] != NO_TIME))
    return at[time[at + 1] - time[at] <= longest]


def count_transitions(checkins: Checkins, n_pois: int, longest: int = TRAJECTORY_GAP) -> Rows:
    """POI × POI: the distinct people who made each move."""
    at = steps(checkins, longest)
    moves, move = np.unique(
        checkins.poi[at].astype(np.int64) << 32 | checkins.poi[at + 1], return_inverse=True
    )
    once_each = moves[np.unique(move << 32 | checkins.owners[at], return_counts=True)[0] >> 32]
    return Rows.from_pairs(once_each >> 32, once_each.astype(np.int32), n_pois)
