"""Features of time: a person's habits, and when places are busy. No check-in after a query's time is counted."""

import numpy as np
from numba import njit

from poi_assets.arrays import Floats, Ints, Longs, Rows
from poi_assets.data.dataset import NO_TIME, Checkins
from poi_assets.models.base import Candidates
from poi_assets.models.fused.signals import HOURS, Timeline

DAY = 86400
MAX_CHECKINS = 1000
"""How many of a person's latest check-ins make their habits."""
NEVER_DAYS = 10_000.0


def _hour_kernels() -> Floats:
    """kernel × hour × hour of the week: about that time on any day, on the same kind of day, on that day."""
    hour = np.arange(HOURS)
    apart = np.abs(hour[:, None] - hour)
    in_day, in_week = np.minimum(apart % 24, -apart % 24), np.minimum(apart, HOURS - apart)
    weekend = (hour - 4) % HOURS >= 120  # a night belongs to the day before
    kernels = [
        np.exp(-in_day / 2.5),
        np.exp(-in_day / 1.2) * (weekend[:, None] == weekend),
        np.exp(-in_week / 2.5),
    ]
    return np.array(kernels, np.float32)


KERNELS = _hour_kernels()
KERNEL_NAMES = ("time_of_day", "time_and_kind_of_day", "time_of_week")
WEIGHTINGS = (
    "ever",
    "last_few",
    "last_dozens",
    "last_weeks",
    "last_months",
    *KERNEL_NAMES,
    "lately_at_this_time",
)
N_WEIGHTINGS = len(WEIGHTINGS)
HABITS = {
    **{f"own_{name}": "history" for name in WEIGHTINGS[:5]},
    **{f"own_{name}": "time" for name in WEIGHTINGS[5:]},
    **{f"category_{name}": "category" for name in WEIGHTINGS[:5]},
    **{f"category_{name}": "time" for name in WEIGHTINGS[5:]},
    **{f"district_{name}": "geography" for name in WEIGHTINGS[:5]},
    **{f"district_{name}": "time" for name in WEIGHTINGS[5:]},
    "days_since_own_visit": "history",
    "checkins_since_own_visit": "history",
    "own_span_days": "history",
    "own_days": "history",
    "days_since_any_checkin": "time",
    "checkins_per_day": "time",
}
N_HABITS = len(HABITS)
WINDOWS = (DAY // 12, DAY // 2, 3 * DAY, 14 * DAY, 60 * DAY)
BUSYNESS = (
    *(f"{whose}_{name}" for name in KERNEL_NAMES for whose in ("busy", "category_busy")),
    *(f"{measure}_{window // 3600}_hours" for window in WINDOWS for measure in ("checkins", "trend")),
    "idle_days",
)
N_BUSYNESS = len(BUSYNESS)


@njit(cache=True, nogil=True)
def attachment(checkins: Checkins, visits: Rows) -> Floats:
    """For each entry of `visits`, how much the place matters to the person: more if often, more if lately."""
    weights = np.sqrt(visits.values)
    for q in range(len(visits.indptr) - 1):
        places = visits.indices[visits.indptr[q] : visits.indptr[q + 1]]
        last = checkins.indptr[q + 1] - 1
        for entry in range(max(checkins.indptr[q], last - 50), last + 1):
            if checkins.time[entry] != NO_TIME:
                weights[visits.indptr[q] + np.searchsorted(places, checkins.poi[entry])] += 8 / (
                    4 + last - entry
                )
    return weights


@njit(cache=True, nogil=True)
def _weightings(time: Longs, hour: int) -> Floats:
    """check-in × WEIGHTINGS, each column a little short of summing to 1."""
    weights = np.zeros((len(time), N_WEIGHTINGS), np.float32)
    totals = np.full(N_WEIGHTINGS, 0.5, np.float32)
    for i in range(len(time)):
        steps, days = len(time) - 1 - i, (time[-1] - time[i]) / DAY
        weights[i, 0], weights[i, 1], weights[i, 2] = (
            1,
            1 / (1 + (steps / 3) ** 2),
            1 / (1 + (steps / 15) ** 2),
        )
        weights[i, 3], weights[i, 4] = 1 / (1 + (days / 10) ** 2), 1 / (1 + (days / 60) ** 2)
        if hour >= 0:
            for k in range(len(KERNELS)):
                weights[i, 5 + k] = KERNELS[k, hour, (time[i] // 3600 + 72) % HOURS]
            weights[i, 8] = weights[i, 2] * (weights[i, 5] + weights[i, 6])
        for k in range(N_WEIGHTINGS):
            totals[k] += weights[i, k]
    for i in range(len(time)):
        for k in range(N_WEIGHTINGS):
            weights[i, k] /= totals[k]
    return weights


@njit(cache=True, nogil=True)
def habits(checkins: Checkins, now: Longs, hour: Ints, candidates: Candidates, groups: Ints) -> Floats:
    """HABITS × candidates: the share of the person's check-ins at the place, in its category and its district."""
    features = np.zeros((N_HABITS, candidates.offset[-1]), np.float32)
    extra = features[3 * N_WEIGHTINGS :]
    extra[:2] = NEVER_DAYS
    for q in range(len(now)):
        first, last = candidates.offset[q], candidates.offset[q + 1]
        pois = candidates.poi[candidates.start[q] : candidates.start[q] + last - first]
        entries = np.arange(
            max(checkins.indptr[q], checkins.indptr[q + 1] - MAX_CHECKINS), checkins.indptr[q + 1]
        )
        entries = entries[checkins.time[entries] != NO_TIME]
        if not len(entries):
            continue
        visited, time = checkins.poi[entries], checkins.time[entries]
        weights = _weightings(time, hour[q])
        for kind, column in enumerate((-1, groups.shape[1] - 1, 1)):
            own_keys = visited if column < 0 else groups[:, column][visited]
            _add_by_key(
                features[kind * N_WEIGHTINGS :],
                first,
                pois if column < 0 else groups[:, column][pois],
                own_keys,
                weights,
            )
        for i in range(len(time)):
            j = np.searchsorted(pois, visited[i])
            if j < len(pois) and pois[j] == visited[i]:
                pair, days = first + j, (time[-1] - time[i]) / DAY
                since = extra[0, pair] - days if extra[3, pair] else 0
                extra[2, pair] += since
                extra[3, pair] += since > 0.5 or not extra[3, pair]
                extra[0, pair], extra[1, pair] = days, len(time) - 1 - i
        extra[4, first:last] = 0 if now[q] == NO_TIME else abs(now[q] - time[-1]) / DAY
        extra[5, first:last] = len(time) / (1 + (time[-1] - time[0]) / DAY)
    return features


@njit(cache=True, nogil=True)
def _add_by_key(features: Floats, first: int, keys: Ints, own_keys: Ints, weights: Floats) -> None:
    """Give each candidate the summed weights of the check-ins that have its key, through a small hash table."""
    size = 4 * len(own_keys) + 1
    table, sums = np.full(size, -1, np.int32), np.zeros((size, N_WEIGHTINGS), np.float32)
    for i in range(len(own_keys) + len(keys)):
        key = own_keys[i] if i < len(own_keys) else keys[i - len(own_keys)]
        if key < 0:
            continue
        at = ((key * 2654435761) & 0xFFFFFFFF) * size >> 32
        while table[at] != key and table[at] >= 0:
            at = at + 1 if at + 1 < size else 0
        if i < len(own_keys):
            table[at] = key
            for k in range(N_WEIGHTINGS):
                sums[at, k] += weights[i, k]
        elif table[at] == key:
            for k in range(N_WEIGHTINGS):
                features[k, first + i - len(own_keys)] = sums[at, k]


@njit(cache=True, nogil=True, _nrt=False)
def _after(times: Longs, low: int, high: int, moment: int) -> int:
    """The first position in low:high that is later than the moment."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if times[middle] <= moment else (low, middle)
    return low


@njit(cache=True, nogil=True, error_model="numpy")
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
    """BUSYNESS × candidates: how usual the hour is for the place, and its check-ins just before against its norm."""
    features = np.zeros((N_BUSYNESS, candidates.offset[-1]), np.float32)
    everywhere = timeline.regions
    usual = np.empty((len(timeline.category_hours), len(KERNELS)), np.float32)
    ends, rates = np.empty(len(WINDOWS), np.int64), np.empty(len(WINDOWS), np.float32)
    for q in range(len(now)):
        usual[:, 0] = -1
        moment, known_region = now[q], -1
        if moment == NO_TIME and checkins.indptr[q + 1] > checkins.indptr[q]:
            moment = checkins.time[checkins.indptr[q + 1] - 1]
        if moment == NO_TIME:
            moment = 2**62
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            poi = candidates.poi[candidates.start[q] + pair - candidates.offset[q]]
            if hour[q] < 0:
                features[: 2 * len(KERNELS), pair] = 1
            else:
                kind = category[poi]
                for row in (-1, np.int64(kind)):
                    for k in range(len(KERNELS) if usual[row, 0] < 0 else 0):
                        usual[row, k] = 0
                        for h in range(HOURS):
                            usual[row, k] += KERNELS[k, hour[q], h] * timeline.category_hours[row, h]
                for k in range(len(KERNELS)):
                    near, total = 5 * usual[kind, k], np.float32(5)
                    for entry in range(hours.indptr[poi], hours.indptr[poi + 1]):
                        near += hours.values[entry] * KERNELS[k, hour[q], hours.indices[entry]]
                        total += hours.values[entry]
                    features[2 * k, pair] = near / total / usual[-1, k]
                    features[2 * k + 1, pair] = usual[kind, k] / usual[-1, k]

            if region[poi] != known_region:
                known_region = region[poi]
                low, high = everywhere.indptr[known_region], everywhere.indptr[known_region + 1]
                for w, window in enumerate(WINDOWS):
                    # Past the end of the data, the last weeks known stand in for the last weeks; hours do not.
                    ends[w] = (
                        min(moment, everywhere.time[high - 1]) if window > 3 * DAY and high > low else moment
                    )
                    count = _after(everywhere.time, low, high, ends[w]) - _after(
                        everywhere.time, low, high, ends[w] - window
                    )
                    rates[w] = count / max(high - low, 1)
            low, high = timeline.indptr[poi], timeline.indptr[poi + 1]
            end = start = _after(timeline.time, low, high, moment)
            for w, window in enumerate(WINDOWS):
                if start > low and timeline.time[start - 1] > ends[w] - window:
                    start = _after(timeline.time, low, start, ends[w] - window)
                features[2 * len(KERNELS) + 2 * w, pair] = end - start
                features[2 * len(KERNELS) + 2 * w + 1, pair] = (end - start + 0.5) / (
                    rates[w] * (high - low) + 0.5
                )
            features[-1, pair] = (ends[-1] - timeline.time[end - 1]) / DAY if end > low else NEVER_DAYS
    return features
