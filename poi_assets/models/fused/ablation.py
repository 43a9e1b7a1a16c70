"""Measurements on validation visits: what each family of signals is worth, and which single model is best."""

from typing import NamedTuple

import numpy as np
import polars as pl

from poi_assets.kernels import Doubles, Floats
from poi_assets.models.base import Candidates, Exclusions, Model, Pooling
from poi_assets.models.base.labelled import LabelledQueries, label_queries
from poi_assets.models.base.selection import select
from poi_assets.models.fused.ensemble import Ensemble
from poi_assets.models.fused.features import FEATURES, Sources
from poi_assets.models.fused.settings import FusedSettings
from poi_assets.threads import in_threads

MOST_QUERIES = 1200
ABLATION = {"task": pl.String, "family": pl.String, "metric": pl.String, "value": pl.Float64}
CANDIDATE_RECALL = {"task": pl.String, "recall": pl.Float64, "candidates": pl.Float64}


class Task(NamedTuple):
    name: str
    revisits: bool
    timed: bool
    metric: str
    k: int


TASKS = (
    Task("discover", False, False, "recall@20", 20),
    Task("first_visit", False, True, "hit@10", 10),
    Task("next", True, True, "hit@10", 10),
)


def _found(
    block: LabelledQueries,
    model: Model,
    scores: Floats,
    candidates: Candidates,
    exclusions: Exclusions,
    k: int,
) -> Doubles:
    """For each of k positions, the share of a query's true places found there, summed over the queries."""
    best, _ = select(scores, candidates, exclusions, *model.ties(block.queries), k)
    query, position = np.nonzero(best >= 0)
    true = block.truth.holds(query.astype(np.int32), best[query, position])
    return np.bincount(position, true / block.truth.sizes[query], k).astype(np.float64)


def best_single_model(sources: Sources, labelled: LabelledQueries, pooling: Pooling) -> str:
    """By discounted gain in the first 20 places. With nothing to go by, the counting baselines stand."""
    blocks = labelled.sample(MOST_QUERIES, 0).blocks()

    def gain(name: str) -> float:
        model, found = sources.single_models[name], np.zeros(20)
        for block in blocks:
            pool, exclusions = pooling(block.queries)
            candidates = model.shortlist(block.queries, pool, exclusions)
            found += _found(
                block, model, model.score(block.queries, candidates), candidates, exclusions, len(found)
            )
        return float(found @ (1 / np.log2(np.arange(len(found)) + 2)))

    usual = "history" if labelled.queries.revisits else "popularity"
    return max([usual, *sources.single_models], key=gain)


def _measure(
    sources: Sources, ensemble: Ensemble, task: Task, labelled: LabelledQueries, n: int, pooling: Pooling
) -> tuple[list[tuple], tuple]:
    used = {FEATURES[name] for name in ensemble.features} - {"query"}
    families = ["none", *sorted(used)]

    def measure(block: LabelledQueries) -> list[float]:
        pool, exclusions = pooling(block.queries)
        pairs = sources.walk(block.queries, pool, exclusions, n, np.full(len(block.queries), task.revisits))
        table, candidates, query = (
            pairs.features(tuple(ensemble.features)),
            pairs.candidates,
            pairs.candidates.query,
        )
        shuffle = np.argsort(query + np.random.default_rng(0).random(len(query)))
        totals = [float(block.are_true(candidates).sum()), len(query)]
        for family in families:
            rows = [row for row, name in enumerate(ensemble.features) if FEATURES[name] == family]
            original = table[rows]
            table[rows] = original[:, shuffle]
            totals.append(
                _found(block, sources.popularity, ensemble.score(table), candidates, exclusions, task.k).sum()
            )
            table[rows] = original
        return totals

    held, candidates, *found = np.sum(in_threads(measure, labelled.blocks(), "ablation"), axis=0)
    count = len(labelled.queries)
    ablation = [
        (task.name, family, task.metric, hits / count) for family, hits in zip(families, found, strict=True)
    ]
    return ablation, (task.name, held / len(labelled.truth.indices), candidates / count)


def measure_ablation(
    sources: Sources,
    discovery: Ensemble | str,
    next_place: Ensemble | str | None,
    checkins: pl.DataFrame,
    settings: FusedSettings,
    pooling: Pooling,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Accuracy with each family's features shuffled among a query's candidates; and candidate recall."""
    ablation, recall = [], []
    for task in TASKS:
        ensemble = next_place if task.revisits else discovery
        labelled = label_queries(sources.data, checkins, revisits=task.revisits, timed=(task.timed,))
        if isinstance(ensemble, Ensemble) and len(labelled.queries):
            sample = labelled.sample(MOST_QUERIES, settings.seed)
            rows, row = _measure(sources, ensemble, task, sample, settings.shortlist(task.revisits), pooling)
            ablation += rows
            recall.append(row)
    return pl.DataFrame(ablation, ABLATION, orient="row"), pl.DataFrame(
        recall, CANDIDATE_RECALL, orient="row"
    )
