"""Selecting the largest of many values, with few branches.

A top-k heap that meets values in any order keeps replacing its entries. So `set_thresholds` estimates a few
falling thresholds, and `find_between` lists the values between two of them. The caller meets the largest
values first, and can stop once its heap is settled.
"""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels.arrays import Bools, Floats, Ints, Longs
from poi_assets.kernels.compiling import expanded, helper, kernel
from poi_assets.kernels.sparse import Rows
from poi_assets.kernels.vectors import (
    LANES,
    at_least,
    count_below,
    load,
    maximum,
    splat,
    store,
    total,
    trailing_zeros,
)

GROUPS = 64


class Thresholds(NamedTuple):
    peaks: Floats
    """The largest value of each of GROUPS interleaved groups."""
    levels: Floats
    """Falling, to -∞."""
    found: np.ndarray
    """The positions that `find_between` lists."""


@expanded
def thresholds_for(size: int) -> Thresholds:
    return Thresholds(np.empty(GROUPS, np.float32), np.empty(4, np.float32), np.empty(size, np.uint32))


@helper
def set_thresholds(thresholds: Thresholds, values: Floats, n: int) -> None:
    """A little over n of the values reach the first threshold, and about twice as many each next one."""
    peaks, levels, _ = thresholds
    levels[:] = lowest = -np.float32(np.inf)
    if not 0 < n < GROUPS <= len(values):
        return
    for group in range(0, GROUPS, LANES):
        highest = splat(lowest)
        for at in range(group, len(values) - LANES + 1, GROUPS):
            highest = maximum(load(values, at), highest)
        store(peaks, group, highest)
    for peak in peaks:
        lower, allowed = total(count_below(peaks, 0, splat(peak))), np.float32(GROUPS - n)
        for step in range(3):
            levels[step] = max(levels[step], peak if lower <= allowed else lowest)
            allowed *= allowed / np.float32(GROUPS)


@helper
def find_between(thresholds: Thresholds, values: Floats, low: float, high: float) -> int:
    """List and count the positions with low ≤ value < high. A `high` of NaN sets no upper limit."""
    found, count, whole = thresholds.found, 0, len(values) // 64 * 64
    for first in range(0, whole, 64):
        bits = at_least(values, first, low) & ~at_least(values, first, high)
        while bits:
            found[np.uint64(count)] = first + trailing_zeros(bits)
            count, bits = count + 1, bits & bits - 1
    for at in range(whole, len(values)):
        found[np.uint64(count)] = at
        count += (values[at] >= low) & (not values[at] >= high)
    return count


@helper
def nth_largest(bits: Ints, n: int) -> tuple[int, int]:
    """A threshold for the n largest values, and how many of those only equal it. Negative ones never count.

    Floats are given as their bits, which keep their order unless negative. Counting vectorises, so bisecting
    the threshold is faster than a quickselect.
    """
    low, high, room = -1, 2**31 - 1, 0
    while low < high:
        middle, above = np.int32((low + high) >> 1), np.int32(0)
        for j in range(len(bits)):
            above = np.int32(above + (bits[j] > middle))
        if above == n:
            return int(middle), 0
        if above > n:
            low = int(middle) + 1
        else:
            high, room = int(middle), n - int(above)
    return high, room


def largest_per_row(rows: Rows, n: int, strength: Floats | None = None) -> Rows:
    """Each row's n largest entries, by value or else by `strength`, neither of which may be negative."""
    bits = (rows.values if strength is None else strength).view(np.int32)
    return rows.keep(_largest_per_row(rows.indptr, bits, n))


@kernel
def _largest_per_row(indptr: Longs, strength: Ints, n: int) -> Bools:
    kept = np.ones(len(strength), np.bool_)
    for row in range(len(indptr) - 1):
        if indptr[row + 1] - indptr[row] > n:
            floor, room = nth_largest(strength[indptr[row] : indptr[row + 1]], n)
            for entry in range(indptr[row], indptr[row + 1]):
                room -= strength[entry] == floor
                kept[entry] = strength[entry] > floor or (strength[entry] == floor and room >= 0)
    return kept
