"""What the kernels of this package share: how they are compiled, sparse sums, and searches."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from poi_assets.arrays import Floats, Ints, Longs, Rows
from poi_assets.models.compiling import compiler, helper, inline
from poi_assets.models.simd import LANES, blank, prefetch

kernel = compiler("simd.py", "fused/kernels.py", "fused/walk.py")


class Tally(NamedTuple):
    """Rows of sums by key, in the order in which the keys came. Rows not yet in use hold zeros."""

    slot: NDArray[np.uint32]
    """Per key: its row plus 1, or 0."""
    keys: Ints
    sums: Floats
    size: Longs


def _new_tally(keys: int, width: int) -> Tally:
    # Rows of whole vectors begin on a cache line.
    sums = blank(keys, width) if width % LANES == 0 else np.zeros((keys, width), np.float32)
    return Tally(np.zeros(keys, np.uint32), np.empty(keys, np.int32), sums, np.zeros(1, np.int64))


@lru_cache(maxsize=8)
def _spares(shapes: tuple[tuple[int, int], ...]) -> list[list[Tally]]:
    return []


@contextmanager
def borrowed(*shapes: tuple[int, int]) -> Iterator[list[Tally]]:
    """A tally for each (keys, width). Touching fresh memory would cost a single query more than its work."""
    spares = _spares(shapes)
    try:
        tallies = spares.pop()
    except IndexError:
        tallies = [_new_tally(*shape) for shape in shapes]
    yield tallies
    spares.append(tallies)


@inline
def find(tally: Tally, key: int) -> np.int64:
    """The key's row, or -1."""
    return np.int64(tally.slot[np.uint32(key)]) - 1


@inline
def row_of(tally: Tally, key: int) -> np.uint64:
    """The key's row, opened if it had none. Half the keys are new, so a branch on that would cost most."""
    known = np.int64(tally.slot[np.uint32(key)])
    tally.size[0] += known == 0
    at = np.uint64(known + (known == 0) * tally.size[0] - 1)
    tally.slot[np.uint32(key)], tally.keys[at] = at + np.uint64(1), key
    return at


@helper
def clear(tally: Tally) -> None:
    for key in tally.keys[: tally.size[0]]:
        tally.slot[np.uint32(key)] = 0
    cells = tally.sums.flat
    for at in range(np.uint64(tally.size[0] * tally.sums.shape[1])):
        cells[at] = 0
    tally.size[0] = 0


@njit(inline="always")
def entries(rows: Rows, row: int) -> Ints:
    return rows.indices[rows.indptr[row] : rows.indptr[row + 1]]


@helper
def ask_for_rows(rows: Rows, wanted: Ints) -> None:
    """Start reading some sparse rows into the cache. One by one, each would be waited for."""
    for row in wanted:
        prefetch(rows.indices, rows.indptr[row])
        prefetch(rows.values, rows.indptr[row])


@helper
def after(ascending: np.ndarray, low: int, high: int, value: int) -> int:
    """The first position in low:high that holds more than the value."""
    while low < high:
        middle = (low + high) >> 1
        above = ascending[np.uint64(middle)] > value
        low, high = low if above else middle + 1, middle if above else high
    return low


@helper
def position(ascending: Ints, value: int) -> int:
    """Where the value is, or -1."""
    at = after(ascending, np.int64(0), len(ascending), np.int64(value)) - 1
    return at if at >= 0 and ascending[at] == value else -1


@helper
def cut(bits: Ints, n: int) -> tuple[int, int]:
    """A floor that the n greatest reach, and how many of them only equal it. Negative values never count.

    Floats come as their bits, which for those not negative are in the same order. Counting vectorises, so
    bisecting the floor beats a quickselect.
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
