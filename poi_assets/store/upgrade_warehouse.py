"""Converting a warehouse of format 1."""

import shutil
from pathlib import Path

import duckdb

from poi_assets.store.files import replacing
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import connect, statement


def upgrade_warehouse(released: Path, dataset: DatasetHome) -> None:
    """Write the dataset's warehouse from the released file, which is left as it is."""
    with replacing(dataset.warehouse) as draft, connect() as connection:
        shutil.copyfile(released, draft)
        quoted = str(draft).replace("'", "''")
        connection.execute(f"ATTACH '{quoted}' AS draft (TYPE duckdb); USE draft")
        if connection.execute("SELECT format FROM about").fetchall() != [(1,)]:
            raise duckdb.InvalidInputException("it is not in format 1")
        connection.execute(statement("warehouse/upgrade"))
