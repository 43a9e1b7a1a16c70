"""Look-ups between the user's own ids and names and a fit's indices."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.errors import NotFound
from poi_assets.kernels import Bools, Doubles, Ints
from poi_assets.kernels.sphere import distance_km, unit_vectors
from poi_assets.ranking.pool import within
from poi_assets.serving.lists.category_index import CategoryIndex

PLACE_COLUMNS = {
    "poi_id": pl.String,
    "name": pl.String,
    "category": pl.String,
    "lat": pl.Float64,
    "lon": pl.Float64,
}
DESCRIPTION = (*PLACE_COLUMNS, "category_path")
"""What follows the catalogue without a refit."""
ROWS_CACHED = 8192

Vector = tuple[float, float, float]


def unit_vector(lat: float, lon: float) -> Vector:
    """`sphere.unit_vectors` for one position, at a tenth of NumPy's cost."""
    phi, lam = math.radians(lat), math.radians(lon)
    return math.cos(phi) * math.cos(lam), math.cos(phi) * math.sin(lam), math.sin(phi)


def _place_row(places: pl.DataFrame, place: int) -> tuple[dict[str, Any], Vector | None]:
    place_row = dict(zip(PLACE_COLUMNS, places.row(place), strict=True))
    return place_row, None if place_row["lat"] is None else unit_vector(place_row["lat"], place_row["lon"])


def _numbered(ids: pl.Series) -> dict[str, int]:
    return dict(zip(ids.to_list(), range(len(ids)), strict=True))


class CatalogueIndex:
    """Each index is built on first use, so that a one-off query pays only for those it needs."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._show(data.pois.select(DESCRIPTION))

    def _show(self, places: pl.DataFrame) -> None:
        elsewhere = [pl.col(axis).ne_missing(self.data.pois[axis]) for axis in ("lat", "lon")]
        moved = places.with_row_index("poi").filter(pl.any_horizontal(elsewhere))
        self._moved = moved["poi"].to_numpy().astype(np.int32), unit_vectors(moved["lat"], moved["lon"])
        self._shown, self._categories = places, CategoryIndex(places)
        self.places = places.select(*PLACE_COLUMNS).rechunk()
        self.place_row = lru_cache(ROWS_CACHED)(partial(_place_row, self.places))
        """A place's columns in a list, and its unit vector."""

    def follow(self, catalogue: pl.DataFrame) -> None:
        """Describe the places as a newer catalogue does. One that it lacks stays as it was fitted."""
        fitted = self.data.pois.select(DESCRIPTION)
        places = fitted.update(catalogue, on="poi_id", include_nulls=True)
        if not places.equals(self._shown):
            self._show(places)

    def warm(self) -> None:
        """Build every index now."""
        _ = self.users, self.pois, self.main_zone, self.has_tags
        self._categories.warm()

    @cached_property
    def users(self) -> dict[str, int]:
        return _numbered(self.data.users["user_id"])

    @cached_property
    def pois(self) -> dict[str, int]:
        return _numbered(self.data.pois["poi_id"])

    @cached_property
    def main_zone(self) -> str | None:
        zones = self.data.pois["timezone"].drop_nulls()
        return zones.mode().sort()[0] if len(zones) else None

    @cached_property
    def has_tags(self) -> bool:
        return bool(self.data.pois["tags"].list.len().max())

    def place(self, poi_id: str) -> int:
        if poi_id not in self.pois:
            raise no_place(poi_id)
        return self.pois[poi_id]

    def ids(self, items: Iterable[str]) -> Iterator[str]:
        """The ids in a list whose items may each hold several, separated by commas."""
        for item in items:
            yield from [item] if item in self.pois else filter(None, map(str.strip, item.split(",")))

    def in_category(self, category: str, hidden: Bools) -> Ints:
        return self._categories.in_category(category, hidden)

    def categories(self, hidden: Bools) -> list[str]:
        return self._categories.categories(hidden)

    def within(self, point: Doubles, km: float) -> Ints:
        """The places that now lie within a distance of a unit vector, ascending."""
        found, (moved, xyz) = within(self.data, point, km), self._moved
        if not len(moved):
            return found
        return np.union1d(
            np.setdiff1d(found, moved, assume_unique=True), moved[distance_km(xyz, point) <= km]
        )


def no_place(poi_id: str) -> NotFound:
    return NotFound(f"No place has the id {poi_id[:100]!r}. A new place is known after the next `poi run`.")
