"""Training the fused ranker: discovery on validation visits, and the next place on replayed history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from poi_assets.data.dataset import Validation
from poi_assets.kernels import pointers
from poi_assets.kernels.chunks import blocks
from poi_assets.models.base import Pooling
from poi_assets.models.base.labelled import BLOCK, LabelledQueries, label_queries
from poi_assets.models.fused import replay
from poi_assets.models.fused.ablation import best_single_model, measure_ablation
from poi_assets.models.fused.ensemble import MISSES_KEPT, Ensemble, Examples, fit_discovery, fit_next_place
from poi_assets.models.fused.features import DISCOVERY_FEATURES, NEXT_PLACE_FEATURES, Sources
from poi_assets.models.fused.settings import FusedSettings
from poi_assets.models.fused.signals import fit_signals
from poi_assets.threads import in_threads

FEWEST_LABELS = 60
"""An ensemble needs this many true places among its candidates."""

Part = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The features and labels of one block of queries, and each query's number of rows."""


@dataclass(frozen=True)
class FusedRanker:
    """What ranks each kind of query: an ensemble, or the name of the single model that stands in for it."""

    settings: FusedSettings
    discovery: Ensemble | str
    next_place: Ensemble | str | None
    """None where the check-ins have no times."""
    labels: dict[str, int]
    """The true places that each had to learn from."""
    notices: list[str]
    ablation: pl.DataFrame
    """task, family, metric, value"""
    candidate_recall: pl.DataFrame
    """task, recall, candidates"""


def _describe(
    sources: Sources,
    block: LabelledQueries,
    settings: FusedSettings,
    pooling: Pooling,
    rng: np.random.Generator,
) -> Part:
    """Queries whose shortlist holds no true place teach nothing about order, and are left out."""
    queries = block.queries
    follows = np.full(len(queries), queries.revisits)
    pairs = sources.walk(queries, *pooling(queries), settings.shortlist(queries.revisits), follows)
    true, query = block.are_true(pairs.candidates), pairs.candidates.query
    useful = np.bincount(query[true], minlength=len(queries)) > 0
    kept = useful[query] & (true | (rng.random(len(true)) < MISSES_KEPT))
    pairs = pairs.keep(kept)
    # Between counting every place alike, as precision does, and every person alike, as recall does.
    labels = true[kept] / np.sqrt(block.truth.sizes[query[kept]], dtype=np.float32)
    features = pairs.features(NEXT_PLACE_FEATURES if queries.revisits else DISCOVERY_FEATURES)
    return features.T.copy(), labels, np.diff(pairs.candidates.offset)[useful]


def _validated(
    sources: Sources, labelled: LabelledQueries, settings: FusedSettings, pooling: Pooling
) -> list[Part]:
    def describe(numbered: tuple[int, LabelledQueries]) -> Part:
        rng = np.random.default_rng([settings.seed, numbered[0]])
        return _describe(sources, numbered[1], settings, pooling, rng)

    return in_threads(
        describe, list(enumerate(labelled.sample(settings.queries, settings.seed).blocks())), "examples"
    )


def _replayed(sources: Sources, settings: FusedSettings, pooling: Pooling) -> Iterator[Part]:
    def describe(window: replay.Window, then: Sources, rows: np.ndarray) -> Part:
        rng = np.random.default_rng([settings.seed, window.targets[rows[0]]])
        return _describe(then, window.queries(window.targets[rows], rng), settings, pooling, rng)

    for window in replay.windows(sources.data, settings.replayed, settings.seed):
        signals = fit_signals(window.known, sources.signals.settings, with_filter=False)
        then = replace(sources, data=window.known, signals=signals)
        yield from in_threads(partial(describe, window, then), blocks(len(window.targets), BLOCK), "replay")


def _examples(names: tuple[str, ...], parts: list[Part]) -> Examples:
    features, labels, sizes = map(np.concatenate, zip(*parts, strict=True))
    return Examples(names, features, labels, pointers(sizes))


def fit_ranker(
    settings: FusedSettings, sources: Sources, validation: Validation, pooling: Pooling
) -> FusedRanker:
    """One ensemble for discovery and one for the next place. The tuning users' visits only measure them."""
    data, training = sources.data, validation.checkins.filter(~pl.col("tuning"))
    labels, notices = {}, []

    def learn(name: str, parts: list[Part], revisits: bool) -> Ensemble | str:
        labels[name] = sum(int(np.count_nonzero(part[1])) for part in parts)
        if labels[name] >= FEWEST_LABELS and not all(part[1].all() for part in parts):
            if revisits:
                return fit_next_place(_examples(NEXT_PLACE_FEATURES, parts), settings)
            return fit_discovery(_examples(DISCOVERY_FEATURES, parts), settings)
        labelled = label_queries(data, training, revisits=revisits, timed=(False, True))
        best = best_single_model(sources, labelled, pooling)
        notices.append(
            f"Too little data to train the fused ranker for {name.replace('_', ' ')}: "
            f"`fused` answers as `{best}`, the best single model on validation data."
        )
        return best

    new_places = label_queries(data, training, revisits=False, timed=(False, True))
    discovery = learn("discovery", _validated(sources, new_places, settings, pooling), False)
    next_place = (
        learn("next_place", list(_replayed(sources, settings, pooling)), True) if data.has_times else None
    )
    tuning = validation.checkins.filter("tuning")
    measured = measure_ablation(sources, discovery, next_place, tuning, settings, pooling)
    return FusedRanker(settings, discovery, next_place, labels, notices, *measured)
