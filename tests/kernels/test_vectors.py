"""Each vector operation against NumPy."""

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError

from poi_assets.kernels import vectors as v

RNG = np.random.default_rng(0)
A, B = RNG.uniform(0.01, 9, (2, 8)).astype(np.float32)


@njit
def _apply(a, b, table, words, starts):
    x, y, out = v.load(a, 0), v.load(b, 0), np.zeros((23, 8), np.float32)
    first, second = v.log2_of_two(x, y)
    results = (
        x + y,
        x - y,
        x * y,
        x / y,
        v.sqrt(x),
        v.minimum(x, y),
        v.maximum(x, y),
        v.rounded(x),
        v.log2(x),
    )
    more = (first, second, v.splat(v.total(x)), v.splat(v.greatest(x)), v.non_negative(words, 0))
    for i, result in enumerate((*results, *more, v.count_below(table, 0, x), *v.columns(table, starts, 1))):
        v.store(out, 8 * i, result)
    return out, v.at_least(table, 3, a[0])


def test_every_operation_gives_what_numpy_does():
    table, words = RNG.uniform(0, 9, 80).astype(np.float32), RNG.integers(-3, 3, 8, np.int32)
    starts = RNG.integers(0, 70, 8)
    expected = [
        A + B,
        A - B,
        A * B,
        A / B,
        np.sqrt(A),
        np.minimum(A, B),
        np.maximum(A, B),
        np.rint(A),
        np.log2(A),
    ]
    expected += [np.log2(A), np.log2(B), np.full(8, A.sum()), np.full(8, A.max()), words >= 0]
    expected += [(table[:64].reshape(8, 8) < A).sum(axis=0), *(table[starts + 1 + j] for j in range(8))]
    found, bits = _apply(A, B, table, words, starts)
    np.testing.assert_allclose(found, np.array(expected, np.float32), rtol=1e-6, atol=1e-6)
    assert [bits >> i & 1 for i in range(64)] == (table[3:67] >= A[0]).tolist()


@njit
def _draws(keys, count):
    out = np.empty((count, 8), np.float32)
    for counter in range(count):
        v.store(out, 8 * counter, v.uniform(keys, counter))
    return out


def test_random_numbers_are_uniform_and_independent_between_lanes():
    draws = _draws(np.arange(8, dtype=np.uint32), 20_000)
    assert draws.min() > 0 and draws.max() < 1
    assert np.abs(np.histogram(draws, 10, (0, 1))[0] / draws.size - 0.1).max() < 0.004
    assert np.abs(np.corrcoef(draws.T) - np.eye(8)).max() < 0.03


def test_padded_rows_are_whole_vectors_that_begin_on_a_cache_line():
    rows = v.padded(np.ones((3, 11)))
    assert rows.shape == (3, 16) and rows.ctypes.data % 64 == 0 and rows.sum() == 33


def test_numbas_private_parts_still_do_what_is_relied_on():
    from poi_assets.kernels import helper

    assert [njit(lambda n: v.trailing_zeros(n))(n) for n in (1, 8, 96)] == [0, 3, 5]
    allocating = helper(lambda n: np.zeros(n).sum())
    with pytest.raises((TypingError, RuntimeError), match="NRT"):
        njit(lambda n: allocating(n))(3)
