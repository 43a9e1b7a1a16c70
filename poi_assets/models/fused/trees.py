"""Boosted trees as plain arrays, and a scorer that takes each split for many rows at once."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poi_assets.kernels import Floats, Ints, Longs, helper, kernel, pointers
from poi_assets.kernels.vectors import trailing_zeros

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

MAX_LEAVES = 32
ALL_LEAVES = 2**MAX_LEAVES - 1
BATCH = 512


class Trees(NamedTuple):
    """Leaves are numbered left to right, and each is a bit.

    A row that goes right at a split cannot end in the leaves to its left. Once all of a tree's splits have
    cleared those bits, the lowest bit still set is the row's leaf (Lucchese et al. 2015, QuickScorer).
    """

    indptr: Longs
    """Where each tree's splits begin."""
    feature: Ints
    threshold: Floats
    survivors: NDArray[np.uint32]
    leaves: Floats
    """tree × MAX_LEAVES. The first tree's include the baseline."""


def from_sklearn(model: "HistGradientBoostingClassifier") -> Trees:
    """The trees of a binary classifier fitted on float32 features with no missing values."""
    splits: list[tuple[int, float, int]] = []

    def visit(nodes: np.ndarray, at: int, values: list[float]) -> None:
        node = nodes[at]
        if node["is_leaf"]:
            values.append(node["value"])
            return
        first = len(values)
        visit(nodes, node["left"], values)
        splits.append((node["feature_idx"], node["num_threshold"], ALL_LEAVES - 2 ** len(values) + 2**first))
        visit(nodes, node["right"], values)

    leaves, sizes = np.zeros((len(model._predictors), MAX_LEAVES), np.float32), []
    for tree, (predictor,) in enumerate(model._predictors):
        values: list[float] = []
        visit(predictor.nodes, 0, values)
        leaves[tree, : len(values)] = values
        sizes.append(len(values) - 1)
    leaves[0] += model._baseline_prediction.item()
    feature, exact, survivors = np.array(splits).reshape(-1, 3).T
    nearest = exact.astype(np.float32)  # rounding up would send the value just above a threshold left
    threshold = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return Trees(pointers(sizes), feature.astype(np.int32), threshold, survivors.astype(np.uint32), leaves)


@kernel
def decision(trees: Trees, features: Floats) -> Floats:
    """scikit-learn's `decision_function`, for features × rows."""
    scores = np.zeros(features.shape[1], np.float32)
    reachable = np.empty(BATCH, np.uint32)
    for first in range(0, len(scores), BATCH):
        _add_trees(trees, features, first, reachable, scores[first : first + BATCH])
    return scores


@helper
def _add_trees(
    trees: Trees, features: Floats, first: int, reachable: NDArray[np.uint32], scores: Floats
) -> None:
    for tree in range(len(trees.leaves)):
        for j in range(len(scores)):
            reachable[j] = ALL_LEAVES
        for split in range(trees.indptr[tree], trees.indptr[tree + 1]):
            values = features[trees.feature[split]][first:]
            threshold, survivors = trees.threshold[split], trees.survivors[split]
            for j in range(len(scores)):
                reachable[j] &= survivors if values[j] > threshold else np.uint32(ALL_LEAVES)
        leaves = trees.leaves[tree]
        for j in range(len(scores)):
            scores[j] += leaves[trailing_zeros(reachable[j])]
