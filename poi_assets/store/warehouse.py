"""Reading a dataset's check-ins, places and friendships, which are what its imports add up to."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from poi_assets.store import manifest
from poi_assets.store.forgotten import Forgotten, forgotten, mark_forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import FORMAT, Entry, Extent, Manifest, Scale
from poi_assets.store.tables import files_of, folder_lock, show_changes

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

__all__ = ["FORMAT", "Extent", "Forgotten", "forgotten", "mark_forgotten"]

TABLES = ("checkins", "pois", "friendships", "rejected_rows", "imports")
_seen: WeakKeyDictionary[DuckDBPyConnection, Manifest] = WeakKeyDictionary()


@dataclass(frozen=True)
class Import:
    """One `add` that changed the dataset. Times are those of the check-ins it brought."""

    when: datetime  # UTC, with its zone
    kept: int  # new check-in rows; 0 for a POI or friend table alone
    rejected: int
    first_time: datetime | None
    last_time: datetime | None


@dataclass(frozen=True)
class Facts:
    """What a warehouse holds, worked out as it was written. Times are local where known, else UTC."""

    fingerprint: str  # of the check-ins, places and friendships
    users: int
    pois: int
    checkins: int  # of every event
    friendships: int
    rejected: int
    first_time: datetime | None
    last_time: datetime | None
    extent: Extent | None
    parts: tuple[str, ...]
    imports: tuple[Import, ...]  # oldest first
    rating_scale: Scale | None

    @property
    def has_times(self) -> bool:
        return self.first_time is not None

    @property
    def has_positions(self) -> bool:
        return self.extent is not None

    @staticmethod
    def of(stored: Manifest) -> Facts:
        imports = (
            Import(
                one.record.when,
                one.counts["checkins"],
                one.counts["rejected"],
                one.brought.first_time,
                one.brought.last_time,
            )
            for one in stored.entries
            if one.counts["hash"] or one.counts["rejected"]
        )
        return Facts(
            fingerprint=stored.fingerprint,
            users=stored.total("users"),
            pois=stored.total("pois"),
            checkins=stored.total("checkins"),
            friendships=stored.total("friendships"),
            rejected=stored.total("rejected"),
            first_time=stored.bounds.first_time,
            last_time=stored.bounds.last_time,
            extent=stored.bounds.extent,
            parts=tuple(part for part in ("train", "validation", "test") if stored.total(part)),
            imports=tuple(imports),
            rating_scale=stored.rating_scale,
        )


def _listed(entry: Entry) -> dict[str, object]:
    """An import as a row of the view `imports`."""
    return {
        "import_id": entry.record.import_id,
        "source": entry.record.source,
        "imported_at": f"{entry.record.when:%Y-%m-%d %H:%M:%S}",
        "kept": entry.counts["checkins"],
        "corrected": entry.counts["corrected"],
        "set_aside": entry.counts["set_aside"] + entry.record.left_out,
        "places": entry.counts["described"],
        "friendships": entry.counts["friendships"],
    }


def show(connection: DuckDBPyConnection, dataset: DatasetHome, stored: Manifest) -> None:
    """Define the views of `TABLES`."""
    from poi_assets.store.sql import statement

    files_of(dataset, [entry.changes for entry in stored.entries], verify=True)
    show_changes(connection, dataset, stored)
    connection.execute("SET VARIABLE scale = ?::DOUBLE[]", [stored.rating_scale])
    connection.execute("SET VARIABLE imports = ?", [json.dumps(list(map(_listed, stored.entries)))])
    connection.execute(statement("warehouse/views"))
    _seen[connection] = stored


@contextmanager
def _version(dataset: DatasetHome) -> Iterator[Manifest]:
    """The present manifest, whose files stay until the block ends."""
    with folder_lock(dataset.home.dataset(dataset.name), fcntl.LOCK_SH):
        yield manifest.load(dataset)


@contextmanager
def read(dataset: DatasetHome, **config: str) -> Iterator[DuckDBPyConnection]:
    """A fresh in-memory connection that sees the dataset's tables, as they were when it opened."""
    from poi_assets.store.sql import connect  # serving checks for erased users without loading DuckDB

    with _version(dataset) as stored, connect(**config) as connection:
        show(connection, dataset, stored)
        yield connection


def facts(dataset: DatasetHome) -> Facts:
    """No table is read, but a missing or cut-off file is noticed."""
    with _version(dataset) as stored:
        files_of(dataset, [folder for one in stored.entries for folder in (one.record.rows, one.changes)])
        return Facts.of(stored)


def manifest_of(connection: DuckDBPyConnection) -> Manifest:
    """The very version that a connection from `read` sees."""
    return _seen[connection]


def facts_of(connection: DuckDBPyConnection) -> Facts:
    return Facts.of(manifest_of(connection))
