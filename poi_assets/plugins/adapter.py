"""A plug-in as one of our models. Nothing that it returns is trusted before it is checked."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.errors import PluginFailed, Unsupported
from poi_assets.kernels import Floats, Ints, Longs
from poi_assets.kernels.chunks import blocks
from poi_assets.models.base import Candidates, Model, Queries
from poi_assets.plugins.interface import Fitted, Plugin, QueryBatch, TrainingData
from poi_assets.plugins.settings import PluginSettings, settings_of
from poi_assets.store.user_class import UserClass, blaming

BLOCK_SCORES = 1 << 21
"""About how many scores a plug-in is asked for at once, where each query has candidates of its own."""
TRIAL_USERS, TRIAL_POIS = 5, 64


class SparseMatrix(NamedTuple):
    """A SciPy matrix as it is stored."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shape: tuple[int, int]

    def restored(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), shape=self.shape)


@dataclass(frozen=True)
class PluginFit:
    code: UserClass
    settings: dict[str, Any]
    outputs: dict[str, Any]


def _is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # serving imports it only for a model that needs it
    return bool(sparse and sparse.issparse(value))


def _storable(name: str, key: Any, value: Any) -> Any:
    if _is_sparse(value) and value.ndim == 2:
        matrix = value.tocsr()
        return SparseMatrix(_storable(name, key, matrix.data), matrix.indices, matrix.indptr, matrix.shape)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        if value.dtype.kind == "f" and np.isnan(value).any():
            raise PluginFailed(f"{name} returned NaN in {key!r} from fit")
        return np.asarray(value)
    if isinstance(value, pl.DataFrame) and pl.Object not in value.dtypes:
        return value
    if isinstance(value, bool | int | float | str | np.number | np.bool_):
        return value
    kind = "an array of objects" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    raise PluginFailed(
        f"{name} returned {kind} as {key!r} from fit. Only NumPy arrays, SciPy sparse matrices, "
        "Polars frames, numbers and text are stored"
    )


def fit_plugin(data: Dataset, settings: PluginSettings) -> PluginFit:
    """It is also scored for a few people, so that one which cannot score is never stored."""
    code = settings.user_class
    with blaming(code.name, "in fit"):
        outputs = code.load()(settings).fit(TrainingData(data))
    if not isinstance(outputs, Mapping) or not all(isinstance(key, str) for key in outputs):
        raise PluginFailed(
            f"{code.name} returned {type(outputs).__name__} from fit, and not a dictionary of arrays by name"
        )
    stored = {key: _storable(code.name, key, value) for key, value in outputs.items()}
    fit = PluginFit(code, settings.model_dump(mode="json"), stored)
    queries = Queries.of(data, np.arange(-1, min(TRIAL_USERS, data.n_users), dtype=np.int32))
    pois = np.arange(0, data.n_pois, -(-data.n_pois // TRIAL_POIS), dtype=np.int32)
    PluginModel(data, fit).score(queries, Candidates.shared(pois, len(queries)))
    return fit


@dataclass(frozen=True)
class PluginModel(Model):
    fit: PluginFit

    def __post_init__(self) -> None:
        self.fit.code.load()  # now, so that a later edit does not reach a model that is being served

    @cached_property
    def _plugin(self) -> Plugin:
        return self.fit.code.load()(settings_of(self.fit.code)(**self.fit.settings))

    @cached_property
    def _fitted(self) -> Fitted:
        outputs = self.fit.outputs.items()
        return {key: value.restored() if isinstance(value, SparseMatrix) else value for key, value in outputs}

    def _matrix(self, queries: Queries, pois: Ints) -> Floats:
        name, shape = self.fit.code.name, (len(queries), len(pois))
        try:
            with blaming(name, "in score"):
                batch = QueryBatch(queries, self._plugin.uses_time)
                given: Any = self._plugin.score(dict(self._fitted), batch, pois.copy())
        except Unsupported as reason:  # it would pass for a task that the data cannot support
            raise PluginFailed(f"{name} could not score: {reason}") from reason
        try:
            with np.errstate(over="ignore"):
                scores = np.array(given.toarray() if _is_sparse(given) else given, np.float32, order="C")
        except TypeError, ValueError:
            raise PluginFailed(f"{name} returned a {type(given).__name__} from score, not numbers") from None
        if scores.shape != shape:
            what = "None" if given is None else f"the shape {scores.shape}"
            raise PluginFailed(f"{name} returned {what} from score, not queries × pois, which is {shape}")
        if not np.isfinite(scores).all():
            what = "NaN" if np.isnan(scores).any() else "infinity"
            raise PluginFailed(
                f"{name} returned {what} from score. Scores must be finite, even without a history"
            )
        return scores

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        start, offset, poi = candidates
        if not offset[-1]:
            return np.empty(0, np.float32)
        if candidates.is_shared:
            return self._matrix(queries, poi).ravel()
        scores, sizes = np.empty(offset[-1], np.float32), np.diff(offset)
        # A plug-in scores a whole matrix: a few queries, by the candidates of any of them.
        for rows in blocks(len(queries), max(math.isqrt(BLOCK_SCORES // int(sizes.max())), 1)):
            own = np.concatenate([poi[start[q] : start[q] + sizes[q]] for q in rows])
            if len(own):
                pois, column = np.unique(own, return_inverse=True)
                row = np.repeat(np.arange(len(rows)), sizes[rows])
                scores[offset[rows[0]] : offset[rows[-1] + 1]] = self._matrix(queries.take(rows), pois)[
                    row, column
                ]
        return scores

    def time_bucket(self, queries: Queries) -> Ints | Longs:
        return queries.time if self._plugin.uses_time else np.zeros(len(queries), np.int32)
