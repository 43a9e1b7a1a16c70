"""Word of mouth: each POI's popularity P̂ within its region."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.kernels import Floats
from poi_assets.store.sql import connect, statement


@dataclass(frozen=True)
class PopularityScores:
    score: Floats
    """P̂ per POI, from 0 to 1."""
    table: pl.LazyFrame
    """poi_id, score"""


def score_popularity(data: Dataset) -> PopularityScores:
    checkins = np.bincount(data.visits.indices, data.visits.values, data.n_pois)
    pois = pl.DataFrame(
        {"region": data.region, "people": data.visitor_counts.astype(np.int64), "checkins": checkins}
    )
    with connect() as db:
        db.register("pois", pois.with_row_index("poi"))
        scores = db.sql(statement("popularity/scores")).pl()["score"]
    return PopularityScores(scores.to_numpy(writable=True), data.pois.select("poi_id", scores).lazy())
