"""What a person's own check-ins say about a place, its category and its district."""

import numpy as np

from poi_assets.arrays import Floats, Ints, Longs, Rows
from poi_assets.data.dataset import NO_TIME, Checkins
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.compiling import helper
from poi_assets.models.fused.kernels import Tally, after, borrowed, clear, find, kernel, row_of
from poi_assets.models.fused.signals import GROUPINGS, FusionSignals
from poi_assets.models.fused.timeline import DAY, HOURS, LIKENESSES, NEVER_DAYS
from poi_assets.models.simd import ask_for, prefetch

MAX_CHECKINS = 1000
"""How many of a person's latest check-ins make their habits."""
MAX_IDLE_DAYS = 365
"""Asked about any later time, a person is taken to be as they were."""
BY_AGE = ("ever", "last_few", "last_dozens", "last_weeks", "last_months")
BY_HOUR = (*LIKENESSES, "lately_at_this_time")
WEIGHTINGS = len(BY_AGE) + len(BY_HOUR)
DAYS_AGO, CHECKINS_AGO, SPAN_DAYS, DAYS = range(WEIGHTINGS, WEIGHTINGS + 4)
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
PERSON = ("own_places", "own_repeats", "own_rarity", "own_friends", "timed")


def latest(queries: Queries) -> Checkins:
    """Each person's last check-ins, without copying the rest of a long history."""
    known = queries.data.checkins
    end = known.indptr[queries.user + 1]  # 0 for user -1
    begin = np.maximum(known.indptr[np.maximum(queries.user, 0)], end - MAX_CHECKINS)
    every_other = np.arange(0, 2 * len(queries), 2, dtype=np.int32)
    last = known._replace(indptr=np.array([begin, end]).ravel("F")).take(every_other)
    return last if queries.fresh is None else last.then(queries.fresh)


@kernel
def attachment(checkins: Checkins, visits: Rows) -> Floats:
    """For each entry of `visits`, how much the place matters to the person: more if often, more if lately."""
    weights = np.empty_like(visits.values)
    for q in range(len(visits.indptr) - 1):
        low, high, last = visits.indptr[q], visits.indptr[q + 1], checkins.indptr[q + 1] - 1
        for entry in range(low, high):
            weights[entry] = np.sqrt(visits.values[entry])
        for entry in range(max(checkins.indptr[q], last - 50), last + 1):
            if checkins.time[entry] != NO_TIME:
                weights[after(visits.indices, low, high, np.int64(checkins.poi[entry])) - 1] += 8 / (
                    4 + last - entry
                )
    return weights


@kernel
def person(visits: Rows, friends: Longs, hour: Ints, offset: Longs, rarity: Floats) -> Floats:
    """PERSON × candidates: what is the same for all the candidates of a query."""
    features = np.empty((5, offset[-1]), np.float32)
    for q in range(len(hour)):
        places, repeats, rare = visits.indptr[q + 1] - visits.indptr[q], 0.0, 0.0
        for entry in range(visits.indptr[q], visits.indptr[q + 1]):
            repeats += np.log(visits.values[entry])
            rare += rarity[visits.indices[entry]]
        for pair in range(offset[q], offset[q + 1]):
            features[0, pair] = places
            features[1, pair], features[2, pair] = repeats / max(places, 1), rare / max(places, 1)
            features[3, pair], features[4, pair] = friends[q + 1] - friends[q], hour[q] >= 0
    return features


def habits(
    checkins: Checkins, now: Longs, hour: Ints, candidates: Candidates, signals: FusionSignals
) -> Floats:
    """FEATURES × candidates: shares of the person's check-ins, weighted by their age or by their hour."""
    of = signals.groups.of
    with borrowed((len(of), WEIGHTINGS + 4), (len(signals.groups.people), WEIGHTINGS)) as tallies:
        return _habits(checkins, now, hour, candidates, of, signals.timeline.likeness, *tallies)


@kernel
def _habits(
    checkins: Checkins,
    now: Longs,
    hour: Ints,
    candidates: Candidates,
    group_of: Ints,
    likeness: Floats,
    pois: Tally,
    groups: Tally,
) -> Floats:
    features = np.zeros((N_FEATURES, candidates.offset[-1]), np.float32)
    for q in range(len(now)):
        clear(pois)
        clear(groups)
        weights, totals = np.zeros(WEIGHTINGS, np.float32), np.zeros(WEIGHTINGS, np.float32)
        end = checkins.indptr[q + 1]
        begin, first, last = checkins.indptr[q], 2**62, NO_TIME
        for poi in checkins.poi[begin:end]:
            ask_for(group_of, poi)
            prefetch(pois.slot, poi)
        for time in checkins.time[begin:end]:
            if time != NO_TIME:
                first, last = min(first, time), max(last, time)
        for entry in range(begin, end):
            time, poi = checkins.time[entry], checkins.poi[entry]
            if time == NO_TIME:
                continue
            steps, days = end - 1 - entry, (last - time) / DAY
            _weigh(weights, steps, days, hour[q], (time // 3600 + 72) % HOURS, likeness)
            for k in range(WEIGHTINGS):
                totals[k] += weights[k]
            _add(groups, group_of[poi, CATEGORY], weights)
            _add(groups, group_of[poi, DISTRICT], weights)
            _add(pois, poi, weights)
            own = pois.sums[find(pois, poi)]
            since = own[DAYS_AGO] - days if own[DAYS] else 0
            own[SPAN_DAYS] += since
            own[DAYS] += since > 0.5 or not own[DAYS]
            own[DAYS_AGO], own[CHECKINS_AGO] = days, steps

        idle = 0 if now[q] == NO_TIME or last == NO_TIME else min(abs(now[q] - last) / DAY, MAX_IDLE_DAYS)
        pace = 0 if last == NO_TIME else totals[0] / (1 + (last - first) / DAY)
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            poi = candidates.poi[candidates.start[q] + pair - candidates.offset[q]]
            column = features[:, pair]
            _share(column, pois, poi, totals)
            _share(column[WEIGHTINGS:], groups, group_of[poi, CATEGORY], totals)
            _share(column[2 * WEIGHTINGS :], groups, group_of[poi, DISTRICT], totals)
            rest, at = column[3 * WEIGHTINGS :], find(pois, poi)
            rest[0] = rest[1] = NEVER_DAYS
            for k in range(4 if at >= 0 else 0):
                rest[k] = pois.sums[at, WEIGHTINGS + k]
            rest[4], rest[5], rest[6] = min(rest[0] + idle, NEVER_DAYS), idle, pace
    return features


@helper
def _weigh(weights: Floats, steps: int, days: float, now: int, then: int, likeness: Floats) -> None:
    """One check-in's weight in each of BY_AGE and BY_HOUR. `now` and `then` are hours of the week."""
    for k, age in enumerate((0.0, steps / 3, steps / 15, days / 10, days / 60)):
        weights[k] = 1 / (1 + age * age)
    if now >= 0:
        for k in range(3):
            weights[5 + k] = likeness[now, then, k]
        weights[8] = weights[2] * (weights[5] + weights[6])


@helper
def _add(tally: Tally, key: int, weights: Floats) -> None:
    if key >= 0:
        at = row_of(tally, key)
        for k in range(WEIGHTINGS):
            tally.sums[at, k] += weights[k]


@helper
def _share(shares: Floats, tally: Tally, key: int, totals: Floats) -> None:
    at = find(tally, key) if key >= 0 else -1
    for k in range(WEIGHTINGS if at >= 0 else 0):
        shares[k] = tally.sums[at, k] / (totals[k] + 0.5)
