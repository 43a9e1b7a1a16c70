"""Matching people to places that nobody has visited, by the places' words and positions alone."""

from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Doubles, Floats, Ints, Rows, entries, kernel
from poi_assets.kernels.sparse import unweighted
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.models.base import Candidates

CELL_KM = 2.0
"""A person's area is the grid cells of this size that hold one of their places."""
LABEL_LISTS = (
    pl.concat_list("category"),
    pl.col("category_path").fill_null("").str.split(">"),
    pl.col("tags").fill_null([]),
)
"""A place's category, the levels of its path, and its tags."""


def _product(left: Rows, right: Rows) -> Rows:
    """Where the entries of `left` lead through `right`, and by how many ways."""
    reached = right.take(left.indices)
    return Rows.from_pairs(left.owners[reached.owners], reached.indices, left.height)


@kernel
def _sparse_dots(left: Rows, right: Rows, candidates: Candidates, width: int) -> Floats:
    """Σ left[query, key] · right[poi, key] for each candidate, in any order."""
    start, offset, poi = candidates
    sums, weights = np.zeros(offset[-1], np.float32), np.zeros(width, np.float32)
    for q in range(len(start)):
        for entry in range(left.indptr[q], left.indptr[q + 1]):
            weights[left.indices[entry]] = left.values[entry]
        for j in range(offset[q + 1] - offset[q]):
            place = poi[start[q] + j]
            for entry in range(right.indptr[place], right.indptr[place + 1]):
                sums[offset[q] + j] += weights[right.indices[entry]] * right.values[entry]
        for key in entries(left, q):
            weights[key] = 0
    return sums


class NewPlaces:
    def __init__(self, data: Dataset, pois: pl.DataFrame, xyz: Doubles) -> None:
        self._pois, self._xyz = pois, xyz
        self.is_new = np.append(data.visitor_counts == 0, np.ones(len(pois) - data.n_pois, np.bool_))
        self.any = bool(self.is_new.any())

    def _numbered(self, pairs: pl.DataFrame) -> tuple[Rows, int]:
        """POI × key for those keys of the (poi, key) pairs that a new place has, and their number."""
        keys = pairs["key"].filter(self.is_new[pairs["poi"]]).unique().sort().to_frame().with_row_index()
        kept = pairs.join(keys, "key")
        return unweighted(Rows.from_pairs(kept["poi"], kept["index"], len(self.is_new))), len(keys)

    @cached_property
    def _labels(self) -> tuple[Rows, Rows, int]:
        """POI × label; the same with a new place's weights, higher for a rarer label; and their width."""
        listed = (
            self._pois.select(key=labels).with_row_index("poi").explode("key") for labels in LABEL_LISTS
        )
        pairs = pl.concat(listed).filter(pl.col("key") != "")
        labels, width = self._numbered(pairs.with_columns(pl.col("key").str.to_lowercase().hash()))
        rarity = np.log1p(len(self.is_new) / np.bincount(labels.indices))
        weights = rarity[labels.indices] ** 2 / np.sqrt(labels.sizes)[labels.owners]
        return labels, labels._replace(values=weights.astype(np.float32)), width

    @cached_property
    def _cells(self) -> tuple[Rows, Rows]:
        """POI × cell and cell × new place. Places without a position share one cell."""
        x, y, z = (np.nan_to_num(self._xyz + 1) * (EARTH_RADIUS_KM / CELL_KM)).astype(np.int64).T
        cells, width = self._numbered(pl.DataFrame({"key": x << 40 | y << 20 | z}).with_row_index("poi"))
        new = self.is_new[cells.owners]
        return cells, Rows.from_pairs(cells.indices[new], cells.owners[new], width)

    def around(self, taste: Rows) -> Candidates:
        """The new places in each person's area, cell by cell: neither `match` nor `select` needs an order."""
        cell_of, in_cell = self._cells
        cells = _product(taste, cell_of)
        found = in_cell.take(cells.indices)
        return Candidates.separate(found.indptr[cells.indptr], found.indices)

    def among(self, places: Ints, queries: int) -> Candidates:
        return Candidates.shared(places[self.is_new[places]], queries)

    def match(self, taste: Rows, candidates: Candidates) -> Floats:
        """How many of the person's places share each label of a new place, summed by the labels' rarity."""
        labels, weighted, width = self._labels
        interests = _product(taste, labels)
        return _sparse_dots(interests._replace(values=np.sqrt(interests.values)), weighted, candidates, width)
