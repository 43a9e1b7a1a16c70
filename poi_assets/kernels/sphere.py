"""Positions as 3-D unit vectors, for which the poles and the date line are nothing special."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from poi_assets.kernels.arrays import Doubles

EARTH_RADIUS_KM = 6371.0088


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> Doubles:
    """One (x, y, z) per position in degrees; NaN where there is none."""
    phi, lam = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def chord(km: float) -> float:
    """The straight line between unit vectors that lie `km` apart on a great circle."""
    return 2 * float(np.sin(min(km / EARTH_RADIUS_KM, np.pi) / 2))


def chord_to_km(length: Any) -> Any:
    """The inverse of `chord`, for one length or an array."""
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(length / 2, 1))


def distance_km(a: Doubles, b: Doubles) -> Doubles:
    """Great-circle distances between unit vectors."""
    return chord_to_km(np.sqrt(((a - b) ** 2).sum(axis=-1)))
