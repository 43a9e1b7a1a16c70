"""Times as models take them: seconds since 1970 on the local wall clock."""

import numpy as np

from poi_assets.kernels import Ints, Longs, inline, kernel

NO_TIME = np.iinfo(np.int64).min
"""Stands for a missing time."""
HOUR, DAY = 3600, 86400
HOURS_IN_WEEK = 168
TRAJECTORY_GAP = DAY
"""A longer time between two check-ins ends a trajectory."""
TRIP_GAP = 6 * HOUR
"""Within this, two check-ins are on one outing."""


@inline
def hour_of_week(time: int) -> int:
    """Hours since Monday 00:00, or -1 without a time. 1970 began on a Thursday."""
    return -1 if time == NO_TIME else (time // HOUR + 3 * 24) % HOURS_IN_WEEK


@kernel
def hours_of_week(times: Longs) -> Ints:
    hours = np.empty(len(times), np.int32)
    for i, time in enumerate(times):
        hours[i] = hour_of_week(time)
    return hours
