"""The check-ins of the imports that came after a fit."""

from datetime import datetime

import polars as pl
from duckdb import DuckDBPyConnection

from poi_assets.data.times import NO_TIME
from poi_assets.store import artifacts, warehouse
from poi_assets.store.fits import Fit
from poi_assets.store.sql import statement


def read_at(fit: Fit) -> datetime:
    """When the fit began to read the warehouse."""
    return artifacts.begun(fit.dataset.artifacts / fit.recipe["fields"]["data"]["artifact"])


def unseen_rows(connection: DuckDBPyConnection, since: datetime | None) -> pl.DataFrame:
    """user_id, poi_id, time and event, in order of user. Without `since`, there are none."""
    records = (entry.record for entry in warehouse.manifest_of(connection).entries)
    if not (later := [record.import_id for record in records if since and record.when > since]):
        return pl.DataFrame(schema={"user_id": str, "poi_id": str, "time": int, "event": str})
    rows = connection.sql(statement("events/unseen"), params={"imports": later}).pl()
    return rows.with_columns(pl.col("time").fill_null(NO_TIME)).rechunk()


class UnseenCheckins:
    def __init__(self, rows: pl.DataFrame) -> None:
        users = rows["user_id"].rle().struct.unnest()
        spans = users.select("value", pl.col("len").cum_sum().alias("end") - pl.col("len"), "len")
        self._spans = {user_id: span for user_id, *span in spans.iter_rows()}
        self._rows = rows.drop("user_id")

    def of_user(self, user_id: str) -> list[tuple[str, int, str]]:
        """poi_id, local seconds and event."""
        return self._rows.slice(*span).rows() if (span := self._spans.get(user_id)) else []
