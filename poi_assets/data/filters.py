"""Cutting a dataset by place, date and activity."""

from collections import Counter
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from poi_assets.data.settings import FilterSettings
from poi_assets.errors import Unsupported
from poi_assets.store.sql import statement


def _place_rules(places: pl.DataFrame, filters: FilterSettings) -> dict[str, pl.Expr]:
    """What a place must satisfy, by the name of the filter."""
    rules = {}
    if filters.region:
        names = places["region"].value_counts().sort("count", "region", descending=True)["region"]
        known = set(names.str.to_lowercase())
        if missing := [name for name in filters.region if name.lower() not in known]:
            raise Unsupported(f"no region is named {missing[0]!r}; the largest are {'; '.join(names[:12])}")
        rules["region"] = pl.col("region").str.to_lowercase().is_in([name.lower() for name in filters.region])
    if filters.box:
        south, west, north, east = filters.box
        lon = pl.col("lon")
        across = (lon >= west) & (lon <= east) if west <= east else (lon >= west) | (lon <= east)
        rules["box"] = (pl.col("lat").is_between(south, north) & across).fill_null(False)
    if filters.min_poi_tags and places["tagged"].any():  # further categories are filed as tags too
        rules["min_poi_tags"] = pl.col("tags").list.len() >= filters.min_poi_tags
    return rules


def apply_filters(
    database: DuckDBPyConnection, places: pl.DataFrame, filters: FilterSettings
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Delete from the table `kept`. Gives the places that stay, and the rows that each filter removed."""
    removed: Counter[str] = Counter()

    def delete(name: str, sql: str, **values: Any) -> None:
        removed[name] += database.execute(sql, values).fetchall()[0][0]

    def keep_places(name: str, rule: pl.Expr) -> pl.DataFrame:
        database.register("unwanted", places.filter(~rule).select("place"))
        delete(name, statement("filter/places"))
        return places.filter(rule)

    for name, rule in _place_rules(places, filters).items():
        places = keep_places(name, rule)
    if filters.since or filters.until:
        delete("dates", statement("filter/dates"), since=filters.since, until=filters.until)
    while True:
        before = removed.total()
        if filters.min_poi_checkins:
            busy = database.sql(
                statement("filter/busy_places"), params={"least": filters.min_poi_checkins}
            ).pl()
            places = keep_places("min_poi_checkins", pl.col("place").is_in(busy["place"].implode()))
        if filters.min_user_checkins:
            delete("min_user_checkins", statement("filter/light_users"), least=filters.min_user_checkins)
        if not filters.core or removed.total() == before:
            return places, dict(removed)
