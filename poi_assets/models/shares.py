"""Dividing rows among threads and vector lanes."""

from itertools import pairwise

import numpy as np

from poi_assets.arrays import Ints, Longs
from poi_assets.models.simd import LANES


def spans(indptr: Longs, size: int) -> list[slice]:
    """Runs of consecutive rows, each with about `size` entries."""
    cuts = np.searchsorted(indptr, np.arange(size, indptr[-1], size))
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(indptr) - 1}))]


def bundles(sizes: Longs, rows: Longs) -> Ints:
    """The rows in bundles of one per lane, longest first, so that lanes end together. -1 fills the last."""
    order = np.full(-(-len(rows) // LANES) * LANES, -1, np.int32)
    # NumPy sorts 16-bit keys in linear time.
    order[: len(rows)] = rows[
        np.argsort(~np.minimum(sizes[rows], 2**16 - 1).astype(np.uint16), kind="stable")
    ]
    return order.reshape(-1, LANES)


def deal(bundled: Ints, hands: int) -> list[Ints]:
    """Bundles dealt into at most so many shares of about equal work."""
    return [bundled[hand::hands].copy() for hand in range(min(hands, len(bundled)))]
