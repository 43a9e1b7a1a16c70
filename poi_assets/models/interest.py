"""The interest match S = 1 − JS between topic distributions, with the Jensen-Shannon divergence in bits."""

from typing import NamedTuple

import numpy as np

from poi_assets.arrays import Floats, Ints
from poi_assets.models.base import Candidates
from poi_assets.models.simd import LANES, kernel, load, log2, splat, total

SLACK = 2e-6
"""What rounding may move a bound and a match apart by."""

BLOCK = 256, 1024
"""The rows and columns of one matrix product."""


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


@kernel
def _match(left: Mixtures, i: int, right: Mixtures, j: int) -> float:
    # With x = θ + π, 1 − JS = (Σ x·log x + H(θ) + H(π)) / 2.
    width = left.weights.shape[1]
    terms = splat(0)
    for first in range(0, width, LANES):
        both = load(left.weights, i * width + first) + load(right.weights, j * width + first)
        terms += both * log2(both)
    match = (total(terms) + left.entropy[np.uint64(i)] + right.entropy[np.uint64(j)]) * np.float32(0.5)
    return min(max(match, np.float32(0)), np.float32(1))


@kernel
def matches(left: Mixtures, right: Mixtures, row: Ints, candidates: Candidates) -> Floats:
    """S between left[query] and right[row[poi]] for each candidate."""
    start, offset, poi = candidates
    scores = np.empty(offset[-1], np.float32)
    for q in range(len(start)):
        places, out = poi[start[q] : start[q] + offset[q + 1] - offset[q]], scores[offset[q] : offset[q + 1]]
        if len(right.entropy) < len(places):  # many places share a document
            every = np.empty(len(right.entropy), np.float32)
            for j in range(len(every)):
                every[j] = _match(left, q, right, j)
            for j in range(len(places)):
                out[j] = every[np.uint32(row[np.uint32(places[j])])]
        else:
            for j in range(len(places)):
                out[j] = _match(left, q, right, np.int64(row[np.uint32(places[j])]))
    return scores


def best_matches(left: Mixtures, right: Mixtures, n: int) -> tuple[Ints, Floats]:
    """For each row of `left`, exactly the n rows of `right` with the highest S, best first, and that S.

    S ≤ Σ√(θπ), so a matrix product rules most pairs out without a logarithm. Ties go to the lower row.
    """
    best = np.full((len(left.entropy), min(n, len(right.entropy))), -1, np.int32)
    scores = np.full(best.shape, -1, np.float32)
    roots = np.sqrt(left.weights)
    for first in range(0, len(right.entropy) if n else 0, BLOCK[1]):
        others = np.sqrt(right.weights[first : first + BLOCK[1]]).T
        for low in range(0, len(best), BLOCK[0]):
            rows = slice(low, low + BLOCK[0])
            _improve(left.take(rows), right, first, roots[rows] @ others, best[rows], scores[rows])
    return best, scores


@kernel
def _improve(left: Mixtures, right: Mixtures, first: int, bounds: Floats, best: Ints, scores: Floats) -> None:
    """Insert the rows of `right` from `first` on into the sorted lists, where they belong there."""
    last = best.shape[1] - 1
    for q in range(len(best)):
        floor = scores[q, last] - np.float32(SLACK)
        for j in range(bounds.shape[1]):
            if bounds[q, j] < floor:
                continue
            match = _match(left, q, right, first + j)
            if match > scores[q, last]:
                at = last
                while at and scores[q, at - 1] < match:
                    scores[q, at], best[q, at] = scores[q, at - 1], best[q, at - 1]
                    at -= 1
                scores[q, at], best[q, at] = match, first + j
                floor = scores[q, last] - np.float32(SLACK)
