"""The places under each category, and under each level of a category's path."""

from difflib import get_close_matches
from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.errors import NotFound
from poi_assets.kernels import Bools, Ints, Rows


class CategoryIndex:
    def __init__(self, places: pl.DataFrame) -> None:
        self._places = places.select("category", "category_path")
        self._members: dict[str, Ints] = {}

    def warm(self) -> None:
        _ = self.labels, self._pois_by_kind

    @cached_property
    def _kinds(self) -> pl.DataFrame:
        """One row per distinct category and path, with its POIs."""
        places = self._places.with_row_index("poi")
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
