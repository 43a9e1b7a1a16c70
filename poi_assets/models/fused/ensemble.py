"""Boosted trees and networks that rank together, and how they learn from labelled candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Bools, Floats, Longs
from poi_assets.models.fused.features import FEATURES, ROW
from poi_assets.models.fused.network import (
    Network,
    Scaling,
    averaged,
    fit_network,
    fit_scaling,
    forward,
    scaled,
)
from poi_assets.models.fused.settings import FusedSettings
from poi_assets.models.fused.trees import Trees, decision, from_sklearn
from poi_assets.threads import in_threads

MISSES_KEPT = 0.15
"""The share of a query's wrong candidates that training sees."""
USUAL_LABELS = 10_000
SCALING_ROWS = 50_000
CHUNK = 4096
TREE_VALUES = 20_000_000
"""Rows times features that the trees learn from; scikit-learn copies them as float64."""


class Examples(NamedTuple):
    """Each query's true candidates and a sample of its wrong ones."""

    features: Floats
    """rows × FEATURES"""
    labels: Floats
    """What finding the place is worth; 0 for a wrong one."""
    indptr: Longs


@dataclass(frozen=True)
class Ensemble:
    features: list[str]
    """Those that varied in training."""
    trees: Trees
    scaling: Scaling
    network: Network
    tree_weight: float

    @cached_property
    def rows(self) -> Longs:
        return np.array([ROW[name] for name in self.features])

    def score(self, table: Floats) -> Floats:
        """Log odds, up to a constant, for FEATURES × candidates."""
        features = table[self.rows]
        networks = forward(self.network, scaled(self.scaling, features))
        return self.tree_weight * decision(self.trees, features) + (1 - self.tree_weight) * networks


def fit_ensemble(examples: Examples, settings: FusedSettings) -> Ensemble:
    sample = examples.features[:: len(examples.labels) // SCALING_ROWS + 1]
    varied = sample.min(axis=0) < sample.max(axis=0)
    names = [name for name, used in zip(FEATURES, varied, strict=True) if used]
    scaling = fit_scaling(sample[:, varied].T.copy())
    network = _networks(examples, varied, scaling, settings)
    return Ensemble(names, _trees(examples, varied, settings), scaling, network, settings.tree_weight)


def _networks(examples: Examples, varied: Bools, scaling: Scaling, settings: FusedSettings) -> Network:
    from threadpoolctl import threadpool_limits

    true = examples.labels > 0
    inputs = np.empty((len(true), varied.sum()), np.float32)
    for rows in (slice(first, first + CHUNK) for first in range(0, len(true), CHUNK)):
        inputs[rows] = scaled(scaling, examples.features[rows, varied].T.copy()).T
    offsets = np.where(true, 0, -np.log(MISSES_KEPT)).astype(np.float32)  # a wrong one stands for several
    penalty = settings.penalty * float(np.sqrt(USUAL_LABELS / true.sum()))

    def network(member: int) -> Network:
        training = inputs, examples.labels, offsets, examples.indptr
        return fit_network(*training, settings.hidden, penalty, [settings.seed, member])

    with threadpool_limits(1, "blas"):  # BLAS rounds differently at each thread count
        return averaged(in_threads(network, range(settings.networks), "networks"))


def _trees(examples: Examples, varied: Bools, settings: FusedSettings) -> Trees:
    from sklearn.ensemble import HistGradientBoostingClassifier  # serving never needs it

    boosted = HistGradientBoostingClassifier(
        learning_rate=settings.learning_rate,
        max_iter=settings.trees,
        max_leaf_nodes=settings.leaves,
        min_samples_leaf=100,
        l2_regularization=30,
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=settings.seed,
    )
    rows = TREE_VALUES // varied.sum()
    return from_sklearn(boosted.fit(examples.features[:rows, varied], examples.labels[:rows] > 0))
