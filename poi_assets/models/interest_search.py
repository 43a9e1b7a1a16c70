"""The places that rank best by the interest match S, found without working S out for most of them."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from poi_assets.arrays import Floats, Ints, Longs
from poi_assets.environment import threads
from poi_assets.models.base import Candidates, Gate
from poi_assets.models.compiling import compiler, inline
from poi_assets.models.interest import Mixtures, match_of, match_rows
from poi_assets.models.sifting import set_levels, sieve_for, sift
from poi_assets.models.simd import LANES, ask_for, greatest, load, maximum, splat
from poi_assets.threads import in_threads

kernel = compiler("simd.py", "sifting.py", "interest.py")

SLACK = 1e-5
"""What rounding may move a bound and a match apart by."""

RUN = 64
"""The consecutive candidates that are ruled out, or looked at, together."""

BLOCK = 256, 4096
"""The rows and columns of one matrix product."""

USUAL = 0.2
"""The weight of a topic at which the bound on S is tightest. It holds at any other too."""


@kernel
def contenders(
    left: Mixtures,
    right: Mixtures,
    row: Ints,
    candidates: Candidates,
    products: Floats,
    popularity: Floats,
    gamma: float,
    gate: Gate,
    n: int,
) -> tuple[Longs, Ints]:
    """The candidates that (γS + (1 − γ)P̂)·product ranks no lower than the nth that is sure to pass the gate.

    S is at most 1, so it is only worked out where that could be enough. The most promising runs of
    candidates go first, to raise the bar early.
    """
    start, offset, poi = candidates
    (theta, theta_entropy), (pi, pi_entropy) = left, right
    indptr, kept = np.zeros(len(offset), np.int64), np.empty(offset[-1] + 1, np.int32)
    best, found = np.empty(n, np.float32), np.empty(RUN, np.float32)
    hopeful, rows = np.empty(RUN, np.uint64), np.empty(RUN, np.uint32)
    zero, mix = np.float32(0), np.float32(gamma)
    for q in range(len(start)):
        own, places = products[offset[q] : offset[q + 1]], poi[start[q] :]
        banned = gate.banned.indices[gate.banned.indptr[q] : gate.banned.indptr[q + 1]]
        values = np.empty(len(own), np.float32)  # upper bounds, until they are worked out
        for j in range(len(own)):
            sure = (np.float32(1) - mix) * popularity[np.uint32(places[j])] * own[j]
            values[j] = sure + mix * max(own[j], zero)
        peaks, highest = np.empty(-(-len(own) // RUN), np.float32), zero
        for run in range(len(peaks)):
            peaks[run] = _highest(values[run * RUN : (run + 1) * RUN])
            highest = max(highest, peaks[run])
        best[:] = floor = -np.float32(np.inf)
        for level in (0.8 * highest, 0.6 * highest, 0.4 * highest, -np.inf):
            for run in range(len(peaks)):
                if not peaks[run] >= max(level, floor):
                    continue
                peaks[run], count = np.nan, 0  # NaN marks a run as done
                for j in range(np.uint64(run * RUN), np.uint64(min((run + 1) * RUN, len(own)))):
                    hopeful[count] = j
                    count += values[j] >= floor
                for i in range(count):
                    rows[i] = row[np.uint32(places[hopeful[i]])]
                    found[i] = theta_entropy[q] + pi_entropy[rows[i]]
                    ask_for(pi, rows[i])
                for i in range(count):
                    product = own[hopeful[i]]
                    match = match_of(theta, q, pi, rows[i], found[i]) if product else zero
                    values[hopeful[i]] += mix * (product * match - max(product, zero))
                for j in hopeful[:count]:
                    if values[j] > floor and not (gate.closed[places[j]] or gate.private[places[j]]):
                        floor = _admit(best, values[j], banned, places[j])
        size = indptr[q]
        for run in range(len(peaks)):
            for j in range(run * RUN, min((run + 1) * RUN, len(own)) if np.isnan(peaks[run]) else 0):
                kept[np.uint64(size)] = places[np.uint64(j)]
                size += values[np.uint64(j)] >= floor
        indptr[q + 1] = size
    return indptr, kept[: indptr[-1]].copy()


@inline
def _highest(values: Floats) -> np.float32:
    whole, top, highest = len(values) // LANES * LANES, splat(-np.inf), -np.float32(np.inf)
    for at in range(0, whole, LANES):
        top = maximum(top, load(values, at))
    for at in range(whole, len(values)):
        highest = max(highest, values[at])
    return max(highest, greatest(top))


@inline
def _admit(best: Floats, value: float, banned: Ints, place: int) -> np.float32:
    """Put a place's value among the best, in order, unless it is banned. Gives the last of them."""
    ban = np.searchsorted(banned, place)
    if ban == len(banned) or banned[ban] != place:
        at = len(best) - 1
        while at and best[at - 1] < value:
            best[at] = best[at - 1]
            at -= 1
        best[at] = value
    return best[-1]


