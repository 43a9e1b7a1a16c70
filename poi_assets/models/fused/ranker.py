"""Training the fused ranker on validation visits, over signals that were computed without them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from poi_assets.data.dataset import Validation
from poi_assets.kernels import pointers
from poi_assets.models.base import Pooling
from poi_assets.models.base.labelled import LabelledQueries, label_queries
from poi_assets.models.fused.ablation import best_single_model, measure_ablation
from poi_assets.models.fused.ensemble import MISSES_KEPT, Ensemble, Examples, fit_ensemble
from poi_assets.models.fused.features import Sources
from poi_assets.models.fused.settings import FusedSettings
from poi_assets.threads import in_threads

FEWEST_LABELS = 60
"""An ensemble needs this many true places among its candidates."""


@dataclass(frozen=True)
class FusedRanker:
    """What ranks each kind of query: an ensemble, or the name of the single model that stands in for it."""

    settings: FusedSettings
    new_places: Ensemble | str
    any_place: Ensemble | str | None
    """None where nobody goes back to a place in the validation part."""
    labels: dict[str, int]
    """The true places that each had to learn from."""
    notices: list[str]
    ablation: pl.DataFrame
    """task, family, metric, value"""
    candidate_recall: pl.DataFrame
    """task, recall, candidates"""


def examples(
    sources: Sources, labelled: LabelledQueries, settings: FusedSettings, pooling: Pooling
) -> Examples:
    """Queries whose shortlist holds no true place teach nothing about order, and are left out."""

    def describe(numbered: tuple[int, LabelledQueries]) -> tuple[np.ndarray, ...]:
        number, block = numbered
        pairs = sources.walk(block.queries, *pooling(block.queries), settings.candidates)
        true, query = block.are_true(pairs.candidates), pairs.candidates.query
        useful = np.bincount(query[true], minlength=len(block.queries)) > 0
        drawn = np.random.default_rng([settings.seed, number]).random(len(true)) < MISSES_KEPT
        kept = useful[query] & (true | drawn)
        pairs = pairs.keep(kept)
        # Between counting every place alike, as precision does, and every person alike, as recall does.
        labels = true[kept] / np.sqrt(block.truth.sizes[query[kept]], dtype=np.float32)
        return pairs.features().T.copy(), labels, np.diff(pairs.candidates.offset)[useful]

    blocks = labelled.sample(settings.queries, settings.seed).blocks()
    parts = zip(*in_threads(describe, list(enumerate(blocks)), "examples"), strict=True)
    features, labels, sizes = map(np.concatenate, parts)
    return Examples(features, labels, pointers(sizes))


def fit_ranker(
    settings: FusedSettings, sources: Sources, validation: Validation, pooling: Pooling
) -> FusedRanker:
    """One ensemble for new places and one for any place. The tuning users' visits only measure them."""
    data, training = sources.data, validation.checkins.filter(~pl.col("tuning"))
    labels, notices = {}, []

    def learn(name: str, revisits: bool) -> Ensemble | str:
        labelled = label_queries(data, training, revisits=revisits, timed=(False, True))
        found = examples(sources, labelled, settings, pooling) if len(labelled.queries) else None
        labels[name] = 0 if found is None else int(np.count_nonzero(found.labels))
        if found is not None and labels[name] >= FEWEST_LABELS and not found.labels.all():
            return fit_ensemble(found, settings)
        best = best_single_model(sources, labelled, pooling)
        notices.append(
            f"Too little validation data to train the fused ranker for {name.replace('_', ' ')}: "
            f"`fused` answers as `{best}`, the best single model on that data."
        )
        return best

    user, poi = training["user"].to_numpy(), training["poi"].to_numpy()
    returns = data.has_times or data.visits.holds(user[user >= 0], poi[user >= 0]).any()
    new_places, any_place = learn("new_places", False), learn("any_place", True) if returns else None
    tuning = validation.checkins.filter("tuning")
    measured = measure_ablation(sources, new_places, any_place, tuning, settings, pooling)
    return FusedRanker(settings, new_places, any_place, labels, notices, *measured)
