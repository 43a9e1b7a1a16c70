"""The interest match S = 1 − JS between topic distributions, with the Jensen-Shannon divergence in bits."""

from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from poi_assets.arrays import Floats, Ints, Longs
from poi_assets.environment import threads
from poi_assets.models.base import Candidates, Gate
from poi_assets.models.compiling import helper, inline, kernel
from poi_assets.models.sifting import set_levels, sieve_for, sift
from poi_assets.models.simd import AHEAD, LANES, ask_for, greatest, load, log2, maximum, splat, total
from poi_assets.threads import in_threads

SLACK = 1e-5
"""What rounding may move a bound and a match apart by."""

RUN = 64
"""The consecutive candidates that are ruled out, or looked at, together."""

BLOCK = 256, 4096
"""The rows and columns of one matrix product."""

USUAL = 0.2
"""The weight of a topic at which the bound on S is tightest. It holds at any other too."""


class Mixtures(NamedTuple):
    """Topic distributions, one per row."""

    weights: Floats
    """Padded with zeros to whole vectors."""
    entropy: Floats

    @staticmethod
    def of(weights: Floats) -> "Mixtures":
        return Mixtures(weights, _entropies(weights))

    def take(self, rows: Ints | slice) -> "Mixtures":
        return Mixtures(self.weights[rows], self.entropy[rows])


@kernel
def _entropies(weights: Floats) -> Floats:
    entropy = np.empty(len(weights), np.float32)
    for i in range(len(weights)):
        terms = splat(0)
        for at in range(i * weights.shape[1], (i + 1) * weights.shape[1], LANES):
            terms += load(weights, at) * log2(load(weights, at))
        entropy[i] = -total(terms)
    return entropy


@inline
def _mixed_terms(left: Floats, i: int, right: Floats, j: int) -> np.float32:
    """Σ x·log x, where x = θ + π."""
    width, terms = left.shape[1], splat(0)
    for first in range(0, width, LANES):
        both = load(left, i * width + first) + load(right, j * width + first)
        terms += both * log2(both)
    return total(terms)


@inline
def _finished(terms: float, entropies: float) -> np.float32:
    """1 − JS = (Σ x·log x + H(θ) + H(π)) / 2"""
    return min(max((terms + entropies) * np.float32(0.5), np.float32(0)), np.float32(1))


@inline
def _match(left: Floats, i: int, right: Floats, j: int, entropies: float) -> np.float32:
    return _finished(_mixed_terms(left, i, right, j), entropies)


@kernel
def matches(left: Mixtures, right: Mixtures, row: Ints, candidates: Candidates) -> Floats:
    """S between left[query] and right[row[poi]] for each candidate."""
    start, offset, poi = candidates
    scores, room, pi = np.empty(offset[-1], np.float32), np.empty(offset[-1], np.uint32), right.weights
    for q in range(len(start)):
        out = scores[offset[q] : offset[q + 1]]
        rows = room[: len(out)]
        for j, place in enumerate(poi[start[q] : start[q] + len(out)]):
            rows[j] = row[np.uint32(place)]
        if len(rows) <= len(pi):
            _match_rows(left, q, right, rows, out)
        else:  # matching every row once is less work
            found = np.empty(len(pi), np.float32)
            _match_rows(left, q, right, np.arange(len(pi), dtype=np.uint32), found)
            for j in range(len(rows)):
                out[j] = found[rows[j]]
    return scores


@helper
def _match_rows(left: Mixtures, q: int, right: Mixtures, rows: np.ndarray, out: Floats) -> None:
    (theta, theta_entropy), (pi, pi_entropy) = left, right
    for j in range(len(rows)):
        ask_for(pi, rows[np.uint64(min(j + AHEAD, len(rows) - 1))])
        out[j] = _mixed_terms(theta, q, pi, rows[j])
    for j in range(len(rows)):
        out[j] = _finished(out[j], theta_entropy[q] + pi_entropy[rows[j]])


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
                    match = _match(theta, q, pi, rows[i], found[i]) if product else zero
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
            _match_rows(left, q, block, rows, matched)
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
