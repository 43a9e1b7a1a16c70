"""The quality of ranked lists, one value per list. A list is a row of POIs, best first, padded with -1."""

import numpy as np

from poi_assets.kernels import Bools, Doubles, Floats, Ints, Longs, Rows, kernel
from poi_assets.kernels.sphere import chord_to_km


def hits_in(lists: Ints, truth: Rows) -> Bools:
    """Whether each entry of each list is in that list's row of `truth`."""
    row = np.repeat(np.arange(len(lists), dtype=np.int32), lists.shape[1])
    return truth.holds(row, lists.ravel()).reshape(lists.shape)


def set_metrics(hits: Bools, relevant: Longs, cutoffs: tuple[int, ...]) -> dict[tuple[str, int], Doubles]:
    """Precision, recall, NDCG and MAP of lists that each have `relevant` true places."""
    rank = np.arange(1, hits.shape[1] + 1)
    discount = 1 / np.log2(rank + 1)
    found = hits.cumsum(axis=1)
    gain = (hits * discount).cumsum(axis=1)
    precisions = (hits * found / rank).cumsum(axis=1)
    values = {}
    for k in cutoffs:
        reachable = np.minimum(relevant, k)
        values["precision", k] = found[:, k - 1] / k
        values["recall", k] = found[:, k - 1] / relevant
        values["ndcg", k] = gain[:, k - 1] / discount.cumsum()[reachable - 1]
        values["map", k] = precisions[:, k - 1] / reachable
    return values


def reciprocal_rank(hits: Bools) -> Doubles:
    return np.where(hits.any(axis=1), 1 / (hits.argmax(axis=1) + 1), 0)


def coverage_shares(lists: Ints, n_pois: int) -> Doubles:
    """Values whose mean is the share of the catalogue that is listed: a POI's credit is split evenly."""
    times_listed = np.bincount(lists.ravel() + 1)
    return ((lists >= 0) / times_listed[lists + 1]).sum(axis=1) * len(lists) / n_pois


def _mean_of_listed(values: np.ndarray, lists: Ints) -> Doubles:
    listed = lists >= 0
    return (values[lists] * listed).sum(axis=1) / np.where(listed.any(axis=1), listed.sum(axis=1), np.nan)


def novelty(lists: Ints, visitors: Floats, n_users: int) -> Doubles:
    """The mean self-information of a list's places, in bits: −log₂ of the share of users who have been."""
    return _mean_of_listed(np.log2((n_users + 1) / (visitors + 1.0)), lists)


def gini_shares(lists: Ints, n_pois: int) -> Doubles:
    """Values whose mean is the Gini index of the times that each POI is listed, if the lists are full."""
    times_listed = np.bincount(lists[lists >= 0], minlength=n_pois)
    ordered = np.sort(times_listed)
    fewer, at_most = (ordered.searchsorted(times_listed, side) for side in ("left", "right"))
    return _mean_of_listed((fewer + at_most) / n_pois - 1, lists)


def distinct_categories(lists: Ints, category: Ints) -> Doubles:
    kinds = np.sort(np.where(lists >= 0, category[lists], -1), axis=1)
    return (np.diff(kinds, axis=1, prepend=-1) > 0).sum(axis=1).astype(float)


def median_distance_km(lists: Ints, known: Rows, xyz: Doubles) -> Doubles:
    """The median distance from a list's places to the nearest of the person's own; NaN without any."""
    chords = np.sort(_nearest_chords(lists, known, xyz), axis=1)  # NaN sorts last
    count, row = np.isfinite(chords).sum(axis=1), np.arange(len(lists))
    km = chord_to_km(chords)
    return (km[row, (count - 1) // 2] + km[row, count // 2]) / 2


@kernel
def _nearest_chords(lists: Ints, known: Rows, xyz: Doubles) -> Doubles:
    chords = np.full(lists.shape, np.nan)
    for q in range(len(lists)):
        own = xyz[known.indices[known.indptr[q] : known.indptr[q + 1]]]
        for j, place in enumerate(lists[q]):
            x, y, z = xyz[place]
            least = np.inf
            for i in range(len(own) if place >= 0 else 0):
                squared = (own[i, 0] - x) ** 2 + (own[i, 1] - y) ** 2 + (own[i, 2] - z) ** 2
                if squared < least:
                    least = squared
            if least < np.inf:
                chords[q, j] = np.sqrt(least)
    return chords