def bounding(weights: Floats) -> Floats:
    """Rows whose dot product is at least Σ√(θπ)·(0.65 + 0.35·cos(½ ln θ/π)), which is at least S.

    Each topic's share of S is √(θπ) times a function of θ/π that lies just under that cosine. The plain
    Hellinger bound Σ√(θπ) lets several times as many pairs through.

    The sum takes three columns a topic. They are turned so that the third is small for all usual weights,
    and the length of those thirds stands in for them all.
    """
    roots = np.sqrt(weights)
    angles = np.log(np.maximum(roots, 1e-30) * USUAL**-0.5)
    third = roots * (1 - np.cos(angles))
    length = np.sqrt(0.65 * 0.35 * np.einsum("ij,ij->i", third, third))
    return np.column_stack([roots - 0.35 * third, 0.35**0.5 * roots * np.sin(angles), length])


_libraries = cache(ThreadpoolController)
"""Finding the loaded BLAS takes milliseconds, so it is done once."""


def best_matches(left: Mixtures, right: Mixtures, n: int) -> tuple[Ints, Floats]:
    """For each row of `left`, exactly the n rows of `right` with the highest S, best first, and that S.

    A matrix product bounds S from above, and rules most pairs out without a logarithm. Ties go to the
    lower row.
    """
    best = np.full((len(left.entropy), min(n, len(right.entropy))), -1, np.int32)
    scores = np.full(best.shape, -1, np.float32)
    topics = np.flatnonzero(left.weights.any(axis=0))  # not the padding
    features, share = bounding(left.weights.take(topics, 1)), max(-(-len(best) // threads()), 1)

    def search(start: int) -> None:
        for first in range(0, len(right.entropy) if n else 0, BLOCK[1]):
            block = right.take(slice(first, first + BLOCK[1]))
            others = bounding(block.weights.take(topics, 1)).T
            for low in range(start, start + share, BLOCK[0]):
                rows = slice(low, min(low + BLOCK[0], start + share))
                _improve(left.take(rows), block, first, features[rows] @ others, best[rows], scores[rows])

    with _libraries().limit(limits=1, user_api="blas"):
        in_threads(search, range(0, len(best), share))
    return best, scores


@kernel
def _improve(left: Mixtures, block: Mixtures, first: int, bounds: Floats, best: Ints, scores: Floats) -> None:
    """Insert the block's rows, numbered from `first`, into the sorted lists where they belong there."""
    n, sieve, matched = best.shape[1], sieve_for(bounds.shape[1]), np.empty(bounds.shape[1], np.float32)
    for q in range(len(best)):
        top, top_scores, ceiling = best[q], scores[q], np.float32(np.nan)
        set_levels(sieve, bounds[q], 0 if first else n)  # later blocks have a floor already
        for level in sieve.levels:
            floor = top_scores[-1] - np.float32(SLACK)
            if floor >= ceiling:
                break
            rows = sieve.found[: sift(sieve, bounds[q], max(level, floor), ceiling)]
            match_rows(left, q, block, rows, matched)
            for j in range(len(rows)):
                at, match, row = n, matched[j], first + rows[j]
                while at and (
                    top_scores[at - 1] < match or (top_scores[at - 1] == match and top[at - 1] > row)
                ):
                    at -= 1
                    if at + 1 < n:
                        top_scores[at + 1], top[at + 1] = top_scores[at], top[at]
                if at < n:
                    top_scores[at], top[at] = match, row
            ceiling = level
