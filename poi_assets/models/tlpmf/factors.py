"""Fitting the factors U and C of TL-PMF, and of PMF, which is TL-PMF with TL = 1."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.errors import Unsupported
from poi_assets.kernels import Doubles, Floats, Ints, Rows
from poi_assets.kernels.chunks import row_ranges
from poi_assets.kernels.vectors import padded, padded_zeros
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.tlpmf.ratings import ZeroPool, binary, counted, transposed
from poi_assets.models.tlpmf.solver import Ratings, solve
from poi_assets.progress import track
from poi_assets.settings import Settings
from poi_assets.threads import in_threads

Influence = Callable[[slice, Candidates], Floats]
"""TL for a run of people and the POIs that each has rated."""

FOLD_IN_STEPS = 10
"""The Gauss-Newton steps of a fold-in under the logistic link."""


class FactorSettings(Settings):
    d: int = Field(32, ge=1, le=512)
    link: Literal["identity", "logistic"] = "identity"
    ratings: Literal["binary", "counts"] = "binary"
    """`counts` fits graded ratings: real ones where the data has some, or else visit counts."""
    regularization: float = Field(3.0, ge=1e-6, le=1e6)
    """λ, for both U and C."""
    sweeps: int = Field(8, ge=1, le=100_000)
    zeros: int = Field(4, ge=1, le=100)
    """Unvisited POIs drawn per visited one, for binary ratings."""
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def logistic(self) -> bool:
        return self.link == "logistic"

    def tag(self) -> str:
        return f"d{self.d}"


class PmfSettings(FactorSettings):
    section: ClassVar[str] = "pmf"
    search: ClassVar = {"d": [16, 32, 64], "regularization": (1.0, 50.0), "zeros": [2, 4, 8]}

    regularization: float = Field(6.0, ge=1e-6, le=1e6)


class TlPmfSettings(FactorSettings):
    section: ClassVar[str] = "tlpmf"
    search: ClassVar = {**PmfSettings.search, "gamma": (0.1, 1.0), "regularization": (0.3, 20.0)}

    gamma: float = Field(0.5, ge=0, le=1)
    """The weight of the interest match S in TL; popularity has the rest."""

    def tag(self) -> str:
        return f"d{self.d}_g{self.gamma:g}"


@dataclass(frozen=True)
class Factors:
    settings: FactorSettings
    users: Floats
    """U, padded to whole vectors. The last row, which user -1 takes, is 0."""
    pois: Floats
    """C, padded likewise."""
    loss: Doubles
    """The objective after each sweep."""
    scale: float | None
    """The highest count in training, which count ratings are scaled by; None for binary ratings."""
    zero_pool: ZeroPool

    def ratings(
        self,
        data: Dataset,
        visits: Rows,
        users: Ints,
        sweep: int,
        influence: Influence | None,
        spare: Ratings | None = None,
    ) -> Ratings:
        if self.scale is None:
            ratings = binary(
                visits,
                users,
                data.region,
                self.zero_pool,
                self.settings.zeros,
                self.settings.seed,
                sweep,
                spare,
            )
        elif data.has_ratings:
            rated = data.ratings.take(users).in_columns(data.shares_visits)
            ratings = Ratings(rated.indptr, rated.indices, np.ones_like(rated.values), rated.values)
        else:
            ratings = counted(visits, self.scale)
        if influence is None:
            return ratings

        def weigh(rows: slice) -> None:
            indptr = ratings.indptr[rows.start : rows.stop + 1]
            entries = slice(indptr[0], indptr[-1])
            ratings.weight[entries] *= influence(
                rows, Candidates.separate(indptr - indptr[0], ratings.other[entries])
            )

        in_threads(weigh, row_ranges(ratings.indptr, 100_000))
        return ratings

    def of(self, queries: Queries, influence: Influence | None) -> Floats:
        """U per query. Anyone with session visits is solved anew, against the zeros of the last sweep."""
        rows, settings = self.users[queries.user], self.settings
        if queries.session is None:
            return rows
        visits = (queries.visits if self.scale else queries.taste).in_columns(queries.data.shares_visits)
        ratings = self.ratings(queries.data, visits, queries.user, settings.sweeps - 1, influence)
        solved = rows.copy()
        for _ in range(FOLD_IN_STEPS if settings.logistic else 1):
            solve(ratings, self.pois, solved, settings.d, settings.regularization, settings.logistic)
        return np.where(np.diff(queries.session.indptr)[:, None] > 0, solved, rows)


def sweeps(factors: Factors, data: Dataset, influence: Influence | None) -> Iterator[tuple[Ratings, float]]:
    """Minimise the objective over C and U in turn, without end. Each sweep gives its ratings and its loss."""
    settings, users, pois = factors.settings, factors.users, factors.pois
    options = settings.d, settings.regularization, settings.logistic
    everyone, by_user, by_poi = np.arange(data.n_users, dtype=np.int32), None, None
    for sweep in itertools.count():
        if not (by_user and by_poi and factors.scale):  # binary ratings get new zeros each time
            by_user = factors.ratings(
                data,
                data.shared_visits if factors.scale else data.shared_taste,
                everyone,
                sweep,
                influence,
                by_user,
            )
            by_poi = transposed(by_user, data.n_pois, by_poi)
        solve(by_poi, users, pois, *options)
        misfit = solve(by_user, pois, users[:-1], *options)
        size = np.einsum("ij,ij->i", pois, pois).sum(dtype=float)
        yield by_user, misfit + settings.regularization / 2 * size


def fit_factors(settings: FactorSettings, data: Dataset, influence: Influence | None = None) -> Factors:
    scale = float(data.visits.values.max(initial=1)) if settings.ratings == "counts" else None
    if scale == 1 and not data.has_ratings:
        raise Unsupported("every visit count is 1, so count ratings are all the same")
    random = np.random.default_rng(settings.seed)
    users = padded(random.standard_normal((data.n_users + 1, settings.d), np.float32) * settings.d**-0.5)
    users[-1] = 0
    pois = padded_zeros(data.n_pois, settings.d)
    factors = Factors(settings, users, pois, np.zeros(settings.sweeps), scale, ZeroPool.of(data))
    fitting = sweeps(factors, data, influence)
    for sweep in track(range(settings.sweeps), "factor sweeps", settings.sweeps):
        _, factors.loss[sweep] = next(fitting)
    return factors
