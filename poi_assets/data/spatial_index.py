"""The catalogue's spatial order, and two levels of bounding boxes over it."""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels import Doubles, Floats, Ints, Longs

TILE = 64
"""Consecutive POIs per tile, and consecutive tiles per sheet, the level above."""
MOST_VISITED = 512


class SpatialIndex(NamedTuple):
    tiles: Doubles
    """tile × (low, high) × xyz: a bounding box, NaN where no place in it has a position."""
    sheets: Doubles
    by_popularity: Ints
    """Each region's range of POIs, the most visited first."""
    most_visited: Ints
    """The most visited POIs of all."""


def spatial_order(xyz: Doubles, region: Ints) -> Longs:
    """By region, then in kd-tree order. Places without a position come last in their region, as they were."""
    from scipy.spatial import KDTree  # serving never needs it

    placed = np.isfinite(xyz[:, 0])
    order = np.flatnonzero(placed)
    if len(order):
        order = order[KDTree(xyz[order]).indices]
    order = np.concatenate([order, np.flatnonzero(~placed)])
    return order[np.argsort(region[order], kind="stable")]


def _boxes(low: Doubles, high: Doubles) -> Doubles:
    starts = np.arange(0, len(low), TILE)
    return np.stack([np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)], axis=1)


def build_spatial_index(xyz: Doubles, region: Ints, people: Floats) -> SpatialIndex:
    tiles = _boxes(xyz, xyz)
    busiest = np.argsort(-people, kind="stable").astype(np.int32)
    by_popularity = busiest[np.argsort(region[busiest], kind="stable")]
    return SpatialIndex(tiles, _boxes(tiles[:, 0], tiles[:, 1]), by_popularity, busiest[:MOST_VISITED].copy())
