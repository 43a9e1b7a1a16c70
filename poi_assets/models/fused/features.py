"""Every signal, as a named feature of (query, candidate) pairs. One that the data cannot give is 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.popularity import PopularityScores
from poi_assets.kernels import Bools, Floats, Rows
from poi_assets.kernels.topk import largest_per_row
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.scoring import lookup, pair_dots
from poi_assets.models.baselines.als import Als
from poi_assets.models.baselines.counting import History, Popularity
from poi_assets.models.fused import geometry, own_history, retrieval, timeline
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

    def walk(self, queries: Queries, pool: Candidates, exclusions: Exclusions | None, n: int) -> "Shortlist":
        """The pool's n places with the best retrieval scores, less any that are excluded."""
        data, signals = self.data, self.signals
        checkins = own_history.latest(queries)
        places = queries.taste._replace(values=own_history.place_weights(checkins, queries.taste))
        if len(places.indices) > MAX_LINKS:
            places = largest_per_row(places, MAX_LINKS)
        point = np.empty((0, 3)) if queries.point is None else queries.point
        query = retrieval.WalkQuery(
            queries.user, queries.time, point, places, queries.friends, queries.frequented
        )
        times = signals.timeline
        walked = retrieval.WalkData(
            data.visitor_counts, data.region_start, data.xyz, times.users, times.regions
        )
        indptr, poi, walks = retrieval.retrieve(
            query, walked, signals.graph, signals.groups, pool, exclusions, n
        )
        return Shortlist(self, queries, Candidates.separate(indptr, poi), checkins, places, walks)


class Shortlist(NamedTuple):
    """Queries and their candidates, with what the walk found out about them."""

    sources: Sources
    queries: Queries
    candidates: Candidates
    checkins: Checkins
    places: Rows
    """Each person's places, weighted by how often and how recently they went."""
    walks: Floats
    """candidates × retrieval.FEATURES"""

    def keep(self, mask: Bools) -> "Shortlist":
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


def _filtered(pairs: Shortlist) -> Values:
    signals = pairs.sources.signals
    return geometry.filtered(pairs.places, pairs.candidates, signals.spectrum, signals.graph.rarity)


def _place(pairs: Shortlist) -> Values:
    return pairs.sources.signals.place_features[pairs.candidates.poi].T


def _person(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    rarity = sources.signals.graph.rarity
    return own_history.user_features(
        queries.taste, queries.friends.indptr, queries.hour, candidates.offset, rarity
    )


def _counts(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    return (
        lookup(queries.visits, candidates),
        candidates.spread(sources.popularity_scores.score),
        pair_dots(sources.als.user_factors(queries), sources.als.factors.pois, candidates),
    )


def _nearness(pairs: Shortlist) -> Values:
    data = pairs.sources.data
    return geometry.nearness(pairs.places, pairs.candidates, data.xyz) if data.has_positions else None


def _history_features(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    if not sources.data.has_times:
        return None
    return own_history.history_features(
        pairs.checkins, queries.time, queries.hour, candidates, sources.signals
    )


def _busyness(pairs: Shortlist) -> Values:
    sources, queries, candidates, *_ = pairs
    data = sources.data
    if not data.has_times:
        return None
    when = pairs.checkins, queries.time, queries.hour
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


def _saved(pairs: Shortlist) -> Values:
    saves = pairs.sources.data.saves
    return lookup(saves.take(pairs.queries.user), pairs.candidates) if len(saves.indices) else None


BLOCKS: list[tuple[dict[str, str], Callable[[Shortlist], Values]]] = [
    (retrieval.FEATURES, lambda pairs: pairs.walks.T),
    (dict.fromkeys(geometry.FILTERED, "collaborative"), _filtered),
    (PLACE_FEATURES, _place),
    (dict.fromkeys(own_history.USER_FEATURES, "query"), _person),
    ({"own_visits": "history", "regional_popularity": "popularity", "als": "collaborative"}, _counts),
    (dict.fromkeys(geometry.NEARNESS, "geography"), _nearness),
    (own_history.FEATURES, _history_features),
    (dict.fromkeys(timeline.BUSYNESS, "time"), _busyness),
    (dict.fromkeys(("tlpmf", "interest_match"), "topics"), _tlpmf),
    (
        dict.fromkeys(("category_rank", "spatial_rank", "maps_near", "maps_same", "maps_friends"), "maps"),
        _maps,
    ),
    ({"saved": "history"}, _saved),
]
FEATURES = {name: family for names, _ in BLOCKS for name, family in names.items()}
"""Each feature's family. Those of the family "query" are the same for all of a query's candidates."""
ROW = {name: row for row, name in enumerate(FEATURES)}
