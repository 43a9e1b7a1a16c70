"""Every signal, as a named feature of (query, candidate) pairs. One that the data cannot give is 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.data.popularity import PopularityScores
from poi_assets.kernels import Bools, Floats
from poi_assets.kernels.topk import largest_per_row
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.scoring import lookup, pair_dots
from poi_assets.models.baselines.als import Als
from poi_assets.models.baselines.counting import History, Popularity
from poi_assets.models.fused import geometry, own_history, retrieval, timeline, trail
from poi_assets.models.fused.signals import MAX_LINKS, PLACE_FEATURES, FusionSignals
from poi_assets.models.maps.model import Maps
from poi_assets.models.tlpmf.model import TlPmf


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

    def walk(
        self, queries: Queries, pool: Candidates, exclusions: Exclusions | None, n: int, follows: Bools
    ) -> Shortlist:
        """The pool's n places with the best retrieval scores, less any that are excluded.

        `follows` marks the queries that ask where next, for which the last visits lead to candidates too.
        """
        data, signals = self.data, self.signals
        places = queries.taste._replace(values=own_history.place_weights(queries.checkins, queries.taste))
        if len(places.indices) > MAX_LINKS:
            places = largest_per_row(places, MAX_LINKS)
        last, before = (np.where(follows, queries.last_place(back), np.int32(-1)) for back in (1, 2))
        here, located = trail.whereabouts(queries, last)
        query = retrieval.WalkQuery(
            queries.user, follows, last, before, here, located, places, queries.friends, queries.frequented
        )
        walked = retrieval.WalkData(data.visitor_counts, data.region_start, data.xyz)
        indptr, poi, walks = retrieval.retrieve(
            query, walked, signals.graph, signals.groups, pool, exclusions, n
        )
        return Shortlist(self, queries, Candidates.separate(indptr, poi), query, walks)


class Shortlist(NamedTuple):
    """Queries and their candidates, with what the walk found out about them."""

    sources: Sources
    queries: Queries
    candidates: Candidates
    start: retrieval.WalkQuery
    walks: Floats
    """candidates × retrieval.FEATURES"""

    def keep(self, mask: Bools) -> Shortlist:
        return self._replace(candidates=self.candidates.keep(mask), walks=self.walks[mask])

    def features(self, names: tuple[str, ...]) -> Floats:
        """names × candidates, in the order of FEATURES. Only the blocks that hold one are computed."""
        table, first = np.empty((len(names), len(self.walks)), np.float32), 0
        for describe, size, rows in _blocks_of(names):
            values = describe(self)
            table[first : first + size] = 0 if values is None else np.asarray(values)[rows]
            first += size
        return table


Values = Floats | tuple | None


def _filtered(pairs: Shortlist) -> Values:
    signals = pairs.sources.signals
    return geometry.filtered(pairs.start.places, pairs.candidates, signals.spectrum, signals.graph.rarity)


def _place(pairs: Shortlist) -> Values:
    return pairs.sources.signals.place_features[pairs.candidates.poi].T


def _person(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    rarity = sources.signals.graph.rarity
    return own_history.user_features(
        queries.taste, queries.friends.indptr, queries.hour, candidates.offset, rarity
    )


def _fitted(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    return (
        candidates.spread(sources.popularity_scores.score),
        pair_dots(sources.als.user_factors(queries), sources.als.factors.pois, candidates),
    )


def _nearness(pairs: Shortlist) -> Values:
    data = pairs.sources.data
    return geometry.nearness(pairs.start.places, pairs.candidates, data.xyz) if data.has_positions else None


def _history_features(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    if not sources.data.has_times:
        return None
    return own_history.history_features(
        queries.checkins, queries.time, queries.hour, candidates, sources.signals
    )


def _busyness(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    data = sources.data
    if not data.has_times:
        return None
    when = queries.checkins, queries.time, queries.hour
    return timeline.busyness(
        *when, candidates, sources.signals.timeline, data.hours, data.category, data.region
    )


def _tlpmf(pairs: Shortlist) -> Values:
    if pairs.sources.tlpmf is None:
        return None
    rating, match, _ = pairs.sources.tlpmf.terms(pairs.queries, pairs.candidates)
    return rating, np.zeros_like(rating) if match is None else match


def _maps(pairs: Shortlist) -> Values:
    maps = pairs.sources.maps
    if maps is None:
        return None
    terms = maps.terms(pairs.queries, pairs.candidates)
    ranks = terms.at(maps.ranks.category_rank), terms.at(maps.ranks.spatial_rank)
    return *ranks, terms.spatial(), terms.categorical(), terms.social()


def _trail(pairs: Shortlist) -> Values:
    sources, queries, candidates, start, _ = pairs
    return trail.trail_features(queries, start.here, start.located, candidates, sources.signals)


def _saved(pairs: Shortlist) -> Values:
    return lookup(pairs.queries.saves, pairs.candidates)[None]


BLOCKS: list[tuple[dict[str, str], Callable[[Shortlist], Values]]] = [
    (retrieval.FEATURES, lambda pairs: pairs.walks.T),
    (dict.fromkeys(geometry.FILTERED, "collaborative"), _filtered),
    (PLACE_FEATURES, _place),
    (dict.fromkeys(own_history.USER_FEATURES, "query"), _person),
    ({"own_visits": "history"}, lambda pairs: lookup(pairs.queries.visits, pairs.candidates)[None]),
    ({"regional_popularity": "popularity", "als": "collaborative"}, _fitted),
    (dict.fromkeys(geometry.NEARNESS, "geography"), _nearness),
    (own_history.FEATURES, _history_features),
    (dict.fromkeys(timeline.BUSYNESS, "time"), _busyness),
    (dict.fromkeys(("tlpmf", "interest_match"), "topics"), _tlpmf),
    (
        dict.fromkeys(("category_rank", "spatial_rank", "maps_near", "maps_same", "maps_friends"), "maps"),
        _maps,
    ),
    ({"saved": "history"}, _saved),
    (trail.FEATURES, _trail),
]
FEATURES = {name: family for names, _ in BLOCKS for name, family in names.items()}
"""Each feature's family. Those of the family "query" are the same for all of a query's candidates."""


def _all_but(*left_out: Callable[[Shortlist], Values]) -> tuple[str, ...]:
    return tuple(name for names, describe in BLOCKS if describe not in left_out for name in names)


DISCOVERY_FEATURES = _all_but(_trail)
NEXT_PLACE_FEATURES = _all_but(_filtered, _fitted, _nearness, _tlpmf, _maps, _saved)
"""Those that are quick to work out again for an earlier moment."""


@cache
def _blocks_of(names: tuple[str, ...]) -> list[tuple[Callable[[Shortlist], Values], int, slice | list[int]]]:
    """For each block with some of these features: how many, and their rows in it."""
    found: list[tuple[Callable[[Shortlist], Values], int, slice | list[int]]] = []
    for own, describe in BLOCKS:
        if rows := [row for row, name in enumerate(own) if name in names]:
            found.append((describe, len(rows), slice(None) if len(rows) == len(own) else rows))
    return found
