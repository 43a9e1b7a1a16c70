"""Finding damaged databases by reading them whole. Damage past a header shows only when it is read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import duckdb

from poi_assets.errors import Damaged
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome, Home

DAGSTER = "Dagster's history"
SQLITE = {
    "history/runs.db": DAGSTER,
    "history/runs/index.db": DAGSTER,
    "schedules/schedules.db": DAGSTER,
    "mlflow/mlflow.db": "MLflow's runs and registry",
    "datasets/*/tuning.db": "the trials of `poi tune`",
}


def check_warehouse(dataset: DatasetHome) -> None:
    """DuckDB verifies the checksum of each block that it reads."""
    try:
        with warehouse.read(dataset) as connection:
            tables = "SELECT table_name FROM duckdb_tables() WHERE database_name = 'warehouse'"
            for (table,) in connection.execute(tables).fetchall():
                connection.table(f"warehouse.{table}").aggregate("max(hash(COLUMNS(*)))").fetchall()
    except duckdb.Error:
        raise Damaged(
            dataset.warehouse,
            f"Restore it from a backup, or add the data again with `poi add {dataset.name} PATH --replace`.",
        ) from None


def _is_sound(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True)) as connection:
            return connection.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except sqlite3.OperationalError:  # busy or read-only, which says nothing of its content
        return True
    except sqlite3.DatabaseError:
        return False


def damaged_records(home: Home) -> Iterator[Damaged]:
    """The SQLite databases that cannot be read."""
    for pattern, content in SQLITE.items():
        for file in home.root.glob(pattern):
            if not _is_sound(file):
                remedy = "Stop `poi ui`, then restore the file from a backup or delete it"
                yield Damaged(file, f"It holds {content}, and no data or model. {remedy}.")
