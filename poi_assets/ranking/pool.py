"""Which places are worth scoring: all of a small catalogue, a person's surroundings in a large one."""

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.data.spatial_index import TILE, SpatialIndex
from poi_assets.kernels import Doubles, Ints, Longs, Rows, helper, inline, kernel
from poi_assets.kernels.sphere import chord
from poi_assets.kernels.vectors import trailing_zeros
from poi_assets.models.base import Candidates, Queries

NEIGHBOURS = 2048
"""Places next to those a person has visited, or to where they are."""
POPULAR = 2048
"""The most visited places of their regions, shared out by how many places they know in each."""
FRIENDS = 512
"""Places that their friends have visited."""
POOL = NEIGHBOURS + POPULAR + FRIENDS


def within(data: Dataset, point: Doubles, km: float) -> Ints:
    """The places within a great-circle distance of a unit vector, ascending."""
    return _within(data.spatial_index, data.xyz, np.ascontiguousarray(point, np.float64), chord(km) ** 2)


def surroundings(queries: Queries) -> Candidates:
    """Each query's own places, their neighbours, its regions' most visited, and friends' places."""
    data = queries.data
    point = np.empty((0, 3)) if queries.point is None else queries.point
    people = queries.taste, queries.friends, data.visits
    return Candidates.separate(
        *_surroundings(data.spatial_index, data.region, data.region_start, point, *people)
    )


@inline
def _gap(boxes: Doubles, box: int, point: Doubles) -> float:
    """The squared distance from a point to a box; infinite for a box without positions."""
    if np.isnan(boxes[box, 0, 0]):
        return np.inf
    total = 0.0
    for axis in range(3):
        total += max(boxes[box, 0, axis] - point[axis], point[axis] - boxes[box, 1, axis], 0.0) ** 2
    return total


@kernel
def _tiles_within(spatial_index: SpatialIndex, point: Doubles, squared: float) -> Ints:
    found = np.empty(len(spatial_index.tiles), np.int32)
    size = 0
    for sheet in range(len(spatial_index.sheets)):
        if _gap(spatial_index.sheets, sheet, point) <= squared:
            for tile in range(sheet * TILE, min(sheet * TILE + TILE, len(spatial_index.tiles))):
                found[size] = tile
                size += _gap(spatial_index.tiles, tile, point) <= squared
    return found[:size]


@kernel
def _within(spatial_index: SpatialIndex, xyz: Doubles, point: Doubles, squared: float) -> Ints:
    tiles = _tiles_within(spatial_index, point, squared)
    found = np.empty(len(tiles) * TILE + 1, np.int32)
    size = 0
    for tile in tiles:
        for poi in range(tile * TILE, min(tile * TILE + TILE, len(xyz))):
            x, y, z = xyz[poi, 0] - point[0], xyz[poi, 1] - point[1], xyz[poi, 2] - point[2]
            found[size] = poi
            size += x * x + y * y + z * z <= squared
    return found[:size]


@kernel
def _nearest_tiles(spatial_index: SpatialIndex, point: Doubles) -> Ints:
    """The tiles in the smallest of a series of doubling circles that holds a few."""
    squared = 1e-9  # about 200 m
    tiles = _tiles_within(spatial_index, point, squared)
    while len(tiles) < 16 and squared < 4:
        squared *= 4
        tiles = _tiles_within(spatial_index, point, squared)
    return tiles


@inline
def _mark(words: np.ndarray, poi: int) -> None:
    words[poi >> 6] |= np.uint64(1) << np.uint64(poi & 63)


@helper
def _mark_neighbours(words: np.ndarray, seeds: Ints, budget: int) -> None:
    """Fill the seeds' tiles, then the tiles either side of them in the catalogue's order."""
    full = ~np.uint64(0)
    for reach in range(budget):
        for seed in seeds:
            for tile in (seed // TILE - reach, seed // TILE + reach):
                if 0 <= tile < len(words) and words[tile] != full:
                    words[tile] = full
                    budget -= 1
                    if budget == 0:
                        return


@kernel
def _surroundings(
    spatial_index: SpatialIndex,
    region: Ints,
    region_start: Longs,
    point: Doubles,
    visits: Rows,
    friends: Rows,
    others: Rows,
) -> tuple[Longs, Ints]:
    indptr = np.zeros(len(visits.indptr), np.int64)
    most = len(visits.indices) + (len(indptr) - 1) * (POOL + len(spatial_index.most_visited))
    pool = np.empty(most, np.int32)
    words = np.zeros(len(spatial_index.tiles), np.uint64)  # a bit per POI, a word per tile
    size = 0
    for q in range(len(indptr) - 1):
        own = visits.indices[visits.indptr[q] : visits.indptr[q + 1]]
        if len(point) and not np.isnan(point[q, 0]):
            anchors = (_nearest_tiles(spatial_index, point[q]) * TILE).astype(np.int32)
            seeds = anchors
        else:
            anchors = own
            seeds = own[np.argsort(-visits.values[visits.indptr[q] : visits.indptr[q + 1]], kind="mergesort")]
        _mark_neighbours(words, seeds, NEIGHBOURS // TILE)
        first = 0
        for i in range(len(anchors)):  # ascending, so each region's anchors are consecutive
            home = region[anchors[i]]
            if i + 1 == len(anchors) or region[anchors[i + 1]] != home:
                end = min(
                    region_start[home] + POPULAR * (i + 1 - first) // len(anchors), region_start[home + 1]
                )
                for poi in spatial_index.by_popularity[region_start[home] : end]:
                    _mark(words, poi)
                first = i + 1
        circle = friends.indices[friends.indptr[q] : friends.indptr[q + 1]][:FRIENDS]
        for friend in circle:
            theirs = others.indices[others.indptr[friend] : others.indptr[friend + 1]]
            for poi in theirs[:: -(-len(theirs) // (FRIENDS // len(circle)))]:
                _mark(words, poi)
        for places in (own, spatial_index.most_visited):
            for poi in places:
                _mark(words, poi)
        for tile in range(len(words)):
            while words[tile]:
                poi = tile * TILE + np.int64(trailing_zeros(words[tile]))
                words[tile] &= words[tile] - np.uint64(1)
                if poi < len(region):
                    pool[size] = poi
                    size += 1
        indptr[q + 1] = size
    return indptr, pool[:size]
