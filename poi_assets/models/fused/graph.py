"""What the visit graph says about pairs of places: nearest neighbours, and a low-pass filter."""

import numpy as np

from poi_assets.kernels import Floats, Ints, Rows, kernel, pointers
from poi_assets.kernels.topk import nth_largest
from poi_assets.progress import track
from poi_assets.threads import in_threads

BLOCK = 4096
POWER_ITERATIONS = 4


def similar_places(places: Rows, visitors: Rows, n: int) -> Rows:
    """Each place's n most similar by the cosine of their visitors. People who go everywhere count less."""
    n_pois = visitors.height
    vote = (np.maximum(places.sizes, 1) ** -0.5).astype(np.float32)
    mass = np.bincount(places.indices, vote[places.owners], n_pois)
    scale = ((mass + vote.mean()) ** -0.5).astype(np.float32)

    def block(first: int) -> tuple[Ints, Ints, Floats]:
        sizes, indices, values = _similar(places, visitors, vote, scale, first, min(first + BLOCK, n_pois), n)
        rows = Rows(pointers(sizes), indices, values).to_scipy(n_pois).sorted_indices()
        return sizes, rows.indices, rows.data

    blocks = in_threads(block, range(0, n_pois, BLOCK), "similar places")
    sizes, indices, values = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return Rows(pointers(sizes), indices, values)


@kernel
def _similar(
    places: Rows, visitors: Rows, vote: Floats, scale: Floats, first: int, last: int, n: int
) -> tuple[Ints, Ints, Floats]:
    shared = np.zeros(len(scale), np.float32)
    touched, similarity = np.empty(len(scale) + 1, np.int32), np.empty(len(scale), np.float32)
    bits, sizes = similarity.view(np.int32), np.zeros(last - first, np.int32)
    indices, values = np.empty(len(sizes) * n, np.int32), np.empty(len(sizes) * n, np.float32)
    filled = 0
    for poi in range(first, last):
        count = 0
        for user in visitors.indices[visitors.indptr[poi] : visitors.indptr[poi + 1]]:
            for other in places.indices[places.indptr[user] : places.indptr[user + 1]]:
                touched[count] = other
                count += shared[np.uint32(other)] == 0
                shared[np.uint32(other)] += vote[user]
        shared[poi] = 0
        for j in range(count):
            similarity[j] = shared[touched[j]] * scale[touched[j]] * scale[poi]
            shared[touched[j]] = 0
        floor = max(nth_largest(bits[:count], n)[0], 0)
        for j in range(count):  # places tied at the cut are all left out, so that their order decides nothing
            if bits[j] > floor:
                indices[filled], values[filled] = touched[j], similarity[j]
                sizes[poi - first] += 1
                filled += 1
    return sizes, indices[:filled], values[:filled]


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
