"""Dividing rows among threads and vector lanes."""

from itertools import pairwise

import numpy as np

from poi_assets.kernels.arrays import Ints, Longs
from poi_assets.kernels.vectors import LANES


def row_ranges(indptr: Longs, size: int) -> list[slice]:
    """Runs of consecutive rows, each with about `size` entries."""
    cuts = np.searchsorted(indptr, np.arange(size, indptr[-1], size))
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(indptr) - 1}))]


def blocks(height: int, size: int) -> list[Ints]:
    """The row numbers, in consecutive blocks of at most `size`."""
    return [np.arange(first, min(first + size, height), dtype=np.int32) for first in range(0, height, size)]


def lane_groups(sizes: Longs, rows: Longs) -> Ints:
    """Rows of similar size in groups of one per vector lane, longest first. The last is padded with -1."""
    order = np.full(-(-len(rows) // LANES) * LANES, -1, np.int32)
    # NumPy sorts 16-bit keys in linear time.
    order[: len(rows)] = rows[
        np.argsort(~np.minimum(sizes[rows], 2**16 - 1).astype(np.uint16), kind="stable")
    ]
    return order.reshape(-1, LANES)


def split_evenly(groups: Ints, n: int) -> list[Ints]:
    """Split the lane groups into at most `n` chunks of similar cost, one for each thread."""
    return [groups[share::n].copy() for share in range(min(n, len(groups)))]
