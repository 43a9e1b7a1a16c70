"""What the kernels of this package share: how they are compiled, sparse sums, and two searches."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from poi_assets.arrays import Floats, Ints, Longs

_VERSION = zlib.crc32(
    b"".join(Path(__file__).with_name(name).read_bytes() for name in ("kernels.py", "walk.py"))
)
_ENTRY: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER: dict[str, Any] = _ENTRY | {"no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function for Python to call. Numba's cache watches only the function's own file."""
    function.__qualname__ += f"_{_VERSION:08x}"
    return njit(cache=True, nogil=True, **_ENTRY)(function)


helper: Any = njit(**_INNER)
"""For a function that only kernels call. It cannot allocate, and so need not count references."""
inlined: Any = njit(forceinline=True, **_INNER)
unordered: Any = njit(fastmath={"reassoc", "contract"}, **_INNER)
"""A helper whose sums may be taken in any fixed order, which lets them vectorise."""


class Tally(NamedTuple):
    """Rows of sums by key. `slot` is never cleared: an entry counts only if `keys` points back at it."""

    slot: NDArray[np.uint32]
    keys: Ints
    sums: Floats
    size: Longs


def _new_tally(keys: int, width: int) -> Tally:
    sums = np.empty((keys, width), np.float32)
    return Tally(np.empty(keys, np.uint32), np.empty(keys, np.int32), sums, np.zeros(1, np.int64))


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


@inlined
def find(tally: Tally, key: int) -> np.int64:
    """The key's row, or -1."""
    at = tally.slot[np.uint32(key)]
    return np.int64(at) if at < tally.size[0] and tally.keys[at] == key else np.int64(-1)


@inlined
def row_of(tally: Tally, key: int) -> np.uint64:
    """The key's row, opened with zeros if it had none."""
    at = find(tally, key)
    if at < 0:
        at = tally.size[0]
        tally.size[0] += 1
        tally.slot[key], tally.keys[at] = at, key
        for column in range(tally.sums.shape[1]):
            tally.sums[at, column] = 0
    return np.uint64(at)


@helper
def after(ascending: np.ndarray, low: int, high: int, value: int) -> int:
    """The first position in low:high that holds more than the value."""
    while low < high:
        middle = (low + high) >> 1
        above = ascending[np.uint64(middle)] > value
        low, high = low if above else middle + 1, middle if above else high
    return low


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
