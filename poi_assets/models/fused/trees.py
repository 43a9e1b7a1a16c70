"""Boosted trees from LightGBM as plain arrays, and a scorer that takes each split for many rows at once."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poi_assets.environment import threads
from poi_assets.kernels import Bools, Floats, Ints, Longs, helper, kernel, pointers
from poi_assets.kernels.vectors import trailing_zeros
from poi_assets.progress import reporter

if TYPE_CHECKING:
    from lightgbm import Booster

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
    """tree × MAX_LEAVES."""


def fit_trees(
    features: Floats, true: Bools, indptr: Longs, trees: int, leaves: int, learning_rate: float, seed: int
) -> Booster:
    """LambdaMART for rows × features, where each query's rows are consecutive."""
    import lightgbm  # serving never needs it

    parameters = {
        "objective": "lambdarank",
        "lambdarank_truncation_level": 10,
        "metric": "none",
        "num_leaves": leaves,
        "learning_rate": learning_rate,
        "min_data_in_leaf": min(200, len(true) // 50 + 1),
        "feature_fraction": 0.25,
        "max_bin": 63,
        "bin_construct_sample_cnt": 30_000,
        "use_missing": False,
        "is_enable_sparse": False,
        "enable_bundle": False,
        "seed": seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads(),
        "verbosity": -1,
    }
    examples = lightgbm.Dataset(features, true.astype(np.float32), group=np.diff(indptr), params=parameters)
    examples.construct()  # before the bar starts, whose estimate would take it for the first tree
    reached = reporter("trees", trees)
    return lightgbm.train(parameters, examples, trees, callbacks=[lambda state: reached(state.iteration + 1)])


def as_arrays(booster: Booster) -> Trees:
    splits: list[tuple[int, float, int]] = []

    def visit(node: dict[str, Any], values: list[float]) -> None:
        if "leaf_value" in node:
            values.append(node["leaf_value"])
            return
        first = len(values)
        visit(node["left_child"], values)
        splits.append((node["split_feature"], node["threshold"], ALL_LEAVES - 2 ** len(values) + 2**first))
        visit(node["right_child"], values)

    dumped = booster.dump_model()["tree_info"]
    leaves, sizes = np.zeros((len(dumped), MAX_LEAVES), np.float32), []
    for tree, info in enumerate(dumped):
        values: list[float] = []
        visit(info["tree_structure"], values)
        leaves[tree, : len(values)] = values
        sizes.append(len(values) - 1)
    feature, exact, survivors = np.array(splits).reshape(-1, 3).T
    nearest = exact.astype(np.float32)  # rounding up would send the value just above a threshold left
    threshold = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return Trees(pointers(sizes), feature.astype(np.int32), threshold, survivors.astype(np.uint32), leaves)


@kernel
def decision(trees: Trees, features: Floats) -> Floats:
    """LightGBM's `predict`, for features × rows."""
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
