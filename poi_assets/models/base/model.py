"""The interface between models and ranking: candidates for each query, and a score for each pair."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Bools, Floats, Ints, Longs, Rows, kernel, owners, pointers
from poi_assets.models.base.queries import Queries


@kernel
def _taken(values: np.ndarray, poi: Ints) -> np.ndarray:
    """NumPy's `take` would widen the indices first."""
    taken = np.empty(len(poi), values.dtype)
    for j in range(len(poi)):
        taken[j] = values[np.uint32(poi[j])]
    return taken


class Candidates(NamedTuple):
    """The POIs to score for each query, ascending and distinct.

    Query q's scores fill `offset[q]:offset[q + 1]` of a flat array, and as many of its POIs begin at
    `poi[start[q]]`. Queries with the same candidates can thus share one list.
    """

    start: Longs
    offset: Longs
    poi: Ints

    @staticmethod
    def shared(poi: Ints, queries: int) -> Candidates:
        return Candidates(np.zeros(queries, np.int64), np.arange(queries + 1) * len(poi), poi)

    @staticmethod
    def separate(indptr: Longs, poi: Ints) -> Candidates:
        return Candidates(indptr[:-1], indptr, poi)

    @property
    def is_shared(self) -> bool:
        return len(self.poi) * len(self.start) == self.offset[-1]

    @property
    def query(self) -> Ints:
        """The query of each score."""
        return owners(self.offset)

    def spread(self, per_poi: np.ndarray) -> np.ndarray:
        """A property of POIs, laid out as the scores are."""
        values = _taken(per_poi, self.poi)
        return values if len(values) == self.offset[-1] else np.tile(values, len(self.start))

    def keep(self, mask: Bools) -> Candidates:
        """The candidates whose place in the scores is marked."""
        poi = self.poi if len(self.poi) == len(mask) else np.tile(self.poi, len(self.start))
        return Candidates.separate(pointers(mask)[self.offset], poi[mask])


class Exclusions(NamedTuple):
    """What each query may not be given: its banned POIs, closed ones, and private ones not its own."""

    banned: Rows
    own: Rows
    private: Bools
    closed: Bools


Pooling = Callable[[Queries], tuple[Candidates, Exclusions]]
"""Gives the places that ranking would consider for some queries, and those of them that it would refuse."""


@dataclass(frozen=True)
class Model(ABC):
    """A fitted recommender. Its fields are the artifacts it is made of, which the pipeline finds by type.

    Ranking calls a model on small blocks of queries from several threads, so scoring kernels are serial
    and release the GIL. A pair's score depends on no other query or candidate.
    """

    data: Dataset

    @abstractmethod
    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        """A finite score for each candidate of each query; higher is better."""

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        """The part of the pool that ranks ahead of the rest, whatever the rest would score.

        Where a list is still short, ranking bans what it has taken and asks again, until nothing new comes.
        """
        return pool

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        """What decides between equal scores: a table with a column per POI, and each query's row in it."""
        return self.data.visitor_counts[None], np.zeros(len(queries), np.int32)

    @property
    def knows_context(self) -> bool:
        """Whether it has learned what to make of a position, and of a visitor with no history."""
        return False

    def time_bucket(self, queries: Queries) -> Ints | Longs:
        """Queries with the same user and time bucket get the same list, so evaluation ranks them once."""
        return queries.time


class Timeless(Model):
    """A model that ignores a query's time."""

    def time_bucket(self, queries: Queries) -> Ints:
        return np.zeros(len(queries), np.int32)
