"""The model that is served by default."""

from dataclasses import dataclass

import numpy as np

from poi_assets.arrays import Floats, Ints
from poi_assets.models.base import Candidates, Gate, Model, Queries
from poi_assets.models.fused.ensemble import Ensemble
from poi_assets.models.fused.features import Sources
from poi_assets.models.fused.geometry import pull
from poi_assets.models.fused.ranker import FusedRanker
from poi_assets.models.scoring import lookup

OWN_FIRST = 100
"""Above any log odds."""


@dataclass(frozen=True)
class Fused(Model):
    """A ranker, run over the signals of any part of its split."""

    ranker: FusedRanker
    sources: Sources

    def _judge(self, queries: Queries) -> Ensemble | Model:
        judge = (queries.revisits and self.ranker.any_place) or self.ranker.new_places
        if isinstance(judge, str):
            return self.sources.single_models.get(judge, self.sources.popularity)
        return judge

    def shortlist(self, queries: Queries, pool: Candidates, gate: Gate) -> Candidates:
        judge = self._judge(queries)
        if isinstance(judge, Model):
            return judge.shortlist(queries, pool, gate)
        return self.sources.shortlist(queries, pool, gate, self.ranker.settings.candidates)

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        judge = self._judge(queries)
        if isinstance(judge, Model):
            scores = judge.score(queries, candidates)
        else:
            scores = judge.score(self.sources.features(queries, candidates))
            if queries.point is not None:  # no validation query says where it was asked from
                scores += np.log(pull(queries.point, candidates, self.data.xyz))
        if queries.revisits and self.ranker.any_place is None:
            visits = lookup(queries.visits, candidates)
            scores = np.where(visits > 0, OWN_FIRST + visits, np.minimum(scores, OWN_FIRST))
        return scores

    def ties(self, queries: Queries) -> tuple[Floats, Ints]:
        judge = self._judge(queries)
        return judge.ties(queries) if isinstance(judge, Model) else super().ties(queries)
