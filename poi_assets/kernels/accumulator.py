"""Sums by key over a large range of keys, at a cost that follows only the keys that are used."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poi_assets.kernels.arrays import Floats, Ints, Longs
from poi_assets.kernels.compiling import helper, inline
from poi_assets.kernels.vectors import LANES, padded_zeros


class Accumulator(NamedTuple):
    """Rows of sums by key, in the order in which the keys came. Rows not yet in use hold zeros."""

    slot: NDArray[np.uint32]
    """Per key: its row plus 1, or 0."""
    keys: Ints
    sums: Floats
    size: Longs


def _new_accumulator(keys: int, width: int) -> Accumulator:
    # A row of whole vectors then begins on a cache line.
    sums = padded_zeros(keys, width) if width % LANES == 0 else np.zeros((keys, width), np.float32)
    return Accumulator(np.zeros(keys, np.uint32), np.empty(keys, np.int32), sums, np.zeros(1, np.int64))


@lru_cache(maxsize=8)
def _spares(shapes: tuple[tuple[int, int], ...]) -> list[list[Accumulator]]:
    return []


@contextmanager
def borrowed(*shapes: tuple[int, int]) -> Iterator[list[Accumulator]]:
    """An accumulator for each (keys, width), from a pool, as allocating takes longer than one query."""
    spares = _spares(shapes)
    try:
        accumulators = spares.pop()
    except IndexError:
        accumulators = [_new_accumulator(*shape) for shape in shapes]
    yield accumulators
    spares.append(accumulators)


@inline
def find(accumulator: Accumulator, key: int) -> np.int64:
    """The key's row, or -1."""
    return np.int64(accumulator.slot[np.uint32(key)]) - 1


@inline
def row_of(accumulator: Accumulator, key: int) -> np.uint64:
    """The key's row, which is added if it is new. It takes no branch, as half of all keys are new."""
    known = np.int64(accumulator.slot[np.uint32(key)])
    accumulator.size[0] += known == 0
    at = np.uint64(known + (known == 0) * accumulator.size[0] - 1)
    accumulator.slot[np.uint32(key)], accumulator.keys[at] = at + np.uint64(1), key
    return at


@helper
def clear(accumulator: Accumulator) -> None:
    for key in accumulator.keys[: accumulator.size[0]]:
        accumulator.slot[np.uint32(key)] = 0
    cells = accumulator.sums.flat
    for at in range(np.uint64(accumulator.size[0] * accumulator.sums.shape[1])):
        cells[at] = 0
    accumulator.size[0] = 0
