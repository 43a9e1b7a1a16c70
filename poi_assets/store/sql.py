"""The SQL files, and the DuckDB connections that run them."""

from functools import cache
from pathlib import Path

import duckdb

from poi_assets.environment import threads

PACKAGE = Path(__file__).parents[1]
INSTALLED = (PACKAGE / "sql").is_dir()
"""A wheel carries its SQL and Dagster settings inside the package; a checkout has them alongside."""
FOLDER = (PACKAGE if INSTALLED else PACKAGE.parent) / "sql"


@cache
def statement(name: str) -> str:
    """The text of `sql/NAME.sql`. Spell the name out at the call, so that fingerprints find the file."""
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def connect(**config: str) -> duckdb.DuckDBPyConnection:
    """A fresh in-memory database that works in UTC and never downloads an extension."""
    connection = duckdb.connect(
        config={
            "threads": threads(),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",  # DuckDB would otherwise spill personal data into the working folder
            **config,
        }
    )
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection
