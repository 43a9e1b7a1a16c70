"""The tasks that ask for ranked lists, from a model or from a file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from poi_assets.arrays import Doubles, Ints, Rows
from poi_assets.data.dataset import Dataset
from poi_assets.evaluation import metrics
from poi_assets.evaluation.exam import Exam, Questions
from poi_assets.evaluation.measures import CUTOFFS, DEPTH, HIT_CUTOFFS, Measure

Answer = Callable[[Questions], Ints]
"""Gives each query a list of DEPTH POIs, padded with -1."""

HEAD_SHARE = 0.2
"""The most visited share of the visited places. The rest are the tail."""


class Marks(NamedTuple):
    """A task's result for each query. NaN marks a query that a measure does not apply to."""

    person: Ints
    values: dict[Measure, Doubles]
    available: int
    """The number of queries before sampling."""


def mark_places(exam: Exam, task: str, answer: Answer) -> Marks:
    """One list a user, against the places in their held-out part."""
    questions, truth, available = exam.place_questions(task)
    lists = answer(questions)
    values = metrics.set_metrics(metrics.hits_in(lists, truth), truth.sizes, CUTOFFS)
    if task == "discover":
        top = np.ascontiguousarray(lists[:, :10])
        values["tail_recall", DEPTH] = _tail_recall(exam.data, lists, truth)
        values["coverage", 10] = metrics.coverage_shares(top, exam.data.n_pois)
        if exam.data.has_positions:
            known, xyz = questions.queries.visits, np.asarray(exam.data.xyz)
            values["distance_km", 10] = metrics.median_distance_km(top, known, xyz)
    return Marks(questions.person, {Measure(task, *key): value for key, value in values.items()}, available)


def mark_next(exam: Exam, answer: Answer) -> Marks:
    """One list a check-in, given the user and the time."""
    rows, available = exam.timed_checkins()

    def hits_for(asked: pl.DataFrame, name: str) -> np.ndarray:
        questions, query = exam.timed_questions(asked, name)
        return answer(questions)[query] == asked["poi"].to_numpy()[:, None]

    hits = hits_for(rows, "next")
    values = {Measure("next", "hit", k): hits[:, :k].any(axis=1).astype(float) for k in HIT_CUTOFFS}
    values[Measure("next", "mrr", DEPTH)] = metrics.reciprocal_rank(hits)
    if (first := rows["first_visit"].to_numpy()).any():
        hits = hits_for(rows.filter(first), "first_visit")
        for k in HIT_CUTOFFS:
            values[Measure("next", "first_visit_hit", k)] = found = np.full(len(first), np.nan)
            found[first] = hits[:, :k].any(axis=1)
    return Marks(rows["person"].to_numpy(), values, available)


def _tail_recall(data: Dataset, lists: Ints, truth: Rows) -> Doubles:
    visited = data.people[data.people > 0]
    limit = np.quantile(visited, 1 - HEAD_SHARE) if len(visited) else 0
    tail = truth.keep(data.people[truth.indices] <= limit)
    return metrics.hits_in(lists, tail).sum(axis=1) / np.where(tail.sizes, tail.sizes, np.nan)
