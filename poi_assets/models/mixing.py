"""Sparse kernels of collaborative filtering: who is like whom, and where those people go."""

import numpy as np
from numba import njit

from poi_assets.arrays import Floats, Ints, Rows, pointers
from poi_assets.data.dataset import Dataset
from poi_assets.models.base import Candidates
from poi_assets.threads import in_threads

BLOCK = 1024
"""Rows per piece of work."""


def unweighted(rows: Rows) -> Rows:
    return rows._replace(values=np.ones_like(rows.values))


def shares(rows: Rows) -> Rows:
    """Each row scaled to add up to 1."""
    owner = rows.owners
    totals = np.bincount(owner, rows.values, rows.height)
    return rows._replace(values=(rows.values / totals[owner]).astype(np.float32))


def stacked(parts: list[Rows]) -> Rows:
    """The rows of several matrices, one below the other."""
    indptr = pointers(np.concatenate([part.sizes for part in parts]))
    return Rows(indptr, np.concatenate([p.indices for p in parts]), np.concatenate([p.values for p in parts]))


def blocks(height: int) -> list[Ints]:
    return np.split(np.arange(height, dtype=np.int32), range(BLOCK, height, BLOCK))


def similar_users(data: Dataset, visits: Rows, user: Ints, keep: int) -> Rows:
    """For each row of places, the `keep` users whose sets of places have the highest cosine with it.

    `user` is each row's own index, or -1; nobody is their own neighbour. Ties go to the lower index.
    """
    return Rows(*_most_similar(visits, user, data.visitors, data.shared_visits.indptr, keep))


def all_similar_users(data: Dataset, keep: int) -> Rows:
    """`similar_users` for everyone."""

    def find(users: Ints) -> Rows:
        return similar_users(data, data.visits.take(users), users, keep)

    return stacked(in_threads(find, blocks(data.n_users), "similar users"))


@njit(cache=True, nogil=True)
def _most_similar(
    visits: Rows, user: Ints, visitors: Rows, extent: np.ndarray, keep: int
) -> tuple[np.ndarray, Ints, Floats]:
    people = len(extent) - 1
    common, met = np.zeros(people, np.int32), np.empty(people + 1, np.int32)
    indptr = np.zeros(len(user) + 1, np.int64)
    indices = np.empty(len(user) * min(keep, people), np.int32)
    values = np.empty(len(indices), np.float32)
    for q in range(len(user)):
        count, places = 0, visits.indices[visits.indptr[q] : visits.indptr[q + 1]]
        for poi in places:
            for other in visitors.indices[visitors.indptr[poi] : visitors.indptr[poi + 1]].view(np.uint32):
                met[count] = other
                count += (common[other] == 0) & (other != user[q])
                common[other] += 1
        if user[q] >= 0:
            common[user[q]] = 0
        # A key orders by cosine, then by lower index: positive floats order as their bits do.
        cosine, keys = np.empty(count, np.float32), np.empty(count, np.int64)
        for i in range(count):
            cosine[i] = common[met[i]] / np.sqrt(len(places) * (extent[met[i] + 1] - extent[met[i]]))
            common[met[i]] = 0
        for i, bits in enumerate(cosine.view(np.int32)):
            keys[i] = np.int64(bits) << 32 | people - met[i]
        floor = _kth_largest(keys.copy(), keep) if count > keep else 0
        size = indptr[q]
        for i in range(count):
            if keys[i] >= floor:
                indices[size], values[size] = met[i], cosine[i]
                size += 1
        order = np.argsort(indices[indptr[q] : size]) + indptr[q]
        indices[indptr[q] : size], values[indptr[q] : size] = indices[order], values[order]
        indptr[q + 1] = size
    return indptr, indices[: indptr[-1]], values[: indptr[-1]]


@njit(cache=True, nogil=True)
def _kth_largest(keys: np.ndarray, k: int) -> int:
    """Of distinct keys, which it reorders. Numba's np.partition takes seconds to compile."""
    low, high = 0, len(keys)
    while True:
        pivot, above = keys[(low + high) // 2], low
        keys[(low + high) // 2] = keys[high - 1]
        for i in range(low, high - 1):
            key = keys[i]
            keys[i], keys[above] = keys[above], key
            above += key > pivot
        if above == k - 1:
            return pivot
        keys[high - 1], keys[above] = keys[above], pivot
        low, high = (above + 1, high) if above < k - 1 else (low, above)


@njit(cache=True, nogil=True)
def mix(weights: Rows, rows: Rows, candidates: Candidates) -> Floats:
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
        # Many entries pay for a table over the candidates' range; a few are searched for.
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


@njit(cache=True, nogil=True)
def _add_found(pool: Ints, places: Ints, values: Floats, weight: float, out: Floats) -> None:
    """Binary searches for all the places in step, so that none waits for another's loads."""
    at, size = np.zeros(len(places), np.uint32), len(pool)
    while size > 1:
        half = np.uint32(size >> 1)
        for j in range(len(places)):
            at[j] += half * (pool[at[j] + half] <= places[j])
        size -= size >> 1
    for j in range(len(places)):
        out[at[j]] += weight * values[j] * (pool[at[j]] == places[j])


@njit(cache=True, nogil=True)
def table_at(table: Floats, row: Ints, candidates: Candidates) -> Floats:
    """table[row[query], poi] for each candidate."""
    start, offset, poi = candidates
    values = np.empty(offset[-1], np.float32)
    for q in range(len(start)):
        out, pool, line = values[offset[q] : offset[q + 1]], poi[start[q] :], table[row[q]]
        for j in range(len(out)):
            out[j] = line[np.uint32(pool[j])]
    return values
