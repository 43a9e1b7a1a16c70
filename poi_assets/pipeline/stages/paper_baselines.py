"""USG, LBSNRank and LFBCA: the models that the MAPS paper compares with."""

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.models.baselines.lbsnrank import LbsnRank, LbsnRankSettings, PlaceRanks, fit_lbsnrank
from poi_assets.models.baselines.lfbca import Lfbca, LfbcaSettings, UserGraph, fit_lfbca
from poi_assets.models.baselines.usg import DistanceLaw, Usg, UsgSettings, fit_usg
from poi_assets.pipeline.planning.stage import Notes, register, stage


def describe_usg(law: DistanceLaw) -> Notes:
    return Notes({"distance_exponent": law.exponent})


@stage(group="baselines", asset="baseline_models", describe=describe_usg)
def usg(settings: UsgSettings, data: Dataset) -> DistanceLaw:
    """The power law of the distances between one user's places."""
    return fit_usg(data, settings)


def describe_lbsnrank(ranks: PlaceRanks) -> Notes:
    return Notes({"slots": len(ranks.rank), "sweeps": ranks.sweeps})


def place_ranks_sum_to_1(ranks: PlaceRanks) -> bool:
    """Over all hours, the users hand the whole of their PageRank on to places."""
    return bool(np.isclose(ranks.rank[0].sum(dtype=np.float64), 1))


@stage(group="baselines", asset="baseline_models", describe=describe_lbsnrank, checks=[place_ranks_sum_to_1])
def lbsnrank(settings: LbsnRankSettings, data: Dataset) -> PlaceRanks:
    """Users' PageRanks in each time slot, passed on to places."""
    return fit_lbsnrank(data, settings)


def describe_lfbca(graph: UserGraph) -> Notes:
    sizes = graph.edges.sizes
    return Notes({"edges": int(sizes.sum()), "isolated_users": int((sizes == 0).sum())})


@stage(group="baselines", asset="baseline_models", describe=describe_lfbca)
def lfbca(settings: LfbcaSettings, data: Dataset) -> UserGraph:
    """The graph of friends and similar users."""
    return fit_lfbca(data, settings)


register("usg", Usg, baseline=True)
register("lbsnrank", LbsnRank, baseline=True)
register("lfbca", Lfbca, baseline=True)
