"""MAPS (Baral and Li, 2016), and its categorical and spatial halves CLM and SLM."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.errors import Unsupported
from poi_assets.kernels import Bools, Floats, Ints, Rows
from poi_assets.kernels.chunks import blocks
from poi_assets.kernels.radius import Tree, build_tree, covered
from poi_assets.kernels.sphere import chord
from poi_assets.models.base import Candidates, Model, Queries
from poi_assets.models.base.scoring import lookup, table_at, weighted_row_sums
from poi_assets.models.base.slots import (
    ALL,
    QUARTERS,
    SlotNames,
    checkin_slots,
    slot_of_hour,
    slot_totals,
    visits_by_slot,
)
from poi_assets.models.maps.ranks import category_rank, spatial_rank
from poi_assets.models.maps.terms import friends_in_slots, near_squared, same_squared, slots_with_visits
from poi_assets.settings import Settings
from poi_assets.threads import in_threads


class MapsSettings(Settings):
    """τ, γ and ξ are each the first weight of a pair that adds up to 1."""

    section = "maps"
    search: ClassVar = {"tau": (0.0, 1.0), "gamma": (0.0, 1.0), "xi": (0.0, 1.0), "epsilon_km": (0.02, 2.0)}

    damping: float = Field(0.85, ge=0.05, le=1)
    """α: the part of a rank that comes from the POI's own bias."""
    tau: float = Field(0.75, ge=0, le=1)
    """In the categorical bias, the weight of a POI's share of its group, against the group's share of all."""
    gamma: float = Field(0.75, ge=0, le=1)
    """The same in the spatial bias."""
    xi: float = Field(0.25, ge=0, le=1)
    """The weight of the categorical rank, against the spatial one."""
    epsilon_km: float = Field(0.5, ge=0.01, le=25)
    slots: SlotNames = QUARTERS
    rank_times_all: bool = False
    """Whether the rank multiplies all three terms of the score, or the spatial one only, as printed."""

    def tag(self) -> str:
        slots = f"_s{len(self.slots)}" * (self.slots != QUARTERS)
        weights = f"t{self.tau:g}_g{self.gamma:g}_x{self.xi:g}"
        return f"{weights}_e{self.epsilon_km:g}{slots}{'_all' * self.rank_times_all}"


SPATIAL, CATEGORICAL, SOCIAL = range(3)


class SlotVisits(NamedTuple):
    """Each user's visits within each slot, and the weights of their three terms."""

    visits: Rows
    weights: Floats
    """3 × person: ψd/near, 1/n and n_s/n. All are 0 without visits."""


@dataclass(frozen=True)
class MapsRanks:
    """A fit of MAPS. Ranks are slot × POI, and slot 0 is `all`."""

    settings: MapsSettings
    reach: float
    """ε, as a chord."""
    slots: list[str]
    slot_of_hour: Ints
    category_rank: Floats
    spatial_rank: Floats
    rank: Floats
    category_rarity: Floats
    """ln(1 + N/N_c) for each category."""
    social_rarity: Floats
    """ln(1 + N/N_s) for each slot."""
    by_slot: SlotVisits
    """Row `slot * n_users + user`."""
    shared_visits: Rows
    """The same rows, as a friend's score may see them."""
    tree: Tree
    unplaced: Bools
    uncategorised: Bools
    """These two mark the POIs that are alone in a group for lack of an aspect. Empty if none or all are."""
    errors: list[float]
    neighbour_pairs: int
    table: pl.LazyFrame
    """slot, poi_id, category_rank, spatial_rank, rank"""


