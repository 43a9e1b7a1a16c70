"""The highest dot products, without computing most of them: u·c ≤ |u||c|, and few places have a long c."""

from typing import NamedTuple

import numpy as np

from poi_assets.arrays import Floats, Ints, Longs, Rows
from poi_assets.models.base import Candidates, Gate
from poi_assets.models.compiling import kernel
from poi_assets.models.scoring import select
from poi_assets.models.sifting import sieve_for, sift

BAND = 2048
LEADERS = 20
"""How many places that pass the gate a shortlist has at least. Ranking asks again for a longer list."""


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


def leaders(left: Floats, bands: list[Band], gate: Gate, ties: tuple[Floats, Ints]) -> Candidates:
    """For each row of `left`, every place that scores as high as the first band's LEADERS-th best."""
    lengths, rows = np.linalg.norm(left, axis=1), np.arange(len(left))
    scores = left @ bands[0].factors.T
    floor = select(scores.ravel(), Candidates.shared(bands[0].poi, len(left)), gate, *ties, LEADERS)[1][:, -1]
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
    pairs, count, sieve = np.empty(scores.size, np.int64), 0, sieve_for(len(poi))
    for i in range(len(rows)):
        for j in sieve.found[: sift(sieve, scores[i], floor[i], np.float32(np.nan))]:
            pairs[count] = rows[i] << 32 | poi[j]
            count += 1
    return pairs[:count].copy()
