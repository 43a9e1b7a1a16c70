"""The two counting baselines: what is popular, and what the person already does."""

from dataclasses import dataclass

import numpy as np

from poi_assets.arrays import Floats, Ints
from poi_assets.models.base import Candidates, Gate, Queries, Timeless
from poi_assets.models.scoring import in_frequented_regions, lookup


@dataclass(frozen=True)
class Visitors:
    """Distinct visitors per POI."""

    people: Floats


@dataclass(frozen=True)
class Popularity(Timeless):
    """The places with the most distinct visitors, those in the person's regions first."""

    visitors: Visitors

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return candidates.spread(self.visitors.people)

    def shortlist(self, queries: Queries, pool: Candidates, gate: Gate) -> Candidates:
        return in_frequented_regions(queries, pool)


@dataclass(frozen=True)
class History(Timeless):
    """The person's own visit counts; ties go to the place with more visitors."""

    visitors: Visitors

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return lookup(queries.visits, candidates)

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        return self.visitors.people[None], np.zeros(len(queries), np.int32)
