"""How close candidates lie to a person's places: on the map, and under the low-pass graph filter."""

import numpy as np

from poi_assets.arrays import Doubles, Floats, Rows
from poi_assets.data.geo import EARTH_RADIUS_KM
from poi_assets.models.base import Candidates
from poi_assets.models.fused.kernels import helper, kernel, unordered
from poi_assets.models.simd import AHEAD, ask_for

WIDTHS_KM = (0.08, 0.4, 2.0, 15.0)
FAR_KM = 20_000.0
NEARNESS = (
    "nearest_km",
    "favourite_km",
    *(f"{weighting}_within_{km:g}_km" for weighting in ("places", "visits") for km in WIDTHS_KM),
)
N_NEARNESS = len(NEARNESS)
BANDS = 4
FILTERED = (*(f"low_pass_{band}" for band in range(BANDS)), "low_pass_cosine", "low_pass_favourites")


@kernel
def nearness(places: Rows, candidates: Candidates, xyz: Doubles) -> Floats:
    """NEARNESS × candidates: distances to the person's other places, and Cauchy kernels around them."""
    features = np.zeros((N_NEARNESS, candidates.offset[-1]), np.float32)
    for q in range(len(candidates.start)):
        first, last = candidates.offset[q], candidates.offset[q + 1]
        pois = candidates.poi[candidates.start[q] : candidates.start[q] + last - first]
        positions = np.empty((3, len(pois)), np.float32)
        x, y, z = positions[0], positions[1], positions[2]
        for j, poi in enumerate(pois):
            x[j], y[j], z[j] = xyz[poi, 0], xyz[poi, 1], xyz[poi, 2]
        squares, far = np.empty(len(pois), np.float32), np.float32(FAR_KM**2)
        nearest, favourite = features[0, first:last], features[1, first:last]
        nearest[:] = favourite[:] = far
        weights = places.values[places.indptr[q] : places.indptr[q + 1]]
        total, heaviest = weights.sum(), np.float32(0)
        for i, place in enumerate(places.indices[places.indptr[q] : places.indptr[q + 1]]):
            a, b, c = np.float32(xyz[place, 0]), np.float32(xyz[place, 1]), np.float32(xyz[place, 2])
            for j in range(len(pois)):
                square = ((x[j] - a) ** 2 + (y[j] - b) ** 2 + (z[j] - c) ** 2) * np.float32(
                    EARTH_RADIUS_KM**2
                )
                squares[j] = square if (square < far) & (pois[j] != place) else far  # NaN is far too
                nearest[j] = min(nearest[j], squares[j])
            if weights[i] >= heaviest:
                for j in range(len(pois)):
                    favourite[j] = squares[j] if weights[i] > heaviest else min(favourite[j], squares[j])
                heaviest = weights[i]
            evenly, share = np.float32(1 / len(weights)), weights[i] / total
            for k, km in enumerate(WIDTHS_KM):
                by_places, by_visits = (
                    features[2 + k, first:last],
                    features[2 + len(WIDTHS_KM) + k, first:last],
                )
                width = np.float32(km * km)
                for j in range(len(pois)):
                    kernel = width / (width + squares[j])
                    by_places[j] += evenly * kernel
                    by_visits[j] += share * kernel
        for j in range(len(pois)):
            nearest[j], favourite[j] = np.sqrt(nearest[j]), np.sqrt(favourite[j])
    return features


@unordered
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for r in range(len(left)):
        total += left[r] * right[r]
    return total


@helper
def _length(vector: Floats) -> float:
    return np.sqrt(_dot(vector, vector)) + np.float32(1e-6)


@kernel
def filtered(places: Rows, candidates: Candidates, spectrum: Floats, rarity: Floats) -> Floats:
    """FILTERED × candidates: the person's places passed through the filter, cut off at several ranks."""
    features = np.empty((BANDS + 2, candidates.offset[-1]), np.float32)
    rank = spectrum.shape[1]
    for q in range(len(candidates.start)):
        taste, favourites = np.zeros(rank, np.float32), np.zeros(rank, np.float32)
        for entry in range(places.indptr[q], places.indptr[q + 1]):
            ask_for(spectrum, places.indices[min(entry + AHEAD, len(places.indices) - 1)])
            vector, weight = spectrum[places.indices[entry]], rarity[places.indices[entry]]
            fondness = weight * places.values[entry]
            for r in range(rank):
                taste[r] += weight * vector[r]
                favourites[r] += fondness * vector[r]
        length, favourites_length = _length(taste), _length(favourites)
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            at = candidates.start[q] + pair - candidates.offset[q]
            ask_for(spectrum, candidates.poi[min(at + AHEAD, len(candidates.poi) - 1)])
            poi = candidates.poi[at]
            vector, total, low = spectrum[poi], np.float32(0), 0
            for band in range(BANDS):
                high = rank >> (BANDS - 1 - band)
                total += _dot(taste[low:high], vector[low:high]) / length
                features[band, pair], low = total / rarity[poi], high
            features[BANDS, pair] = total / _length(vector)
            features[BANDS + 1, pair] = _dot(favourites, vector) / favourites_length / rarity[poi]
    return features