def fit_maps(data: Dataset, settings: MapsSettings) -> MapsRanks:
    if not (data.has_positions or (data.category >= 0).any() or len(data.friends.indices)):
        raise Unsupported("MAPS needs coordinates, categories or friendships, and the data has none.")
    names = settings.slots if data.has_times else ()
    slots, slot_of = [ALL, *names], slot_of_hour(names)
    tree, reach = build_tree(data.xyz), chord(settings.epsilon_km)
    totals = slot_totals(data, slot_of)
    categorical = category_rank(totals, data.category, settings.damping, settings.tau).astype(np.float32)
    found = spatial_rank(totals, tree, reach, settings.damping, settings.gamma)
    spatial = found.rank.astype(np.float32)
    rank = settings.xi * categorical + (1 - settings.xi) * spatial
    visits = visits_by_slot(data.visits, data.checkins, slot_of)
    shared_visits = visits_by_slot(data.shared_visits, data.shared_checkins, slot_of)

    def weigh(rows: Ints) -> Floats:
        slot, user = np.divmod(rows, data.n_users)
        return _weights(data, tree, reach, shared_visits, visits.take(rows), user, slot)

    by_slot = SlotVisits(visits, np.hstack(in_threads(weigh, blocks(visits.height, 1024), "weights by slot")))
    shared = np.divide(by_slot.weights[SOCIAL], by_slot.weights[CATEGORICAL].clip(1e-30), dtype=np.float64)
    ranks = {"category_rank": categorical, "spatial_rank": spatial, "rank": rank}
    return MapsRanks(
        settings=settings,
        reach=reach,
        slots=slots,
        slot_of_hour=slot_of,
        category_rank=categorical,
        spatial_rank=spatial,
        rank=rank,
        category_rarity=_rarity(data, np.bincount(data.category[data.category >= 0])),
        social_rarity=_rarity(data, shared.reshape(len(slots), -1).sum(axis=1)),
        by_slot=by_slot,
        shared_visits=shared_visits,
        tree=tree,
        unplaced=_if_some(np.isnan(data.xyz[:, 0])),
        uncategorised=_if_some(data.category < 0),
        errors=found.errors,
        neighbour_pairs=found.neighbour_pairs,
        table=pl.concat(
            pl.LazyFrame({"poi_id": data.pois["poi_id"], **{key: r[i] for key, r in ranks.items()}}).select(
                pl.lit(name).alias("slot"), pl.all()
            )
            for i, name in enumerate(slots)
        ),
    )


def _if_some(mask: Bools) -> Bools:
    return mask if mask.any() and not mask.all() else np.empty(0, np.bool_)


def _rarity(data: Dataset, count: np.ndarray) -> Floats:
    """The IDF of equations 7 to 9. Where a count is 0, so is the term that it weighs."""
    return np.log1p(data.n_pois / np.maximum(count, 1e-9)).astype(np.float32)


def _weights(
    data: Dataset, tree: Tree, reach: float, shared: Rows, visits: Rows, user: Ints, slot: Ints
) -> Floats:
    """`SlotVisits.weights` of people who made these visits in these slots."""
    friends = Rows(*friends_in_slots(data.friends, user, slot, np.ones(len(user), np.float32)))
    in_common = weighted_row_sums(friends, shared, Candidates.separate(visits.indptr, visits.indices)) > 0
    owner = visits.owners
    total, common = (np.bincount(owner, v, visits.height) for v in (visits.values, visits.values * in_common))
    per_visit = (total > 0) / np.maximum(total, 1e-30)
    spatial = _rarity(data, covered(tree, data.xyz, visits, reach))
    return np.array([spatial * per_visit, per_visit, common * per_visit], np.float32)


