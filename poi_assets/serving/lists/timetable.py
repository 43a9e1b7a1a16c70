"""Which places are shut at a local time, and until when the others are open."""

from datetime import datetime
from functools import lru_cache

import numpy as np
import polars as pl
from opening_hours import OpeningHours

from poi_assets.kernels import Bools

DEPENDS_ON_WHERE = "sun|dawn|dusk|PH"
"""Hours that need a position, for the sun or for public holidays."""
LONGEST_DAYS = 31
"""A place that stays open for longer has no closing time."""


class Timetable:
    """Places with the same hours share one entry."""

    def __init__(self, pois: pl.DataFrame) -> None:
        where = pl.when(pl.col("hours").str.contains(DEPENDS_ON_WHERE))
        known = pois.with_row_index("poi").drop_nulls("hours")
        entries = known.group_by(
            "hours",
            where.then(pl.col("lat").round(1)).alias("y"),
            where.then(pl.col("lon").round(1)).alias("x"),
        ).agg("poi")
        members = entries.with_row_index("entry").explode("poi").drop_nulls("poi")
        self._entry = np.full(len(pois), -1, np.int32)
        self._entry[members["poi"].to_numpy()] = members["entry"].to_numpy()
        self._hours = [_parsed(*entry) for entry in entries.drop("poi").iter_rows()]
        self.any = bool(self._hours)

    def shut(self, minute: datetime) -> Bools:
        """A place whose hours are unknown is not."""
        return np.array([*(hours.is_closed(minute) for hours in self._hours), False])[self._entry]

    def open_until(self, poi: int, minute: datetime) -> datetime | None:
        if (entry := self._entry[poi]) < 0 or not self._hours[entry].is_open(minute):
            return None
        change = self._hours[entry].next_change(minute)
        return change and change.replace(tzinfo=None)


@lru_cache(maxsize=1 << 16)
def _parsed(hours: str, lat: float | None, lon: float | None) -> OpeningHours:
    coords = None if lat is None or lon is None else (lat, lon)
    return OpeningHours(hours, coords=coords, max_interval_days=LONGEST_DAYS)
