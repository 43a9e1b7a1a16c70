"""What a plug-in is, and the plain data that it is given. All of that is its own copy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.times import NO_TIME
from poi_assets.kernels import Rows
from poi_assets.models.base import Queries

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Fitted = Mapping[str, Any]
"""NumPy arrays, SciPy sparse matrices, Polars frames and numbers, by name."""

PLACE_COLUMNS = ("name", "lat", "lon", "category", "category_path", "tags", "keywords")


def _matrix(rows: Rows, width: int) -> "csr_array":
    return rows.to_scipy(width).copy()


def _frame(checkins: Checkins, owner: str) -> pl.DataFrame:
    columns = {owner: checkins.owners, "poi": checkins.poi, "time": checkins.time, "visits": checkins.visits}
    seconds = pl.when(pl.col("time") != NO_TIME).then("time")
    return pl.DataFrame(columns).with_columns(time=(seconds * 1000).cast(pl.Datetime("ms")))


def _sequences(checkins: Checkins) -> list[NDArray[np.int32]]:
    return np.split(checkins.poi.copy(), checkins.indptr[1:-1])


class TrainingData:
    """What may be shared between people. Users and places are numbered from 0, anew for each fit."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self.n_users, self.n_pois, self.has_times = data.n_users, data.n_pois, data.has_times

    @cached_property
    def interactions(self) -> "csr_array":
        """user × POI: visit counts, plus the weights of saves and likes. Private places are empty."""
        return _matrix(self._data.shared_taste, self.n_pois)

    @cached_property
    def checkins(self) -> pl.DataFrame:
        """user, poi, time (local, or null), visits: by user, oldest first. Rare places are left out too."""
        return _frame(self._data.shared_checkins, "user")

    @cached_property
    def sequences(self) -> list[NDArray[np.int32]]:
        """Each user's POIs in `checkins`."""
        return _sequences(self._data.shared_checkins)

    @cached_property
    def friends(self) -> "csr_array":
        """user × user, symmetric."""
        return _matrix(self._data.friends, self.n_users)

    @cached_property
    def pois(self) -> pl.DataFrame:
        """A row for each POI: poi_id and `PLACE_COLUMNS`. A private place's is all null."""
        public = pl.Series(~self._data.private)
        return self._data.pois.select(pl.when(public).then(pl.col("poi_id", *PLACE_COLUMNS)))


class QueryBatch:
    """Some people who ask, each with their own history, which includes what they did since the fit."""

    def __init__(self, queries: Queries, uses_time: bool) -> None:
        self._queries, self._uses_time = queries, uses_time

    def __len__(self) -> int:
        return len(self._queries)

    @cached_property
    def user(self) -> NDArray[np.int32]:
        """Each one's number in the training data, or -1."""
        return self._queries.user.copy()

    @cached_property
    def interactions(self) -> "csr_array":
        """query × POI, as in the training data."""
        return _matrix(self._queries.taste, self._queries.data.n_pois)

    @cached_property
    def checkins(self) -> pl.DataFrame:
        """query, poi, time, visits: each one's last 1,000 check-ins and any since the fit, oldest first."""
        return _frame(self._queries.checkins, "query")

    @cached_property
    def sequences(self) -> list[NDArray[np.int32]]:
        """Each one's POIs in `checkins`."""
        return _sequences(self._queries.checkins)

    @cached_property
    def time(self) -> NDArray[np.datetime64]:
        """When each would go, by the local clock, or NaT."""
        if not self._uses_time:
            raise AttributeError("only a class with `uses_time = True` is told the time")
        return self._queries.time.astype("datetime64[s]")


class Plugin(ABC):
    """A model. It keeps nothing on `self`, since `fit` and `score` run in different processes.

    A nested class `Settings`, derived from `poi_assets.plugins.Settings`, is its table in experiment files.
    """

    uses_time: ClassVar[bool] = False
    """Whether `score` reads `queries.time`. If not, one list answers all of a person's test check-ins."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, data: TrainingData) -> Fitted:
        """All that `score` needs. Raise `Unsupported` with a reason where the data lacks something."""

    @abstractmethod
    def score(self, fitted: Fitted, queries: QueryBatch, pois: NDArray[np.int32]) -> ArrayLike:
        """query × `pois`, finite, and higher for better. It is called from several threads at once.

        A score must not depend on the other queries or places. Visited, closed and private places are
        taken out afterwards.
        """
