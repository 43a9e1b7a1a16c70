"""Look-ups between the user's own ids and names and a fit's indices."""

import math
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.errors import NotFound
from poi_assets.kernels import Bools, Ints, Rows

PLACE_COLUMNS = {
    "poi_id": pl.String,
    "name": pl.String,
    "category": pl.String,
    "lat": pl.Float64,
    "lon": pl.Float64,
}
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
        self.places = data.pois.select(*PLACE_COLUMNS).rechunk()
        self.place_row = lru_cache(ROWS_CACHED)(partial(_place_row, self.places))
        """A place's columns in a list, and its unit vector."""
        self._members: dict[str, Ints] = {}

    def warm(self) -> None:
        """Build every index now."""
        _ = self.users, self.pois, self.labels, self._pois_by_kind, self.main_zone, self.has_tags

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

    @cached_property
    def _kinds(self) -> pl.DataFrame:
        """One row per distinct category and path, with its POIs."""
        places = self.data.pois.select("category", "category_path").with_row_index("poi")
        return places.group_by("category", "category_path", maintain_order=True).agg("poi")

    @cached_property
    def _pois_by_kind(self) -> Rows:
        kinds = self._kinds.with_row_index("kind").select("kind", "poi").explode("poi").drop_nulls()
        return Rows.from_pairs(kinds["kind"], kinds["poi"], len(self._kinds))

    @cached_property
    def labels(self) -> dict[str, tuple[str, list[int]]]:
        """For each case-folded category, level and whole path: how it is written, and the kinds it covers."""
        labels: dict[str, tuple[str, list[int]]] = {}
        for kind, (category, path) in enumerate(self._kinds.drop("poi").iter_rows()):
            levels = [level.strip() for level in (path or "").split(">")]
            prefixes = [">".join(levels[:end]) for end in range(2, len(levels) + 1)]
            spellings = {label.casefold(): label for label in [*prefixes, *levels, category] if label}
            for key, label in spellings.items():
                labels.setdefault(key, (label, []))[1].append(kind)
        return labels

    def in_category(self, category: str, hidden: Bools) -> Ints:
        """The POIs under a category or a level of a path, ascending. Suggestions leave out hidden places."""
        key = ">".join(level.strip() for level in category.split(">")).casefold()
        if key not in self.labels:
            known = {label.casefold(): label for label in self.categories(hidden)}
            close = [known[match] for match in get_close_matches(key[:100], known)]
            hint = f" Did you mean {' or '.join(close)}?" if close else ""
            raise NotFound(f"No place has the category {category[:100]!r}.{hint}")
        if key not in self._members:
            kinds = np.array(self.labels[key][1], np.int32)
            self._members[key] = np.sort(self._pois_by_kind.take(kinds).indices)
        return self._members[key]

    def categories(self, hidden: Bools) -> list[str]:
        """The categories and levels that have a place which is not hidden."""
        shown = self._pois_by_kind.keep(~hidden[self._pois_by_kind.indices]).sizes > 0
        labels = (label for label, kinds in self.labels.values() if ">" not in label and shown[kinds].any())
        return sorted(labels, key=str.casefold)


def no_place(poi_id: str) -> NotFound:
    return NotFound(f"No place has the id {poi_id[:100]!r}. A new place is known after the next `poi run`.")
