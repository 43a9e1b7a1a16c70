"""What the visit graph says about pairs of places: nearest neighbours, and a low-pass filter."""

import numpy as np
from numba import njit

from poi_assets.arrays import Floats, Ints, Rows, pointers
from poi_assets.progress import track
from poi_assets.threads import in_threads

BLOCK = 4096
POWER_ITERATIONS = 4


def strongest(rows: Rows, n: int, strength: Floats | None = None) -> Rows:
    """Each row's n strongest entries, by their values unless `strength` is given."""
    return rows.keep(_strongest(rows.indptr, rows.values if strength is None else strength, n))


@njit(cache=True, nogil=True)
def _strongest(indptr: np.ndarray, strength: Floats, n: int) -> np.ndarray:
    kept = np.ones(len(strength), np.bool_)
    for row in range(len(indptr) - 1):
        if indptr[row + 1] - indptr[row] > n:
            for j in np.argsort(strength[indptr[row] : indptr[row + 1]], kind="mergesort")[:-n]:
                kept[indptr[row] + j] = False
    return kept


def similar_places(places: Rows, visitors: Rows, n: int) -> Rows:
    """Each place's n most similar: a cosine of their visitors, in which people who go everywhere count less."""
    vote = (np.maximum(places.sizes, 1) ** -0.5).astype(np.float32)
    mass = np.bincount(places.indices, vote[places.owners], visitors.height)
    scale = ((mass + vote.mean()) ** -0.5).astype(np.float32)

    def block(first: int) -> tuple[Ints, Ints, Floats]:
        return _similar(places, visitors, vote, scale, first, min(first + BLOCK, visitors.height), n)

    blocks = in_threads(block, range(0, visitors.height, BLOCK), "similar places")
    sizes, indices, values = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return Rows(pointers(sizes), indices, values)


@njit(cache=True, nogil=True)
def _similar(
    places: Rows, visitors: Rows, vote: Floats, scale: Floats, first: int, last: int, n: int
) -> tuple[Ints, Ints, Floats]:
    shared = np.zeros(len(scale), np.float32)
    touched, similarity = np.empty(len(scale) + 1, np.int32), np.empty(len(scale), np.float32)
    sizes = np.zeros(last - first, np.int32)
    indices, values = np.empty(len(sizes) * n, np.int32), np.empty(len(sizes) * n, np.float32)
    filled = 0
    for poi in range(first, last):
        count = 0
        for user in visitors.indices[visitors.indptr[poi] : visitors.indptr[poi + 1]]:
            for other in places.indices[places.indptr[user] : places.indptr[user + 1]]:
                touched[count] = other
                count += shared[other] == 0
                shared[other] += vote[user]
        shared[poi] = 0
        for j in range(count):
            similarity[j] = shared[touched[j]] * scale[touched[j]]
        floor = np.partition(similarity[:count], count - n - 1)[count - n - 1] if count > n else 0
        begin = filled
        for j in range(count):  # places tied at the cut are all left out, so that their order decides nothing
            if similarity[j] > floor:
                indices[filled] = touched[j]
                filled += 1
        indices[begin:filled].sort()
        for j in range(begin, filled):
            values[j] = shared[indices[j]] * scale[indices[j]] * scale[poi]
        for j in range(count):
            shared[touched[j]] = 0
        sizes[poi - first] = filled - begin
    return sizes, indices[:filled].copy(), values[:filled].copy()


def low_pass(baskets: Rows, n_pois: int, rank: int, seed: int) -> Floats:
    """POI × rank: the leading right singular vectors of the degree-normalised basket × POI matrix.

    Subspace iteration runs on the baskets' side, which is the short one. A few iterations leave the
    cut-off soft, which ranks no worse than an exact one.
    """
    from threadpoolctl import threadpool_limits

    basket = baskets.owners
    degrees = (
        np.bincount(basket, baskets.values)[basket]
        * np.bincount(baskets.indices, baskets.values)[baskets.indices]
    )
    matrix = baskets._replace(values=(baskets.values / np.sqrt(degrees)).astype(np.float32)).to_scipy(n_pois)
    transposed = matrix.T.tocsr()
    basis = np.random.default_rng(seed).standard_normal((baskets.height, rank), np.float32)
    with threadpool_limits(1):  # BLAS rounds differently at each thread count
        for _ in track(range(POWER_ITERATIONS), "graph filter", POWER_ITERATIONS):
            basis = matrix @ (transposed @ basis)
            basis = basis @ _whitening(basis)
        vectors = transposed @ basis
        del basis
        return vectors @ _whitening(vectors)


def _whitening(columns: Floats) -> Floats:
    """What makes the columns orthonormal, strongest direction first. Directions that they lack become 0."""
    energy, directions = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    present = energy > 1e-5 * energy[-1]
    return np.ascontiguousarray(
        (directions * present / np.sqrt(np.where(present, energy, 1)))[:, ::-1], np.float32
    )
