"""LFBCA (Wang et al., 2013): a personalised PageRank over friends and similar users, who vote for places."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Bools, Doubles, Floats, Ints, Longs, Rows, kernel
from poi_assets.kernels.sparse import normalised
from poi_assets.kernels.sphere import chord
from poi_assets.models.base import Candidates, Queries, Timeless
from poi_assets.models.base.scoring import weighted_row_sums
from poi_assets.models.baselines.similar_users import all_similar_users, similar_users
from poi_assets.models.maps.terms import near_squared
from poi_assets.settings import Settings


class LfbcaSettings(Settings):
    section = "lfbca"
    search: ClassVar = {"restart": (0.3, 0.95), "friend_weight": (0.0, 1.0), "neighbours": (20, 400)}

    restart: float = Field(0.85, ge=0.05, lt=1)
    friend_weight: float = Field(0.3, ge=0, le=1)
    """The share of a user's edges that goes to friends; the rest goes to the most similar users."""
    neighbours: int = Field(100, ge=1, le=1000)
    tolerance: float = Field(1e-4, ge=1e-12, le=0.01)
    """A user who holds less of the walk than this does not pass it on."""
    max_km: float | None = Field(None, ge=0.01, le=20_000)
    """Places farther than this from all of the person's own score 0."""

    def tag(self) -> str:
        return f"r{self.restart:g}_f{self.friend_weight:g}_n{self.neighbours}"


@dataclass(frozen=True)
class UserGraph:
    settings: LfbcaSettings
    edges: Rows
    """user × user: the walk's chances."""
    checkins: Floats
    """Each user's visits in all."""


def _edges(friends: Rows, similar: Rows, friend_weight: float) -> Rows:
    friends, similar = normalised(friends), normalised(similar)
    return friends._replace(values=friend_weight * friends.values).plus(
        similar._replace(values=(1 - friend_weight) * similar.values)
    )


def fit_lfbca(data: Dataset, settings: LfbcaSettings) -> UserGraph:
    edges = _edges(data.friends, all_similar_users(data, settings.neighbours), settings.friend_weight)
    checkins = np.bincount(data.visits.owners, data.visits.values, data.n_users)
    return UserGraph(settings, edges, checkins.astype(np.float32))


@kernel
def _walk(
    first: Rows, user: Ints, edges: Rows, restart: float, tolerance: float
) -> tuple[Longs, Ints, Floats]:
    """For each query, the PageRank of the others that a walk reaches from its first step, in no order."""
    people = len(edges.indptr) - 1
    passed, held, seen = np.zeros(people), np.zeros(people), np.zeros(people, np.bool_)
    indptr, met, ranks = np.zeros(len(user) + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)
    for q in range(len(user)):
        size = indptr[q]
        if len(met) <= size + people:
            met = np.concatenate((met[:size], np.empty(size + people + 1, np.int32)))
            ranks = np.concatenate((ranks[:size], np.empty(size + people + 1, np.float32)))
        size = _push(first, q, 1 - restart, held, seen, met, size)
        moving = True
        while moving:
            moving = False
            for walker in met[indptr[q] : size]:
                mass = held[walker]
                if mass > tolerance:
                    passed[walker], held[walker], moving = passed[walker] + mass, 0, True
                    size = _push(edges, int(walker), (1 - restart) * mass, held, seen, met, size)
        for i in range(indptr[q], size):
            other = met[i]
            ranks[i] = restart * (passed[other] + held[other]) * (other != user[q])
            passed[other], held[other], seen[other] = 0, 0, False
        indptr[q + 1] = size
    return indptr, met[: indptr[-1]], ranks[: indptr[-1]]


@kernel
def _push(edges: Rows, row: int, mass: float, held: Doubles, seen: Bools, met: Ints, size: int) -> int:
    """Share `mass` out along a row's edges, and append those not yet seen to `met[:size]`."""
    for entry in range(np.uint64(edges.indptr[row]), np.uint64(edges.indptr[row + 1])):
        other = np.uint32(edges.indices[entry])
        met[size] = other
        size += not seen[other]
        seen[other] = True
        held[other] += mass * edges.values[entry]
    return size


@dataclass(frozen=True)
class Lfbca(Timeless):
    """Σ over other users of their PageRank × their share of check-ins at the place."""

    graph: UserGraph

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        settings, edges = self.graph.settings, self.graph.edges
        if queries.session is None:
            first = edges.take(queries.user)
        else:
            similar = similar_users(self.data, queries.visits, queries.user, settings.neighbours)
            first = _edges(queries.friends, similar, settings.friend_weight)
        indptr, voters, ranks = _walk(first, queries.user, edges, settings.restart, settings.tolerance)
        votes = Rows(indptr, voters, ranks / self.graph.checkins[voters])
        scores = weighted_row_sums(votes, self.data.shared_visits, candidates)
        if settings.max_km is not None and self.data.has_positions:
            ones = np.ones(len(queries), np.float32)
            scores *= (
                near_squared(self.data.xyz, queries.visits, candidates, chord(settings.max_km), ones) > 0
            )
        return scores
