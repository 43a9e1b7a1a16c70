"""MAPS, CLM and SLM."""

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.models.maps.model import Clm, Maps, MapsRanks, MapsSettings, Slm, fit_maps
from poi_assets.models.maps.ranks import TOLERANCE
from poi_assets.pipeline.planning.stage import Notes, register, stage


def describe(ranks: MapsRanks, data: Dataset) -> Notes:
    rows = ranks.by_slot.visits
    visits = np.bincount(rows.owners, rows.values, rows.height).reshape(len(ranks.slots), -1)
    slots = pl.DataFrame(
        {
            "slot": ranks.slots,
            "visits": visits.sum(axis=1).round().astype(np.int64),
            "users": np.count_nonzero(visits, axis=1),
            "mean_category_rank": ranks.category_rank.mean(axis=1),
            "mean_spatial_rank": ranks.spatial_rank.mean(axis=1),
        }
    )
    metrics = {
        "slots": len(ranks.slots),
        "sweeps": len(ranks.errors),
        "rank_error": ranks.errors[-1],
        "mean_neighbours": 2 * ranks.neighbour_pairs / data.n_pois,
    }
    return Notes(metrics, curves={"rank_error_by_sweep": ranks.errors}, previews={"slots": slots})


def ranks_converged(ranks: MapsRanks) -> bool:
    """The spatial ranks are within 1e-9 of their fixed point, and every rank is finite and not negative."""
    return ranks.errors[-1] <= TOLERANCE and bool(np.isfinite(ranks.rank).all() and ranks.rank.min() >= 0)


@stage(group="maps", describe=describe, checks=[ranks_converged])
def maps_ranks(settings: MapsSettings, data: Dataset) -> MapsRanks:
    """Categorical and spatial PageRanks of every place, and each person's visits, per time slot."""
    return fit_maps(data, settings)


register("maps", Maps)
register("clm", Clm)
register("slm", Slm)
