"""What the visits just made say about the next: the person's own moves, everyone's, and the distance."""

import numpy as np

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import DAY, HOUR, NO_TIME, TRAJECTORY_GAP, hour_of_week
from poi_assets.kernels import (
    Bools,
    Doubles,
    Floats,
    Ints,
    Longs,
    Rows,
    entries,
    helper,
    inline,
    kernel,
    position,
)
from poi_assets.kernels.accumulator import Accumulator, borrowed, clear
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.fused.geometry import square_km
from poi_assets.models.fused.own_history import add_weights, write_shares
from poi_assets.models.fused.signals import FusionSignals

WEIGHTINGS = (
    "today",
    "last_days",
    "at_this_minute",
    "lately_at_this_minute",
    "after_last_place",
    "after_last_two",
    "after_nearby",
    "after_category",
    "after_this_hour",
    "after_this_gap",
    "after_place_and_gap",
    "after_place_and_hour",
)
"""Ways to weigh an own check-in: by its age, its time of day, or how like the present its lead-up was."""
(
    TODAY,
    LAST_DAYS,
    AT_THIS_MINUTE,
    LATELY_AT_THIS_MINUTE,
    AFTER_LAST_PLACE,
    AFTER_LAST_TWO,
    AFTER_NEARBY,
    AFTER_CATEGORY,
    AFTER_THIS_HOUR,
    AFTER_THIS_GAP,
    AFTER_PLACE_AND_GAP,
    AFTER_PLACE_AND_HOUR,
) = range(N_WEIGHTINGS := len(WEIGHTINGS))
OF_PLACE = ("km_from_here", "km_from_before", "km_an_hour", "same_category", "category_step", "own_steps")
KM_FROM_HERE, KM_FROM_BEFORE, KM_AN_HOUR, SAME_CATEGORY, CATEGORY_STEP, OWN_STEPS = range(len(OF_PLACE))
OF_QUERY = ("fresh", "located", "gap_hours", "last_gap_hours", "last_hour", "last_weekday", "steps_from_last")
FRESH, LOCATED, GAP_HOURS, LAST_GAP_HOURS, LAST_HOUR, LAST_WEEKDAY, STEPS_FROM_LAST = range(len(OF_QUERY))
FEATURES = {
    **{f"{whose}_{name}": "trail" for whose in ("own", "category") for name in WEIGHTINGS},
    **dict.fromkeys(OF_PLACE, "trail"),
    **dict.fromkeys(OF_QUERY, "query"),
}
N_FEATURES, N_OF_QUERY = len(FEATURES), len(OF_QUERY)
SAME_SPOT_KM = 0.05
"""Nearer counts as this near, since a phone's position is never exactly that of the place."""
MAX_GAP = 60 * DAY


def whereabouts(queries: Queries, last: Ints) -> tuple[Doubles, Bools]:
    """Each query's position, or else that of its last place, or NaN; and whether it is the query's own."""
    here = np.where(last[:, None] >= 0, queries.data.xyz[last], np.nan)
    if queries.point is None:
        return here, np.zeros(len(last), np.bool_)
    located = ~np.isnan(queries.point[:, 0])
    return np.where(located[:, None], queries.point, here), located


def trail_features(
    queries: Queries, here: Doubles, located: Bools, candidates: Candidates, signals: FusionSignals
) -> Floats:
    """FEATURES × candidates."""
    data, steps = queries.data, signals.category_steps
    asked = queries.checkins, queries.time, here, located, queries.fresh
    with borrowed((data.n_pois, N_WEIGHTINGS), (steps.height, N_WEIGHTINGS)) as accumulators:
        return _trail_features(*asked, candidates, data.xyz, data.category, steps, *accumulators)


