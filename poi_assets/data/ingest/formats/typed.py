"""Parquet files and the tables of a DuckDB file, with their values as text."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.formats.table import SAMPLE_ROWS, Reader, Table
from poi_assets.data.ingest.hours import is_by_day
from poi_assets.store.sql import statement
from poi_assets.store.tables import literal, pattern, scan


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parquet_table(reader: Reader, path: Path, label: str) -> Table:
    # Spark and Hive write instants as INT96, which DuckDB gives without a zone.
    instants = "SELECT name FROM parquet_schema(?) WHERE type = 'INT96'"
    in_utc = frozenset(name for (name,) in reader.connection.execute(instants, [pattern(path)]).fetchall())
    return replace(_table(reader.connection, label, scan([path])), utc_columns=in_utc)


def duckdb_tables(reader: Reader, path: Path, label: str) -> list[Table]:
    copy = reader.new_file()  # which takes no lock on a database that its owner has open
    shutil.copyfile(path, copy)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{path}.wal", f"{copy}.wal")
    connection = reader.connection
    connection.execute(f"ATTACH {literal(copy)} AS {copy.name} (TYPE duckdb, READ_ONLY)")
    listing = "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = ? ORDER BY ALL"
    return [
        _table(connection, f"{label}:{table}", f"{copy.name}.{quoted(schema)}.{quoted(table)}")
        for schema, table in connection.execute(listing, [copy.name]).fetchall()
    ]


def _texts(name: str, column: str, kind: Any) -> Iterator[tuple[str, str]]:
    """The header and the SQL for a typed column as text, with structs opened."""
    if kind.id == "struct" and not is_by_day(dict(kind.children)):
        for child, child_kind in kind.children:
            yield from _texts(f"{name}.{child}", f"({column}).{quoted(child)}", child_kind)
    elif kind.id in ("list", "array", "struct", "map"):
        yield name, f"to_json({column})::VARCHAR"
    elif kind.id in ("double", "float"):  # pandas turns a column of ids with one gap into floats
        yield name, f"nullif(regexp_replace({column}::VARCHAR, '\\.0$', ''), 'nan')"
    else:
        yield name, f"{column}::VARCHAR"


def _table(connection: Connection, label: str, relation: str) -> Table:
    described = connection.sql(f"FROM {relation}")
    columns = [
        text
        for name, kind in zip(described.columns, described.types, strict=True)
        for text in _texts(name, quoted(name), kind)
    ]
    rows = f"SELECT [{', '.join(sql for _, sql in columns)}] AS cells FROM {relation}"
    sample = [
        [cell or "" for cell in cells]
        for (cells,) in connection.execute(f"{rows} LIMIT {SAMPLE_ROWS}").fetchall()
    ]

    def show(connection: Connection) -> int:
        connection.execute(f"CREATE OR REPLACE TEMP VIEW typed AS {rows}")
        connection.execute(statement("readers/typed"))
        return 1

    return Table(label, "typed", [name for name, _ in columns], sample, show)
