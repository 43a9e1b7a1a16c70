"""Kernels that most models score with."""

import numpy as np

from poi_assets.kernels import Floats, Ints, Longs, Rows, after, kernel
from poi_assets.kernels.vectors import AHEAD, dot, prefetch_row
from poi_assets.models.base import Candidates, Queries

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
    scores = np.empty(offset[-1], np.float32)
    for q in range(len(start)):
        out, places = scores[offset[q] : offset[q + 1]], poi[start[q] :]
        for j in range(len(out)):
            prefetch_row(right, places[np.uint64(min(j + 2 * AHEAD, len(out) - 1))])
            out[j] = dot(left[q], right[np.uint32(places[j])])
    return scores


@kernel
def lookup(rows: Rows, candidates: Candidates) -> Floats:
    """rows[query, poi] for each candidate; 0 where the row has no such entry."""
    start, offset, poi = candidates
    scores = np.zeros(offset[-1], np.float32)
    for q in range(len(start)):
        low, end = start[q], start[q] + offset[q + 1] - offset[q]
        for entry in range(rows.indptr[q], rows.indptr[q + 1]):
            low = after(poi, low, end, rows.indices[entry] - 1)
            if low < end and poi[low] == rows.indices[entry]:
                scores[offset[q] + low - start[q]] = rows.values[entry]
    return scores


def in_frequented_regions(queries: Queries, pool: Candidates) -> Candidates:
    """The pool's places in the regions each person frequents; all of it for queries with a location."""
    if queries.point is not None or len(queries.data.region_names) == 1:
        return pool
    return Candidates.separate(*_in_ranges(pool, queries.frequented, queries.data.region_start))


@kernel
def _in_ranges(pool: Candidates, ranges: Rows, bounds: Longs) -> tuple[Longs, Ints]:
    start, offset, poi = pool
    indptr = np.zeros(len(offset), np.int64)
    kept = np.empty(offset[-1], np.int32)
    size = 0
    for q in range(len(start)):
        end = start[q] + offset[q + 1] - offset[q]
        for r in ranges.indices[ranges.indptr[q] : ranges.indptr[q + 1]]:
            low = after(poi, start[q], end, bounds[r] - 1)
            for j in range(low, after(poi, low, end, bounds[r + 1] - 1)):
                kept[size] = poi[j]
                size += 1
        indptr[q + 1] = size
    return indptr, kept[:size]


@kernel
def weighted_row_sums(weights: Rows, rows: Rows, candidates: Candidates) -> Floats:
    """Σ weights[query, i] · rows[i, poi] for each candidate. A row of `weights` may be in any order."""
    start, offset, poi = candidates
    scores = np.zeros(offset[-1], np.float32)
    for q in range(len(start)):
        out = scores[offset[q] : offset[q + 1]]
        pool = poi[start[q] : start[q] + len(out)]
        if not len(out):
            continue
        low, span, entries = pool[0], pool[-1] - pool[0] + 1, 0
        for i in weights.indices[weights.indptr[q] : weights.indptr[q + 1]]:
            entries += rows.indptr[i + 1] - rows.indptr[i]
        # With many entries, sum into a dense table over the candidates' range; with few, search for each.
        dense = span == len(out) or span < 32 * entries
        sums = np.zeros(span, np.float32) if dense and span > len(out) else out
        for w in range(weights.indptr[q], weights.indptr[q + 1]):
            first, end = rows.indptr[weights.indices[w]], rows.indptr[weights.indices[w] + 1]
            places, values, weight = rows.indices[first:end], rows.values[first:end], weights.values[w]
            if dense:
                for j in range(len(places)):
                    if np.uint64(places[j] - low) < np.uint64(span):
                        sums[np.uint64(places[j] - low)] += weight * values[j]
            else:
                _add_found(pool, places, values, weight, out)
        if len(sums) > len(out):
            for j in range(len(out)):
                out[j] = sums[np.uint32(pool[j] - low)]
    return scores


@kernel
def _add_found(pool: Ints, places: Ints, values: Floats, weight: float, out: Floats) -> None:
    """Binary searches for all the places in step, so that their cache misses overlap."""
    at, size = np.zeros(len(places), np.uint32), len(pool)
    while size > 1:
        half = np.uint32(size >> 1)
        for j in range(len(places)):
            at[j] += half * (pool[at[j] + half] <= places[j])
        size -= size >> 1
    for j in range(len(places)):
        out[at[j]] += weight * values[j] * (pool[at[j]] == places[j])


@kernel
def table_at(table: Floats, row: Ints, candidates: Candidates) -> Floats:
    """table[row[query], poi] for each candidate."""
    start, offset, poi = candidates
    values = np.empty(offset[-1], np.float32)
    for q in range(len(start)):
        out, pool, line = values[offset[q] : offset[q + 1]], poi[start[q] :], table[row[q]]
        for j in range(len(out)):
            out[j] = line[np.uint32(pool[j])]
    return values
