"""Bayesian personalised ranking (Rendle et al. 2009), fitted by the `implicit` library."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Floats
from poi_assets.models.base import Candidates, Queries, Timeless
from poi_assets.models.base.scoring import dots
from poi_assets.progress import reporter
from poi_assets.settings import Settings


class BprSettings(Settings):
    section = "bpr"
    search: ClassVar[dict[str, Any]] = {
        "factors": [32, 64, 128, 256],
        "learning_rate": (0.005, 0.2),
        "regularization": (0.001, 0.1),
        "popularity": (0.0, 1.5),
    }

    factors: int = Field(64, ge=1, le=1024)
    learning_rate: float = Field(0.05, ge=1e-6, le=1)
    regularization: float = Field(0.01, ge=0, le=1)
    popularity: float = Field(1, ge=0, le=10)
    """The weight of a place's log visitors in its bias.

    The library draws negatives as often as places are visited, so what it learns leaves popularity out.
    """
    epochs: int = Field(100, ge=1, le=10_000)
    seed: int = Field(0, ge=0, lt=2**31)

    def tag(self) -> str:
        return f"f{self.factors}"


@dataclass(frozen=True)
class BprFactors:
    """The last factor is a place's bias, and 1 for every user."""

    users: Floats
    pois: Floats


def fit_bpr(data: Dataset, settings: BprSettings) -> BprFactors:
    from implicit.cpu.bpr import BayesianPersonalizedRanking  # serving never needs it
    from scipy.sparse import csr_matrix

    reached = reporter("epochs", settings.epochs)
    bpr = BayesianPersonalizedRanking(
        factors=settings.factors,
        learning_rate=settings.learning_rate,
        regularization=settings.regularization,
        iterations=settings.epochs,
        num_threads=1,  # its threads race, so that no two fits would be alike
        random_state=settings.seed,
    )
    bpr.fit(csr_matrix(data.shared_taste.to_scipy(data.n_pois)), False, lambda epoch, *_: reached(epoch + 1))
    bpr.item_factors[:, -1] += settings.popularity * np.log1p(data.visitor_counts)
    return BprFactors(bpr.user_factors, bpr.item_factors)


@dataclass(frozen=True)
class Bpr(Timeless):
    """Someone whom the fit has not seen gets the mean of their places' factors."""

    factors: BprFactors

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        users = self.factors.users[queries.user]
        for q in np.flatnonzero(queries.user < 0).tolist():
            own = self.factors.pois[queries.taste.row(q)]
            users[q] = own.sum(axis=0) / max(len(own), 1)
            users[q, -1] = 1
        return dots(users, self.factors.pois, candidates)
