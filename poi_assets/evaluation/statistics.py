"""Means over users' queries, their bootstrap intervals, and paired comparisons.

Users are resampled, not queries, because one person's check-ins are not independent of each other.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtr

from poi_assets.evaluation.measures import METRICS, Measure
from poi_assets.kernels import Doubles, Floats

RESAMPLES = 1000
BLOCK = 4096
MIN_USERS = 10
"""With fewer, resamples say too little about chance for any gap to be called significant."""
ALPHA = 0.05
NEGLIGIBLE = 0.01
"""A gap below this share of the other model's figure is no win, however many users make it significant."""


class Interval(NamedTuple):
    """A figure, and the bounds that hold it with 95% confidence."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(draws: Doubles) -> list[Interval]:
        """One per column, from the figure on the users themselves followed by that on each resample."""
        ordered, last = np.sort(draws[1:], axis=0), np.isfinite(draws[1:]).sum(axis=0) - 1  # NaN sorts last
        tail, column = (0.025 * last).astype(int), np.arange(draws.shape[1])
        low, high = np.fmin(ordered[tail, column], draws[0]), np.fmax(ordered[last - tail, column], draws[0])
        return [Interval(*bounds) for bounds in np.column_stack([draws[0], low, high]).tolist()]


class Gap(NamedTuple):
    """How much better one model is than another on the same users. Positive is better, for errors too."""

    difference: Interval
    relative: float | None
    """As a share of the other model's figure, unless that is 0."""
    users: int
    p: float
    """The two-sided p-value: its own, or after `holm` that of its family."""

    @property
    def significant(self) -> bool:
        return self.p < ALPHA and not self.difference.low <= 0 <= self.difference.high

    @property
    def negligible(self) -> bool:
        return self.relative is not None and abs(self.relative) < NEGLIGIBLE

    @property
    def decisive(self) -> bool:
        return self.significant and not self.negligible

    @property
    def wins(self) -> bool:
        return self.decisive and self.difference.value > 0

    @property
    def size(self) -> str:
        if self.relative is None:
            return f"{abs(self.difference.value):.4f}"
        return f"{abs(self.relative):.1%}" if abs(self.relative) >= 0.001 else "under 0.1%"

    @property
    def judgement(self) -> str:
        return "significant" if self.decisive else "negligible" if self.significant else "not significant"

    @property
    def verdict(self) -> str:
        """Such as `12.5% better, significant`."""
        if not self.difference.value:
            return "equal"
        return f"{self.size} {'better' if self.difference.value > 0 else 'worse'}, {self.judgement}"


def holm[Key](gaps: Mapping[Key, Gap]) -> dict[Key, Gap]:
    """A family of gaps, with p-values that bound the chance of any false one among them."""
    adjusted, floor = {}, 0.0
    for rank, key in enumerate(sorted(gaps, key=lambda key: gaps[key].p)):
        adjusted[key] = floor = min(1.0, max(floor, (len(gaps) - rank) * gaps[key].p))
    return {key: gap._replace(p=adjusted[key]) for key, gap in gaps.items()}


