"""The SQL files, and the DuckDB connections that run them."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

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
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets it is off, and cannot be set
        connection.execute("SET enable_progress_bar = false")
    return connection


def bind(connection: duckdb.DuckDBPyConnection, **values: Any) -> None:
    """Set the variables that views read, since a view takes no parameters."""
    for name, value in values.items():
        connection.execute(f"SET VARIABLE {name} = ?", [value])


def row(connection: duckdb.DuckDBPyConnection, sql: str, parameters: object = None) -> dict[str, Any]:
    """A query's one row, by column name."""
    [values] = connection.execute(sql, parameters).fetchall()
    return {column[0]: value for column, value in zip(connection.description, values, strict=True)}
