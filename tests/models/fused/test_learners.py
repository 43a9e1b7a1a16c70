import numpy as np
import pytest

from poi_assets.models.fused.network import (
    Network,
    averaged,
    fit_network,
    fit_scaling,
    forward,
    gradient,
    scaled,
)
from poi_assets.models.fused.trees import as_arrays, decision, fit_trees


@pytest.mark.parametrize("leaves", [2, 7, 32])
def test_stored_trees_score_as_lightgbm_does_even_at_their_thresholds(leaves):
    rng = np.random.default_rng(leaves)
    x = rng.standard_normal((9000, 5)).astype(np.float32)
    x[:, 0] = x[:, 0].round()
    y = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) > rng.standard_normal(len(x))
    booster = fit_trees(x, y, np.arange(0, len(x) + 1, 10), 12, leaves, 0.1, 0)
    trees = as_arrays(booster)
    edges = [np.nextafter(trees.threshold, np.float32(side)) for side in (-np.inf, np.inf)]
    x = np.vstack([x, np.concatenate([trees.threshold, *edges])[:, None].repeat(5, axis=1)])
    x[np.abs(x) < 1e-30] = 0  # as LightGBM reads them
    assert np.diff(trees.indptr).max() > 0.7 * (leaves - 1)
    np.testing.assert_allclose(decision(trees, x.T.copy()), booster.predict(x), atol=1e-5)


def test_trees_that_found_no_split_score_every_row_alike():
    x = np.arange(80, dtype=np.float32).reshape(40, 2)
    trees = as_arrays(fit_trees(x, np.zeros(40, bool), np.array([0, 20, 40]), 2, 4, 0.1, 0))
    assert not len(trees.feature) and np.ptp(decision(trees, x.T.copy())) == 0


def random_network(rng, dtype=np.float32):
    return Network(*(rng.standard_normal(shape).astype(dtype) for shape in ((4, 7), 4, 4, 7)))


def by_matrices(network, rows):
    return np.maximum(rows @ network.hidden.T + network.bias, 0) @ network.output + rows @ network.linear


def test_averaged_networks_score_as_the_mean_of_their_matrix_products():
    rng = np.random.default_rng(0)
    networks, rows = [random_network(rng) for _ in range(3)], rng.standard_normal((700, 7), np.float32)
    expected = np.mean([by_matrices(network, rows) for network in networks], axis=0)
    np.testing.assert_allclose(forward(averaged(networks), rows.T.copy()), expected, atol=1e-4)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    network, rows, offsets = random_network(rng, float), rng.standard_normal((9, 7)), rng.random(9)
    labels, indptr = np.array([1, 0, 0, 0, 0.5, 0, 0.5, 0, 0]), np.array([0, 3, 9])

    def loss():
        scores = by_matrices(network, rows) + offsets
        logs = np.concatenate([part - np.logaddexp.reduce(part) for part in np.split(scores, [3])])
        return -(labels @ logs) / labels.sum()

    for weights, slopes in zip(network, gradient(network, rows, labels, offsets, indptr), strict=True):
        for at in np.ndindex(weights.shape):
            before = loss()
            weights[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slopes[at], abs=1e-4)
            weights[at] -= 1e-7


def test_the_network_learns_a_rule_that_no_line_can():
    rows = np.random.default_rng(2).standard_normal((6000, 2), np.float32)
    best = np.abs(rows[:, 0] - rows[:, 1]).reshape(-1, 10).argmin(axis=1)
    labels = np.eye(10, dtype=np.float32)[best].ravel()
    network = fit_network(rows, labels, 0 * labels, np.arange(0, 6001, 10), 8, 0.1, [0])
    assert (forward(network, rows.T.copy()).reshape(-1, 10).argmax(axis=1) == best).mean() > 0.8


def test_scaling_keeps_order_and_holds_unseen_values_to_the_seen_range():
    seen = np.sinh(np.linspace(-8, 12, 200, dtype=np.float32))[None]
    scaling = fit_scaling(seen)
    inputs = scaled(scaling, seen)[0]
    assert (np.diff(inputs) > 0).all()
    assert (inputs.mean(), inputs.std()) == pytest.approx((0, 1), abs=1e-4)
    assert scaled(scaling, np.array([[-1e30, 1e30]], np.float32))[0].tolist() == [inputs[0], inputs[-1]]


@pytest.mark.parametrize("queries", [1, 128, 129, 255, 256, 1000, 60_000])
def test_the_network_meets_every_query_about_equally_often(monkeypatch, queries):
    met = np.zeros(queries)

    def counting(weights, inputs, *rest):
        met[inputs[:, 0].astype(int)] += 1
        return gradient(weights, inputs, *rest)

    monkeypatch.setattr("poi_assets.models.fused.network.gradient", counting)
    ones = np.ones(queries, np.float32)
    fit_network(
        np.arange(queries, dtype=np.float32)[:, None], ones, ones, np.arange(queries + 1), 1, 1.0, [0]
    )
    assert met.min() >= max(met.max() - 1, 1)
