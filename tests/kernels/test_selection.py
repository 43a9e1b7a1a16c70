"""Searches, top-k and accumulators against their obvious forms."""

import numpy as np
import pytest
from numba import njit
from scipy.spatial.distance import cdist

from poi_assets.kernels import Rows, accumulator, radius, search, topk
from poi_assets.kernels.sphere import chord, chord_to_km, unit_vectors


@njit
def _search(ascending, value):
    return search.after(ascending, 0, len(ascending), value), search.position(ascending, value)


@pytest.mark.parametrize("size", [0, 1, 2, 37])
def test_binary_search_is_numpys(size):
    ascending = np.sort(np.random.default_rng(size).choice(60, size, replace=False)).astype(np.int32)
    for value in range(-1, 61):
        where = ascending.tolist().index(value) if value in ascending else -1
        assert _search(ascending, value) == (np.searchsorted(ascending, value, "right"), where)


@njit
def _in_falling_bands(values, n):
    thresholds, ceiling, band = topk.thresholds_for(len(values)), np.float32(np.nan), np.full(len(values), -1)
    topk.set_thresholds(thresholds, values, n)
    for number, level in enumerate(thresholds.levels):
        for at in thresholds.found[: topk.find_between(thresholds, values, level, ceiling)]:
            band[at] = number if band[at] < 0 else -2
        ceiling = level
    return band


@pytest.mark.parametrize(("size", "n"), [(0, 5), (5, 20), (64, 10), (1003, 20), (1003, 100)])
def test_thresholds_list_every_value_once_and_the_largest_first(size, n):
    values = np.random.default_rng(size).integers(-50, 50, size).astype(np.float32)
    band = _in_falling_bands(values, n)
    assert (band >= 0).all() and (np.diff(band[np.argsort(-values)]) >= 0).all()
    assert (band == 0).sum() >= min(n, size)


@pytest.mark.parametrize("n", [1, 4, 50])
def test_the_largest_of_each_row_are_those_of_a_stable_sort(n):
    rng = np.random.default_rng(n)
    rows = Rows.from_pairs(rng.integers(0, 9, 400), rng.integers(0, 40, 400), 10)
    kept = topk.largest_per_row(rows, n)
    for i in range(rows.height):
        values = rows.values[rows.indptr[i] : rows.indptr[i + 1]]
        assert kept.row(i).tolist() == sorted(rows.row(i)[np.argsort(-values, kind="stable")[:n]])


@njit
def _add_up(sums, keys):
    accumulator.clear(sums)
    for key in keys:
        sums.sums[accumulator.row_of(sums, key), 0] += 1
    rows = [accumulator.find(sums, key) for key in range(len(sums.slot))]
    return [sums.sums[at, 0] * (at >= 0) for at in rows]


def test_an_accumulator_counts_as_bincount_does_when_it_is_used_again():
    for seed in range(3):
        keys = np.random.default_rng(seed).integers(0, 30, 25)
        with accumulator.borrowed((30, 1)) as (sums,):
            assert _add_up(sums, keys) == np.bincount(keys, minlength=30).tolist()


def test_radius_sums_are_those_over_all_pairs():
    rng = np.random.default_rng(0)
    xyz = unit_vectors(rng.normal(60, 0.02, 700), rng.normal(180, 0.04, 700))
    tree, values = radius.build_tree(xyz), rng.random((700, radius.LANES))
    near = chord_to_km(cdist(xyz[tree.order], xyz[tree.order])) <= 0.8
    expected, groups = near @ values - values, radius.Neighbourhoods(tree, chord(0.8))
    groups.sum_others(values, 700)
    assert groups.sizes.tolist() == near.sum(axis=1).tolist()
    np.testing.assert_allclose(values, expected, atol=1e-9)
