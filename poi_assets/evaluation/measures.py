"""What is measured, and the names of its columns in a frame of per-user results."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

CUTOFFS = (5, 10, 15, 20)
HIT_CUTOFFS = (1, 5, 10)
PERCENTILES = (1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90)
DEPTH = max(CUTOFFS)
"""How long a list must be for every metric."""
TRAIL_TASKS = ("trail", "trail_timed")
TRAIL_DEPTH = 100
"""The length of their lists, which brings MRR close to that of papers that rank every place."""


class Metric(NamedTuple):
    """What a metric is called in a report, and how users' values make one figure: by default, their mean."""

    title: str
    is_error: bool = False
    """Its values are squared errors: the figure is the root of their mean, and lower is better."""
    is_median: bool = False
    harmonic_mean_of: tuple[str, ...] = ()
    """It has no values of its own, and follows from the figures of these two metrics."""
    subset: str = ""
    """Names the part of a task's queries that it applies to, if not all."""


METRICS = {
    "precision": Metric("P"),
    "recall": Metric("R"),
    "f1": Metric("F", harmonic_mean_of=("precision", "recall")),
    "ndcg": Metric("NDCG"),
    "map": Metric("MAP"),
    "mrr": Metric("MRR"),
    "hit": Metric("Hit"),
    "first_visit_hit": Metric("First-visit hit", subset="first_visit_"),
    "tail_recall": Metric("Tail R"),
    "coverage": Metric("Coverage"),
    "novelty": Metric("Novelty"),
    "categories": Metric("Categories"),
    "gini": Metric("Gini"),
    "distance_km": Metric("Median km", is_median=True),
    "rmse": Metric("RMSE", is_error=True),
    "mean_rmse": Metric("RMSE of the mean", is_error=True),
}


class Measure(NamedTuple):
    """One metric of one task. Its column holds each user's mean over their queries."""

    task: str
    metric: str
    k: int | None = None

    @staticmethod
    def within(users: pl.DataFrame) -> list[Measure]:
        """The measures that a per-user frame has a column for."""
        names = (column.replace("@", ".").split(".") for column in users.columns if "." in column)
        return [Measure(task, metric, int(k[0]) if k else None) for task, metric, *k in names]

    @property
    def label(self) -> str:
        return self.metric if self.k is None else f"{self.metric}@{self.k}"

    @property
    def column(self) -> str:
        return f"{self.task}.{self.label}"

    @property
    def weight(self) -> str:
        """The column that counts the queries behind each user's mean."""
        return f"{self.kind.subset}{self.task}_queries"

    @property
    def kind(self) -> Metric:
        return METRICS[self.metric]

    @property
    def parts(self) -> list[Measure]:
        """The measures whose columns it is computed from."""
        return [self._replace(metric=name) for name in self.kind.harmonic_mean_of] or [self]

    @property
    def sign(self) -> int:
        return -1 if self.kind.is_error else 1


MAIN = {
    measure.task: measure
    for measure in (
        Measure("discover", "ndcg", 20),
        Measure("next", "mrr", 20),
        *(Measure(task, "mrr", TRAIL_DEPTH) for task in TRAIL_TASKS),
        Measure("any_place", "ndcg", 20),
        Measure("cold_start", "ndcg", 20),
        Measure("rating", "rmse"),
        Measure("relative_rank", "hit", 10),
    )
}
"""The measure that ranks the models on each task."""

_PLACES = ("precision", 10), ("recall", 10), ("recall", 20), ("novelty", 10), ("categories", 10), ("gini", 10)
_SHOWN: dict[str, Iterable[tuple[str, int | None]]] = {
    "next": [("hit", 1), ("hit", 10), ("first_visit_hit", 10)],
    **{task: [("hit", k) for k in HIT_CUTOFFS] for task in TRAIL_TASKS},
    "rating": [("mean_rmse", None)],
    "relative_rank": [("hit", 1), ("hit", 50)],
}


def shown(task: str, cutoffs: Iterable[int] = ()) -> list[Measure]:
    """What a leaderboard shows beside the main measure, where it was measured, given an experiment's `k`."""
    if cutoffs and task not in ("rating", "relative_rank"):
        wanted = (Measure(task, name, k) for name in ("precision", "recall", "hit", "ndcg") for k in cutoffs)
        return [measure for measure in wanted if measure != MAIN[task]]
    return [Measure(task, *name) for name in _SHOWN.get(task, _PLACES)]


def headline_measures(tasks: list[str]) -> list[Measure]:
    """What tuning and publishing go by: the tasks that are served, or else the first."""
    served = [task for task in tasks if task in ("discover", "next", "trail")]
    return [MAIN[task] for task in served or tasks[:1]]
