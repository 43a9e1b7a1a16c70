from dataclasses import replace

import numpy as np
import pytest

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import NO_TIME
from poi_assets.kernels import pointers
from poi_assets.models.base import Queries
from tests.models.maps.dense import world


@pytest.fixture(scope="session")
def data():
    return world()


@pytest.fixture(scope="session")
def ask():
    """Makes queries by known and unknown users, with and without a time, and with session visits if asked."""

    def queries(data, session=False):
        rng = np.random.default_rng(5)

        def times(count):
            return np.where(rng.random(count) < 0.25, NO_TIME, rng.integers(0, 10**7, count))

        user = np.array([-1, -1, -1, *range(data.n_users)])
        asked = Queries.of(data, user, times(len(user)), revisits=True)
        if not session:
            return asked
        indptr = pointers([0, 2, 9, *rng.integers(0, 4, data.n_users)])
        poi = rng.integers(0, data.n_pois, indptr[-1], dtype=np.int32)
        time = times(len(poi)) if data.has_times else np.full(len(poi), NO_TIME)
        return replace(asked, session=Checkins(indptr, poi, time, np.ones(len(poi), np.float32)))

    return queries
