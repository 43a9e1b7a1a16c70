"""LBSNRank (Jin et al., 2012): a PageRank over users in each time slot, passed on to their places."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Floats, Ints
from poi_assets.kernels.sparse import normalised
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.scoring import in_frequented_regions, table_at
from poi_assets.models.base.slots import QUARTERS, SlotNames, slot_of_hour, visits_by_slot
from poi_assets.settings import Settings

TOLERANCE = 1e-9


class LbsnRankSettings(Settings):
    section = "lbsnrank"
    search: ClassVar = {"restart": (0.05, 1.0)}

    restart: float = Field(0.15, ge=0.01, le=1)
    """The chance that the walk jumps to a user, by their share of the check-ins, and not to a friend."""
    slots: SlotNames = QUARTERS

    def tag(self) -> str:
        return f"r{self.restart:g}"


@dataclass(frozen=True)
class PlaceRanks:
    slot_of_hour: Ints
    """0, which is `all`, where nobody has checked in during the hour's slot."""
    rank: Floats
    """slot × POI"""
    sweeps: int


def fit_lbsnrank(data: Dataset, settings: LbsnRankSettings) -> PlaceRanks:
    slot_of = slot_of_hour(settings.slots if data.has_times else ())
    visits = visits_by_slot(data.visits, data.shared_checkins, slot_of)
    activity = np.bincount(visits.owners, visits.values, visits.height).reshape(-1, data.n_users).T
    busy = activity.sum(axis=0) > 0
    jump = np.ascontiguousarray(activity / np.where(busy, activity.sum(axis=0), 1))
    links, degree = data.friends.to_scipy(data.n_users).astype(np.float64), data.friends.sizes[:, None]
    rank, change, sweeps = jump, np.inf, 0
    while change > TOLERANCE:  # it shrinks by 1 - restart a sweep
        passed = (1 - settings.restart) * (links @ (rank / np.maximum(degree, 1)))
        last, rank = rank, passed + jump * (1 - passed.sum(axis=0))  # the friendless always jump
        change, sweeps = np.abs(rank - last).sum(axis=0).max(), sweeps + 1
    spread = normalised(visits).to_scipy(data.n_pois)
    places = [users @ spread[i * data.n_users : (i + 1) * data.n_users] for i, users in enumerate(rank.T)]
    return PlaceRanks(slot_of * busy[slot_of], np.array(places, np.float32), sweeps)


@dataclass(frozen=True)
class LbsnRank(Model):
    """The same order for everyone at a given time, with the person's regions first."""

    ranks: PlaceRanks

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return table_at(self.ranks.rank, self.time_bucket(queries), candidates)

    def time_bucket(self, queries: Queries) -> Ints:
        return self.ranks.slot_of_hour[queries.hour]

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        return in_frequented_regions(queries, pool)