@kernel
def _trail_features(
    checkins: Checkins,
    now: Longs,
    here: Doubles,
    located: Bools,
    fresh: Bools,
    candidates: Candidates,
    xyz: Doubles,
    category: Ints,
    category_steps: Rows,
    pois: Accumulator,
    categories: Accumulator,
) -> Floats:
    features = np.zeros((N_FEATURES, candidates.offset[-1]), np.float32)
    weights, totals = np.empty(N_WEIGHTINGS, np.float32), np.empty(N_WEIGHTINGS, np.float32)
    context = np.empty(N_OF_QUERY, np.float32)
    for q in range(len(now)):
        clear(pois)
        clear(categories)
        totals[:] = 0
        poi = checkins.poi[checkins.indptr[q] : checkins.indptr[q + 1]]
        time = checkins.time[checkins.indptr[q] : checkins.indptr[q + 1]]
        gap, latest = _gap(time, len(time) - 1, now[q]), time.max() if len(time) else NO_TIME
        for entry in range(len(poi)):
            _weigh(weights, poi, time, entry, now[q], gap, latest, here[q], xyz, category)
            add_weights(pois, poi[entry], weights)
            add_weights(categories, category[poi[entry]], weights)
            totals += weights
        _describe_query(context, time, gap)
        context[FRESH], context[LOCATED], context[STEPS_FROM_LAST] = (
            fresh[q],
            located[q],
            totals[AFTER_LAST_PLACE],
        )
        kind = category[poi[-1]] if len(poi) else -1
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            place, column = (
                candidates.poi[candidates.start[q] + pair - candidates.offset[q]],
                features[:, pair],
            )
            write_shares(column, pois, place, totals)
            write_shares(column[N_WEIGHTINGS:], categories, category[place], totals)
            own = column[2 * N_WEIGHTINGS :]
            own[KM_FROM_HERE] = km = max(np.sqrt(square_km(xyz, place, here[q])), SAME_SPOT_KM)
            own[KM_FROM_BEFORE] = np.sqrt(square_km(xyz, place, xyz[poi[-2]])) if len(poi) > 1 else km
            own[KM_AN_HOUR] = km / (gap / HOUR + 0.05) if gap else 0
            own[OWN_STEPS] = column[AFTER_LAST_PLACE] * (totals[AFTER_LAST_PLACE] + 0.5)
            if kind >= 0:
                at = position(entries(category_steps, kind), category[place])
                own[SAME_CATEGORY] = category[place] == kind
                own[CATEGORY_STEP] = category_steps.values[category_steps.indptr[kind] + at] if at >= 0 else 0
            for k in range(N_OF_QUERY):
                column[N_FEATURES - N_OF_QUERY + k] = context[k]
    return features


@inline
def _gap(time: Longs, entry: int, later: int) -> int:
    """The seconds from a check-in to a later time; 0 where that is unknown."""
    return min(later - time[entry], MAX_GAP) if entry >= 0 and NO_TIME < time[entry] < later else 0


@inline
def _closeness(distance: float) -> np.float32:
    """1 at 0, a quarter at 1, and then falling quickly."""
    return np.float32(1) / (np.float32(1) + np.float32(distance) ** 2) ** 2


@inline
def _clock_hours(one: int, other: int) -> float:
    """How far apart two times of day are; very far without either."""
    return abs((one - other + DAY // 2) % DAY - DAY // 2) / HOUR if min(one, other) > NO_TIME else 1e4


@helper
def _weigh(
    weights: Floats,
    poi: Ints,
    time: Longs,
    entry: int,
    now: int,
    gap: int,
    latest: int,
    here: Doubles,
    xyz: Doubles,
    category: Ints,
) -> None:
    """One check-in's weight in each of WEIGHTINGS. A visit without a time after a timed one was just made."""
    weights[:] = 0
    days = (latest - time[entry]) / DAY if time[entry] > NO_TIME else 0.0
    recency = 1 / (1 + days / 30)
    weights[TODAY], weights[LAST_DAYS] = _closeness(2 * (days + gap / DAY)), _closeness(days / 3)
    same_kind_of_day = (hour_of_week(time[entry]) >= 120) == (hour_of_week(now) >= 120)
    on_time = _closeness(_clock_hours(time[entry], now)) * (1 if same_kind_of_day else 0.3)
    weights[AT_THIS_MINUTE], weights[LATELY_AT_THIS_MINUTE] = (
        recency * on_time,
        on_time / (1 + (days / 5) ** 2),
    )
    if entry == 0:
        return
    previous, own_gap = poi[entry - 1], _gap(time, entry - 1, time[entry])
    weight = recency * (1 if own_gap <= TRAJECTORY_GAP else 0.3)
    same_place = weight * (previous == poi[-1])
    same_hour = _closeness(_clock_hours(time[entry - 1], time[-1]) / 2.5)
    ratio = (own_gap + 300) / (gap + 300)
    same_gap = _closeness(0.4 * (ratio - 1 / ratio)) if gap else 0
    weights[AFTER_LAST_PLACE] = same_place
    weights[AFTER_LAST_TWO] = same_place * (entry > 1 and poi[entry - 2] == poi[-2])
    weights[AFTER_NEARBY] = weight / (1 + 4 * square_km(xyz, previous, here))
    weights[AFTER_CATEGORY] = weight * (category[previous] == category[poi[-1]])
    weights[AFTER_THIS_HOUR], weights[AFTER_PLACE_AND_HOUR] = weight * same_hour, same_place * same_hour
    weights[AFTER_THIS_GAP], weights[AFTER_PLACE_AND_GAP] = recency * same_gap, same_place * same_gap


@helper
def _describe_query(context: Floats, time: Longs, gap: int) -> None:
    """What the times of the last visits say; 0 where they are unknown."""
    context[:] = 0
    if len(time) and time[-1] > NO_TIME:
        hour = hour_of_week(time[-1] - 4 * HOUR)  # a night belongs to the day before
        context[LAST_HOUR], context[LAST_WEEKDAY] = 1 + hour % 24, 1 + hour // 24
        context[GAP_HOURS], context[LAST_GAP_HOURS] = gap / HOUR, _gap(time, len(time) - 2, time[-1]) / HOUR
