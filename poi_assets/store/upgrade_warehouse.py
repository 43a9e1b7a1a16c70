"""Converting a warehouse of format 1, all of which becomes the dataset's first import."""

import json
from datetime import datetime
from pathlib import Path

import duckdb

from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import ImportOptions, ImportRecord, Manifest
from poi_assets.store.merge import merge
from poi_assets.store.sql import statement
from poi_assets.store.tables import literal
from poi_assets.store.transaction import transaction


def upgrade_warehouse(released: Path, dataset: DatasetHome) -> None:
    """Write the dataset's warehouse from the released file, which is left as it is."""
    with transaction(dataset) as work:
        work.connection.execute(f"ATTACH {literal(released)} AS released (TYPE duckdb, READ_ONLY)")
        about = work.connection.execute(
            "SELECT facts, habits FROM released.about WHERE format = 1"
        ).fetchone()
        if not about:
            raise duckdb.InvalidInputException("it is not in format 1")
        facts, options = map(json.loads, about)
        work.connection.execute(statement("warehouse/upgrade"))
        record = ImportRecord(
            import_id=1,
            source="all that was added before the upgrade",
            when=datetime.fromisoformat(facts["imports"][-1]["when"]),
            rows=work.write_import(1, "upgraded"),
            options=ImportOptions(**options),
        )
        work.commit(merge(work, Manifest(next_id=2), record))
