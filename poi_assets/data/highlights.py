"""When places are busy, which are trending, and where people go next: the facts behind some reasons."""

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset, Highlights
from poi_assets.data.times import DAY, HOURS_IN_WEEK, NO_TIME, TRIP_GAP, hours_of_week
from poi_assets.data.transitions import count_transitions
from poi_assets.kernels import Bools, Ints

MIN_PEOPLE = 3
"""Nothing is said about fewer people than this."""
WINDOW_HOURS = 6
WINDOWS = HOURS_IN_WEEK // WINDOW_HOURS
TREND, BASELINE = 14 * DAY, 56 * DAY
"""A trend compares the last fortnight with the eight weeks before it."""
NEXT_STOP_SHARE = 0.05


def _busy(rows: pl.DataFrame, n_pois: int) -> Ints:
    """A window needs twice the place's average, both in visits and in distinct people."""
    windows = rows.group_by("poi", "window").agg(visits=pl.len(), people=pl.col("user").n_unique())
    twice_usual = pl.col("visits", "people") * WINDOWS >= 2 * pl.col("visits", "people").sum().over("poi")
    busy = windows.filter(pl.all_horizontal(twice_usual), pl.col("people") >= 2 * MIN_PEOPLE)
    return np.bincount(busy["poi"], 2.0 ** busy["window"].to_numpy(), n_pois).astype(np.int32)


def _trending(rows: pl.DataFrame, n_pois: int, end: int) -> Bools:
    """A place needs twice the visits a day that it had, and twice the share of all visits."""
    lately = rows.filter(pl.col("time") > end - TREND)
    before = rows.filter(pl.col("time").is_between(end - TREND - BASELINE, end - TREND))
    now, then, people = (
        np.bincount(one["poi"], minlength=n_pois) for one in (lately, before, lately.unique(["poi", "user"]))
    )
    growth = max(TREND / BASELINE, len(lately) / max(len(before), 1))
    return (people >= 2 * MIN_PEOPLE) & (now >= 2 * growth * then) & (len(before) > len(lately))


def highlights(data: Dataset) -> Highlights | None:
    checkins = data.shared_checkins
    checkins = checkins.keep(checkins.time != NO_TIME)
    if not len(checkins.poi):
        return None
    window, end = hours_of_week(checkins.time) // WINDOW_HOURS, int(checkins.time.max())
    rows = pl.DataFrame(
        {"poi": checkins.poi, "user": checkins.owners, "time": checkins.time, "window": window}
    )
    moves = count_transitions(checkins, data.n_pois, TRIP_GAP)
    usual = moves.values >= np.maximum(MIN_PEOPLE, NEXT_STOP_SHARE * data.visitor_counts[moves.owners])
    next_stops = moves.keep(usual & (moves.owners != moves.indices))
    return Highlights(_busy(rows, data.n_pois), _trending(rows, data.n_pois, end), end, next_stops)
