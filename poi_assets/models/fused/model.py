"""The model that is served by default."""

import threading
from dataclasses import dataclass

import numpy as np

from poi_assets.data.times import NO_TIME
from poi_assets.kernels import Bools, Floats, Ints
from poi_assets.kernels.sphere import distance_km
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.scoring import lookup
from poi_assets.models.baselines.hourly import HourlyPopularity
from poi_assets.models.fused.ensemble import Ensemble
from poi_assets.models.fused.features import Shortlist, Sources
from poi_assets.models.fused.geometry import FAR_KM
from poi_assets.models.fused.ranker import FusedRanker
from poi_assets.models.fused.retrieval import REACH_KM

OWN_FIRST = 100
"""Above any log odds."""

_latest = threading.local()
"""Ranking scores a shortlist as soon as it has it, so the walk that found it is kept for that one call."""


@dataclass(frozen=True)
class Fused(Model):
    """A ranker, run over the signals of any part of its split."""

    ranker: FusedRanker
    sources: Sources

    @property
    def knows_context(self) -> bool:
        return isinstance(self.ranker.next_place, Ensemble)

    def _stand_in(self, queries: Queries) -> Model | None:
        """The single model that answers, where there was too little data to learn from."""
        name = (queries.revisits and self.ranker.next_place) or self.ranker.discovery
        return (
            self.sources.single_models.get(name, self.sources.popularity) if isinstance(name, str) else None
        )

    def _asks_where_next(self, queries: Queries) -> Bools:
        """Discovery is for someone with a history, who says neither where they are nor what they just did."""
        asks = (queries.taste.sizes == 0) | (queries.fresh & (queries.time != NO_TIME)) | queries.revisits
        if queries.point is not None:
            asks |= ~np.isnan(queries.point[:, 0])
        return asks & self.knows_context

    def _walk(self, queries: Queries, pool: Candidates, exclusions: Exclusions | None, n: int) -> Shortlist:
        return self.sources.walk(queries, pool, exclusions, n, self._asks_where_next(queries))

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        if model := self._stand_in(queries):
            return model.shortlist(queries, pool, exclusions)
        n = self.ranker.settings.shortlist(queries.revisits and self.knows_context)
        _latest.shortlist = self._walk(queries, pool, exclusions, n)
        return _latest.shortlist.candidates

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        model = self._stand_in(queries)
        scores = (
            model.score(queries, candidates) if model else self._log_odds(self._walked(queries, candidates))
        )
        if queries.revisits and self.ranker.next_place is None:
            visits = lookup(queries.visits, candidates)
            scores = np.where(visits > 0, OWN_FIRST + visits, np.minimum(scores, OWN_FIRST))
        return scores

    def _log_odds(self, pairs: Shortlist) -> Floats:
        follows = pairs.start.follows
        query = pairs.candidates.query
        scores = np.empty(len(query), np.float32)
        for ensemble, asks in ((self.ranker.discovery, ~follows), (self.ranker.next_place, follows)):
            if isinstance(ensemble, Ensemble) and asks.any():
                own = pairs if asks.all() else pairs.keep(asks[query])
                scores[asks[query]] = ensemble.score(own.features(tuple(ensemble.features)))
        return scores if self.knows_context else self._by_rule(pairs, scores)

    def _by_rule(self, pairs: Shortlist, scores: Floats) -> Floats:
        """Without a history to replay, visitors get what is popular, and far places lose a fixed amount."""
        queries, candidates, query = pairs.queries, pairs.candidates, pairs.candidates.query
        if (visitor := queries.taste.sizes == 0).any():
            popular = np.log1p(HourlyPopularity(self.data).score(queries, candidates))
            scores = np.where(visitor[query], popular, scores)
        if queries.point is not None:
            km = np.nan_to_num(distance_km(self.data.xyz[candidates.poi], queries.point[query]), nan=FAR_KM)
            scores -= np.log1p((km / REACH_KM) ** 2) * pairs.start.located[query]
        return scores

    def _walked(self, queries: Queries, candidates: Candidates) -> Shortlist:
        kept = vars(_latest).pop("shortlist", None)
        if (
            kept
            and kept.candidates is candidates
            and kept.queries is queries
            and kept.sources is self.sources
        ):
            return kept
        return self._walk(queries, candidates, None, self.data.n_pois)

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        model = self._stand_in(queries)
        return model.ties(queries) if model else super().ties(queries)
