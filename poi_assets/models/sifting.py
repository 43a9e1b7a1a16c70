"""Finding the highest of many values, in roughly falling order and with few branches.

A top N that meets its values in any order keeps replacing them. One that meets the highest first is soon
settled, and can leave the rest unread.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from poi_assets.arrays import Floats
from poi_assets.models.compiling import helper
from poi_assets.models.simd import (
    LANES,
    count_below,
    load,
    maximum,
    reaching,
    splat,
    store,
    total,
    trailing_zeros,
)

GROUPS = 64


class Sieve(NamedTuple):
    peaks: Floats
    """The highest value of each group."""
    levels: Floats
    """Falling, to -∞."""
    found: np.ndarray


@njit
def sieve_for(size: int) -> Sieve:
    return Sieve(np.empty(GROUPS, np.float32), np.empty(4, np.float32), np.empty(size, np.uint32))


@helper
def set_levels(sieve: Sieve, values: Floats, n: int) -> None:
    """A little over n of the values reach the first level, and about twice as many each next one."""
    peaks, levels, _ = sieve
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
def sift(sieve: Sieve, values: Floats, low: float, high: float) -> int:
    """Find and count the positions whose value reaches `low`, but not `high`. Nothing reaches NaN."""
    found, count, whole = sieve.found, 0, len(values) // 64 * 64
    for first in range(0, whole, 64):
        bits = reaching(values, first, low) & ~reaching(values, first, high)
        while bits:
            found[np.uint64(count)] = first + trailing_zeros(bits)
            count, bits = count + 1, bits & bits - 1
    for at in range(whole, len(values)):
        found[np.uint64(count)] = at
        count += (values[at] >= low) & (not values[at] >= high)
    return count
