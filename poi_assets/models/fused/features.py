"""Every signal, as a named feature of (query, candidate) pairs. One that the data cannot give is 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poi_assets.arrays import Bools, Floats, Rows
from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.popularity import PopularityScores
from poi_assets.models.als import Als
from poi_assets.models.base import Candidates, Gate, Model, Queries
from poi_assets.models.baselines import History, Popularity
from poi_assets.models.fused import evidence, geometry, habits, timeline
from poi_assets.models.fused.graph import strongest
from poi_assets.models.fused.signals import MAX_LINKS, TRAITS, FusionSignals
from poi_assets.models.maps import Maps
from poi_assets.models.scoring import lookup, pair_dots
from poi_assets.models.tlpmf import TlPmf


@dataclass(frozen=True)
class Sources:
    """What the features are read from, all fitted on one part of a split."""

    data: Dataset
    signals: FusionSignals
    popularity_scores: PopularityScores
    popularity: Popularity
    history: History
    als: Als
    tlpmf: TlPmf | None
    maps: Maps | None

    @cached_property
    def single_models(self) -> dict[str, Model]:
        return {name: model for name, model in vars(self).items() if isinstance(model, Model)}

    def walk(self, queries: Queries, pool: Candidates, gate: Gate | None, n: int) -> "Pairs":
        """The n places of the pool that pass the gate and look best at first sight; without a gate, all."""
        data, signals = self.data, self.signals
        checkins = habits.latest(queries)
        places = queries.visits._replace(values=habits.attachment(checkins, queries.visits))
        if len(places.indices) > MAX_LINKS:
            places = strongest(places, MAX_LINKS)
        point = np.empty((0, 3)) if queries.point is None else queries.point
        asker = evidence.Asker(queries.user, queries.time, point, places, queries.friends, queries.frequented)
        times = signals.timeline
        land = evidence.Land(data.people, data.region_start, data.xyz, times.users, times.regions)
        indptr, poi, walks = evidence.gather(asker, land, signals.graph, signals.groups, pool, gate, n)
        return Pairs(self, queries, Candidates.separate(indptr, poi), checkins, places, walks)


class Pairs(NamedTuple):
    """Queries and their candidates, with what the walk found out about them."""

    sources: Sources
    queries: Queries
    candidates: Candidates
    checkins: Checkins
    places: Rows
    """Each person's places, weighted by how often and how lately they went."""
    walks: Floats
    """candidates × evidence.FEATURES"""

    def keep(self, mask: Bools) -> "Pairs":
        return self._replace(candidates=self.candidates.keep(mask), walks=self.walks[mask])

    def features(self) -> Floats:
        """FEATURES × candidates."""
        table, first = np.empty((len(FEATURES), len(self.walks)), np.float32), 0
        for names, describe in BLOCKS:
            values = describe(self)
            table[first : first + len(names)] = 0 if values is None else values
            first += len(names)
        return table


Values = Floats | tuple | None


def _filtered(pairs: Pairs) -> Values:
    signals = pairs.sources.signals
    return geometry.filtered(pairs.places, pairs.candidates, signals.spectrum, signals.graph.rarity)


def _place(pairs: Pairs) -> Values:
    return pairs.sources.signals.traits[pairs.candidates.poi].T


def _person(pairs: Pairs) -> Values:
    sources, queries, candidates, *_ = pairs
    rarity = sources.signals.graph.rarity
    return habits.person(queries.visits, queries.friends.indptr, queries.hour, candidates.offset, rarity)


def _counts(pairs: Pairs) -> Values:
    sources, queries, candidates, *_ = pairs
    return (
        lookup(queries.visits, candidates),
        candidates.spread(sources.popularity_scores.score),
        pair_dots(sources.als.tastes(queries), sources.als.factors.pois, candidates),
    )


def _nearness(pairs: Pairs) -> Values:
    data = pairs.sources.data
    return geometry.nearness(pairs.places, pairs.candidates, data.xyz) if data.has_positions else None


def _habits(pairs: Pairs) -> Values:
    sources, queries, candidates, *_ = pairs
    if not sources.data.has_times:
        return None
    return habits.habits(pairs.checkins, queries.time, queries.hour, candidates, sources.signals)


def _busyness(pairs: Pairs) -> Values:
    sources, queries, candidates, *_ = pairs
    data = sources.data
    if not data.has_times:
        return None
    when = pairs.checkins, queries.time, queries.hour
    return timeline.busyness(
        *when, candidates, sources.signals.timeline, data.hours, data.category, data.region
    )


def _tlpmf(pairs: Pairs) -> Values:
    if pairs.sources.tlpmf is None:
        return None
    rating, match, _ = pairs.sources.tlpmf.terms(pairs.queries, pairs.candidates)
    return rating, np.zeros_like(rating) if match is None else match


def _maps(pairs: Pairs) -> Values:
    maps = pairs.sources.maps
    if maps is None:
        return None
    terms = maps.terms(pairs.queries, pairs.candidates)
    ranks = terms.at(maps.ranks.category_rank), terms.at(maps.ranks.spatial_rank)
    return *ranks, terms.spatial(), terms.categorical(), terms.social()


BLOCKS: list[tuple[dict[str, str], Callable[[Pairs], Values]]] = [
    (evidence.FEATURES, lambda pairs: pairs.walks.T),
    (dict.fromkeys(geometry.FILTERED, "collaborative"), _filtered),
    (TRAITS, _place),
    (dict.fromkeys(habits.PERSON, "query"), _person),
    ({"own_visits": "history", "regional_popularity": "popularity", "als": "collaborative"}, _counts),
    (dict.fromkeys(geometry.NEARNESS, "geography"), _nearness),
    (habits.FEATURES, _habits),
    (dict.fromkeys(timeline.BUSYNESS, "time"), _busyness),
    (dict.fromkeys(("tlpmf", "interest_match"), "topics"), _tlpmf),
    (
        dict.fromkeys(("category_rank", "spatial_rank", "maps_near", "maps_same", "maps_friends"), "maps"),
        _maps,
    ),
]
FEATURES = {name: family for names, _ in BLOCKS for name, family in names.items()}
"""Each feature's family. Those of the family "query" are the same for all of a query's candidates."""
ROW = {name: row for row, name in enumerate(FEATURES)}
