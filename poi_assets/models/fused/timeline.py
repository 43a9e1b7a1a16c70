"""When places are busy: by the hour of the week, and in the days before a query."""

from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.times import DAY, HOURS_IN_WEEK, NO_TIME
from poi_assets.kernels import Floats, Ints, Longs, Rows, after, helper, kernel, pointers
from poi_assets.kernels.sparse import prefetch_rows
from poi_assets.kernels.vectors import prefetch
from poi_assets.models.base import Candidates

NEVER_DAYS = 10_000.0
LIKENESSES = ("time_of_day", "time_and_kind_of_day", "time_of_week")
"""Three ways in which two hours of the week can be alike, each from 0 to 1."""
SAME_TIME, SAME_KIND_OF_DAY, SAME_TIME_OF_WEEK = range(N_LIKENESSES := len(LIKENESSES))
WINDOWS = (3 * DAY, 14 * DAY, 60 * DAY)
FIT_AGE = DAY
"""A model that is fitted nightly lacks other people's last hours, so windows end this long before a query."""
BUSYNESS = (
    *(f"{whose}_{name}" for whose in ("busy", "category_busy") for name in LIKENESSES),
    *(f"{measure}_{window // DAY}_days" for window in WINDOWS for measure in ("checkins", "trend")),
    "idle_days",
)
N_BUSYNESS = len(BUSYNESS)
CHECKINS, TREND, IDLE_DAYS = 2 * N_LIKENESSES, 2 * N_LIKENESSES + 1, N_BUSYNESS - 1
"""Rows of BUSYNESS. The first two alternate, window by window."""
CATEGORY_VISITS = 5
"""A place's hours start from its category's, as if from this many visits."""


class Timeline(NamedTuple):
    """When the shared check-ins happened."""

    indptr: Longs
    time: Longs
    """Per POI, ascending."""
    regions: Checkins
    """One row per region."""
    likeness: Floats
    """hour × hour of the week × LIKENESSES"""
    usual: Floats
    """category × hour × LIKENESSES: the mean likeness of its visits. The last row is that of all places."""


def _likeness() -> Floats:
    hour = np.arange(HOURS_IN_WEEK)
    apart = np.abs(hour[:, None] - hour)
    in_day, in_week = np.minimum(apart % 24, -apart % 24), np.minimum(apart, HOURS_IN_WEEK - apart)
    weekend = (hour - 4) % HOURS_IN_WEEK >= 120  # a night belongs to the day before
    same_kind = weekend[:, None] == weekend
    kernels = np.exp(-in_day / 2.5), np.exp(-in_day / 1.2) * same_kind, np.exp(-in_week / 2.5)
    return np.stack(kernels, axis=-1, dtype=np.float32)


def fit_timeline(data: Dataset) -> Timeline:
    checkins = data.shared_checkins
    order = np.flatnonzero(checkins.time != NO_TIME)
    order = order[np.argsort(checkins.time[order], kind="stable")]
    poi, time = checkins.poi[order], checkins.time[order]
    order = np.argsort(data.region[poi], kind="stable")
    region_sizes = np.bincount(data.region[poi], minlength=len(data.region_names))
    regions = Checkins(pointers(region_sizes), poi[order], time[order], np.empty(0, np.float32))

    shares = np.zeros((data.category.max() + 2, HOURS_IN_WEEK))
    np.add.at(shares, (data.category[data.hours.owners], data.hours.indices), data.hours.values)
    shares[-1] = shares.sum(axis=0) + 1
    shares[:-1] += 20 * shares[-1] / shares[-1].sum()
    shares /= shares.sum(axis=1, keepdims=True)
    likeness = _likeness()
    usual = np.ascontiguousarray(np.einsum("cv,hvk->chk", shares, likeness), np.float32)
    indptr = pointers(np.bincount(poi, minlength=data.n_pois))
    return Timeline(indptr, time[np.argsort(poi, kind="stable")], regions, likeness, usual)


@kernel
def busyness(
    checkins: Checkins,
    now: Longs,
    hour: Ints,
    candidates: Candidates,
    timeline: Timeline,
    hours: Rows,
    category: Ints,
    region: Ints,
) -> Floats:
    """BUSYNESS × candidates. Without a time, the windows go by the person's last check-in."""
    features = np.ones((N_BUSYNESS, candidates.offset[-1]), np.float32)
    until, rates = 0, np.empty(len(WINDOWS), np.float32)
    for q in range(len(now)):
        moment, current_region = now[q], -1
        if moment == NO_TIME and checkins.indptr[q + 1] > checkins.indptr[q]:
            moment = checkins.time[checkins.indptr[q + 1] - 1]
        if moment == NO_TIME:
            moment = 2**62
        pois = candidates.poi[candidates.start[q] :][: candidates.offset[q + 1] - candidates.offset[q]]
        for poi in pois:
            prefetch(timeline.time, timeline.indptr[poi + 1] - 1)
        prefetch_rows(hours, pois[: len(pois) * (hour[q] >= 0)])
        for j, poi in enumerate(pois):
            pair = candidates.offset[q] + j
            if hour[q] >= 0:
                usual = timeline.usual[category[poi], hour[q]], timeline.usual[-1, hour[q]]
                _at_this_hour(features[:, pair], hours, poi, timeline.likeness[hour[q]], *usual)
            if region[poi] != current_region:
                current_region = region[poi]
                until = _windows(rates, timeline.regions, current_region, moment - FIT_AGE)
            low, high = timeline.indptr[poi], timeline.indptr[poi + 1]
            end = start = after(timeline.time, low, high, until)
            for w, window in enumerate(WINDOWS):
                if start > low and timeline.time[start - 1] > until - window:
                    start = after(timeline.time, low, start, until - window)
                features[CHECKINS + 2 * w, pair] = end - start
                features[TREND + 2 * w, pair] = (end - start + 0.5) / (rates[w] * (high - low) + 0.5)
            features[IDLE_DAYS, pair] = (until - timeline.time[end - 1]) / DAY if end > low else NEVER_DAYS
    return features


@helper
def _at_this_hour(
    lifts: Floats, hours: Rows, poi: int, likeness: Floats, category: Floats, overall: Floats
) -> None:
    """How much more usual this hour is for the place, and for its category, than for all places."""
    day = kind = week = total = np.float32(0)
    for entry in range(np.uint64(hours.indptr[poi]), np.uint64(hours.indptr[poi + 1])):
        people, hour = hours.values[entry], np.uint32(hours.indices[entry])
        day += people * likeness[hour, SAME_TIME]
        kind += people * likeness[hour, SAME_KIND_OF_DAY]
        week += people * likeness[hour, SAME_TIME_OF_WEEK]
        total += people
    for k, like in enumerate((day, kind, week)):
        lifts[k] = (like + CATEGORY_VISITS * category[k]) / (total + CATEGORY_VISITS) / overall[k]
        lifts[N_LIKENESSES + k] = category[k] / overall[k]


@helper
def _windows(rates: Floats, regions: Checkins, region: int, latest: int) -> int:
    """Find the share of the region's check-ins that fall in each window, and give the time when they end."""
    low, high = regions.indptr[region], regions.indptr[region + 1]
    until = min(latest, regions.time[high - 1]) if high > low else latest  # the last days known stand in
    for w, window in enumerate(WINDOWS):
        count = after(regions.time, low, high, until) - after(regions.time, low, high, until - window)
        rates[w] = count / max(high - low, 1)
    return until
