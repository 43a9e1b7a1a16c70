"""Binary search in ascending arrays."""

import numpy as np

from poi_assets.kernels.arrays import Bools, Ints, Longs
from poi_assets.kernels.compiling import inline


def listed_in(ascending: Ints | Longs, values: Ints | Longs) -> Bools:
    """Whether each value is in a list."""
    if not len(ascending):
        return np.zeros(len(values), np.bool_)
    return ascending.take(ascending.searchsorted(values), mode="clip") == values


@inline
def after(ascending: np.ndarray, low: int, high: int, value: int) -> int:
    """The first position in low:high that holds more than the value."""
    while low < high:
        middle = (low + high) >> 1
        above = ascending[np.uint64(middle)] > value
        low, high = low if above else middle + 1, middle if above else high
    return low


@inline
def position(ascending: Ints, value: int) -> int:
    """Where the value is, or -1."""
    at = after(ascending, np.int64(0), len(ascending), np.int64(value)) - 1
    return at if at >= 0 and ascending[at] == value else -1
