"""The tasks that ask for ranked lists, from a model or from a file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.evaluation import list_metrics
from poi_assets.evaluation.evaluation_set import EvaluationSet, TaskQueries
from poi_assets.evaluation.measures import CUTOFFS, DEPTH, HIT_CUTOFFS, MAIN, Measure
from poi_assets.kernels import Bools, Doubles, Ints, Rows

Answer = Callable[[TaskQueries], Ints]
"""Gives each query a list of `depth` POIs, padded with -1."""

HEAD_SHARE = 0.2
"""The most visited share of the visited places. The rest are the tail."""


class QueryMetrics(NamedTuple):
    """A task's result for each query. NaN marks a query that a measure does not apply to."""

    person: Ints
    values: dict[Measure, Doubles]
    available: int
    """The number of queries before sampling."""


def score_places(eval_set: EvaluationSet, task: str, answer: Answer) -> QueryMetrics:
    """One list a user, against the places in their held-out part."""
    asked, truth, available = eval_set.place_queries(task)
    lists = answer(asked)
    values = list_metrics.set_metrics(
        list_metrics.hits_in(lists, truth), truth.sizes, eval_set.cutoffs(CUTOFFS)
    )
    if task == "discover":
        top = np.ascontiguousarray(lists[:, :10])
        values["tail_recall", DEPTH] = _tail_recall(eval_set.data, lists[:, :DEPTH], truth)
        values["coverage", 10] = list_metrics.coverage_shares(top, eval_set.data.n_pois)
        values["novelty", 10] = list_metrics.novelty(top, eval_set.data.visitor_counts, eval_set.data.n_users)
        values["gini", 10] = list_metrics.gini_shares(top, eval_set.data.n_pois)
        if (eval_set.data.category >= 0).any():
            values["categories", 10] = list_metrics.distinct_categories(top, eval_set.data.category)
        if eval_set.data.has_positions:
            known, xyz = asked.queries.visits, np.asarray(eval_set.data.xyz)
            values["distance_km", 10] = list_metrics.median_distance_km(top, known, xyz)
    return QueryMetrics(
        asked.person, {Measure(task, *key): value for key, value in values.items()}, available
    )


def score_next(eval_set: EvaluationSet, answer: Answer) -> QueryMetrics:
    """One list a check-in, given the user and the time."""
    rows, available = eval_set.timed_checkins()

    def hits_for(checkins: pl.DataFrame, name: str) -> np.ndarray:
        asked, query = eval_set.timed_queries(checkins, name)
        return answer(asked)[query] == checkins["poi"].to_numpy()[:, None]

    values = _one_true_place(eval_set, "next", hits_for(rows, "next"))
    if (first := rows["first_visit"].to_numpy()).any():
        hits = hits_for(rows.filter(first), "first_visit")
        for k in eval_set.cutoffs(HIT_CUTOFFS):
            values[Measure("next", "first_visit_hit", k)] = found = np.full(len(first), np.nan)
            found[first] = hits[:, :k].any(axis=1)
    return QueryMetrics(rows["person"].to_numpy(), values, available)


def score_trail(eval_set: EvaluationSet, task: str, answer: Answer) -> QueryMetrics:
    """One list a trajectory, given the visits before its last."""
    asked, truth, available = eval_set.trail_queries(task)
    return QueryMetrics(
        asked.person, _one_true_place(eval_set, task, answer(asked) == truth[:, None]), available
    )


def _one_true_place(eval_set: EvaluationSet, task: str, hits: Bools) -> dict[Measure, Doubles]:
    values = {MAIN[task]: list_metrics.reciprocal_rank(hits[:, : MAIN[task].k])}
    for k in eval_set.cutoffs(HIT_CUTOFFS):
        values[Measure(task, "hit", k)] = hits[:, :k].any(axis=1).astype(float)
    for k in eval_set.settings.k:
        values[Measure(task, "ndcg", k)] = hits[:, :k] @ (1 / np.log2(np.arange(k) + 2))
    return values


def _tail_recall(data: Dataset, lists: Ints, truth: Rows) -> Doubles:
    visited = data.visitor_counts[data.visitor_counts > 0]
    limit = np.quantile(visited, 1 - HEAD_SHARE) if len(visited) else 0
    tail = truth.keep(data.visitor_counts[truth.indices] <= limit)
    return list_metrics.hits_in(lists, tail).sum(axis=1) / np.where(tail.sizes, tail.sizes, np.nan)
