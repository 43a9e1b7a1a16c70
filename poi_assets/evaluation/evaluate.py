"""Scoring one fit on the check-ins that were held out from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from poi_assets.data.dataset import Split
from poi_assets.errors import Unsupported
from poi_assets.evaluation.evaluation_set import EvaluationSet, TaskQueries
from poi_assets.evaluation.lists import Answer, QueryMetrics, score_next, score_places, score_trail
from poi_assets.evaluation.measures import TRAIL_TASKS, Measure, headline_measures
from poi_assets.evaluation.ratings import score_rating, score_relative_rank
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.evaluation.statistics import combine, estimate
from poi_assets.kernels import Ints
from poi_assets.models.base import Model
from poi_assets.ranking.suggestions import as_evaluated
from poi_assets.ranking.top import top_n


@dataclass(frozen=True)
class Evaluation:
    """How one fit did, user by user."""

    users: pl.DataFrame
    """user_id, checkins and region as the fit saw them, then each Measure's column and weight."""
    queries: dict[str, int]
    """How many queries each scored task asked."""
    available: dict[str, int]
    """How many it could have asked: more, where it was sampled."""
    skipped: dict[str, str]
    """Why each other task was not scored."""

    def value(self, measure: Measure) -> float:
        return estimate(self.users, measure)

    @property
    def headline(self) -> float | None:
        """One number, higher for better: the geometric mean of discover's NDCG and next's and trail's MRR.

        Without any of those tasks it is the first task's main measure, and None where nothing was scored.
        """
        measures = headline_measures(list(self.queries))
        return float(combine(measures, np.array([self.value(m) for m in measures]))) if measures else None


def lists_for(model: Model, asked: TaskQueries) -> Ints:
    """Each query's list. Those of one person that the model cannot tell apart are ranked once."""
    alone = np.arange(len(asked.person)) * (asked.queries.session is not None)
    keys = np.column_stack([asked.person, alone, model.time_bucket(asked.queries)])
    _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    rows = first.astype(np.int32)
    if asked.name == "discover":
        return as_evaluated(model.data).lists(model, asked.queries.take(rows), asked.depth)[0][same]
    banned = None if asked.banned is None else asked.banned.take(rows)
    return top_n(model, asked.queries.take(rows), asked.depth, among=asked.among, banned=banned)[0][same]


def evaluate(model: Model, split: Split, part: str, settings: EvaluationSettings) -> Evaluation:
    """Score a `train` fit on the tuning users' validation part, or a `trainval` fit on the test part."""
    eval_set, answer = EvaluationSet(split, part, settings), partial(lists_for, model)

    def score(task: str) -> QueryMetrics:
        if task == "rating":
            return score_rating(eval_set, model)
        return (
            score_relative_rank(eval_set, model)
            if task == "relative_rank"
            else score_lists(eval_set, task, answer)
        )

    return collect(eval_set, score)


def score_lists(eval_set: EvaluationSet, task: str, answer: Answer) -> QueryMetrics:
    if task in TRAIL_TASKS:
        return score_trail(eval_set, task, answer)
    return score_next(eval_set, answer) if task == "next" else score_places(eval_set, task, answer)


def collect(eval_set: EvaluationSet, score: Callable[[str], QueryMetrics]) -> Evaluation:
    """Score every task, and average each user's queries."""
    scored, skipped = {}, {}
    for task in dict.fromkeys(eval_set.settings.tasks):
        try:
            scored[str(task)] = score(task)
        except Unsupported as reason:
            skipped[str(task)] = str(reason)

    columns: dict[str, pl.Series] = {}
    height = eval_set.people.height
    asked = np.zeros(height, bool)
    for person, values, _ in scored.values():
        asked[person] = True
        for measure, value in values.items():
            applies = ~np.isnan(value)
            count = np.bincount(person[applies], minlength=height)
            mean = np.bincount(person[applies], value[applies], height) / np.where(count, count, np.nan)
            columns.setdefault(measure.weight, pl.Series(count, dtype=pl.Int32))
            if applies.any():
                columns[measure.column] = pl.Series(mean, dtype=pl.Float32).fill_nan(None)
    return Evaluation(
        eval_set.people.drop("user").with_columns(**columns).filter(asked),
        {task: len(results.person) for task, results in scored.items()},
        {task: results.available for task, results in scored.items()},
        skipped,
    )
