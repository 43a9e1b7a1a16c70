"""A sequential model: where people went soon after each of the person's last few places."""

import numpy as np
import polars as pl
from pydantic import Field
from scipy.sparse import csr_array

from poi_assets.plugins import Plugin, Settings, Unsupported


class Sequential(Plugin):
    class Settings(Settings):
        search = {"window": (1, 10), "decay": (0.1, 1.0)}

        window: int = Field(3, ge=1, le=50)
        decay: float = Field(0.5, gt=0, le=1)

    def fit(self, data):
        if not data.has_times:
            raise Unsupported("the check-ins have no times, so they have no order")
        moves = csr_array((data.n_pois, data.n_pois))
        for gap in range(self.settings.window):
            pairs = data.checkins.select("user", "poi", later=pl.col("poi").shift(-1 - gap).over("user"))
            _, first, later = pairs.drop_nulls().unique().to_numpy().T  # each person counts once
            moves += self.settings.decay**gap * csr_array((np.ones(len(first)), (first, later)), moves.shape)
        return {"moves": moves / np.maximum(moves.sum(axis=1), 1)[:, None]}

    def score(self, fitted, queries, pois):
        age = pl.int_range(pl.len()).reverse().over("query")
        recent = queries.checkins.with_columns(age=age).filter(pl.col("age") < self.settings.window)
        weights = self.settings.decay ** recent["age"].to_numpy()
        shape = len(queries), fitted["moves"].shape[0]
        return (csr_array((weights, (recent["query"], recent["poi"])), shape) @ fitted["moves"])[:, pois]
