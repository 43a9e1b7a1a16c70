"""TL-PMF's best candidates, found without computing the interest match S for most of them."""

import numpy as np

from poi_assets.kernels import Floats, Ints, Longs, entries, inline, kernel, position
from poi_assets.kernels.topk import find_between, set_thresholds, thresholds_for
from poi_assets.models.base import Candidates, Exclusions
from poi_assets.models.topics.interest import Mixtures, match_rows

BATCH = 128
"""The candidates that are checked against the floor before it is raised."""


@kernel
def best_candidates(
    interests: Mixtures,
    documents: Mixtures,
    document: Ints,
    candidates: Candidates,
    products: Floats,
    popularity: Floats,
    gamma: float,
    exclusions: Exclusions,
    n: int,
) -> tuple[Longs, Ints]:
    """The candidates whose (γS + (1 − γ)P̂)·product reaches the floor: the nth best that is not excluded.

    S = 1 gives an upper bound. Candidates are met by falling bound, and S is computed where that is enough.
    """
    start, offset, poi = candidates
    indptr, kept = np.zeros(len(offset), np.int64), np.empty(offset[-1], np.int32)
    best, matches, thresholds = np.empty(n, np.float32), np.empty(BATCH, np.float32), thresholds_for(len(poi))
    hopeful, rows = np.empty(BATCH, np.uint32), np.empty(BATCH, np.uint32)
    zero, weight = np.float32(0), np.float32(gamma)
    for q in range(len(start)):
        product, places, banned = (
            products[offset[q] : offset[q + 1]],
            poi[start[q] :],
            entries(exclusions.banned, q),
        )
        values = np.empty(len(product), np.float32)  # upper bounds, each until it is replaced by its score
        for j in range(len(product)):
            certain = (np.float32(1) - weight) * popularity[np.uint32(places[j])] * product[j]
            values[j] = certain + weight * max(product[j], zero)
        bounds, ceiling = values.copy(), np.float32(np.nan)
        best[:] = floor = -np.float32(np.inf)
        set_thresholds(thresholds, bounds, n)
        for level in thresholds.levels:
            if floor >= ceiling:
                break
            found = thresholds.found[: find_between(thresholds, bounds, max(level, floor), ceiling)]
            for first in range(0, len(found), BATCH):
                count = 0
                for j in found[first : first + BATCH]:
                    hopeful[count], rows[count] = j, document[np.uint32(places[j])]
                    count += (bounds[j] >= floor) & (product[j] != 0)
                match_rows(interests, q, documents, rows[:count], matches)
                for i, j in enumerate(hopeful[:count]):
                    values[j] += weight * (product[j] * matches[i] - max(product[j], zero))
                for j in found[first : first + BATCH]:
                    hidden = (
                        values[j] <= floor or exclusions.closed[places[j]] or exclusions.private[places[j]]
                    )
                    if not hidden and position(banned, places[j]) < 0:
                        floor = _insert(best, values[j])
            ceiling = level
        found = thresholds.found[: find_between(thresholds, values, floor, np.float32(np.nan))]
        indptr[q + 1] = indptr[q] + len(found)
        for i, j in enumerate(found):
            kept[indptr[q] + i] = places[j]
    return indptr, kept[: indptr[-1]].copy()


@inline
def _insert(falling: Floats, value: float) -> np.float32:
    """Put a value in its place in a list, which loses its last. Gives the new last."""
    at = len(falling) - 1
    while at and falling[at - 1] < value:
        falling[at] = falling[at - 1]
        at -= 1
    falling[at] = value
    return falling[-1]
