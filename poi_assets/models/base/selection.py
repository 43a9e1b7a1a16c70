"""From the scores of each query's candidates to its best places."""

import numpy as np

from poi_assets.kernels import Floats, Ints, entries, helper, inline, kernel, position
from poi_assets.kernels.topk import find_between, set_thresholds, thresholds_for
from poi_assets.models.base import Candidates, Exclusions


@inline
def _below(score: float, tie: float, poi: int, other_score: float, other_tie: float, other_poi: int) -> bool:
    if score != other_score:
        return score < other_score
    return tie < other_tie if tie != other_tie else poi > other_poi


@helper
def _sink(scores: Floats, ties: Floats, pois: Ints, size: int, score: float, tie: float, poi: int) -> None:
    """Replace the root of a heap that has its worst entry on top."""
    at = 0
    while 2 * at + 1 < size:
        child, right = 2 * at + 1, 2 * at + 2
        if right < size and _below(
            scores[right], ties[right], pois[right], scores[child], ties[child], pois[child]
        ):
            child = right
        if not _below(scores[child], ties[child], pois[child], score, tie, poi):
            break
        scores[at], ties[at], pois[at] = scores[child], ties[child], pois[child]
        at = child
    scores[at], ties[at], pois[at] = score, tie, poi


@kernel
def select(
    scores: Floats, candidates: Candidates, exclusions: Exclusions, tie_table: Floats, tie_row: Ints, n: int
) -> tuple[Ints, Floats]:
    """Each query's n best POIs that are not excluded, and their scores, best first. -1 pads a short list."""
    start, offset, poi = candidates
    best = np.full((len(start), n), -1, np.int32)
    best_scores = np.full((len(start), n), -np.inf, np.float32)
    ties, thresholds = np.empty(n, np.float32), thresholds_for(len(poi))
    for q in range(len(start)):
        top, top_scores, tie_of = best[q], best_scores[q], tie_table[tie_row[q]]
        own, ceiling = scores[offset[q] : offset[q + 1]], np.float32(np.nan)
        banned, visited = entries(exclusions.banned, q), entries(exclusions.own, q)
        ties[:] = -np.inf
        set_thresholds(thresholds, own, n)
        for level in thresholds.levels:
            for j in thresholds.found[: find_between(thresholds, own, max(level, top_scores[0]), ceiling)]:
                place = poi[start[q] + j]
                if own[j] < top_scores[0] or not _below(
                    top_scores[0], ties[0], top[0], own[j], tie_of[place], place
                ):
                    continue
                if exclusions.closed[place] or position(banned, place) >= 0:
                    continue
                if exclusions.private[place] and position(visited, place) < 0:
                    continue
                _sink(top_scores, ties, top, n, own[j], tie_of[place], place)
            if top_scores[0] >= level:
                break
            ceiling = level
        for last in range(n - 1, 0, -1):
            worst = top_scores[0], ties[0], top[0]
            _sink(top_scores, ties, top, last, top_scores[last], ties[last], top[last])
            top_scores[last], ties[last], top[last] = worst
    return best, best_scores
