"""A dataset's check-ins, places and friendships: one DuckDB file, replaced whole and never edited."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from poi_assets.errors import UserError
from poi_assets.store.files import write_json
from poi_assets.store.home import DatasetHome

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMAT = 2
HEXADECIMAL = re.compile("[0-9a-f]{32,64}")
TABLES = {
    "checkins": "seq, user_id, poi_id, utc_time, local_time, visits, part",
    "pois": "poi_id, name, lat, lon, category, category_path, tags, region, closed, timezone, labels, "
    "private IS TRUE AS private, private IS FALSE AS declared_public, "
    "coalesce(len(given_tags), 0) > 0 AS tagged",
    "friendships": "user_id, friend_id",
    "rejected_rows": "file, line, reason, text",
}


class Extent(NamedTuple):
    """A bounding box in degrees."""

    south: float
    west: float
    north: float
    east: float


@dataclass(frozen=True)
class Import:
    """One `add` that changed the dataset. Times and extent are those of the check-ins it brought."""

    when: datetime  # UTC, with its zone
    kept: int  # new check-in rows; 0 for a POI or friend table alone
    rejected: int
    first_time: datetime | None
    last_time: datetime | None
    extent: Extent | None


@dataclass(frozen=True)
class Facts:
    """What a warehouse holds, worked out as it was written. Times are local where known, else UTC."""

    fingerprint: str  # of the check-ins, places and friendships
    users: int
    pois: int
    checkins: int
    friendships: int
    rejected: int
    first_time: datetime | None
    last_time: datetime | None
    extent: Extent | None
    parts: tuple[str, ...]
    imports: tuple[Import, ...]  # oldest first

    @property
    def has_times(self) -> bool:
        return self.first_time is not None

    @property
    def has_positions(self) -> bool:
        return self.extent is not None


def attach(connection: "DuckDBPyConnection", dataset: DatasetHome) -> None:
    """Attach the dataset's file, read-only, as `warehouse`."""
    import duckdb

    path = str(dataset.home.dataset(dataset.name).warehouse).replace("'", "''")
    try:
        connection.execute(f"ATTACH '{path}' AS warehouse (TYPE duckdb, READ_ONLY)")
        [(version,)] = connection.execute("SELECT format FROM warehouse.about").fetchall()
    except duckdb.Error as error:
        raise UserError(
            f"{dataset.warehouse} cannot be read ({error}). Restore it from a backup, "
            f"or add the data again with `poi add {dataset.name} PATH --replace`."
        ) from error
    if version > FORMAT:
        raise UserError(
            f"Dataset {dataset.name!r} was written by a newer poi-assets (format {version}; "
            f"this one reads up to {FORMAT}). Upgrade poi-assets."
        )


@contextmanager
def read(dataset: DatasetHome, **config: str) -> Iterator["DuckDBPyConnection"]:
    """A fresh in-memory connection that sees the dataset's tables, as they were when it opened."""
    from poi_assets.store.sql import connect  # serving checks for erased users without loading DuckDB

    with connect(**config) as connection:
        attach(connection, dataset)
        for table, columns in TABLES.items():
            connection.execute(f"CREATE VIEW {table} AS SELECT {columns} FROM warehouse.{table}")
        yield connection


def facts(dataset: DatasetHome) -> Facts:
    with read(dataset) as connection:
        return facts_of(connection)


def facts_of(connection: "DuckDBPyConnection") -> Facts:
    """The facts of the very file that a connection from `read` sees."""
    [(text,)] = connection.execute("SELECT facts FROM warehouse.about").fetchall()
    stored = _revived(json.loads(text))
    imports = tuple(Import(**_revived(entry)) for entry in stored.pop("imports"))
    return Facts(parts=tuple(stored.pop("parts")), imports=imports, **stored)


def _revived(stored: dict[str, Any]) -> dict[str, Any]:
    times = {key for key in ("when", "first_time", "last_time") if stored.get(key)}
    extent = stored["extent"] and Extent(*stored["extent"])
    return stored | {key: datetime.fromisoformat(stored[key]) for key in times} | {"extent": extent}


@dataclass(frozen=True)
class Forgotten:
    """Erased users, known only by salted hashes. Call it with an id to ask whether that user is one."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    digests: frozenset[str] = frozenset()
    places: frozenset[str] = frozenset()
    """The hashes of their homes, which no catalogue brings back."""

    def digest(self, text: str) -> str:
        return hashlib.sha256((self.salt + text).encode(errors="replace")).hexdigest()

    def __call__(self, user_id: str) -> bool:
        return self.digest(user_id) in self.digests


def forgotten(dataset: DatasetHome) -> Forgotten:
    """The erased users. One small file is read, so a server can ask on every request."""
    path = dataset.root / "forgotten.json"
    try:
        stored = json.loads(path.read_bytes())
        found = Forgotten(stored["salt"], frozenset(stored["digests"]), frozenset(stored.get("places", ())))
        if not all(map(HEXADECIMAL.fullmatch, [found.salt, *found.digests, *found.places])):
            raise ValueError("not a hash")
    except FileNotFoundError:
        return Forgotten()
    except (ValueError, LookupError, TypeError) as error:  # taking it for empty would bring erased users back
        raise UserError(f"{path}, the list of erased users, is damaged. Restore it from a backup.") from error
    return found


def mark_forgotten(dataset: DatasetHome, user_ids: Iterable[str] = (), places: Iterable[str] = ()) -> None:
    """Add to the erased users, or to their homes. The caller holds the warehouse lock."""
    known = forgotten(dataset)
    hashes = {
        "digests": sorted(known.digests.union(map(known.digest, user_ids))),
        "places": sorted(known.places.union(map(known.digest, places))),
    }
    write_json(dataset.root / "forgotten.json", {"salt": known.salt} | hashes)
