"""Radius search over points on the sphere: sums over each point's neighbours, without listing the pairs.

Along a space-filling curve a point's neighbours form a few contiguous runs, and the sum over a run is the
difference of two prefix sums. Distances are chords between unit vectors.
"""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels.arrays import Doubles, Ints, Longs
from poi_assets.kernels.compiling import fma_kernel, kernel
from poi_assets.kernels.sparse import Rows
from poi_assets.kernels.vectors import trailing_zeros
from poi_assets.threads import in_threads

LEAF = 32
"""points per leaf: one bit each in a mask."""
FULL = 2**LEAF - 1
NONE, ALL, SOME = range(3)
CHUNK = 256
"""Leaves per piece of work."""
LANES = 5
"""Columns summed in one pass over the runs: as many as there are default slots."""
FAR = 9.0
"""A coordinate that is out of every radius."""
HIGH = 3
"""Where a box's high corner begins."""


class Tree(NamedTuple):
    """Bounding boxes over the points that have a position, in Hilbert order.

    Node 1 is the root, node i has the children 2i and 2i + 1, and the second half of the nodes are leaves.
    """

    order: Ints
    """The point at each position."""
    points: Doubles
    """leaf × 3 × LEAF; the last leaf is padded with FAR."""
    boxes: Doubles
    """node × 6: the low corner, then the high one. An empty node's box is inside out."""


def build_tree(xyz: Doubles) -> Tree:
    located = np.flatnonzero(~np.isnan(xyz[:, 0])).astype(np.int32)
    x, y, z = xyz.take(located, axis=0).T
    order = located[np.argsort(_hilbert(np.arctan2(y, x), np.arcsin(z.clip(-1, 1))))]
    return Tree(order, *_bound(xyz, order))


class Neighbourhoods:
    """Each point's group: the points within `chord` of it, itself included. Rows follow `tree.order`."""

    def __init__(self, tree: Tree, chord: float) -> None:
        self.firsts = range(0, len(tree.points), CHUNK)
        self.chunks = in_threads(lambda leaf: _runs(tree, leaf, chord**2), self.firsts, "neighbours")
        self.sizes = np.concatenate([np.empty(0, np.int32), *(sizes for _, _, sizes in self.chunks)])
        self._prefix = np.zeros((len(tree.order) + 1, LANES), np.int64)

    def sum_others(self, values: Doubles, limit: float) -> None:
        """Replace each row (position × LANES) by the sum of the others in its group, all within `limit`."""
        # Fixed point: integers that wrap around subtract exactly, however large the prefix sums have grown.
        scale = 2.0 ** (62 - np.frexp(limit)[1])
        _prefix_sums(values, scale, self._prefix)

        def add_up(i: int) -> None:
            indptr, bounds, _ = self.chunks[i]
            _run_sums(indptr, bounds, self.firsts[i] * LEAF, self._prefix, 1 / scale, values)

        in_threads(add_up, range(len(self.chunks)))


@kernel
def _hilbert(lon: Doubles, lat: Doubles) -> Longs:
    """Positions along a Hilbert curve over radians, to 10 cm."""
    keys = np.empty(len(lon), np.int64)
    for i in range(len(lon)):
        x, y, key = int((lon[i] + 4) * 2**26), int((lat[i] + 4) * 2**26), 0
        for bit in range(28, -1, -1):
            right, up = x >> bit & 1, y >> bit & 1
            key = key << 2 | (3 * right ^ up)
            flip, swap = -(right & ~up), (x ^ y) & (up - 1)
            x, y = x ^ flip ^ swap, y ^ flip ^ swap
        keys[i] = key
    return keys


