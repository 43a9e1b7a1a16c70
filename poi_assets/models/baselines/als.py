"""Implicit-feedback ALS (Hu, Koren and Volinsky 2008), fitted by the `implicit` library."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from poi_assets.data.dataset import Dataset
from poi_assets.environment import threads
from poi_assets.kernels import Doubles, Floats
from poi_assets.kernels.sparse import Rows
from poi_assets.models.base import Candidates, Exclusions, Queries, Timeless
from poi_assets.models.base.scoring import GEMM_QUERIES, dots
from poi_assets.models.baselines.norm_pruning import Band, bands_of, top_candidates
from poi_assets.progress import reporter
from poi_assets.settings import Settings


class AlsSettings(Settings):
    section = "als"
    search: ClassVar[dict[str, Any]] = {
        "factors": [32, 64, 128, 256],
        "regularization": (1.0, 200.0),
        "alpha": (1.0, 50.0),
    }

    factors: int = Field(64, ge=1, le=1024)
    regularization: float = Field(30, ge=1e-6, le=1e6)
    alpha: float = Field(10, ge=1, le=1e4)
    """The confidence in a visited place, against 1 for the others. How often it was visited is ignored."""
    sweeps: int = Field(12, ge=1, le=1000)
    seed: int = Field(0, ge=0, lt=2**31)

    def tag(self) -> str:
        return f"f{self.factors}"


@dataclass(frozen=True)
class AlsFactors:
    settings: AlsSettings
    users: Floats
    pois: Floats


def confidence(taste: Rows) -> Rows:
    """A visited place counts 1 however often it was visited, and a saved one its weight."""
    return taste._replace(values=np.minimum(taste.values, 1))


def fit_als(data: Dataset, settings: AlsSettings) -> AlsFactors:
    # Serving needs neither.
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    visited = confidence(data.shared_taste).to_scipy(data.n_pois)
    reached = reporter("ALS", settings.sweeps)
    with threadpool_limits(1, "blas"):  # the library threads over rows itself
        als = AlternatingLeastSquares(
            factors=settings.factors,
            regularization=settings.regularization,
            alpha=settings.alpha,
            iterations=settings.sweeps,
            num_threads=threads(),
            random_state=settings.seed,
        )
        als.fit(csr_matrix(visited), False, lambda sweep, *_: reached(sweep + 1))
    return AlsFactors(settings, als.user_factors, als.item_factors)


@dataclass(frozen=True)
class Als(Timeless):
    factors: AlsFactors

    @cached_property
    def _prior(self) -> Doubles:
        """What every user's normal equations share."""
        pois = self.factors.pois
        return (pois.T @ pois).astype(np.float64) + self.factors.settings.regularization * np.eye(
            pois.shape[1]
        )

    def user_factors(self, queries: Queries) -> Floats:
        """Each query's user factors, solved afresh where it brings visits that the fit has not seen."""
        user_factors = self.factors.users[queries.user] * (queries.user >= 0)[:, None]
        if queries.session is not None:
            taste, alpha = confidence(queries.taste), self.factors.settings.alpha
            for q in np.flatnonzero(queries.fresh).tolist():
                own = slice(taste.indptr[q], taste.indptr[q + 1])
                seen, weight = self.factors.pois[taste.indices[own]], alpha * taste.values[own, None]
                user_factors[q] = np.linalg.solve(
                    self._prior + seen.T @ ((weight - 1) * seen), (weight * seen).sum(axis=0)
                )
        return user_factors

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return dots(self.user_factors(queries), self.factors.pois, candidates)

    @cached_property
    def _bands(self) -> list[Band]:
        return bands_of(self.factors.pois)

    def shortlist(self, queries: Queries, pool: Candidates, exclusions: Exclusions) -> Candidates:
        everywhere = pool.is_shared and len(pool.poi) >= self.data.n_pois
        # Solving for a session's factors a second time would cost more than the shortlist saves.
        if len(queries) < GEMM_QUERIES or not everywhere or queries.session is not None:
            return pool
        return top_candidates(self.user_factors(queries), self._bands, exclusions, self.ties(queries))
