"""Every signal, as a named feature of (query, candidate) pairs. One that the data cannot give is 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poi_assets.arrays import Floats, pointers
from poi_assets.data.dataset import Dataset
from poi_assets.data.popularity import PopularityScores
from poi_assets.models.als import Als
from poi_assets.models.base import Candidates, Gate, Model, Queries
from poi_assets.models.baselines import History, Popularity
from poi_assets.models.fused import evidence, geometry, rhythms
from poi_assets.models.fused.evidence import Asker
from poi_assets.models.fused.graph import strongest
from poi_assets.models.fused.signals import MAX_LINKS, TRAITS, FusionSignals
from poi_assets.models.maps import Maps
from poi_assets.models.scoring import lookup, pair_dots, select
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

    def asker(self, queries: Queries) -> Asker:
        places = queries.visits._replace(values=rhythms.attachment(queries.checkins, queries.visits))
        if len(places.indices) > MAX_LINKS:
            places = strongest(places, MAX_LINKS)
        return Asker(queries.user, queries.time, places, queries.friends, queries.frequented)

    @cached_property
    def roads(self) -> tuple:
        """What the kernels of `evidence` walk over."""
        signals = self.signals
        return self.data.people, signals.graph, signals.groups, self.data.checkins, signals.timeline.regions

    def shortlist(self, queries: Queries, pool: Candidates, gate: Gate, n: int) -> Candidates:
        """The n places of the pool that pass the gate and look best at first sight."""
        data = self.data
        guess = evidence.first_guess(self.asker(queries), pool, data.region_start, *self.roads)
        if queries.point is not None:
            guess += 0.01 + 0.5 * pool.spread(self.popularity_scores.score)
            guess *= geometry.pull(queries.point, pool, data.xyz)
        best, _ = select(guess, pool, gate, *self.popularity.ties(queries), n)
        best.sort(axis=1)
        return Candidates.separate(pointers((best >= 0).sum(axis=1)), best[best >= 0])

    def features(self, queries: Queries, candidates: Candidates) -> Floats:
        """FEATURES × candidates."""
        pairs, first = Pairs(self, queries, candidates, self.asker(queries)), 0
        table = np.empty((len(FEATURES), candidates.offset[-1]), np.float32)
        for names, describe in BLOCKS:
            values = describe(pairs)
            table[first : first + len(names)] = 0 if values is None else values
            first += len(names)
        return table


class Pairs(NamedTuple):
    sources: Sources
    queries: Queries
    candidates: Candidates
    asker: Asker


Values = Floats | tuple | None


def _walks(pairs: Pairs) -> Values:
    return evidence.evidence(pairs.asker, pairs.candidates, *pairs.sources.roads)


def _filtered(pairs: Pairs) -> Values:
    signals = pairs.sources.signals
    return geometry.filtered(pairs.asker.places, pairs.candidates, signals.spectrum, signals.graph.rarity)


def _place(pairs: Pairs) -> Values:
    return pairs.candidates.spread(pairs.sources.signals.traits).T


def _person(pairs: Pairs) -> Values:
    queries, visits = pairs.queries, pairs.queries.visits

    def mean(values: Floats) -> np.ndarray:
        return np.bincount(owner, values, len(queries)) / np.maximum(sizes, 1)

    owner, sizes = visits.owners, visits.sizes
    rarity = pairs.sources.signals.graph.rarity[visits.indices]
    traits = sizes, mean(np.log(visits.values)), mean(rarity), queries.friends.sizes, queries.hour >= 0
    return np.array(traits, np.float32).repeat(np.diff(pairs.candidates.offset), axis=1)


def _counts(pairs: Pairs) -> Values:
    sources, queries, candidates, _ = pairs
    return (
        lookup(queries.visits, candidates),
        candidates.spread(sources.popularity_scores.score),
        pair_dots(sources.als.tastes(queries), sources.als.factors.pois, candidates),
    )


def _nearness(pairs: Pairs) -> Values:
    data = pairs.sources.data
    return geometry.nearness(pairs.asker.places, pairs.candidates, data.xyz) if data.has_positions else None


def _habits(pairs: Pairs) -> Values:
    sources, queries, candidates, _ = pairs
    if not sources.data.has_times:
        return None
    return rhythms.habits(queries.checkins, queries.time, queries.hour, candidates, sources.signals.groups.of)


def _busyness(pairs: Pairs) -> Values:
    sources, queries, candidates, _ = pairs
    data = sources.data
    if not data.has_times:
        return None
    when = queries.checkins, queries.time, queries.hour
    return rhythms.busyness(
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
    (evidence.FEATURES, _walks),
    (dict.fromkeys(geometry.FILTERED, "collaborative"), _filtered),
    (TRAITS, _place),
    (dict.fromkeys(("own_places", "own_repeats", "own_rarity", "own_friends", "timed"), "query"), _person),
    ({"own_visits": "history", "regional_popularity": "popularity", "als": "collaborative"}, _counts),
    (dict.fromkeys(geometry.NEARNESS, "geography"), _nearness),
    (rhythms.HABITS, _habits),
    (dict.fromkeys(rhythms.BUSYNESS, "time"), _busyness),
    (dict.fromkeys(("tlpmf", "interest_match"), "topics"), _tlpmf),
    (
        dict.fromkeys(("category_rank", "spatial_rank", "maps_near", "maps_same", "maps_friends"), "maps"),
        _maps,
    ),
]
FEATURES = {name: family for names, _ in BLOCKS for name, family in names.items()}
"""Each feature's family. Those of the family "query" are the same for all of a query's candidates."""
ROW = {name: row for row, name in enumerate(FEATURES)}
