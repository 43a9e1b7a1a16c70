"""Kernels for the terms of MAPS equation 6. Visits by slot have the row `slot * n_users + user`."""

import numpy as np

from poi_assets.kernels import Bools, Doubles, Floats, Ints, Longs, Rows, kernel
from poi_assets.kernels.compiling import fma_kernel
from poi_assets.models.base import Candidates

BLOCK = 64
"""Candidates per bounding box. Near indices are near places, so most boxes are out of most places' reach."""
X, Y, Z, VISITS = range(4)
"""The rows of `spots`, which are the positions that a user has visited."""


@kernel
def slots_with_visits(
    slot: Ints, user: Ints, active: Bools, indptr: Longs, n_users: int
) -> tuple[Ints, Ints]:
    """Each query's slot, or 0 if it is neither `active` nor has visits there; and its row, or -1."""
    used, rows = np.zeros(len(user), np.int32), np.empty(len(user), np.int32)
    for q in range(len(user)):
        row = slot[q] * n_users + user[q]
        if active[q] or (user[q] >= 0 and indptr[row + 1] > indptr[row]):
            used[q] = slot[q]
        rows[q] = used[q] * n_users + user[q] if user[q] >= 0 else -1
    return used, rows


@kernel
def friends_in_slots(friends: Rows, user: Ints, slot: Ints, weight: Floats) -> tuple[Longs, Ints, Floats]:
    """For each query, its friends' rows of the visits by slot, all with the query's weight."""
    indptr, n_users = np.zeros(len(user) + 1, np.int64), len(friends.indptr) - 1
    for q, who in enumerate(user):
        indptr[q + 1] = indptr[q] + (friends.indptr[who + 1] - friends.indptr[who] if who >= 0 else 0)
    rows, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for q, who in enumerate(user):
        for j in range(indptr[q + 1] - indptr[q]):
            rows[indptr[q] + j] = slot[q] * n_users + friends.indices[friends.indptr[who] + j]
            values[indptr[q] + j] = weight[q]
    return indptr, rows, values


@kernel
def near_squared(xyz: Doubles, visits: Rows, candidates: Candidates, chord: float, weight: Floats) -> Floats:
    """weight[query] × (the query's visits within `chord` of each candidate)²; 0 without a position."""
    start, offset, poi = candidates
    scores, reach = np.zeros(offset[-1], np.float32), chord * chord
    indptr, spots = _spots(xyz, visits)
    points, box, near = np.empty((3, BLOCK)), np.empty(6), np.empty(BLOCK)
    room = len(visits.indices) // 8 * 8 + 8
    hits, found = np.zeros(room, np.bool_), np.empty(room, np.int32)
    q = 0
    while q < len(start):
        size, end = offset[q + 1] - offset[q], q + 1
        while end < len(start) and start[end] == start[q] and offset[end + 1] - offset[end] == size:
            end += 1  # queries that share their candidates share the boxes
        for first in range(0, size, BLOCK):
            block = poi[start[q] + first : start[q] + min(first + BLOCK, size)]
            _load(xyz, block, points, box)
            for query in range(q, end):
                count = _in_reach(spots, indptr[query], indptr[query + 1], box, reach, hits, found)
                if not count:
                    continue
                _add_up(points, spots, found, count, 1 - reach / 2, near)
                at = np.uint64(offset[query] + first)
                for j in range(np.uint64(len(block))):
                    scores[at + j] = weight[query] * near[j] * near[j]
        q = end
    return scores


@kernel
def _spots(xyz: Doubles, visits: Rows) -> tuple[Longs, Doubles]:
    """Each row's positions, as x, y, z and the visits there. Consecutive places at one position are one."""
    indptr, spots, size = np.zeros_like(visits.indptr), np.empty((4, len(visits.indices))), 0
    for q in range(len(indptr) - 1):
        last = np.nan, np.nan, np.nan
        for entry in range(visits.indptr[q], visits.indptr[q + 1]):
            place = visits.indices[entry]
            here = xyz[place, 0], xyz[place, 1], xyz[place, 2]
            if here != last:
                spots[X, size], spots[Y, size], spots[Z, size] = last = here
                spots[VISITS, size] = 0
                size += 1
            spots[VISITS, size - 1] += visits.values[entry]
        indptr[q + 1] = size
    return indptr, spots


