"""The model that is served by default."""

import threading
from dataclasses import dataclass

import numpy as np

from poi_assets.kernels import Floats, Ints
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.scoring import lookup
from poi_assets.models.baselines.hourly import HourlyPopularity
from poi_assets.models.fused.ensemble import Ensemble
from poi_assets.models.fused.features import ROW, Shortlist, Sources
from poi_assets.models.fused.ranker import FusedRanker

OWN_FIRST = 100
"""Above any log odds."""

_latest = threading.local()
"""Ranking scores a shortlist as soon as it has it, so the walk that found it is kept for that one call."""


@dataclass(frozen=True)
class Fused(Model):
    """A ranker, run over the signals of any part of its split."""

    ranker: FusedRanker
    sources: Sources

    def _scorer(self, queries: Queries) -> Ensemble | Model:
        scorer = (queries.revisits and self.ranker.any_place) or self.ranker.new_places
        if isinstance(scorer, str):
            return self.sources.single_models.get(scorer, self.sources.popularity)
        return scorer

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        scorer = self._scorer(queries)
        if isinstance(scorer, Model):
            return scorer.shortlist(queries, pool, exclusions)
        _latest.shortlist = self.sources.walk(queries, pool, exclusions, self.ranker.settings.candidates)
        return _latest.shortlist.candidates

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        scorer = self._scorer(queries)
        if isinstance(scorer, Model):
            scores = scorer.score(queries, candidates)
        else:
            scores = self._log_odds(scorer, queries, candidates)
        if queries.revisits and self.ranker.any_place is None:
            visits = lookup(queries.visits, candidates)
            scores = np.where(visits > 0, OWN_FIRST + visits, np.minimum(scores, OWN_FIRST))
        return scores

    def _log_odds(self, ensemble: Ensemble, queries: Queries, candidates: Candidates) -> Floats:
        """No validation query comes from a visitor or says where it is, so both are left to rules."""
        table = self._walked(queries, candidates).features()
        scores, visitor = ensemble.score(table), table[ROW["own_places"]] == 0
        if visitor.any():
            scores = np.where(
                visitor, np.log1p(HourlyPopularity(self.data).score(queries, candidates)), scores
            )
        return scores + np.log(table[ROW["proximity"]])

    def _walked(self, queries: Queries, candidates: Candidates) -> Shortlist:
        kept = vars(_latest).pop("shortlist", None)
        if (
            kept
            and kept.candidates is candidates
            and kept.queries is queries
            and kept.sources is self.sources
        ):
            return kept
        return self.sources.walk(queries, candidates, None, self.data.n_pois)

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        scorer = self._scorer(queries)
        return scorer.ties(queries) if isinstance(scorer, Model) else super().ties(queries)
