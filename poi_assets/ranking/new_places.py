"""Matching people to places that nobody has visited, by the places' words and positions alone."""

from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Doubles, Floats, Ints, Rows
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.models.base import Candidates
from poi_assets.models.base.scoring import weighted_row_sums

CELL_KM = 2.0
"""A person's area is the grid cells of this size that hold one of their places."""
LABELS = pl.concat_list(
    pl.col("category"),
    pl.col("category_path").fill_null("").str.split(">"),
    pl.col("tags").fill_null([]),
).list.set_difference([None, ""])
"""A place's category, the levels of its path, and its tags."""


def _product(left: Rows, right: Rows) -> Rows:
    """Where the entries of `left` lead through `right`, and by how many ways."""
    reached = right.take(left.indices)
    return Rows.from_pairs(left.owners[reached.owners], reached.indices, left.height)


class NewPlaces:
    def __init__(self, data: Dataset, pois: pl.DataFrame, xyz: Doubles) -> None:
        self._pois, self._xyz = pois, xyz
        self.is_new = np.append(data.visitor_counts == 0, np.ones(len(pois) - data.n_pois, np.bool_))
        self.any = bool(self.is_new.any())

    def _links(self, poi: np.ndarray, key: np.ndarray) -> tuple[Rows, Rows]:
        """POI × key and key × new place, for the keys that a new place has. A rarer key weighs more."""
        wanted = np.unique(key[self.is_new[poi]])
        kept = np.isin(key, wanted)
        poi, key = poi[kept], wanted.searchsorted(key[kept])
        rarity, new = np.log1p(len(self.is_new) / np.bincount(key)), self.is_new[poi]
        weight = rarity[key[new]] ** 2 / np.sqrt(np.bincount(poi[new])[poi[new]])
        return Rows.from_pairs(poi, key, len(self.is_new)), Rows.from_pairs(
            key[new], poi[new], len(wanted), weight
        )

    @cached_property
    def _labels(self) -> tuple[Rows, Rows]:
        pairs = self._pois.select(label=LABELS).with_row_index("poi").explode("label").drop_nulls()
        return self._links(
            pairs["poi"].to_numpy(), pairs["label"].str.to_lowercase().rank("dense").to_numpy()
        )

    @cached_property
    def _cells(self) -> tuple[Rows, Rows]:
        """Places without a position share one cell."""
        x, y, z = (np.nan_to_num(self._xyz + 1) * (EARTH_RADIUS_KM / CELL_KM)).astype(np.int64).T
        return self._links(np.arange(len(x)), x << 40 | y << 20 | z)

    def around(self, taste: Rows) -> Candidates:
        """The new places in each person's area."""
        cell_of, in_cell = self._cells
        found = _product(_product(taste, cell_of), in_cell)
        return Candidates.separate(found.indptr, found.indices)

    def among(self, places: Ints, queries: int) -> Candidates:
        return Candidates.shared(places[self.is_new[places]], queries)

    def match(self, taste: Rows, candidates: Candidates) -> Floats:
        """How many of the person's places share each label of a new place, summed by the labels' rarity."""
        labels_of, with_label = self._labels
        interests = _product(taste, labels_of)
        return weighted_row_sums(interests._replace(values=np.sqrt(interests.values)), with_label, candidates)
