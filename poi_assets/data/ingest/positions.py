"""Telling when latitude and longitude are swapped."""

from collections.abc import Sequence
from statistics import fmean

from duckdb import DuckDBPyConnection as Connection
from tzfpy import get_tz

from poi_assets.data.ingest.sources import Source
from poi_assets.errors import UserError


def _inhabited(lat: float, lon: float) -> bool:
    return -60 < lat <= 90 and abs(lon) <= 180 and not get_tz(lon, lat).startswith("Etc/")


def refuse_if_swapped(connection: Connection, sources: Sequence[Source]) -> None:
    """Refuse a file whose places are mostly impossible, at sea or in Antarctica, but on land if swapped."""
    samples = connection.execute(
        "SELECT file, arg_min((given_lat, given_lon), hash(poi_id, first_row), 500) FROM described "
        "WHERE isfinite(given_lat + given_lon) AND (given_lat <> 0 OR given_lon <> 0) GROUP BY file"
    ).fetchall()
    for file, positions in sorted(samples):
        as_given = fmean(_inhabited(lat, lon) for lat, lon in positions)
        swapped = fmean(_inhabited(lon, lat) for lat, lon in positions)
        impossible = fmean(abs(lat) > 90 >= abs(lon) for lat, lon in positions)
        if (as_given < 0.5 and swapped > 0.8) or (impossible > 0.2 and swapped > as_given):
            table, roles = sources[file].table, sources[file].roles
            lat, lon = (table.header[roles[r]] if table.header else roles[r] + 1 for r in ("lat", "lon"))
            raise UserError(
                f"{table.label}: latitude and longitude look swapped. Positions such as "
                f"{positions[0][0]:g}, {positions[0][1]:g} are impossible, at sea or in Antarctica. "
                f"Pass --column lat={lon} --column lon={lat}."
            )
