"""What factors are fitted to: scaled visit counts, or visits against sampled zeros."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.environment import threads
from poi_assets.kernels import Ints, Longs, Rows, kernel, pointers
from poi_assets.kernels.chunks import row_ranges
from poi_assets.kernels.vectors import AHEAD, prefetch
from poi_assets.models.tlpmf.solver import Ratings
from poi_assets.threads import in_threads

ATTEMPTS = 16
"""The draws after which a zero is given up, in a region where the user has been almost everywhere."""


class ZeroPool(NamedTuple):
    """The POIs that zeros are drawn from: those with a visitor. Any other has C = 0 and teaches nothing."""

    start: Longs
    """Where each region's POIs begin."""
    poi: Ints

    @staticmethod
    def of(data: Dataset) -> ZeroPool:
        visited = data.interested > 0
        return ZeroPool(pointers(visited)[data.region_start], np.flatnonzero(visited).astype(np.int32))


def counted(visits: Rows, scale: float) -> Ratings:
    """The paper's rating (x − 1)/(max − 1), where `scale` is the highest count in training."""
    targets = np.clip((visits.values - 1) / (scale - 1), 0, 1)
    return Ratings(visits.indptr, visits.indices, np.ones_like(targets), targets)


def _unfilled(indptr: Longs, spare: Ratings | None) -> Ratings:
    """Room for ratings. That of an earlier sweep is cheaper than newly allocated memory."""
    if spare:
        return spare._replace(indptr=indptr)
    size = indptr[-1]
    return Ratings(indptr, np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.float32))


def binary(
    visits: Rows,
    users: Ints,
    region: Ints,
    zero_pool: ZeroPool,
    zeros: int,
    seed: int,
    sweep: int,
    spare: Ratings | None = None,
) -> Ratings:
    """Each visited POI as 1, followed by `zeros` unvisited POIs of its region as 0.

    The draws depend only on the user, the visited POI, the seed and the sweep.
    """
    indptr = visits.indptr * (1 + zeros)
    ratings = _unfilled(indptr, spare)
    in_threads(
        lambda part: _draw(
            visits, users, part.start, part.stop, region, zero_pool, zeros, seed << 20 | sweep, ratings
        ),
        row_ranges(indptr, 100_000),
    )
    return ratings


def transposed(ratings: Ratings, width: int, spare: Ratings | None = None) -> Ratings:
    """Each thread takes a run of rows, and writes into every column after the runs before it."""
    indptr = ratings.indptr
    parts = row_ranges(indptr, max(len(ratings.other) // threads(), width) + 1)
    sizes = in_threads(
        lambda part: _column_sizes(ratings.other[indptr[part.start] : indptr[part.stop]], width), parts
    )
    flipped = _unfilled(pointers(sum(sizes, np.zeros(width, np.int64))), spare)
    ends = list(accumulate(sizes[:-1], initial=flipped.indptr[:-1].copy()))
    in_threads(
        lambda i: _scatter(ratings, parts[i].start, parts[i].stop, ends[i], flipped), range(len(parts))
    )
    return flipped


@kernel
def _mixed(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@kernel
def _draw(
    visits: Rows,
    users: Ints,
    low: int,
    high: int,
    region: Ints,
    zero_pool: ZeroPool,
    zeros: int,
    salt: int,
    out: Ratings,
) -> None:
    visited = np.zeros(len(region) // 8 + 1, np.uint8)
    (_, other, weight, target), (bounds, pois) = out, zero_pool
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


@kernel
def _column_sizes(other: Ints, width: int) -> Longs:
    sizes = np.zeros(width, np.int64)
    for column in other:
        sizes[np.uint32(column)] += 1
    return sizes


@kernel
def _scatter(ratings: Ratings, low: int, high: int, ends: Longs, out: Ratings) -> None:
    """Append the rows low:high to the transpose, whose rows have so far reached `ends`."""
    (indptr, columns, weights, targets), (_, other, weight, target) = ratings, out
    last = np.uint64(len(columns) - 1)
    for row in range(low, high):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            soon = ends[np.uint32(columns[min(entry + np.uint64(AHEAD), last)])]
            prefetch(other, soon)
            prefetch(weight, soon)
            prefetch(target, soon)
            column = np.uint32(columns[entry])
            at = np.uint64(ends[column])
            other[at], weight[at], target[at] = row, weights[entry], targets[entry]
            ends[column] += 1