@kernel
def _load(xyz: Doubles, block: Ints, points: Doubles, box: Doubles) -> None:
    """Lay a block's positions out by axis, and bound those that exist: NaN fails every comparison."""
    x0 = y0 = z0 = np.inf
    x1 = y1 = z1 = -np.inf
    for j in range(len(block)):
        place = np.uint32(block[j])
        x, y, z = xyz[place, 0], xyz[place, 1], xyz[place, 2]
        points[X, j], points[Y, j], points[Z, j] = x, y, z
        x0, y0, z0 = x if x < x0 else x0, y if y < y0 else y0, z if z < z0 else z0
        x1, y1, z1 = x if x > x1 else x1, y if y > y1 else y1, z if z > z1 else z1
    box[0], box[1], box[2], box[3], box[4], box[5] = x0, y0, z0, x1, y1, z1


@fma_kernel
def _in_reach(
    spots: Doubles, first: int, end: int, box: Doubles, reach: float, hits: Bools, found: Ints
) -> int:
    """List and count the spots from `first` to `end` within the squared distance `reach` of a box."""
    x0, y0, z0, x1, y1, z1 = box[0], box[1], box[2], box[3], box[4], box[5]
    for j in range(end - first):
        at = np.uint64(first + j)
        x, y, z = spots[X, at], spots[Y, at], spots[Z, at]
        dx, dy, dz = x - _clip(x, x0, x1), y - _clip(y, y0, y1), z - _clip(z, z0, z1)
        hits[j] = dx * dx + dy * dy + dz * dz <= reach
    count, words = 0, hits.view(np.uint64)
    for word in range((end - first + 7) // 8):
        if words[word]:
            for j in range(8 * word, 8 * word + 8):
                found[np.uint64(count)] = first + j
                count += hits[j] & (first + j < end)
    return count


@kernel
def _clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@fma_kernel
def _add_up(points: Doubles, spots: Doubles, found: Ints, count: int, cosine: float, near: Doubles) -> None:
    """The visits to the found spots whose angle with each point has at least this cosine."""
    for j in range(len(near)):
        near[j] = 0
    for i in range(0, count, 2):  # two spots a pass halve the loads
        a, b = np.uint32(found[i]), np.uint32(found[min(i + 1, count - 1)])
        ax, ay, az, a_visits = spots[X, a], spots[Y, a], spots[Z, a], spots[VISITS, a]
        bx, by, bz, b_visits = spots[X, b], spots[Y, b], spots[Z, b], spots[VISITS, b] * (a != b)
        for j in range(len(near)):
            x, y, z = points[X, j], points[Y, j], points[Z, j]
            to_a = a_visits if x * ax + y * ay + z * az >= cosine else 0.0
            near[j] += to_a + (b_visits if x * bx + y * by + z * bz >= cosine else 0.0)


@kernel
def same_squared(
    category: Ints, rarity: Floats, visits: Rows, candidates: Candidates, weight: Floats
) -> Floats:
    """weight[query] × rarity[c] × (the query's visits to each candidate's category c)²; 0 without one."""
    start, offset, poi = candidates
    scores = np.empty(offset[-1], np.float32)
    same, term = np.zeros(len(rarity) + 1), np.zeros(len(rarity) + 1, np.float32)  # by category + 1
    for q in range(len(start)):
        entries = range(visits.indptr[q], visits.indptr[q + 1])
        for entry in entries:
            same[category[visits.indices[entry]] + 1] += visits.values[entry]
        for entry in entries:
            c = category[visits.indices[entry]]
            if c >= 0:
                term[c + 1] = weight[q] * rarity[c] * same[c + 1] ** 2
        out, pool = scores[offset[q] : offset[q + 1]], poi[start[q] :]
        for j in range(len(out)):
            out[j] = term[np.uint32(category[np.uint32(pool[j])] + 1)]
        for entry in entries:
            c = category[visits.indices[entry]]
            same[c + 1] = term[c + 1] = 0
    return scores
