"""What the catalogue says of its places now: names, positions, categories, tags and hours."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.data.recommendable import recommendable
from poi_assets.errors import NotFound
from poi_assets.kernels import Bools, Ints, Rows
from poi_assets.ranking.catalogue import Catalogue
from poi_assets.serving.lists.timetable import Timetable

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


def _label(category: str) -> str:
    return ">".join(level.strip() for level in category.split(">")).casefold()


def updated_catalogue(data: Dataset, changes: pl.DataFrame) -> Catalogue:
    """The fit's places with these rows in place of their own. Rows with other ids are added."""
    if changes.is_empty():
        return Catalogue(data, data.pois)
    changes = changes.with_columns(recommendable(changes, data.lists))
    fitted = data.pois.select("poi_id", poi=pl.int_range(pl.len(), dtype=pl.Int32))
    position = changes.select("poi_id").join(fitted, on="poi_id", how="left", maintain_order="left")["poi"]
    added = position.is_null()
    poi = position.fill_null(added.cum_sum().cast(pl.Int32) + data.n_pois - 1).to_numpy()
    source = np.arange(data.n_pois + position.null_count())
    source[poi] = data.n_pois + np.arange(len(poi))
    return Catalogue(data, pl.concat([data.pois, changes], how="diagonal_relaxed")[source], np.sort(poi))


class Descriptions:
    """Each index is built on first use, so that a one-off query pays only for those it needs."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.pois = catalogue, catalogue.pois
        self.places = self.pois.select(*PLACE_COLUMNS).rechunk()
        self.place_row = lru_cache(ROWS_CACHED)(self._place_row)
        """A place's columns in a list, and its unit vector."""
        self._members: dict[str, Ints] = {}

    def warm(self) -> None:
        """Build the indexes that most queries use."""
        _ = self.labels, self._pois_by_kind, self.has_tags, self.timetable

    def _place_row(self, place: int) -> tuple[dict[str, Any], Vector | None]:
        row = dict(zip(PLACE_COLUMNS, self.places.row(place), strict=True))
        return row, None if row["lat"] is None else unit_vector(row["lat"], row["lon"])

    @cached_property
    def added(self) -> dict[str, int]:
        """The places that the fit lacks, by id."""
        first = self.catalogue.data.n_pois
        return {poi_id: poi for poi, poi_id in enumerate(self.pois["poi_id"][first:], first)}

    @cached_property
    def timetable(self) -> Timetable:
        return Timetable(self.pois)

    @cached_property
    def has_tags(self) -> bool:
        return bool(self.pois["tags"].list.len().max())

    @cached_property
    def _tagged(self) -> tuple[dict[str, int], Rows]:
        """A row for each tag in lower case, and tag × POI."""
        pairs = self.pois.select("tags").with_row_index("poi").explode("tags").drop_nulls()
        tags = pairs["tags"].str.to_lowercase()
        names = tags.unique().sort()
        rows = Rows.from_pairs(tags.rank("dense") - 1, pairs["poi"], len(names))
        return {name: row for row, name in enumerate(names)}, rows

    def with_tags(self, tags: Iterable[str], hidden: Bools) -> Ints:
        """The POIs with any of these tags, ascending."""
        row_of, rows = self._tagged
        found = []
        for tag in tags:
            found.append(rows.take(np.array([row_of.get(tag.strip().lower(), -1)], np.int32)).indices)
            if hidden[found[-1]].all():
                raise NotFound(f"No place has the tag {tag[:100]!r}.")
        return np.unique(np.concatenate(found))

    @cached_property
    def _kinds(self) -> pl.DataFrame:
        """One row per distinct category and path, with its POIs."""
        places = self.pois.select("category", "category_path").with_row_index("poi")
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

    def in_categories(self, categories: list[str], hidden: Bools) -> Ints:
        """The POIs under any of these categories or levels of a path, ascending."""
        found = [self._in_category(category, hidden) for category in categories]
        return found[0] if len(found) == 1 else np.unique(np.concatenate(found))

    def has_category(self, category: str) -> bool:
        return _label(category) in self.labels

    def _in_category(self, category: str, hidden: Bools) -> Ints:
        """Suggestions for a mistyped one leave out hidden places."""
        if (key := _label(category)) not in self.labels:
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
