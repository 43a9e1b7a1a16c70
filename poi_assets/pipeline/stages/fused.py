"""The fused recommender: its signals, and the ranker over them."""

import numpy as np

from poi_assets.data.dataset import Dataset, Validation
from poi_assets.models.fused.ensemble import Ensemble
from poi_assets.models.fused.features import Sources
from poi_assets.models.fused.model import Fused
from poi_assets.models.fused.ranker import FusedRanker, fit_ranker
from poi_assets.models.fused.settings import FusedSettings, SignalSettings
from poi_assets.models.fused.signals import FusionSignals, fit_signals
from poi_assets.pipeline.planning.stage import Notes, register, stage
from poi_assets.ranking.top import first_pool


def describe_signals(signals: FusionSignals) -> Notes:
    return Notes(
        {
            "filter_rank": signals.spectrum.shape[1],
            "similar_pairs": len(signals.graph.similar.indices),
            "same_trip_pairs": len(signals.graph.same_trip.indices),
            "groups": len(signals.groups.people),
        }
    )


def signals_are_finite(signals: FusionSignals) -> bool:
    """The graph filter, the similarities and the places' features are finite."""
    return all(
        np.isfinite(values).all()
        for values in (signals.spectrum, signals.graph.similar.values, signals.place_features)
    )


@stage(group="fused", describe=describe_signals, checks=[signals_are_finite])
def fusion_signals(settings: SignalSettings, data: Dataset) -> FusionSignals:
    """Similar places, a low-pass graph filter, neighbourhoods and timelines."""
    return fit_signals(data, settings)


def describe_ranker(ranker: FusedRanker) -> Notes:
    metrics: dict[str, float] = {f"labels_{name}": count for name, count in ranker.labels.items()}
    metrics |= {f"candidate_recall_{task}": recall for task, recall, _ in ranker.candidate_recall.iter_rows()}
    return Notes(metrics, previews={"ablation": ranker.ablation}, warnings=ranker.notices)


def weights_are_finite(ranker: FusedRanker) -> bool:
    """Every leaf of the trees and every weight of the networks is finite."""
    ensembles = [judge for judge in (ranker.discovery, ranker.next_place) if isinstance(judge, Ensemble)]
    return all(
        np.isfinite(part).all() for one in ensembles for part in (one.trees.leaves, *(one.network or ()))
    )


@stage(group="fused", part="train", describe=describe_ranker, checks=[weights_are_finite])
def fused_ranker(settings: FusedSettings, sources: Sources, validation: Validation) -> FusedRanker:
    """Trees and networks that rank candidates by all the signals, learned from held-out and past visits."""
    return fit_ranker(settings, sources, validation, first_pool)


register("fused", Fused)
