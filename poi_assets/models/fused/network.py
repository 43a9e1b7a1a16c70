"""A network with one hidden layer, trained so that true places win a softmax over a query's candidates."""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Floats, Longs, helper, kernel

MIN_STEPS, MAX_STEPS = 100, 400
EPOCHS = 30
BATCH_QUERIES = 128
LEARNING_RATE = 0.01
BATCH = 256


class Scaling(NamedTuple):
    """Per feature: a logarithm, linear within `knee` of 0, held to the range seen, and standardised."""

    knee: Floats
    mean: Floats
    spread: Floats
    low: Floats
    high: Floats


class Network(NamedTuple):
    """score = linear · z + output · relu(hidden z + bias)"""

    hidden: Floats
    """unit × feature"""
    bias: Floats
    output: Floats
    linear: Floats


def fit_scaling(features: Floats) -> Scaling:
    knee = np.array([0.3 * np.median(np.abs(row[row != 0])) for row in features], np.float32)
    ones = np.ones_like(knee)
    logs = scaled(Scaling(knee, 0 * ones, ones, -np.inf * ones, np.inf * ones), features)
    # The floor keeps a feature that hardly varies from being blown up.
    return Scaling(
        knee, logs.mean(axis=1), np.maximum(logs.std(axis=1), 0.4), logs.min(axis=1), logs.max(axis=1)
    )


@kernel
def scaled(scaling: Scaling, features: Floats) -> Floats:
    """The network's inputs, for features × rows."""
    inputs = np.empty_like(features)
    for f in range(len(features)):
        source, row, bits = features[f], inputs[f], inputs[f].view(np.int32)
        knee, mean, spread, low, high = (
            scaling.knee[f],
            scaling.mean[f],
            scaling.spread[f],
            scaling.low[f],
            scaling.high[f],
        )
        for j in range(len(row)):
            row[j] = np.float32(1) + abs(source[j]) / knee
        for j in range(len(row)):
            log = np.float32(bits[j] - (127 << 23)) * np.float32(2**-23)  # a float's bits are nearly its log₂
            row[j] = (min(max(log if source[j] >= 0 else -log, low), high) - mean) / spread
    return inputs


@kernel
def forward(network: Network, inputs: Floats) -> Floats:
    """Scores for features × rows. Unlike a matrix product, it rounds a row the same way in any batch."""
    scores = np.zeros(inputs.shape[1], np.float32)
    unit = np.empty(BATCH, np.float32)
    for first in range(0, len(scores), BATCH):
        batch = scores[first : first + BATCH]
        _add_products(batch, network.linear, inputs, first)
        for h in range(len(network.bias)):
            unit[:] = network.bias[h]
            _add_products(unit[: len(batch)], network.hidden[h], inputs, first)
            for j in range(len(batch)):
                batch[j] += network.output[h] * max(unit[j], np.float32(0))
    return scores


@helper
def _add_products(sums: Floats, weights: Floats, inputs: Floats, first: int) -> None:
    whole = len(weights) // 4 * 4
    for f in range(0, whole, 4):
        a, b, c, d = inputs[f][first:], inputs[f + 1][first:], inputs[f + 2][first:], inputs[f + 3][first:]
        wa, wb, wc, wd = weights[f], weights[f + 1], weights[f + 2], weights[f + 3]
        for j in range(len(sums)):
            sums[j] += (wa * a[j] + wb * b[j]) + (wc * c[j] + wd * d[j])
    for f in range(whole, len(weights)):
        a, wa = inputs[f][first:], weights[f]
        for j in range(len(sums)):
            sums[j] += wa * a[j]


def gradient(network: Network, inputs: Floats, labels: Floats, offsets: Floats, indptr: Longs) -> Network:
    """Of the cross-entropy per unit of label, for rows × features. `offsets` are added to the scores."""
    starts, sizes = indptr[:-1], np.diff(indptr)
    active = np.maximum(inputs @ network.hidden.T + network.bias, 0)
    scores = active @ network.output + inputs @ network.linear + offsets
    odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
    expected = odds * (np.add.reduceat(labels, starts) / np.add.reduceat(odds, starts)).repeat(sizes)
    error: np.ndarray = (expected - labels) / labels.sum()
    through = (active > 0) * error[:, None]
    return Network(
        through.T @ inputs * network.output[:, None],
        through.sum(axis=0) * network.output,
        error @ active,
        error @ inputs,
    )


def fit_network(
    inputs: Floats,
    labels: Floats,
    offsets: Floats,
    indptr: Longs,
    units: int,
    penalty: float,
    seed: list[int],
) -> Network:
    """Adam over equal batches of the queries, which must come in random order, with an L2 penalty."""
    rng, width, queries = np.random.default_rng(seed), inputs.shape[1], len(indptr) - 1
    network = Network(
        rng.standard_normal((units, width), np.float32) * (0.5 / width**0.5),
        np.zeros(units, np.float32),
        rng.standard_normal(units, np.float32) * 0.05,
        np.zeros(width, np.float32),
    )
    means, squares = ([np.zeros_like(weights) for weights in network] for _ in range(2))
    decay = penalty / float(labels.sum())
    batches = -(-queries // BATCH_QUERIES)
    steps = max(min(MAX_STEPS, max(MIN_STEPS, EPOCHS * queries // BATCH_QUERIES)), batches)
    for step in range(1, steps + 1):
        first, end = (batch * queries // batches for batch in (step % batches, step % batches + 1))
        run = indptr[first : end + 1]
        rows = slice(run[0], run[-1])
        slopes = gradient(network, inputs[rows], labels[rows], offsets[rows], run - run[0])
        rate = LEARNING_RATE * min(step / 20, 1, 2.01 - 2 * step / steps)
        for weights, slope, mean, square in zip(network, slopes, means, squares, strict=True):
            if weights is not network.bias:
                slope += decay * weights
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            weights -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return network


def averaged(networks: list[Network]) -> Network:
    """One network that gives the mean of their scores, without the units that the penalty has silenced."""
    hidden, bias, output, linear = map(np.concatenate, zip(*networks, strict=True))
    output /= len(networks)
    alive = np.linalg.norm(hidden, axis=1) * np.abs(output) > 1e-3
    return Network(hidden[alive], bias[alive], output[alive], linear.reshape(len(networks), -1).mean(axis=0))
