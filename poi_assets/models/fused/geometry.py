"""How close candidates lie to a person's places: on the map, and under the low-pass graph filter."""

import numpy as np

from poi_assets.kernels import Doubles, Floats, Ints, Rows, entries, helper, inline, kernel, position
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.kernels.vectors import (
    AHEAD,
    LANES,
    Vector,
    dot,
    greatest,
    load,
    maximum,
    minimum,
    prefetch_row,
    splat,
    total,
)
from poi_assets.models.base import Candidates

WIDTHS_KM = (0.08, 0.4, 2.0, 15.0)
FAR_KM = 20_000.0
NEARNESS = (
    "nearest_km",
    "favourite_km",
    *(f"{weighting}_within_{km:g}_km" for weighting in ("places", "visits") for km in WIDTHS_KM),
)
N_NEARNESS, FIRST_KERNEL = len(NEARNESS), NEARNESS.index("favourite_km") + 1
X, Y, Z, EVENLY, BY_VISITS, PENALTY = range(6)
"""What is held of each own place. The penalty puts all but their favourites far away."""
BANDS = 4
FILTERED = (
    *(f"low_pass_{band}" for band in range(BANDS)),
    "low_pass_cosine",
    "low_pass_favourites",
    "low_pass_norm",
)
COSINE, FAVOURITES, NORM, N_FILTERED = range(BANDS, len(FILTERED) + 1)


@inline
def square_km(xyz: Doubles, poi: int, point: Doubles) -> np.float32:
    """The squared straight distance from a place to a point. Without either position it is farthest."""
    square = (xyz[poi, 0] - point[0]) ** 2 + (xyz[poi, 1] - point[1]) ** 2 + (xyz[poi, 2] - point[2]) ** 2
    return np.float32(square * EARTH_RADIUS_KM**2 if square < 4 else FAR_KM**2)


@kernel
def nearness(places: Rows, candidates: Candidates, xyz: Doubles) -> Floats:
    """NEARNESS × candidates: distances to the person's other places, and Cauchy kernels around them."""
    features = np.empty((N_NEARNESS, candidates.offset[-1]), np.float32)
    for q in range(len(candidates.start)):
        first, last = candidates.offset[q], candidates.offset[q + 1]
        own = entries(places, q)
        spots = _spots(own, places.values[places.indptr[q] : places.indptr[q + 1]], xyz)
        for j, poi in enumerate(candidates.poi[candidates.start[q] : candidates.start[q] + last - first]):
            at = position(own, poi)
            if at >= 0:  # a place is not its own neighbour
                spots[X, at] = np.nan
            _near(spots, xyz[poi], features[:, first + j])
            if at >= 0:
                spots[X, at] = xyz[poi, 0]
    return features


@kernel
def _spots(own: Ints, weights: Floats, xyz: Doubles) -> Floats:
    """A column for each of a person's places, padded to whole vectors with NaN positions."""
    spots = np.zeros((PENALTY + 1, -(-len(own) // LANES) * LANES), np.float32)
    spots[X] = np.nan
    whole, heaviest = weights.sum(), weights.max() if len(own) else 0
    for i, place in enumerate(own):
        spots[X, i], spots[Y, i], spots[Z, i] = xyz[place, 0], xyz[place, 1], xyz[place, 2]
        spots[EVENLY, i], spots[BY_VISITS, i] = 1 / len(own), weights[i] / whole
        spots[PENALTY, i] = FAR_KM**2 * (weights[i] < heaviest)
    return spots


@helper
def _near(spots: Floats, point: Doubles, features: Floats) -> None:
    line, far = spots.shape[1], splat(FAR_KM**2)
    nearest = favourite = far
    p0 = p1 = p2 = p3 = v0 = v1 = v2 = v3 = splat(0)
    for at in range(0, line, LANES):
        square = splat(0)
        for axis in (X, Y, Z):
            gap = load(spots, axis * line + at) - splat(point[axis])
            square += gap * gap
        square = minimum(
            square * splat(EARTH_RADIUS_KM**2), far
        )  # a place without a position counts as farthest
        nearest = minimum(square, nearest)
        favourite = minimum(maximum(square, load(spots, PENALTY * line + at)), favourite)
        evenly, share = load(spots, EVENLY * line + at), load(spots, BY_VISITS * line + at)
        k0, k1, k2, k3 = _cauchy(square, 0), _cauchy(square, 1), _cauchy(square, 2), _cauchy(square, 3)
        p0, p1, p2, p3 = p0 + evenly * k0, p1 + evenly * k1, p2 + evenly * k2, p3 + evenly * k3
        v0, v1, v2, v3 = v0 + share * k0, v1 + share * k1, v2 + share * k2, v3 + share * k3
    for k, squares in enumerate((nearest, favourite)):
        features[k] = np.sqrt(-greatest(splat(0) - squares))
    for k, sums in enumerate((p0, p1, p2, p3, v0, v1, v2, v3)):
        features[FIRST_KERNEL + k] = total(sums)


@inline
def _cauchy(square: Vector, k: int) -> Vector:
    width = splat(WIDTHS_KM[k] ** 2)
    return width / (width + square)


@helper
def _length(vector: Floats) -> float:
    return np.sqrt(dot(vector, vector)) + np.float32(1e-6)


@kernel
def filtered(places: Rows, candidates: Candidates, spectrum: Floats, rarity: Floats) -> Floats:
    """FILTERED × candidates: the person's places passed through the filter, cut off at several ranks."""
    features = np.empty((N_FILTERED, candidates.offset[-1]), np.float32)
    rank = spectrum.shape[1]
    for q in range(len(candidates.start)):
        taste, favourites = np.zeros(rank, np.float32), np.zeros(rank, np.float32)
        for entry in range(places.indptr[q], places.indptr[q + 1]):
            prefetch_row(spectrum, places.indices[min(entry + AHEAD, len(places.indices) - 1)])
            vector, weight = spectrum[places.indices[entry]], rarity[places.indices[entry]]
            by_visits = weight * places.values[entry]
            for r in range(rank):
                taste[r] += weight * vector[r]
                favourites[r] += by_visits * vector[r]
        length, favourites_length = _length(taste), _length(favourites)
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            at = candidates.start[q] + pair - candidates.offset[q]
            prefetch_row(spectrum, candidates.poi[min(at + AHEAD, len(candidates.poi) - 1)])
            poi = candidates.poi[at]
            vector, passed, low = spectrum[poi], np.float32(0), 0
            for band in range(BANDS):
                high = rank >> (BANDS - 1 - band)
                passed += dot(taste[low:high], vector[low:high]) / length
                features[band, pair], low = passed / rarity[poi], high
            features[NORM, pair] = norm = _length(vector)
            features[COSINE, pair] = passed / norm
            features[FAVOURITES, pair] = dot(favourites, vector) / favourites_length / rarity[poi]
    return features
