"""The two counting baselines: what is popular, and what the person already does."""

from dataclasses import dataclass

from poi_assets.kernels import Floats
from poi_assets.models.base import Candidates, Exclusions, Queries, Timeless
from poi_assets.models.base.scoring import in_frequented_regions, lookup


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

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        return in_frequented_regions(queries, pool)


@dataclass(frozen=True)
class History(Timeless):
    """The person's own visit counts; ties go to the place with more visitors."""

    visitors: Visitors
    """Gives the model a partition of its own. The counts are those that break every model's ties."""

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return lookup(queries.visits, candidates)
