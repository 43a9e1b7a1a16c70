"""Matching people to places that nobody has visited, by the places' words and positions alone."""

from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Doubles, Floats, Ints, Rows, entries, kernel, pointers
from poi_assets.kernels.sparse import unweighted
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.models.base import Candidates

CELL_KM = 2.0
"""A person's area is the grid cells of this size that hold one of their places."""
MOST_CANDIDATES = 2000
"""Once a person's most frequented cells hold this many new places, their other cells are left out."""
LABEL_LISTS = (
    pl.concat_list("category"),
    pl.col("category_path").fill_null("").str.split(">"),
    pl.col("tags").fill_null([]),
)
"""A place's category, the levels of its path, and its tags."""


@kernel
def _matches(taste: Rows, labels: Rows, candidates: Candidates, width: int) -> Floats:
    start, offset, poi = candidates
    sums, counts = np.zeros(offset[-1], np.float32), np.zeros(width, np.float32)
    for q in range(len(start)):
        for own in entries(taste, q):
            for entry in range(labels.indptr[own], labels.indptr[own + 1]):
                counts[labels.indices[entry]] += 1
        for j in range(offset[q + 1] - offset[q]):
            place = poi[start[q] + j]
            for entry in range(labels.indptr[place], labels.indptr[place + 1]):
                sums[offset[q] + j] += np.sqrt(counts[labels.indices[entry]]) * labels.values[entry]
        for own in entries(taste, q):
            for entry in range(labels.indptr[own], labels.indptr[own + 1]):
                counts[labels.indices[entry]] = 0
    return sums


class NewPlaces:
    def __init__(self, data: Dataset, pois: pl.DataFrame, xyz: Doubles) -> None:
        self._pois, self._xyz = pois, xyz
        self.is_new = np.append(data.visitor_counts == 0, np.ones(len(pois) - data.n_pois, np.bool_))
        self.any = bool(self.is_new.any())
        self.ties = np.zeros((1, len(pois)), np.float32)
        """Of two equal matches, neither is preferred."""

    def _numbered(self, pairs: pl.DataFrame) -> tuple[Rows, int]:
        """POI × key for those keys of the (poi, key) pairs that a new place has, and their number."""
        keys = pairs["key"].filter(self.is_new[pairs["poi"]]).unique().sort().to_frame().with_row_index()
        kept = pairs.join(keys, "key")
        return unweighted(Rows.from_pairs(kept["poi"], kept["index"], len(self.is_new))), len(keys)

    @cached_property
    def _labels(self) -> tuple[Rows, int]:
        """POI × label, where a rarer label weighs more, and the number of labels."""
        listed = (
            self._pois.select(key=labels).with_row_index("poi").explode("key") for labels in LABEL_LISTS
        )
        pairs = pl.concat(listed).filter(pl.col("key") != "")
        labels, width = self._numbered(pairs.with_columns(pl.col("key").str.to_lowercase().hash()))
        rarity = np.log1p(len(self.is_new) / np.bincount(labels.indices))
        weights = rarity[labels.indices] ** 2 / np.sqrt(labels.sizes)[labels.owners]
        return labels._replace(values=weights.astype(np.float32)), width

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
        own = cell_of.take(taste.indices)
        cells = Rows.from_pairs(taste.owners[own.owners], own.indices, taste.height)
        busiest = cells.indices[np.lexsort((-cells.values, cells.owners))]
        before = pointers(in_cell.indptr[busiest + 1] - in_cell.indptr[busiest])
        kept = before[:-1] - before[cells.indptr[cells.owners]] < MOST_CANDIDATES
        found = in_cell.take(busiest[kept])
        return Candidates.separate(found.indptr[pointers(kept)[cells.indptr]], found.indices)

    def among(self, places: Ints, queries: int) -> Candidates:
        return Candidates.shared(places[self.is_new[places]], queries)

    def match(self, taste: Rows, candidates: Candidates) -> Floats:
        """How many of the person's places share each label of a new place, summed by the labels' rarity."""
        labels, width = self._labels
        return _matches(taste, labels, candidates, width)