class Terms:
    """The pieces of equation 6 for each candidate of each query."""

    def __init__(self, ranks: MapsRanks, queries: Queries, candidates: Candidates) -> None:
        self.ranks, self.user, self.candidates, self.data = ranks, queries.user, candidates, queries.data
        self.slot, rows = slots_for(ranks, queries)
        self.visits = ranks.by_slot.visits.take(rows)
        if (session := queries.session) is None:
            # Row -1 takes the last weights, but has neither visits nor friends for them to weigh.
            self.weights = ranks.by_slot.weights.take(rows, axis=1)
            return
        owner = session.owners
        slot = self.slot[owner]
        counted = (slot == 0) | (slot == checkin_slots(session, ranks.slot_of_hour))
        self.visits = self.visits.plus(
            Rows.from_pairs(owner[counted], session.poi[counted], len(queries), session.visits[counted])
        )
        fit = self.data, ranks.tree, ranks.reach, ranks.shared_visits
        self.weights = _weights(*fit, self.visits, self.user, self.slot)

    def at(self, table: Floats) -> Floats:
        """One of the fit's three ranks, in each query's slot."""
        return table_at(table, self.slot, self.candidates)

    def spatial(self) -> Floats:
        """ψd · near"""
        weight = self.weights[SPATIAL]
        term = near_squared(self.data.xyz, self.visits, self.candidates, self.ranks.reach, weight)
        return self._with_singletons(term, self.ranks.unplaced, weight, 1)

    def categorical(self) -> Floats:
        """ψc · same"""
        rarity, weight = self.ranks.category_rarity, self.weights[CATEGORICAL]
        term = same_squared(self.data.category, rarity, self.visits, self.candidates, weight)
        return self._with_singletons(term, self.ranks.uncategorised, weight, math.log1p(self.data.n_pois))

    def social(self) -> Floats:
        """ψs · friends"""
        weight = self.weights[SOCIAL] * self.ranks.social_rarity[self.slot]
        friends = Rows(*friends_in_slots(self.data.friends, self.user, self.slot, weight))
        return weighted_row_sums(friends, self.ranks.shared_visits, self.candidates)

    def _with_singletons(self, term: Floats, alone: Bools, weight: Floats, rarity: float) -> Floats:
        """The only visits to the group of a POI that is alone in it are those to the POI itself."""
        if len(alone) and (marked := alone[self.visits.indices]).any():
            visits = self.visits.keep(marked)
            values = rarity * weight[visits.owners] * visits.values**2
            term += lookup(visits._replace(values=values), self.candidates)
        return term


def slots_for(ranks: MapsRanks, queries: Queries) -> tuple[Ints, Ints]:
    """The slot of each query's time, or `all` if the person has no visit in it; and their row there."""
    slot = ranks.slot_of_hour[queries.hour]
    active = np.zeros(len(slot), np.bool_)
    if (session := queries.session) is not None:
        owner = session.owners
        active[owner[checkin_slots(session, ranks.slot_of_hour) == slot[owner]]] = True
    return slots_with_visits(slot, queries.user, active, ranks.by_slot.visits.indptr, queries.data.n_users)


@dataclass(frozen=True)
class Maps(Model):
    """Equation 6: rank · ψd · near + ψc · same + ψs · friends."""

    ranks: MapsRanks

    def terms(self, queries: Queries, candidates: Candidates) -> Terms:
        return Terms(self.ranks, queries, candidates)

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        terms = self.terms(queries, candidates)
        score, rest = terms.spatial(), terms.categorical()
        rest += terms.social()
        if self.ranks.settings.rank_times_all:
            return (score + rest) * terms.at(self.ranks.rank)
        score *= terms.at(self.ranks.rank)
        score += rest
        return score

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        return self.ranks.rank, self.time_bucket(queries)

    def time_bucket(self, queries: Queries) -> Ints:
        return slots_for(self.ranks, queries)[0]


@dataclass(frozen=True)
class Clm(Maps):
    """The categorical link model: Π^c · ψc · same."""

    def __post_init__(self) -> None:
        if not len(self.ranks.category_rarity):
            raise Unsupported("CLM needs categories, and the data has none.")

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        terms = self.terms(queries, candidates)
        return terms.at(self.ranks.category_rank) * terms.categorical()

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        return self.ranks.category_rank, self.time_bucket(queries)


@dataclass(frozen=True)
class Slm(Maps):
    """The spatial link model: Π^d · ψd · near."""

    def __post_init__(self) -> None:
        if not self.data.has_positions:
            raise Unsupported("SLM needs coordinates, and the data has none.")

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        terms = self.terms(queries, candidates)
        return terms.at(self.ranks.spatial_rank) * terms.spatial()

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        return self.ranks.spatial_rank, self.time_bucket(queries)
