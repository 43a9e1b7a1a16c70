"""USG (Ye et al., 2011): user-based CF, friend-based CF and a power law of distance."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Floats, Rows, kernel
from poi_assets.kernels.radius import Tree, build_tree
from poi_assets.kernels.sparse import unweighted
from poi_assets.models.base import Candidates, Queries, Timeless
from poi_assets.models.base.scoring import weighted_row_sums
from poi_assets.models.baselines.power_law import fit_exponent, influence
from poi_assets.models.baselines.similar_users import similar_users
from poi_assets.settings import Settings


class UsgSettings(Settings):
    section = "usg"
    search: ClassVar = {"social": (0.0, 0.5), "geographical": (0.0, 0.5), "neighbours": (50, 2000)}

    social: float = Field(0.1, ge=0, le=0.5)
    geographical: float = Field(0.1, ge=0, le=0.5)
    """User-based CF has the weight that these two leave."""
    eta: float = Field(0.05, ge=0, le=1)
    """In a friend's influence, the weight of common friends, against common places."""
    neighbours: int = Field(1000, ge=1, le=10_000)
    """The most similar users that user-based CF counts."""

    def tag(self) -> str:
        return f"s{self.social:g}_g{self.geographical:g}"


@dataclass(frozen=True)
class DistanceLaw:
    settings: UsgSettings
    exponent: float
    tree: Tree


def fit_usg(data: Dataset, settings: UsgSettings) -> DistanceLaw:
    return DistanceLaw(settings, fit_exponent(data), build_tree(data.xyz))


@kernel
def _jaccard(own: Rows, friends: Rows, others: Rows, width: int) -> Floats:
    """For each query and friend, the overlap of the query's row of `own` and the friend's of `others`."""
    overlap, marked = np.zeros(len(friends.indices), np.float32), np.zeros(width, np.bool_)
    for q in range(len(own.indptr) - 1):
        mine = own.indices[own.indptr[q] : own.indptr[q + 1]]
        for item in mine:
            marked[item] = True
        for entry in range(friends.indptr[q], friends.indptr[q + 1]):
            friend, common = friends.indices[entry], 0
            theirs = others.indices[others.indptr[friend] : others.indptr[friend + 1]]
            for item in theirs:
                common += marked[item]
            overlap[entry] = common / max(len(mine) + len(theirs) - common, 1)
        for item in mine:
            marked[item] = False
    return overlap


@kernel
def _peaks(weights: Rows, places: Rows, own: Rows, pois: int) -> Floats:
    """Each query's highest vote for a POI that it has not visited; 1 if there is none."""
    peaks, votes = np.ones(len(own.indptr) - 1, np.float32), np.zeros(pois, np.float32)
    for q in range(len(peaks)):
        voters, peak = range(weights.indptr[q], weights.indptr[q + 1]), np.float32(0)
        for w in voters:
            for poi in places.indices[
                places.indptr[weights.indices[w]] : places.indptr[weights.indices[w] + 1]
            ]:
                votes[np.uint32(poi)] += weights.values[w]
        for poi in own.indices[own.indptr[q] : own.indptr[q + 1]]:
            votes[poi] = 0
        for w in voters:
            for poi in places.indices[
                places.indptr[weights.indices[w]] : places.indptr[weights.indices[w] + 1]
            ]:
                peak, votes[np.uint32(poi)] = max(peak, votes[np.uint32(poi)]), 0
        if peak > 0:
            peaks[q] = peak
    return peaks


@dataclass(frozen=True)
class Usg(Timeless):
    """The three signals, each as a share of its maximum over the places that the person has not visited."""

    law: DistanceLaw

    @cached_property
    def places(self) -> Rows:
        return unweighted(self.data.shared_visits)

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        data, settings, visits, friends = self.data, self.law.settings, queries.visits, queries.friends

        def votes(voters: Rows, weight: float) -> Floats:
            scale = weight / _peaks(voters, self.places, visits, data.n_pois)
            return weighted_row_sums(
                voters._replace(values=voters.values * scale[voters.owners]), self.places, candidates
            )

        similar = similar_users(data, visits, queries.user, settings.neighbours)
        sway = settings.eta * _jaccard(friends, friends, data.friends, data.n_users)
        sway += (1 - settings.eta) * _jaccard(visits, friends, self.places, data.n_pois)
        return (
            votes(similar, 1 - settings.social - settings.geographical)
            + votes(friends._replace(values=sway), settings.social)
            + settings.geographical
            * influence(self.law.tree, data.xyz, visits, candidates, self.law.exponent)
        )
