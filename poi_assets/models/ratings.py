"""What factors are fitted to: scaled visit counts, or visits against sampled zeros."""

from typing import NamedTuple

import numpy as np
from numba import njit

from poi_assets.arrays import Ints, Longs, Rows, pointers
from poi_assets.data.dataset import Dataset
from poi_assets.environment import threads
from poi_assets.models.shares import spans
from poi_assets.models.solver import Ratings
from poi_assets.threads import in_threads

ATTEMPTS = 16
"""The draws after which a zero is given up, in a region where the user has been almost everywhere."""


class Urn(NamedTuple):
    """The POIs that zeros are drawn from: those with a visitor. Any other has C = 0 and teaches nothing."""

    start: Longs
    """Where each region's POIs begin."""
    poi: Ints

    @staticmethod
    def of(data: Dataset) -> "Urn":
        visited = data.people > 0
        return Urn(pointers(visited)[data.region_start], np.flatnonzero(visited).astype(np.int32))


def counted(visits: Rows, scale: float) -> Ratings:
    """The paper's rating (x − 1)/(max − 1), where `scale` is the highest count in training."""
    targets = np.clip((visits.values - 1) / (scale - 1), 0, 1)
    return Ratings(visits.indptr, visits.indices, np.ones_like(targets), targets)


def _unfilled(indptr: Longs) -> Ratings:
    size = indptr[-1]
    return Ratings(indptr, np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.float32))


def binary(visits: Rows, users: Ints, region: Ints, urn: Urn, zeros: int, seed: int, sweep: int) -> Ratings:
    """Each visited POI as 1, followed by `zeros` unvisited POIs of its region as 0.

    The draws depend only on the user, the visited POI, the seed and the sweep.
    """
    indptr = visits.indptr * (1 + zeros)
    ratings = _unfilled(indptr)
    in_threads(
        lambda part: _draw(
            visits, users, part.start, part.stop, region, urn, zeros, seed << 20 | sweep, ratings
        ),
        spans(indptr, 250_000),
    )
    return ratings


def transposed(ratings: Ratings, width: int) -> Ratings:
    indptr = _column_pointers(ratings.other, width)
    flipped = _unfilled(indptr)
    parts = spans(indptr, len(ratings.other) // threads() + 1)
    in_threads(lambda part: _scatter(ratings, part.start, part.stop, flipped), parts)
    return flipped


@njit(cache=True, nogil=True)
def _mixed(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@njit(cache=True, nogil=True)
def _draw(
    visits: Rows,
    users: Ints,
    low: int,
    high: int,
    region: Ints,
    urn: Urn,
    zeros: int,
    salt: int,
    out: Ratings,
) -> None:
    visited = np.zeros(len(region) // 8 + 1, np.uint8)
    (_, other, weight, target), (bounds, pois) = out, urn
    for row in range(low, high):
        own = visits.indices[visits.indptr[row] : visits.indptr[row + 1]]
        for place in own:
            visited[place >> 3] |= 1 << (place & 7)
        at = np.uint64(out.indptr[row])
        for place in own:
            first, size = bounds[region[place]], bounds[region[place] + 1] - bounds[region[place]]
            state = _mixed(_mixed(np.uint64(salt)) + np.uint64(np.int64(users[row]) << 32 | place))
            other[at], weight[at], target[at] = place, 1, 1
            for _ in range(zeros):
                at += np.uint64(1)
                other[at], weight[at], target[at] = place, 0, 0
                for _ in range(ATTEMPTS if size else 0):
                    state += np.uint64(0x9E3779B97F4A7C15)
                    drawn = pois[np.uint64(first + (np.int64(_mixed(state) >> np.uint64(32)) * size >> 32))]
                    if not visited[np.uint32(drawn >> 3)] >> (drawn & 7) & 1:
                        other[at], weight[at] = drawn, 1
                        break
            at += np.uint64(1)
        for place in own:
            visited[place >> 3] = 0


@njit(cache=True, nogil=True)
def _column_pointers(other: Ints, width: int) -> Longs:
    indptr = np.zeros(width + 1, np.int64)
    for column in other:
        indptr[np.uint32(column + 1)] += 1
    for j in range(width):
        indptr[j + 1] += indptr[j]
    return indptr


@njit(cache=True, nogil=True)
def _scatter(ratings: Ratings, low: int, high: int, out: Ratings) -> None:
    """Fill the rows low:high of the transpose."""
    ends = out.indptr[low:high].copy()
    for row in range(len(ratings.indptr) - 1):
        for entry in range(np.uint64(ratings.indptr[row]), np.uint64(ratings.indptr[row + 1])):
            column = np.uint64(ratings.other[entry] - low)
            if column < np.uint64(high - low):
                at = np.uint64(ends[column])
                out.other[at], out.weight[at], out.target[at] = (
                    row,
                    ratings.weight[entry],
                    ratings.target[entry],
                )
                ends[column] += 1
