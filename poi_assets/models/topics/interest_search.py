"""The exact top N by the interest match S. An upper bound rules most pairs out before S is computed."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from poi_assets.environment import threads
from poi_assets.kernels import Floats, Ints, kernel
from poi_assets.kernels.topk import find_between, set_thresholds, thresholds_for
from poi_assets.models.topics.interest import Mixtures, match_rows
from poi_assets.threads import in_threads

SLACK = 1e-5
"""What rounding may move a bound and a match apart by."""

BLOCK = 256, 4096
"""The rows and columns of one matrix product."""

USUAL = 0.2
"""The weight of a topic at which the bound on S is tightest. It holds at any other too."""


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
            for low in range(start, start + share, BLOCK[0]):
                rows = slice(low, min(low + BLOCK[0], start + share))
                bounds = features[rows] @ others[first : first + BLOCK[1]].T
                _improve(left.take(rows), block, first, bounds, best[rows], scores[rows])

    others = bounding(right.weights.take(topics, 1))
    with _libraries().limit(limits=1, user_api="blas"):
        in_threads(search, range(0, len(best), share))
    return best, scores


@kernel
def _improve(left: Mixtures, block: Mixtures, first: int, bounds: Floats, best: Ints, scores: Floats) -> None:
    """Insert the block's rows, numbered from `first`, into the sorted lists where they belong there."""
    n, thresholds, matched = (
        best.shape[1],
        thresholds_for(bounds.shape[1]),
        np.empty(bounds.shape[1], np.float32),
    )
    for q in range(len(best)):
        top, top_scores, ceiling = best[q], scores[q], np.float32(np.nan)
        set_thresholds(thresholds, bounds[q], 0 if first else n)  # later blocks have a floor already
        for level in thresholds.levels:
            floor = top_scores[-1] - np.float32(SLACK)
            if floor >= ceiling:
                break
            rows = thresholds.found[: find_between(thresholds, bounds[q], max(level, floor), ceiling)]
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
