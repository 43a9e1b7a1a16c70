"""From the time in a query to the time on the wall of the place."""

import math
from datetime import datetime, timedelta
from functools import cache, lru_cache

from duckdb import DuckDBPyConnection

from poi_assets.data.times import NO_TIME
from poi_assets.serving.lists.catalogue_index import CatalogueIndex
from poi_assets.store.sql import connect

EPOCH = datetime(1970, 1, 1)
QUARTER_HOUR = 900
"""Clocks change only at whole quarters of an hour."""


def local_time(at: datetime | None, index: CatalogueIndex, where: tuple[float, float] | int) -> int:
    """Wall-clock seconds since 1970, as check-ins have them, at a latitude and longitude or at a POI."""
    if at is None:
        return NO_TIME
    if at.tzinfo and (zone := _zone(index, where)):
        instant = math.floor(at.timestamp())
        return instant + offset_seconds(zone, instant - instant % QUARTER_HOUR)
    return (at.replace(tzinfo=None) - EPOCH) // timedelta(seconds=1)


@cache
def _calendar() -> DuckDBPyConnection:
    return connect(threads="1")


@lru_cache(maxsize=4096)
def offset_seconds(zone: str, instant: int) -> int:
    """How far a zone's clocks are ahead of UTC. DuckDB says, as it does for check-ins that are imported."""
    query = "SELECT epoch(timezone($zone, to_timestamp($instant)))::BIGINT - $instant"
    with _calendar().cursor() as cursor:
        return cursor.execute(query, {"zone": zone, "instant": instant}).fetchall()[0][0]


def _zone(index: CatalogueIndex, where: tuple[float, float] | int) -> str | None:
    """The dataset's commonest zone stands in for that of POI -1, and of one without a position."""
    if isinstance(where, tuple):
        from tzfpy import get_tz  # its map takes a moment to load, and most queries give a local time

        return get_tz(where[1], where[0])
    return (where >= 0 and index.data.pois.item(where, "timezone")) or index.main_zone
