"""The interest match S = 1 − JS between topic distributions, with the Jensen-Shannon divergence in bits."""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Floats, Ints, helper, inline, kernel
from poi_assets.kernels.vectors import AHEAD, LANES, load, log2, log2_of_two, prefetch_row, splat, total
from poi_assets.models.base import Candidates


class Mixtures(NamedTuple):
    """Topic distributions, one per row."""

    weights: Floats
    """Padded with zeros to whole vectors."""
    entropy: Floats

    @staticmethod
    def of(weights: Floats) -> Mixtures:
        return Mixtures(weights, _entropies(weights))

    def take(self, rows: Ints | slice) -> Mixtures:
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
    i, j = i * width, j * width
    for at in range(0, width - LANES, 2 * LANES):
        x = load(left, i + at) + load(right, j + at)
        y = load(left, i + at + LANES) + load(right, j + at + LANES)
        log_x, log_y = log2_of_two(x, y)
        terms = terms + x * log_x + y * log_y
    if width % (2 * LANES):
        x = load(left, i + width - LANES) + load(right, j + width - LANES)
        terms += x * log2(x)
    return total(terms)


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
            match_rows(left, q, right, rows, out)
        else:  # matching every row once is less work
            found = np.empty(len(pi), np.float32)
            match_rows(left, q, right, np.arange(len(pi), dtype=np.uint32), found)
            for j in range(len(rows)):
                out[j] = found[rows[j]]
    return scores


@helper
def match_rows(left: Mixtures, q: int, right: Mixtures, rows: np.ndarray, out: Floats) -> None:
    (theta, theta_entropy), (pi, pi_entropy) = left, right
    for j in range(len(rows)):
        prefetch_row(pi, rows[np.uint64(min(j + AHEAD, len(rows) - 1))])
        out[j] = _mixed_terms(theta, q, pi, rows[j])
    for j in range(len(rows)):
        doubled = out[j] + (theta_entropy[q] + pi_entropy[rows[j]])  # 1 − JS = (Σ x·log x + H(θ) + H(π)) / 2
        out[j] = min(max(doubled * np.float32(0.5), np.float32(0)), np.float32(1))
