"""TL-PMF (Liu and Xiong, SDM 2013), which predicts g(TL·UᵀC), and plain PMF."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.data.popularity import PopularityScores
from poi_assets.errors import Unsupported
from poi_assets.kernels import Floats, kernel
from poi_assets.models.base import Candidates, Exclusions, Queries, Timeless
from poi_assets.models.base.scoring import dots, in_frequented_regions
from poi_assets.models.tlpmf.factors import Factors, Influence, PmfSettings, TlPmfSettings, fit_factors
from poi_assets.models.tlpmf.shortlist import best_candidates
from poi_assets.models.topics.interest import Mixtures
from poi_assets.models.topics.model import Topics

SHORTLIST = 30
"""The places that the first pass over the pool settles."""

COLD_STEP = {"identity": 1e-12, "logistic": 1e-3}
"""How far S may move an unvisited POI's score below g(0): enough for float32 to keep their order."""


@dataclass(frozen=True)
class TlPmfFactors(Factors):
    settings: TlPmfSettings


@dataclass(frozen=True)
class PmfFactors(Factors):
    settings: PmfSettings


class Terms(NamedTuple):
    """One value per candidate."""

    rating: Floats
    """g(TL·UᵀC)"""
    match: Floats | None
    """S; None without topics."""
    popularity: Floats
    """P̂"""


@kernel
def _blend(gamma: float, match: Floats | None, popularity: Floats) -> Floats:
    """TL = γS + (1 − γ)P̂."""
    if match is None:
        return popularity
    return np.float32(gamma) * match + np.float32(1 - gamma) * popularity


def influence_of(
    gamma: float, popularity: Floats, topics: Topics | None, interests: Mixtures | None
) -> Influence:
    def influence(rows: slice, rated: Candidates) -> Floats:
        match = topics.match(interests.take(rows), rated) if gamma and topics and interests else None
        return _blend(gamma, match, rated.spread(popularity))

    return influence


def _linked(factors: Factors, products: np.ndarray) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * products) if factors.settings.logistic else products


def fit_tlpmf(
    settings: TlPmfSettings, data: Dataset, popularity: PopularityScores, topics: Topics | None
) -> TlPmfFactors:
    if settings.gamma and topics is None:
        raise Unsupported(
            "no visited POI has a category, tags or text, so there are no topics; gamma = 0 needs none"
        )
    influence = influence_of(settings.gamma, popularity.score, topics, topics.users if topics else None)
    return TlPmfFactors(**vars(fit_factors(settings, data, influence)))


def fit_pmf(settings: PmfSettings, data: Dataset) -> PmfFactors:
    return PmfFactors(**vars(fit_factors(settings, data)))


@dataclass(frozen=True)
class Factorisation(Timeless):
    factors: Factors

    def predict(self, queries: Queries, candidates: Candidates) -> Floats:
        """The expected count of each pair, scaled as (x − 1)/(max − 1)."""
        if self.factors.scale is None:
            raise Unsupported("it was fitted to binary ratings")
        return self.expected(queries, candidates)

    def expected(self, queries: Queries, candidates: Candidates) -> Floats:
        return self.score(queries, candidates)

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        return in_frequented_regions(queries, pool)


@dataclass(frozen=True)
class Pmf(Factorisation):
    factors: PmfFactors

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return _linked(self.factors, dots(self.factors.of(queries, None), self.factors.pois, candidates))


@dataclass(frozen=True)
class TlPmf(Factorisation):
    factors: TlPmfFactors
    popularity: PopularityScores
    topics: Topics | None

    def terms(self, queries: Queries, candidates: Candidates) -> Terms:
        """The expected rating, and the two parts of TL."""
        gamma, topics = self.factors.settings.gamma, self.topics
        interests = topics.interests(queries) if topics else None
        users = self.factors.of(queries, influence_of(gamma, self.popularity.score, topics, interests))
        match = topics.match(interests, candidates) if topics and interests else None
        popularity = candidates.spread(self.popularity.score)
        products = dots(users, self.factors.pois, candidates) * _blend(gamma, match, popularity)
        return Terms(_linked(self.factors, products), match, popularity)

    def expected(self, queries: Queries, candidates: Candidates) -> Floats:
        return self.terms(queries, candidates).rating

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        """The expected rating. POIs that nobody has visited all have the same, so S orders them."""
        score, match, _ = self.terms(queries, candidates)
        if match is not None and len(self.factors.zero_pool.poi) < self.data.n_pois:
            cold = np.flatnonzero(candidates.spread(self.data.visitor_counts) == 0)
            score[cold] -= COLD_STEP[self.factors.settings.link] * (1 - match[cold])
        return score

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        """The best places of the regions that the person frequents, found with few logarithms."""
        pool, topics, settings = in_frequented_regions(queries, pool), self.topics, self.factors.settings
        # A second fold-in would cost more than it saves, and rounding under the logistic link makes ties.
        if topics is None or queries.session is not None or settings.logistic:
            return pool
        # What a long list has taken so far comes back banned, so each further pass settles twice as many.
        taken = (
            len(exclusions.banned.indices) - len(queries.visits.indices) * (not queries.revisits)
        ) // len(queries)
        n = SHORTLIST + min(max(taken, 0), 1000)
        products = dots(self.factors.users[queries.user], self.factors.pois, pool)
        mixtures = topics.interests(queries), topics.places, topics.documents.document
        return Candidates.separate(
            *best_candidates(*mixtures, pool, products, self.popularity.score, settings.gamma, exclusions, n)
        )
