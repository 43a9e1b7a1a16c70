"""What is measured, and the names of its columns in a frame of per-user results."""

from typing import NamedTuple

import polars as pl

CUTOFFS = (5, 10, 15, 20)
HIT_CUTOFFS = (1, 5, 10)
PERCENTILES = (1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90)
DEPTH = max(CUTOFFS)
"""How long a list must be for every metric."""


class Measure(NamedTuple):
    """One metric of one task. Its column holds each user's mean over their queries."""

    task: str
    metric: str
    k: int | None = None

    @staticmethod
    def within(users: pl.DataFrame) -> list["Measure"]:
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
        return f"first_visit_{self.task}_queries" if "first_visit" in self.metric else f"{self.task}_queries"

    @property
    def is_error(self) -> bool:
        """Whether the column holds squared errors: the figure is their root, and lower is better."""
        return self.metric.endswith("rmse")

    @property
    def sign(self) -> int:
        return -1 if self.is_error else 1


MAIN = {
    measure.task: measure
    for measure in (
        Measure("discover", "ndcg", 20),
        Measure("next", "mrr", 20),
        Measure("any_place", "ndcg", 20),
        Measure("cold_start", "ndcg", 20),
        Measure("rating", "rmse"),
        Measure("relative_rank", "hit", 10),
    )
}
"""The measure that ranks the models on each task."""

_PLACES: list[tuple[str, int | None]] = [("precision", 10), ("recall", 10), ("recall", 20)]
_SHOWN: dict[str, list[tuple[str, int | None]]] = {
    "next": [("hit", 1), ("hit", 10), ("first_visit_hit", 10)],
    "rating": [("mean_rmse", None)],
    "relative_rank": [("hit", 1), ("hit", 50)],
}
SHOWN = {task: [Measure(task, *name) for name in _SHOWN.get(task, _PLACES)] for task in MAIN}
"""What a leaderboard shows beside the main measure."""


def headline_measures(tasks: list[str]) -> list[Measure]:
    """What tuning and publishing go by: the tasks that are served, or else the first."""
    return [MAIN[task] for task in [task for task in tasks if task in ("discover", "next")] or tasks[:1]]
