"""The places as a list needs them: those of a fit, as they are now, and then any added since."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Bools, Doubles, Ints, listed_in
from poi_assets.kernels.sphere import distance_km, unit_vectors
from poi_assets.ranking.new_places import NewPlaces
from poi_assets.ranking.pool import within


@dataclass(frozen=True, eq=False)
class Catalogue:
    data: Dataset
    pois: pl.DataFrame
    """The rows of `data.pois` come first. No model can score those after them."""
    changed: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """The rows that differ from the fit's, or are new, ascending."""

    @cached_property
    def xyz(self) -> Doubles:
        return unit_vectors(self.pois["lat"], self.pois["lon"]) if len(self.changed) else self.data.xyz

    @cached_property
    def words(self) -> pl.DataFrame:
        """category, category_path, tags. In one chunk, since Polars would join the chunks at each look-up."""
        return self.pois.select("category", "category_path", "tags").rechunk()

    @cached_property
    def recommendable(self) -> Bools:
        return self.pois["recommendable"].to_numpy(writable=True)

    @cached_property
    def keys(self) -> tuple[np.ndarray, np.ndarray]:
        """A number for each place's brand, and one for its category; 0 for none."""
        return self.pois["brand_key"].to_numpy(writable=True), self.pois["category_key"].to_numpy(
            writable=True
        )

    @cached_property
    def new_places(self) -> NewPlaces:
        return NewPlaces(self.data, self.pois, self.xyz)

    def within(self, point: Doubles, km: float) -> Ints:
        """The places within a great-circle distance of a unit vector, ascending."""
        fitted = within(self.data, point, km)
        if not len(self.changed):
            return fitted
        changed = self.changed[distance_km(self.xyz[self.changed], point) <= km]
        return np.sort(np.concatenate([fitted[~listed_in(self.changed, fitted)], changed]))
