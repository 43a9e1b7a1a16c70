"""Boosted trees and networks that rank together, and how they learn from labelled candidates."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Floats, Longs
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
from poi_assets.models.fused.trees import MAX_LEAVES, Trees, as_arrays, decision, fit_trees
from poi_assets.threads import in_threads

MISSES_KEPT = 0.15
"""The share of a query's wrong candidates that training sees."""
USUAL_LABELS, PLENTY_OF_LABELS = 10_000, 15_000
SCALING_ROWS = 50_000
CHUNK = 4096


class Examples(NamedTuple):
    """Each query's true candidates and a sample of its wrong ones."""

    names: tuple[str, ...]
    features: Floats
    """rows × names"""
    labels: Floats
    """What finding the place is worth; 0 for a wrong one."""
    indptr: Longs

    @property
    def sample(self) -> Floats:
        return self.features[:: len(self.labels) // SCALING_ROWS + 1]


@dataclass(frozen=True)
class Ensemble:
    features: list[str]
    """Those that varied in training."""
    trees: Trees
    scaling: Scaling | None = None
    network: Network | None = None
    tree_weight: float = 1

    def score(self, features: Floats) -> Floats:
        """For its features × candidates. Scores are roughly log odds, up to a constant for each query."""
        scores = decision(self.trees, features)
        if self.network is None or self.scaling is None:
            return scores
        networks = forward(self.network, scaled(self.scaling, features))
        return self.tree_weight * scores + (1 - self.tree_weight) * networks


def _varied(examples: Examples) -> Examples:
    """The same examples without the features that are constant."""
    sample = examples.sample
    varied = sample.min(axis=0) < sample.max(axis=0)
    names = tuple(compress(examples.names, varied))
    return examples._replace(names=names, features=examples.features.compress(varied, axis=1))


def _trees(examples: Examples, trees: int, leaves: int, settings: FusedSettings) -> Trees:
    training = examples.features, examples.labels > 0, examples.indptr
    return as_arrays(fit_trees(*training, trees, leaves, settings.learning_rate, settings.seed))


def fit_discovery(examples: Examples, settings: FusedSettings) -> Ensemble:
    """With its few thousand labels, networks rank better than trees, and the two together best."""
    examples = _varied(examples)
    scaling, trees = (
        fit_scaling(examples.sample.T.copy()),
        _trees(examples, settings.trees, settings.leaves, settings),
    )
    return Ensemble(
        list(examples.names), trees, scaling, _networks(examples, scaling, settings), settings.tree_weight
    )


def fit_next_place(examples: Examples, settings: FusedSettings) -> Ensemble:
    """Networks add nothing to trees here. With few labels, fewer and smaller trees rank better."""
    examples, share = _varied(examples), min(1, (len(examples.indptr) - 1) / PLENTY_OF_LABELS)
    trees, leaves = math.ceil(settings.next_trees * max(share, 0.4)), round(MAX_LEAVES * max(share, 0.25))
    return Ensemble(list(examples.names), _trees(examples, trees, leaves, settings))


def _networks(examples: Examples, scaling: Scaling, settings: FusedSettings) -> Network:
    from threadpoolctl import threadpool_limits

    true = examples.labels > 0
    inputs = np.empty_like(examples.features)
    for rows in (slice(first, first + CHUNK) for first in range(0, len(true), CHUNK)):
        inputs[rows] = scaled(scaling, examples.features[rows].T.copy()).T
    offsets = np.where(true, 0, -np.log(MISSES_KEPT)).astype(np.float32)  # a wrong one stands for several
    penalty = settings.penalty * float(np.sqrt(USUAL_LABELS / true.sum()))

    def network(member: int) -> Network:
        training = inputs, examples.labels, offsets, examples.indptr
        return fit_network(*training, settings.hidden, penalty, [settings.seed, member])

    with threadpool_limits(1, "blas"):  # BLAS rounds differently at each thread count
        return averaged(in_threads(network, range(settings.networks), "networks"))
