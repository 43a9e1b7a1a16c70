"""The row solver: each row x minimises ½Σ(target − g(weight·xᵀf))² + ½λ‖x‖² over its ratings, with f fixed.

Eight rows are solved side by side, one per vector lane, so that even a small Cholesky factorisation runs
at the processor's full width. Factors are padded with zeros to whole vectors.
"""

from typing import NamedTuple

import numpy as np

from poi_assets.environment import threads
from poi_assets.kernels import Doubles, Floats, Ints, Longs, helper, inline, kernel
from poi_assets.kernels.chunks import lane_groups, row_ranges, split_evenly
from poi_assets.kernels.vectors import (
    LANES,
    Vector,
    columns,
    dot,
    load,
    maximum,
    prefetch_row,
    splat,
    sqrt,
    store,
)
from poi_assets.threads import in_threads

CHUNK = 32
"""The ratings per lane that are gathered at a time, to stay in the first-level cache."""

JITTER = 1e-6
"""The share added to a diagonal, so that float32 keeps a matrix positive definite however small λ is.

Like the rounding error, it grows with the root of the number of chunks summed.
"""

CACHED = 1 << 20
"""Up to this many fixed values stay in the caches, and asking for them early only costs time."""

HALVINGS = 20
TASK = 20_000
"""The fewest ratings worth a thread."""


class Ratings(NamedTuple):
    """A sparse matrix by rows, in any order within a row."""

    indptr: Longs
    other: Ints
    """The row of the fixed factors."""
    weight: Floats
    """TL"""
    target: Floats


def solve(
    ratings: Ratings, fixed: Floats, rows: Floats, d: int, regularization: float, logistic: bool
) -> float:
    """Improve `rows` in place, and give the sum of their objectives.

    The identity link is solved exactly. The logistic one takes a Gauss-Newton step, halved until the
    objective falls.
    """
    if not logistic:
        return _least_squares(ratings, fixed, rows, d, regularization)
    linear = ratings._replace(weight=np.empty_like(ratings.weight), target=np.empty_like(ratings.target))
    proposed, objectives = np.empty_like(rows), np.empty(len(rows))
    parts = row_ranges(ratings.indptr, 5 * TASK)
    in_threads(lambda part: _linearise(ratings, fixed, rows, part.start, part.stop, linear), parts)
    _least_squares(linear, fixed, proposed, d, regularization)
    in_threads(
        lambda part: _descend(
            ratings, fixed, rows, part.start, part.stop, proposed, regularization, objectives
        ),
        parts,
    )
    return float(objectives.sum())


