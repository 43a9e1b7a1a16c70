"""What a person's own check-ins say about a place, its category and its district."""

import numpy as np

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import DAY, NO_TIME, hour_of_week
from poi_assets.kernels import Floats, Ints, Longs, Rows, after, helper, kernel
from poi_assets.kernels.accumulator import Accumulator, borrowed, clear, find, row_of
from poi_assets.kernels.vectors import prefetch, prefetch_row
from poi_assets.models.base import Candidates
from poi_assets.models.fused.signals import GROUPINGS, FusionSignals
from poi_assets.models.fused.timeline import LIKENESSES, N_LIKENESSES, NEVER_DAYS, SAME_KIND_OF_DAY, SAME_TIME

MAX_IDLE_DAYS = 365
"""A longer time since the user's last check-in counts as this long."""
BY_AGE = ("ever", "last_few", "last_dozens", "last_weeks", "last_months")
BY_HOUR = (*LIKENESSES, "lately_at_this_time")
WEIGHTINGS = len(BY_AGE) + len(BY_HOUR)
LAST_DOZENS, FIRST_BY_HOUR, RECENT_AT_THIS_TIME = BY_AGE.index("last_dozens"), len(BY_AGE), WEIGHTINGS - 1
DAYS_AGO, CHECKINS_AGO, SPAN_DAYS, DAYS = range(WEIGHTINGS, PLACE_SUMS := WEIGHTINGS + 4)
"""What is kept for each of the user's places, after its weights. The next three follow them as features."""
IDLE_DAYS, DAYS_SINCE_ANY, PER_DAY = range(PLACE_SUMS, PLACE_SUMS + 3)
CATEGORY, DISTRICT = GROUPINGS.index("category"), GROUPINGS.index("district")
FEATURES = {
    **{
        f"{whose}_{name}": family if name in BY_AGE else "time"
        for whose, family in (("own", "history"), ("category", "category"), ("district", "geography"))
        for name in (*BY_AGE, *BY_HOUR)
    },
    **dict.fromkeys(
        ("own_days_ago", "own_checkins_ago", "own_span_days", "own_days", "own_idle_days"), "history"
    ),
    **dict.fromkeys(("days_since_any_checkin", "checkins_per_day"), "query"),
}
N_FEATURES = len(FEATURES)
USER_FEATURES = ("own_places", "own_repeats", "own_rarity", "own_friends", "timed")
PLACES, REPEATS, RARITY, FRIENDS, TIMED = range(len(USER_FEATURES))


@kernel
def place_weights(checkins: Checkins, visits: Rows) -> Floats:
    """For each entry of `visits`, a weight that grows with how often and how recently they went."""
    weights = np.empty_like(visits.values)
    for q in range(len(visits.indptr) - 1):
        low, high, last = visits.indptr[q], visits.indptr[q + 1], checkins.indptr[q + 1] - 1
        for entry in range(low, high):
            weights[entry] = np.sqrt(visits.values[entry])
        for entry in range(max(checkins.indptr[q], last - 50), last + 1):
            at = after(visits.indices, low, high, np.int64(checkins.poi[entry])) - 1
            weights[at] += 8 / (4 + last - entry) * (checkins.time[entry] != NO_TIME)
    return weights


@kernel
def user_features(visits: Rows, friends: Longs, hour: Ints, offset: Longs, rarity: Floats) -> Floats:
    """USER_FEATURES × candidates: what is the same for all the candidates of a query."""
    features = np.empty((TIMED + 1, offset[-1]), np.float32)
    for q in range(len(hour)):
        places, repeats, rare = visits.indptr[q + 1] - visits.indptr[q], 0.0, 0.0
        for entry in range(visits.indptr[q], visits.indptr[q + 1]):
            repeats += np.log(visits.values[entry])
            rare += rarity[visits.indices[entry]]
        for pair in range(offset[q], offset[q + 1]):
            features[PLACES, pair] = places
            features[REPEATS, pair], features[RARITY, pair] = repeats / max(places, 1), rare / max(places, 1)
            features[FRIENDS, pair], features[TIMED, pair] = friends[q + 1] - friends[q], hour[q] >= 0
    return features


def history_features(
    checkins: Checkins, now: Longs, hour: Ints, candidates: Candidates, signals: FusionSignals
) -> Floats:
    """FEATURES × candidates: shares of the person's check-ins, weighted by their age or by their hour."""
    of = signals.groups.of
    with borrowed((len(of), PLACE_SUMS), (len(signals.groups.people), WEIGHTINGS)) as accumulators:
        return _history_features(
            checkins, now, hour, candidates, of, signals.timeline.likeness, *accumulators
        )


