"""Working out what an import changes in the dataset that the imports before it make.

An append, an undo and an erasure all go through `merge`, so a dataset is always what its imports add up to.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection as Connection
from tzfpy import get_tz

from poi_assets.progress import reporter, track
from poi_assets.store.forgotten import forgotten
from poi_assets.store.manifest import Bounds, Entry, Extent, ImportRecord, Manifest, usual_zone
from poi_assets.store.sql import row, statement
from poi_assets.store.tables import CHANGES, scan, show_changes, show_imports
from poi_assets.store.transaction import Transaction


def settle_places(connection: Connection, before: Manifest) -> dict[str, int]:
    """Make the tables `previous`, `places`, `zones` and `clocks`. Gives the places gained by each zone."""
    connection.execute(statement("merge/places"))
    moved = connection.sql(statement("merge/moved")).pl()
    names = list(map(get_tz, moved["lon"].to_list(), moved["lat"].to_list(), strict=True))
    connection.register("looked_up", moved.select("poi_id", pl.Series("timezone", names, pl.String)))
    gained = dict(connection.execute(statement("merge/zones")).fetchall())
    zones = before.zones
    usual_before = usual_zone(zones)
    zones.update(gained)
    connection.execute(statement("merge/clocks"), {"usual": usual_zone(zones), "usual_before": usual_before})
    return gained


def _find_repeats(connection: Connection) -> None:
    """Sorting numbers costs a fraction of grouping them, and leaves few rows to compare exactly."""
    keys = np.sort(connection.execute(statement("merge/keys")).fetchnumpy()["key"])
    connection.register("shared_keys", pl.DataFrame({"key": keys[1:][keys[1:] == keys[:-1]]}))
    connection.execute(statement("merge/repeats"))


def merge(work: Transaction, before: Manifest, record: ImportRecord) -> Manifest:
    """The manifest with one more import, whose changes are written, and left in view as `written`."""
    connection, dataset = work.connection, work.dataset
    reached = reporter("merging", 100)  # in rough percentages of the time
    show_changes(connection, dataset, before)
    show_imports(connection, dataset, [record.rows])
    zones = settle_places(connection, before)
    erased = forgotten(dataset)
    connection.execute(statement("merge/erased_homes"), erased.parameters(erased.places))
    reached(25)
    _find_repeats(connection)
    reached(40)

    path = work.new_folder(CHANGES, record.import_id)
    connection.execute("CREATE SCHEMA IF NOT EXISTS written")

    def write(table: str, query: str, **parameters: Any) -> None:
        file = dataset.root / path / f"{table}.parquet"
        if work.write(file, query, parameters):
            rows = scan([file])
        else:
            rows = f"changes.{table} LIMIT 0"
            file.unlink()
        connection.execute(f"CREATE OR REPLACE VIEW written.{table} AS FROM {rows}")

    write(
        "checkins", statement("merge/checkins"), import_id=record.import_id, stored=before.total("checkins")
    )
    reached(75)
    write("claims", statement("merge/claims"), live=record.live)
    write("category_paths", statement("merge/category_paths"), import_id=record.import_id)
    write("pois", statement("merge/pois"), import_id=record.import_id)
    write("users", statement("merge/users"))
    write("friendships", statement("merge/friendships"))
    write("rejected_rows", statement("merge/rejected_rows"))
    write("timeless_files", statement("merge/timeless_files"))
    reached(90)

    counts = row(connection, statement("merge/counts"))
    connection.execute(statement("merge/superseded"))
    brought = _bounds(connection, "new_checkins", "written.pois")
    entry = Entry(record, work.seal(path), counts, zones, brought, _widened(before.bounds, brought))
    after = replace(before, entries=(*before.entries, entry))
    if _may_shift(connection, before.bounds):
        show_changes(connection, dataset, after)
        entry = replace(entry, bounds=_bounds(connection, "latest_checkins", "latest_pois"))
    reached(100)
    return replace(before, entries=(*before.entries, entry))


def append(work: Transaction, before: Manifest, record: ImportRecord) -> Manifest:
    """`merge` for a new import. It is dated at the end, so that a fit which began later has seen it."""
    *earlier, entry = merge(work, before, record).entries
    entry = replace(entry, record=replace(record, when=datetime.now(UTC)))
    return replace(before, entries=(*earlier, entry), next_id=before.next_id + 1)


def replay(work: Transaction, before: Manifest, records: Sequence[ImportRecord]) -> Manifest:
    for record in track(records, "imports", len(records)):
        before = merge(work, before, record)
    return before


def _bounds(connection: Connection, checkins: str, pois: str) -> Bounds:
    found = row(connection, statement("merge/bounds"), {"checkins": checkins, "pois": pois})
    return Bounds(found["first_time"], found["last_time"], found["extent"] and Extent(*found["extent"]))


def _widened(old: Bounds, new: Bounds) -> Bounds:
    times = [time for time in (old.first_time, old.last_time, new.first_time, new.last_time) if time]
    extent = old.extent or new.extent
    if old.extent and new.extent:
        south, west, north, east = zip(old.extent, new.extent, strict=True)
        extent = Extent(min(south), min(west), max(north), max(east))
    return Bounds(min(times, default=None), max(times, default=None), extent)


def _may_shift(connection: Connection, old: Bounds) -> bool:
    """Whether the import changed a stored time, or moved a place off the edge of the dataset's extent."""
    gone = _bounds(connection, "retimed", "moved")
    return bool(gone.first_time or set(gone.extent or ()) & set(old.extent or ()))
