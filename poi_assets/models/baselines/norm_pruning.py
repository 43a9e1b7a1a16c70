"""The highest dot products, without computing most of them: u·c ≤ |u||c|, and few places have a long c."""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Floats, Ints, Longs, Rows, kernel
from poi_assets.kernels.topk import find_between, thresholds_for
from poi_assets.models.base import Candidates, Exclusions
from poi_assets.models.base.selection import select

BAND = 2048
SHORTLIST = 20
"""The fewest places in a shortlist that are not excluded. Ranking asks again for a longer list."""


class Band(NamedTuple):
    """Places whose factors are of similar length."""

    poi: Ints
    factors: Floats
    longest: float


def bands_of(factors: Floats) -> list[Band]:
    """Longest first."""
    lengths = np.linalg.norm(factors, axis=1)
    order = np.argsort(-lengths, kind="stable").astype(np.int32)
    members = (np.sort(order[start : start + BAND]) for start in range(0, len(order), BAND))
    return [Band(poi, factors[poi], float(lengths[poi].max()) * 1.0001) for poi in members]


def top_candidates(
    left: Floats, bands: list[Band], exclusions: Exclusions, ties: tuple[Floats, Ints]
) -> Candidates:
    """For each row of `left`, every place that scores as high as the first band's SHORTLIST-th best."""
    lengths, rows = np.linalg.norm(left, axis=1), np.arange(len(left))
    scores = left @ bands[0].factors.T
    floor = select(scores.ravel(), Candidates.shared(bands[0].poi, len(left)), exclusions, *ties, SHORTLIST)[
        1
    ][:, -1]
    found = [_reaching(scores, floor.copy(), rows, bands[0].poi)]
    for band in bands[1:]:
        rows = rows[lengths[rows] * band.longest >= floor[rows]]
        if not len(rows):
            break
        found.append(_reaching(left[rows] @ band.factors.T, floor[rows], rows, band.poi))
    pairs = np.concatenate(found)
    kept = Rows.from_pairs(pairs >> 32, pairs.astype(np.int32), len(left))
    return Candidates.separate(kept.indptr, kept.indices)


@kernel
def _reaching(scores: Floats, floor: Floats, rows: Longs, poi: Ints) -> Longs:
    """row << 32 | poi of each score that reaches its row's floor."""
    pairs, count, thresholds = np.empty(scores.size, np.int64), 0, thresholds_for(len(poi))
    for i in range(len(rows)):
        for j in thresholds.found[: find_between(thresholds, scores[i], floor[i], np.float32(np.nan))]:
            pairs[count] = rows[i] << 32 | poi[j]
            count += 1
    return pairs[:count].copy()
