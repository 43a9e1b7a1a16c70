"""MAPS's categorical and spatial PageRanks (equations 1 to 5), for every slot and POI."""

from functools import partial
from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Doubles, Ints, kernel
from poi_assets.kernels.radius import LANES, Neighbourhoods, Tree

TOLERANCE = 1e-9
"""The error in any spatial rank at which sweeps stop."""
MAX_SWEEPS = 2000


class SpatialRank(NamedTuple):
    rank: Doubles
    errors: list[float]
    """After each sweep, the largest error left in any slot, as estimated from the sweep's change."""
    neighbour_pairs: int


def bias(own: Doubles, group: np.ndarray, total: Doubles, weight: float) -> Doubles:
    """β and θ of equations 2 and 4, from the visits to each POI, to its group and to all POIs."""
    tiny = np.finfo(np.float64).tiny  # a share of nothing is 0
    return weight * own / np.maximum(group, tiny) + group * ((1 - weight) / np.maximum(total, tiny))


def category_rank(visits: Doubles, category: Ints, damping: float, tau: float) -> Doubles:
    """Π^c of equation 1, from slot × POI visits."""
    # A category is a clique, so the fixed point has a closed form.
    group = np.where(category < 0, category.max(initial=0) + 1 + np.arange(len(category)), category)
    others = np.bincount(group)[group] - 1
    q = np.where(others > 0, (1 - damping) / np.maximum(others, 1), 0)
    rank = np.empty_like(visits)
    for slot, own in enumerate(visits):
        beta = bias(own, np.bincount(group, own)[group], own.sum(), tau)
        rank[slot] = (damping * beta + q * np.bincount(group, beta)[group]) / (1 + q)
    return rank


def spatial_rank(visits: Doubles, tree: Tree, chord: float, damping: float, gamma: float) -> SpatialRank:
    """Π^d of equation 3, from slot × POI visits."""
    groups = Neighbourhoods(tree, chord)
    total = visits.sum(axis=1)
    rank = np.empty_like(visits)
    lost = np.ones(visits.shape[1], np.bool_)
    lost[tree.order] = False
    rank[:, lost] = damping * bias(visits[:, lost], visits[:, lost], total[:, None], gamma)
    passed_on = (1 - damping) / np.maximum(groups.sizes - 1, 1)
    errors = np.zeros(MAX_SWEEPS)
    sweeps = 0
    for first in range(0, len(visits), LANES):
        slots = np.arange(first, first + LANES).clip(max=len(visits) - 1)
        own = np.ascontiguousarray(visits[slots].take(tree.order, axis=1).T)
        flow = own.copy()
        groups.sum_others(flow, total.max())
        flow += own
        seed = bias(own, flow, total[slots], gamma)
        seed *= damping
        current, flow[:] = np.zeros_like(own), 0
        for sweep in range(MAX_SWEEPS):
            change, peak = _update(seed, passed_on, current, flow)
            error = change * (1 - damping) / damping
            errors[sweep], sweeps = max(errors[sweep], error), max(sweeps, sweep + 1)
            if error <= TOLERANCE:
                break
            # Seven cliques cover a neighbourhood, and each hands on less than twice its highest rank.
            groups.sum_others(flow, 32 * peak)
        rank[slots[:, None], tree.order] = current.T
    pairs = int(groups.sizes.sum(dtype=np.int64) - len(groups.sizes)) // 2
    return SpatialRank(rank, errors[:sweeps].tolist(), pairs)


@partial(kernel, fastmath=True)  # so that the maxima vectorise
def _update(seed: Doubles, passed_on: Doubles, rank: Doubles, flow: Doubles) -> tuple[float, float]:
    """Turn what flows into each POI into its rank, and into what flows out to each of its neighbours.

    Returns the largest change and the highest rank.
    """
    change = peak = 0.0
    for i in range(len(seed)):
        for lane in range(LANES):
            new = seed[i, lane] + flow[i, lane]
            change, peak = max(change, abs(new - rank[i, lane])), max(peak, new)
            rank[i, lane], flow[i, lane] = new, new * passed_on[i]
    return change, peak
