"""Kernels that most models score and select with."""

import numpy as np
from numba import njit

from poi_assets.arrays import Floats, Ints, Longs, Rows
from poi_assets.models.base import Candidates, Gate, Queries
from poi_assets.models.compiling import helper, inline, kernel
from poi_assets.models.sifting import set_levels, sieve_for, sift
from poi_assets.models.simd import AHEAD, LANES, ask_for, load, splat, total

GEMM_QUERIES = 8
"""From this many queries with the same candidates, a matrix product beats a dot product per pair."""


def dots(left: Floats, right: Floats, candidates: Candidates) -> Floats:
    """left[query] · right[poi] for each candidate."""
    if len(left) >= GEMM_QUERIES and candidates.is_shared:
        return (left @ (right if len(candidates.poi) == len(right) else right[candidates.poi]).T).ravel()
    return pair_dots(left, right, candidates)


@kernel
def pair_dots(left: Floats, right: Floats, candidates: Candidates) -> Floats:
    """`dots` of C-contiguous rows, rounded the same way whatever the batch."""
    start, offset, poi = candidates
    scores, width = np.empty(offset[-1], np.float32), left.shape[1]
    whole = width // LANES * LANES
    for q in range(len(start)):
        out, places = scores[offset[q] : offset[q + 1]], poi[start[q] :]
        for j in range(len(out)):
            ask_for(right, places[np.uint64(min(j + 2 * AHEAD, len(out) - 1))])
            place, terms = np.uint32(places[j]), splat(0)
            for d in range(0, whole, LANES):
                terms += load(left, q * width + d) * load(right, place * width + d)
            product = total(terms)
            for d in range(whole, width):
                product += left[q, d] * right[place, d]
            out[j] = product
    return scores


@njit(cache=True, nogil=True)
def lookup(rows: Rows, candidates: Candidates) -> Floats:
    """rows[query, poi] for each candidate; 0 where the row has no such entry."""
    start, offset, poi = candidates
    scores = np.zeros(offset[-1], np.float32)
    for q in range(len(start)):
        low, end = start[q], start[q] + offset[q + 1] - offset[q]
        for entry in range(rows.indptr[q], rows.indptr[q + 1]):
            low = _first(poi, low, end, rows.indices[entry])
            if low < end and poi[low] == rows.indices[entry]:
                scores[offset[q] + low - start[q]] = rows.values[entry]
    return scores


def in_frequented_regions(queries: Queries, pool: Candidates) -> Candidates:
    """The pool's places in the regions each person frequents; all of it for queries with a location."""
    if queries.point is not None or len(queries.data.region_names) == 1:
        return pool
    return Candidates.separate(*_in_ranges(pool, queries.frequented, queries.data.region_start))


@njit(cache=True, nogil=True)
def _in_ranges(pool: Candidates, ranges: Rows, bounds: Longs) -> tuple[Longs, Ints]:
    start, offset, poi = pool
    indptr = np.zeros(len(offset), np.int64)
    kept = np.empty(offset[-1], np.int32)
    size = 0
    for q in range(len(start)):
        end = start[q] + offset[q + 1] - offset[q]
        for r in ranges.indices[ranges.indptr[q] : ranges.indptr[q + 1]]:
            for j in range(_first(poi, start[q], end, bounds[r]), _first(poi, start[q], end, bounds[r + 1])):
                kept[size] = poi[j]
                size += 1
        indptr[q + 1] = size
    return indptr, kept[:size]


@inline
def _first(ascending: Ints, low: int, high: int, value: int) -> int:
    """The first position in low:high that holds `value` or more."""
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _holds(rows: Rows, q: int, place: int) -> bool:
    at = _first(rows.indices, rows.indptr[q], rows.indptr[q + 1], place)
    return at < rows.indptr[q + 1] and rows.indices[at] == place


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
    scores: Floats, candidates: Candidates, gate: Gate, tie_table: Floats, tie_row: Ints, n: int
) -> tuple[Ints, Floats]:
    """Each query's n best POIs that pass the gate, and their scores, best first. A short list ends in -1."""
    start, offset, poi = candidates
    best = np.full((len(start), n), -1, np.int32)
    best_scores = np.full((len(start), n), -np.inf, np.float32)
    ties, sieve = np.empty(n, np.float32), sieve_for(len(poi))
    for q in range(len(start)):
        top, top_scores, tie_of = best[q], best_scores[q], tie_table[tie_row[q]]
        own, ceiling = scores[offset[q] : offset[q + 1]], np.float32(np.nan)
        ties[:] = -np.inf
        set_levels(sieve, own, n)
        for level in sieve.levels:
            for j in sieve.found[: sift(sieve, own, max(level, top_scores[0]), ceiling)]:
                place = poi[start[q] + j]
                if own[j] < top_scores[0] or not _below(
                    top_scores[0], ties[0], top[0], own[j], tie_of[place], place
                ):
                    continue
                if gate.closed[place] or _holds(gate.banned, q, place):
                    continue
                if gate.private[place] and not _holds(gate.own, q, place):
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