@kernel
def _history_features(
    checkins: Checkins,
    now: Longs,
    hour: Ints,
    candidates: Candidates,
    group_of: Ints,
    likeness: Floats,
    pois: Accumulator,
    groups: Accumulator,
) -> Floats:
    features = np.zeros((N_FEATURES, candidates.offset[-1]), np.float32)
    for q in range(len(now)):
        clear(pois)
        clear(groups)
        weights, totals = np.zeros(WEIGHTINGS, np.float32), np.zeros(WEIGHTINGS, np.float32)
        end = checkins.indptr[q + 1]
        begin, first, last = checkins.indptr[q], 2**62, NO_TIME
        for poi in checkins.poi[begin:end]:
            prefetch_row(group_of, poi)
            prefetch(pois.slot, poi)
        for time in checkins.time[begin:end]:
            if time != NO_TIME:
                first, last = min(first, time), max(last, time)
        for entry in range(begin, end):
            time, poi = checkins.time[entry], checkins.poi[entry]
            steps, days = end - 1 - entry, 0.0 if time == NO_TIME else (last - time) / DAY
            _weigh(weights, steps, days, hour[q], hour_of_week(time), likeness)
            for k in range(WEIGHTINGS):
                totals[k] += weights[k]
            add_weights(groups, group_of[poi, CATEGORY], weights)
            add_weights(groups, group_of[poi, DISTRICT], weights)
            add_weights(pois, poi, weights)
            own = pois.sums[find(pois, poi)]
            since = own[DAYS_AGO] - days if own[DAYS] else 0
            own[SPAN_DAYS] += since
            own[DAYS] += since > 0.5 or not own[DAYS]
            own[DAYS_AGO], own[CHECKINS_AGO] = days, steps

        idle = min((now[q] - last) / DAY, MAX_IDLE_DAYS) if NO_TIME < last < now[q] else 0
        pace = 0 if last == NO_TIME else totals[0] / (1 + (last - first) / DAY)
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            poi = candidates.poi[candidates.start[q] + pair - candidates.offset[q]]
            column = features[:, pair]
            write_shares(column, pois, poi, totals)
            write_shares(column[WEIGHTINGS:], groups, group_of[poi, CATEGORY], totals)
            write_shares(column[2 * WEIGHTINGS :], groups, group_of[poi, DISTRICT], totals)
            last_group, at = column[2 * WEIGHTINGS :], find(pois, poi)
            last_group[DAYS_AGO] = last_group[CHECKINS_AGO] = NEVER_DAYS
            for k in range(WEIGHTINGS, PLACE_SUMS if at >= 0 else 0):
                last_group[k] = pois.sums[at, k]
            last_group[IDLE_DAYS] = min(last_group[DAYS_AGO] + idle, NEVER_DAYS)
            last_group[DAYS_SINCE_ANY], last_group[PER_DAY] = idle, pace
    return features


@helper
def _weigh(weights: Floats, steps: int, days: float, now: int, then: int, likeness: Floats) -> None:
    """One check-in's weight in each of BY_AGE and BY_HOUR. `now` and `then` are hours of the week."""
    for k, age in enumerate((0.0, steps / 3, steps / 15, days / 10, days / 60)):
        weights[k] = 1 / (1 + age * age)
    weights[FIRST_BY_HOUR:] = 0
    if now >= 0 and then >= 0:
        by_hour = weights[FIRST_BY_HOUR:]
        for k in range(N_LIKENESSES):
            by_hour[k] = likeness[now, then, k]
        weights[RECENT_AT_THIS_TIME] = weights[LAST_DOZENS] * (by_hour[SAME_TIME] + by_hour[SAME_KIND_OF_DAY])


@helper
def add_weights(accumulator: Accumulator, key: int, weights: Floats) -> None:
    if key >= 0:
        at = row_of(accumulator, key)
        for k in range(len(weights)):
            accumulator.sums[at, k] += weights[k]


@helper
def write_shares(shares: Floats, accumulator: Accumulator, key: int, totals: Floats) -> None:
    at = find(accumulator, key) if key >= 0 else -1
    for k in range(len(totals) if at >= 0 else 0):
        shares[k] = accumulator.sums[at, k] / (totals[k] + 0.5)