def pool(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The per-user results of several folds or seeds, as one row a user."""
    if len(frames) == 1:
        return frames[0]
    rows = pl.concat(frames, how="diagonal")
    measures = Measure.within(rows)
    means = [(_weight(m) * pl.col(m.column)).sum() / _weight(m).sum() for m in measures]
    return (
        rows.group_by("user_id")
        .agg(
            pl.col("checkins").mean(),
            pl.col("region").drop_nulls().first(),
            pl.col("^.*_queries$").sum(),
            *(mean.fill_nan(None).alias(m.column) for m, mean in zip(measures, means, strict=True)),
        )
        .sort("user_id")
    )


def estimate(users: pl.DataFrame, measure: Measure) -> float:
    """A measure over all queries; NaN where there are none."""
    if measure.kind.harmonic_mean_of:
        return float(_harmonic_mean(*(estimate(users, part) for part in measure.parts)))
    if measure.kind.is_median:
        return _median(users, measure).value
    mean = users.select((_weight(measure) * pl.col(measure.column)).sum() / _weight(measure).sum()).item()
    return mean**0.5 if measure.kind.is_error else mean


def measures_of(users: pl.DataFrame) -> list[Measure]:
    """The measures that have a column, and those that follow from them."""
    stored = Measure.within(users)
    derived = {
        metric.harmonic_mean_of[0]: name for name, metric in METRICS.items() if metric.harmonic_mean_of
    }
    return stored + [m._replace(metric=derived[m.metric]) for m in stored if m.metric in derived]


def intervals(users: pl.DataFrame, measures: list[Measure]) -> dict[Measure, Interval]:
    """Each measure with its interval, over the users that its task asked."""
    found = {m: _median(users, m) for m in measures if m.kind.is_median}
    for task in dict.fromkeys(m.task for m in measures if m not in found):
        means = [m for m in measures if m.task == task and m not in found]
        (draws,) = resample(means, asked(users, means))
        found |= dict(zip(means, Interval.of(draws), strict=True))
    return {m: found[m] for m in measures}


def compare(ours: pl.DataFrame, theirs: pl.DataFrame, measures: list[Measure]) -> Gap:
    """The paired gap in one measure, or in several combined, over the users that both were asked about."""
    ours, theirs = asked(ours, measures), asked(theirs, measures)
    if not ours["user_id"].equals(theirs["user_id"]):
        ours = ours.join(theirs, on="user_id", how="semi").sort("user_id")
        theirs = theirs.join(ours, on="user_id", how="semi").sort("user_id")
    mine, other = combine(measures, resample(measures, ours, theirs))
    (gap,) = Interval.of((mine - other)[:, None])
    relative = gap.value / abs(float(other[0])) if other[0] else None
    return Gap(gap, relative, ours.height, _p_value(mine - other, ours.height))


def combine(measures: list[Measure], values: Doubles) -> Doubles:
    """One figure, higher for better. A geometric mean, so that 1% on any task counts the same."""
    return measures[0].sign * np.prod(values, axis=-1) ** (1 / len(measures))


def asked(users: pl.DataFrame, measures: list[Measure]) -> pl.DataFrame:
    """The users who had a query in any of the measures' tasks."""
    weights = {f"{measure.task}_queries" for measure in measures}
    return users.filter(pl.any_horizontal(pl.col(weights) > 0))


def resample(measures: list[Measure], *frames: pl.DataFrame) -> Doubles:
    """frame × draw × measure, for frames of the same users. Draw 0 is the users themselves."""
    stored = list(dict.fromkeys(part for m in measures for part in m.parts))
    values = np.hstack([users[[m.column for m in stored]].to_numpy() for users in frames], dtype=np.float64)
    counts = np.column_stack([users[m.weight].to_numpy() for users in frames for m in stored])
    weights = np.where(np.isnan(values), 0.0, counts)
    both = np.hstack([weights * np.nan_to_num(values), weights])
    sums = np.zeros((1 + RESAMPLES, both.shape[1]))
    sums[0] = both.sum(axis=0)
    for block, start in enumerate(range(0, len(both), BLOCK)):
        rows = both[start : start + BLOCK].astype(np.float32)
        sums[1:] += _multiplicities(block)[:, : len(rows)] @ rows
    totals, queries = sums.T.reshape(2, len(frames), len(stored), -1).swapaxes(1, 2)
    with np.errstate(invalid="ignore"):  # a resample may hold no query of a rare kind
        means = dict(zip(stored, totals / queries, strict=True))
    for m in measures:
        if m.kind.harmonic_mean_of:
            means[m] = _harmonic_mean(*(means[part] for part in m.parts))
    return np.stack([np.sqrt(means[m]) if m.kind.is_error else means[m] for m in measures], axis=-1)


@lru_cache(maxsize=16)
def _multiplicities(block: int) -> Floats:
    """resample × user: how often each is drawn. The same for every model, which is what pairs them.

    Poisson(1) counts do not depend on the number of users, so one table serves every task and group.
    """
    chances = np.cumsum([math.exp(-1) / math.factorial(times) for times in range(10)])
    times = np.searchsorted(chances, (np.arange(1 << 16) + 0.5) / (1 << 16)).astype(np.float32)
    uniform = np.random.default_rng(block).integers(1 << 16, size=(BLOCK, RESAMPLES), dtype=np.uint16)
    return times[np.ascontiguousarray(uniform.T)]


def _p_value(draws: Doubles, users: int) -> float:
    """Student's t on the bootstrap's standard error. Counting resamples is too coarse for Holm."""
    if users < MIN_USERS or not abs(draws[0]) > 0:
        return 1.0
    error = np.nanstd(draws[1:]) * math.sqrt(users / (users - 1))
    return float(2 * stdtr(users - 1, -abs(draws[0]) / error)) if error else 0.0


def _median(users: pl.DataFrame, measure: Measure) -> Interval:
    values = users[measure.column].drop_nulls().to_numpy()
    # The rank of a resample's median is binomial, so its interval needs no resampling.
    margin = min(0.98 / np.sqrt(len(values)), 0.5)
    return Interval(*map(float, np.quantile(values, [0.5, 0.5 - margin, 0.5 + margin])))


def _weight(measure: Measure) -> pl.Expr:
    return (pl.col(measure.weight).fill_null(0) * pl.col(measure.column).is_not_null()).cast(pl.Float64)


def _harmonic_mean(a: Any, b: Any) -> Any:
    return 2 * a * b / np.maximum(a + b, 1e-300)
