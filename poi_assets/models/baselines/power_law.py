"""USG's geographical influence: the chance of a place is the product of a power of its distances."""

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Doubles, Floats, Rows, kernel
from poi_assets.kernels.radius import HIGH, LEAF, Tree
from poi_assets.kernels.sphere import chord, distance_km
from poi_assets.models.base import Candidates

NEAREST_KM, FARTHEST_KM = 0.01, 100
"""The distances that the law is fitted on. Anything nearer counts as NEAREST_KM."""
FLOOR = chord(NEAREST_KM) ** 2
PAIRS = 1_000_000
FACTORS = 24
"""Squared distances that can be multiplied without underflow, and so share one logarithm."""


def fit_exponent(data: Dataset) -> float:
    """b in density ∝ distance^b, over sampled pairs of one user's places; -1 if they span too little."""
    rng, visits = np.random.default_rng(0), data.visits
    first = rng.integers(len(visits.indices), size=PAIRS)
    user = visits.owners[first]
    second = rng.integers(visits.indptr[user], visits.indptr[user + 1])
    km = distance_km(*(data.xyz[visits.indices[entry[first != second]]] for entry in (first, second)))
    count, edges = np.histogram(km[km <= FARTHEST_KM], np.geomspace(NEAREST_KM, FARTHEST_KM, 41))
    density = count / np.diff(edges)
    # Below its peak the density rises, only because a wider ring holds more places.
    tail = (count > 0) & (np.arange(len(count)) >= density.argmax())
    if tail.sum() < 2:
        return -1.0
    line = np.polyfit(np.log(edges[:-1][tail]), np.log(density[tail]), 1, w=np.sqrt(count[tail]))
    return min(float(line[0]), 0.0)


@kernel
def influence(tree: Tree, xyz: Doubles, visits: Rows, candidates: Candidates, exponent: float) -> Floats:
    """Π distance^exponent over each query's places, as a share of the best unvisited POI's, 1 at most."""
    start, offset, poi = candidates
    scores = np.zeros(offset[-1], np.float32)
    points, sums = np.zeros((3, LEAF)), np.empty(LEAF)
    visited = np.zeros(len(xyz), np.bool_)
    for q in range(len(start)):
        own = visits.indices[visits.indptr[q] : visits.indptr[q + 1]]
        spots, count = np.empty((len(own), 3)), 0
        for place in own:
            visited[place] = True
            for d in range(3):
                spots[count, d] = xyz[place, d]
            count += not np.isnan(xyz[place, 0])
        best = _least(tree, spots[:count], visited) if count else 0.0
        for place in own:
            visited[place] = False
        for first in range(0, offset[q + 1] - offset[q] if count else 0, LEAF):
            block = poi[start[q] + first : start[q] + min(first + LEAF, offset[q + 1] - offset[q])]
            for j, place in enumerate(block):
                for d in range(3):
                    points[d, j] = xyz[place, d]
            _log_distances(points, spots[:count], sums)
            for j in range(len(block)):
                if not np.isnan(points[0, j]):
                    scores[offset[q] + first + j] = np.exp(exponent / 2 * max(sums[j] - best, 0.0))
    return scores


@kernel
def _log_distances(points: Doubles, spots: Doubles, sums: Doubles) -> None:
    """Σ ln(squared distance to each spot), for 3 × LEAF points."""
    sums[:] = 0
    product = np.ones(len(sums))
    for s in range(len(spots)):
        x, y, z = spots[s, 0], spots[s, 1], spots[s, 2]
        for j in range(len(sums)):
            squared = (points[0, j] - x) ** 2 + (points[1, j] - y) ** 2 + (points[2, j] - z) ** 2
            product[j] *= squared if squared > FLOOR else FLOOR
        if s % FACTORS == FACTORS - 1 or s == len(spots) - 1:
            for j in range(len(sums)):
                sums[j], product[j] = sums[j] + np.log(product[j]), 1


@kernel
def _bound(boxes: Doubles, node: int, spots: Doubles) -> float:
    """A sum of `_log_distances` that no point in a box goes below."""
    total, product = 0.0, 1.0
    for s in range(len(spots)):
        squared = 0.0
        for d in range(3):
            squared += max(boxes[node, d] - spots[s, d], spots[s, d] - boxes[node, d + HIGH], 0.0) ** 2
        product *= max(squared, FLOOR)
        if s % FACTORS == FACTORS - 1:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@kernel
def _least(tree: Tree, spots: Doubles, visited: np.ndarray) -> float:
    """The least of `_log_distances` over all unvisited POIs, by branch and bound."""
    leaves, sums = len(tree.boxes) // 2, np.empty(LEAF)
    nodes, bounds = np.ones(64, np.int64), np.full(64, -np.inf)
    best, depth = np.inf, 1
    while depth:
        depth -= 1
        node = nodes[depth]
        # Without the slack, rounding would open every leaf of POIs that share a coordinate.
        if bounds[depth] >= best - 1e-6 or tree.boxes[node, 0] > tree.boxes[node, HIGH]:
            continue
        if node >= leaves:
            _log_distances(tree.points[node - leaves], spots, sums)
            for j, place in enumerate(tree.order[(node - leaves) * LEAF : (node - leaves + 1) * LEAF]):
                if not visited[place]:
                    best = min(best, sums[j])
            continue
        left, right = _bound(tree.boxes, 2 * node, spots), _bound(tree.boxes, 2 * node + 1, spots)
        nodes[depth], nodes[depth + 1] = 2 * node + (left <= right), 2 * node + (left > right)
        bounds[depth], bounds[depth + 1] = max(left, right), min(left, right)  # the likelier one on top
        depth += 2
    return best
