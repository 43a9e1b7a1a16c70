"""User-based collaborative filtering: the users whose sets of places are most alike."""

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Floats, Ints, Rows, kernel
from poi_assets.kernels.chunks import blocks
from poi_assets.kernels.sparse import stacked
from poi_assets.kernels.topk import nth_largest
from poi_assets.threads import in_threads

BLOCK = 1024
"""Users per piece of work."""


def similar_users(data: Dataset, visits: Rows, user: Ints, keep: int) -> Rows:
    """For each row of places, the `keep` users whose sets of places have the highest cosine with it.

    `user` is each row's own index, or -1; nobody is their own neighbour. Ties go to the lower index.
    """
    return Rows(*_most_similar(visits, user, data.visitors, data.shared_visits.indptr, keep))


def all_similar_users(data: Dataset, keep: int) -> Rows:
    """`similar_users` for everyone."""

    def find(users: Ints) -> Rows:
        return similar_users(data, data.visits.take(users), users, keep)

    return stacked(in_threads(find, blocks(data.n_users, BLOCK), "similar users"))


@kernel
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
        cosine = np.empty(count, np.float32)
        for i in range(count):
            cosine[i] = common[met[i]] / np.sqrt(len(places) * (extent[met[i] + 1] - extent[met[i]]))
            common[met[i]] = 0
        bits, size = cosine.view(np.int32), indptr[q]
        floor, room = nth_largest(bits, keep)
        last_tied = np.sort(met[:count][bits == floor])[room - 1] if room and floor >= 0 else -1
        for i in range(count):
            if bits[i] > floor or (bits[i] == floor and met[i] <= last_tied):
                indices[size], values[size] = met[i], cosine[i]
                size += 1
        order = np.argsort(indices[indptr[q] : size]) + indptr[q]
        indices[indptr[q] : size], values[indptr[q] : size] = indices[order], values[order]
        indptr[q + 1] = size
    return indptr, indices[: indptr[-1]], values[: indptr[-1]]