def _least_squares(ratings: Ratings, fixed: Floats, rows: Floats, d: int, regularization: float) -> float:
    sizes = np.diff(ratings.indptr)
    few = sizes < d
    rows[sizes == 0] = 0
    kinds = np.flatnonzero(~few), np.flatnonzero(few & (sizes > 0))
    groups = np.concatenate([lane_groups(sizes, kind) for kind in kinds])
    objectives = np.zeros(len(rows))
    in_threads(
        lambda share: _solve_groups(ratings, fixed, rows, share, d, regularization, objectives),
        split_evenly(groups, min(4 * threads(), 1 + len(ratings.other) // TASK)),
    )
    return float(objectives.sum())


@helper
def _products(
    source: Floats, across: int, along: int, count: int, sign: float, out: Floats, low: int, high: int, j: int
) -> None:
    """Add sign·Σₖ source[i, k]·source[j′, k] to out[i, j′], for i in low:high and j′ in j:j + 3.

    `across` and `along` are the strides of source's two axes. Nine sums at a time stay in registers.
    """
    line, factor = out.shape[1] * LANES, splat(sign)
    for i in range(low, high, 3):
        s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = splat(0)
        left, right = i * across, j * across
        for _ in range(count):
            b0, b1, b2 = load(source, right), load(source, right + across), load(source, right + 2 * across)
            a = load(source, left)
            s00, s01, s02 = s00 + a * b0, s01 + a * b1, s02 + a * b2
            a = load(source, left + across)
            s10, s11, s12 = s10 + a * b0, s11 + a * b1, s12 + a * b2
            a = load(source, left + 2 * across)
            s20, s21, s22 = s20 + a * b0, s21 + a * b1, s22 + a * b2
            left, right = left + along, right + along
        at = i * line + j * LANES
        for sums in ((s00, s01, s02), (s10, s11, s12), (s20, s21, s22)):
            for c in range(3):
                store(out, at + c * LANES, load(out, at + c * LANES) + factor * sums[c])
            at += line


@helper
def _cholesky(system: Floats, n: int, regularization: float, jitter: Vector, x: Floats) -> None:
    """Solve (A + λI)x = b, given A's lower triangle with b as row n. x[n] gets system[n, n] − bᵀx."""
    line = system.shape[1] * LANES
    for j in range(n):
        at = j * line + j * LANES
        store(system, at, load(system, at) * (splat(1) + jitter) + splat(regularization))
    for first in range(0, n + 1, 3):
        if first:
            _products(system, line, LANES, first, -1.0, system, first, n + 1, first)
        for j in range(first, min(first + 3, n)):
            # The diagonal keeps the inverse of its value.
            inverse = splat(1) / sqrt(maximum(load(system, j * line + j * LANES), splat(regularization)))
            store(system, j * line + j * LANES, inverse)
            for at in range((j + 1) * line + j * LANES, (n + 1) * line, line):
                store(system, at, load(system, at) * inverse)
            for c in range(j + 1, min(first + 3, n + 1)):
                factor = load(system, c * line + j * LANES)
                for at in range(c * line, (n + 1) * line, line):
                    store(
                        system,
                        at + c * LANES,
                        load(system, at + c * LANES) - factor * load(system, at + j * LANES),
                    )
    for j in range(n + 1):
        store(x, j * LANES, load(system, n * line + j * LANES))
    for j in range(n - 1, -1, -1):
        value = load(x, j * LANES) * load(system, j * line + j * LANES)
        store(x, j * LANES, value)
        for c in range(j):
            store(x, c * LANES, load(x, c * LANES) - value * load(system, j * line + c * LANES))


@kernel
def _solve_groups(
    ratings: Ratings,
    fixed: Floats,
    rows: Floats,
    groups: Ints,
    d: int,
    regularization: float,
    objectives: Doubles,
) -> None:
    """A group of rows with fewer than d ratings solves the dual system, which is the smaller."""
    width, distant = fixed.shape[1], fixed.size > CACHED
    target = width + 2  # a column of `design` that the 3 × 3 blocks of `_products` never reach
    design = np.zeros((max(d + 2, CHUNK), (width + 3) | 1, LANES), np.float32)  # rating × (factors, target)
    system = np.zeros((d + 3, (d + 3) | 1, LANES), np.float32)
    x, solution = np.zeros((width + 1, LANES), np.float32), np.zeros((width + 1, LANES), np.float32)
    starts = np.zeros((len(design), LANES), np.int64)
    weights = np.zeros((len(design), LANES), np.float32)
    lanes, nexts = np.arange(LANES) * LANES, np.zeros(LANES, np.int64)
    sizes = np.zeros(LANES, np.float32)
    line, system_line = design.shape[1] * LANES, system.shape[1] * LANES
    for b in range(len(groups)):
        longest = 0
        for lane, row in enumerate(groups[b]):
            sizes[lane] = size = ratings.indptr[row + 1] - ratings.indptr[row] if row >= 0 else 0
            longest = max(longest, size)
        dual = longest < d
        n = longest if dual else d
        for i in range(n + 3):
            for j in range(min(i + 3, n + 3)):
                store(system, i * system_line + j * LANES, splat(0))
        for done in range(0, longest, d if dual else CHUNK):
            count = longest if dual else min(CHUNK, longest - done)
            for lane in range(LANES):
                row = groups[b, lane]
                first = ratings.indptr[row] + done
                nexts[lane] = first + CHUNK
                held = min(max(ratings.indptr[row + 1] - first, 0), count) if row >= 0 else 0
                for t in range(held):
                    entry = np.uint64(first + t)
                    starts[t, lane] = ratings.other[entry] * width
                    weights[t, lane] = ratings.weight[entry]
                    design[t, target, lane] = ratings.target[entry]
                for t in range(held, count):
                    weights[t, lane] = design[t, target, lane] = 0
            for t in range(count):
                for lane in range(LANES if distant and done + CHUNK < longest else 0):
                    coming = ratings.other[min(nexts[lane] + t, len(ratings.other) - 1)]
                    prefetch_row(fixed, coming)
                weight, rated = load(weights, t * LANES), starts[t]
                for first in range(0, width, LANES):
                    factors = columns(fixed, rated, first)
                    for j in range(LANES):
                        store(design, t * line + (first + j) * LANES, weight * factors[j])
                store(design, t * line + d * LANES, load(design, t * line + target * LANES))
            for j in range(0, n if dual else n + 1, 3):
                if dual:
                    _products(design, line, LANES, d, 1.0, system, j, n, j)
                else:
                    _products(design, LANES, line, count, 1.0, system, j, n + 1, j)
        if dual:
            for t in range(n):
                store(system, n * system_line + t * LANES, load(design, t * line + d * LANES))
            store(system, n * system_line + n * LANES, splat(0))
        _cholesky(
            system, n, regularization, splat(JITTER) * sqrt(splat(1) + load(sizes, 0) / splat(CHUNK)), x
        )
        for lane in range(LANES):
            if groups[b, lane] >= 0:
                objectives[groups[b, lane]] = x[n, lane] * (-regularization if dual else 1) / 2
        for j in range(d):
            value = splat(0) if dual else load(x, j * LANES)
            for t in range(n if dual else 0):
                value += load(x, t * LANES) * load(design, t * line + j * LANES)
            store(solution, j * LANES, value)
        for first in range(0, width, LANES):
            solved = columns(solution, lanes, first * LANES)
            for lane in range(LANES):
                if groups[b, lane] >= 0:
                    store(rows, groups[b, lane] * width + first, solved[lane])


@inline
def _logistic(z: float) -> float:
    return np.float32(1) / (np.float32(1) + np.exp(-z))


@kernel
def _linearise(ratings: Ratings, fixed: Floats, rows: Floats, low: int, high: int, linear: Ratings) -> None:
    """The ratings whose least-squares solution is the Gauss-Newton step from `rows`."""
    for row in range(low, high):
        for entry in range(ratings.indptr[row], ratings.indptr[row + 1]):
            z = ratings.weight[entry] * dot(rows[row], fixed[ratings.other[entry]])
            predicted = _logistic(z)
            slope = predicted * (1 - predicted)
            linear.weight[entry] = ratings.weight[entry] * slope
            linear.target[entry] = ratings.target[entry] - predicted + slope * z


@helper
def _objective(ratings: Ratings, fixed: Floats, rows: Floats, row: int, regularization: float) -> float:
    squares = regularization * dot(rows[row], rows[row])
    for entry in range(ratings.indptr[row], ratings.indptr[row + 1]):
        z = ratings.weight[entry] * dot(rows[row], fixed[ratings.other[entry]])
        squares += (ratings.target[entry] - _logistic(z)) ** 2
    return squares / 2


@kernel
def _descend(
    ratings: Ratings,
    fixed: Floats,
    rows: Floats,
    low: int,
    high: int,
    proposed: Floats,
    regularization: float,
    objectives: Doubles,
) -> None:
    """Move each row to its proposal, or as much of the way as lowers its objective."""
    for row in range(low, high):
        objectives[row] = _objective(ratings, fixed, rows, row, regularization)
        for _ in range(HALVINGS):
            reached = _objective(ratings, fixed, proposed, row, regularization)
            if reached <= objectives[row]:
                objectives[row] = reached
                for j in range(rows.shape[1]):
                    rows[row, j] = proposed[row, j]
                break
            for j in range(rows.shape[1]):
                proposed[row, j] = (proposed[row, j] + rows[row, j]) / 2