@kernel
def _bound(xyz: Doubles, order: Ints) -> tuple[Doubles, Doubles]:
    points = np.full((-(-len(order) // LEAF), 3, LEAF), FAR)
    leaves = 1
    while leaves < len(points):
        leaves *= 2
    boxes = np.full((2 * leaves, 6), FAR)
    boxes[:, HIGH:] = -FAR
    for i, point in enumerate(order):
        node = leaves + i // LEAF
        for d in range(3):
            points[i // LEAF, d, i % LEAF] = xyz[point, d]
            boxes[node, d] = min(boxes[node, d], xyz[point, d])
            boxes[node, d + HIGH] = max(boxes[node, d + HIGH], xyz[point, d])
    for node in range(leaves - 1, 0, -1):
        for d in range(3):
            boxes[node, d] = min(boxes[2 * node, d], boxes[2 * node + 1, d])
            boxes[node, d + HIGH] = max(boxes[2 * node, d + HIGH], boxes[2 * node + 1, d + HIGH])
    return points, boxes


@kernel
def _span(node: int, leaves: int, count: int) -> tuple[int, int]:
    """The positions under a node."""
    first, end = node, node + 1
    while first < leaves:
        first, end = 2 * first, 2 * end
    return (first - leaves) * LEAF, min((end - leaves) * LEAF, count)


@kernel
def _mask(points: Doubles, leaf: int, x: float, y: float, z: float, reach: float) -> int:
    """A bit for each of a leaf's points within the squared distance `reach`."""
    mask, at = 0, np.uint64(leaf)
    for j in range(points.shape[2]):
        dx, dy, dz = points[at, 0, j] - x, points[at, 1, j] - y, points[at, 2, j] - z
        mask |= int(dx * dx + dy * dy + dz * dz <= reach) << j
    return mask


@kernel
def _after(node: int) -> int:
    """The next node of a depth-first walk that skips this one's children; 0 at the end."""
    node = (node + 1) >> trailing_zeros(node + 1)
    return node if node > 1 else 0


@kernel
def _meet(tree: Tree, leaf: int, reach: float, firsts: Ints, kinds: Ints) -> int:
    """Cut the curve into pieces that NONE or ALL of a leaf's points reach, and leaves that SOME may."""
    boxes, leaves = tree.boxes, len(tree.boxes) // 2
    own, node, count = leaves + leaf, 1, 0  # piece `count` is the unreached rest of the curve
    firsts[0], kinds[0] = 0, NONE
    while node:
        nearest = farthest = 0.0
        for d in range(3):
            nearest += (
                max(boxes[node, d] - boxes[own, d + HIGH], boxes[own, d] - boxes[node, d + HIGH], 0.0) ** 2
            )
            farthest += max(boxes[node, d + HIGH] - boxes[own, d], boxes[own, d + HIGH] - boxes[node, d]) ** 2
        if nearest <= reach < farthest and node < leaves:
            node *= 2
            continue
        if nearest <= reach:
            first, end = _span(node, leaves, len(tree.order))
            count += firsts[count] < first
            firsts[count], kinds[count] = first, ALL if farthest <= reach else SOME
            count += 1
            firsts[count], kinds[count] = end, NONE
        node = _after(node)
    return count + 1


@kernel
def _runs(tree: Tree, first_leaf: int, reach: float) -> tuple[Longs, Ints, Ints]:
    """For each point of a chunk: where its runs are, their (first, end) positions, and their total length."""
    count = min(CHUNK * LEAF, len(tree.order) - first_leaf * LEAF)
    indptr, sizes = np.zeros(count + 1, np.int64), np.zeros(count, np.int32)
    firsts, kinds = np.empty(len(tree.points) + 1, np.int32), np.empty(len(tree.points) + 1, np.int32)
    bounds = np.empty(64 * count, np.int32)
    for start in range(0, count, LEAF):
        leaf = first_leaf + start // LEAF
        pieces = _meet(tree, leaf, reach, firsts, kinds)
        if len(bounds) < indptr[start] + pieces * LEAF * LEAF:
            roomier = np.empty(2 * len(bounds) + pieces * LEAF * LEAF, np.int32)
            for j in range(indptr[start]):
                roomier[j] = bounds[j]
            bounds = roomier
        flips = _flips(tree.points, leaf, firsts, kinds[:pieces], reach)
        _append_bounds(flips, firsts, indptr[start : start + LEAF + 1], bounds)
    for i in range(count):
        runs, total = bounds[indptr[i] : indptr[i + 1]], 0
        for run in range(len(runs) // 2):
            total += runs[2 * run + 1] - runs[2 * run]
        sizes[i] = total
    return indptr, bounds[: indptr[-1]].copy(), sizes


@fma_kernel
def _flips(points: Doubles, leaf: int, firsts: Ints, kinds: Ints, reach: float) -> Longs:
    """piece × point of the leaf: a bit for each of the piece's positions where a run starts or ends."""
    flips, inside = np.empty((len(kinds), LEAF), np.int64), np.zeros(LEAF, np.int64)
    for piece in range(len(kinds)):
        if kinds[piece] == SOME:
            own, other = np.uint64(leaf), np.uint64(firsts[piece] // LEAF)
            for i in range(points.shape[2]):  # this loop vectorises, and the next unrolls
                mask = 0
                for j in range(LEAF):
                    dx = points[other, 0, j] - points[own, 0, i]
                    dy = points[other, 1, j] - points[own, 1, i]
                    dz = points[other, 2, j] - points[own, 2, i]
                    mask |= 1 << j if dx * dx + dy * dy + dz * dz <= reach else 0
                flips[piece, i] = mask
        else:
            flips[piece] = FULL * kinds[piece]
        for i in range(LEAF):
            mask = flips[piece, i]
            flips[piece, i], inside[i] = (mask ^ (mask << 1 | inside[i])) & FULL, mask >> LEAF - 1
    return flips


@kernel
def _append_bounds(flips: Longs, firsts: Ints, indptr: Longs, bounds: Ints) -> None:
    """Turn each point's bits into positions, without branching on whether a piece has any."""
    words, size = np.empty(len(flips) + 1, np.int64), indptr[0]
    for i in range(len(indptr) - 1):
        count = 0
        for piece in range(len(flips)):
            words[np.uint64(count)] = np.int64(firsts[piece]) << LEAF | flips[piece, i]
            count += flips[piece, i] != 0
        at, word = 0, words[0]
        while at < count:
            bounds[np.uint64(size)] = (word >> LEAF) + trailing_zeros(word)
            word &= word - 1
            spent = int(word & FULL == 0)
            word ^= (word ^ words[np.uint64(at + 1)]) & -spent
            at, size = at + spent, size + 1
        indptr[i + 1] = size


@kernel
def _prefix_sums(values: Doubles, scale: float, prefix: Longs) -> None:
    for i in range(len(values)):
        for lane in range(LANES):
            prefix[i + 1, lane] = np.uint64(prefix[i, lane]) + np.uint64(np.int64(values[i, lane] * scale))


@kernel
def _lanes(flat: np.ndarray, position: int) -> tuple[np.uint64, ...]:
    at = np.int64(np.uint32(position)) * LANES
    return flat[at], flat[at + 1], flat[at + 2], flat[at + 3], flat[at + 4]


@kernel
def _run_sums(indptr: Longs, bounds: Ints, base: int, prefix: Longs, unit: float, sums: Doubles) -> None:
    flat = prefix.ravel().view(np.uint64)

    for i in range(len(indptr) - 1):
        low, high = _lanes(flat, base + i + 1), _lanes(flat, base + i)  # less the point itself
        a, b, c = high[0] - low[0], high[1] - low[1], high[2] - low[2]
        d, e = high[3] - low[3], high[4] - low[4]
        runs = bounds[indptr[i] : indptr[i + 1]]
        for run in range(len(runs) // 2):
            low, high = _lanes(flat, runs[2 * run]), _lanes(flat, runs[2 * run + 1])
            a, b, c = a + high[0] - low[0], b + high[1] - low[1], c + high[2] - low[2]
            d, e = d + high[3] - low[3], e + high[4] - low[4]
        for lane, total in enumerate((a, b, c, d, e)):
            sums[base + i, lane] = np.int64(total) * unit


@kernel
def covered(tree: Tree, xyz: Doubles, places: Rows, chord: float) -> Ints:
    """How many points lie within `chord` of any point of each row. One without a position covers itself."""
    boxes, leaves, reach = tree.boxes, len(tree.boxes) // 2, chord * chord
    counts = np.zeros(len(places.indptr) - 1, np.int32)
    for row in range(len(counts)):
        own = places.indices[places.indptr[row] : places.indptr[row + 1]]
        # The first `alive[depth]` of these can reach the walk's node at that depth.
        spots, alive = np.empty((len(own), 3)), np.zeros(34, np.int64)
        for point in own:
            for d in range(3):
                spots[alive[0], d] = xyz[point, d]
            alive[0] += not np.isnan(xyz[point, 0])
        total, node, depth = len(own) - alive[0], 1, 0
        while node:
            kept, whole = 0, False
            for s in range(alive[depth]):
                nearest = farthest = 0.0
                for d in range(3):
                    below, above = boxes[node, d] - spots[s, d], spots[s, d] - boxes[node, d + HIGH]
                    nearest, farthest = (
                        nearest + max(below, above, 0.0) ** 2,
                        farthest + min(below, above) ** 2,
                    )
                if nearest <= reach:
                    if farthest <= reach:
                        whole = True
                        break
                    for d in range(3):
                        spots[kept, d], spots[s, d] = spots[s, d], spots[kept, d]
                    kept += 1
            if whole:
                first, end = _span(node, leaves, len(tree.order))
                total += end - first
            elif kept and node < leaves:
                node, depth = 2 * node, depth + 1
                alive[depth] = kept
                continue
            else:
                mask = 0
                for s in range(kept):
                    mask |= _mask(tree.points, node - leaves, spots[s, 0], spots[s, 1], spots[s, 2], reach)
                while mask:
                    total, mask = total + 1, mask & (mask - 1)
            node, depth = _after(node), depth - trailing_zeros(node + 1)
        counts[row] = total
    return counts
