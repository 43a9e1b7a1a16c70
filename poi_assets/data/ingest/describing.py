"""From the staged rows to the tables of an import, without what has been erased."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.hours import parse_hours
from poi_assets.store.forgotten import Forgotten
from poi_assets.store.manifest import Manifest
from poi_assets.store.merge import settle_places
from poi_assets.store.sql import bind, statement
from poi_assets.store.tables import IMPORT_TABLES, show_changes
from poi_assets.store.transaction import Transaction


def _describe(connection: Connection) -> None:
    connection.execute(statement("imports/described"))
    found = connection.execute(
        "SELECT DISTINCT given_hours FROM described WHERE given_hours NOTNULL"
    ).fetchall()
    parsed = [(text, parse_hours(text)) for (text,) in found]
    connection.register(
        "parsed_hours", pl.DataFrame(parsed, {"given_hours": str, "hours": str}, orient="row")
    )
    connection.execute(statement("imports/tables"))


def describe_places(work: Transaction, before: Manifest, erased: Forgotten) -> int:
    """Make the table `described` and the schema `incoming`. Gives the number of rows that are left out."""
    connection, left_out = work.connection, 0
    bind(connection, anything_erased=erased.anything)
    if erased.digests:
        hashes = erased.parameters(erased.digests)
        left_out += connection.execute(statement("imports/set_aside_erased"), hashes).fetchall()[0][0]
    _describe(connection)
    if erased.before or erased.places:
        show_changes(connection, work.dataset, before)
    limit = {"before": erased.before}
    if erased.before and connection.execute(statement("imports/near_the_limit"), limit).fetchall():
        connection.execute("CREATE SCHEMA given")  # a check-in's day depends on its place's time zone
        for table in IMPORT_TABLES:
            connection.execute(f"CREATE VIEW given.{table} AS FROM incoming.{table}")
        settle_places(connection, before)
        left_out += connection.execute(statement("imports/set_aside_expired"), limit).fetchall()[0][0]
        _describe(connection)
    if erased.places:
        connection.execute(statement("imports/set_aside_homes"), erased.parameters(erased.places))
    return left_out
