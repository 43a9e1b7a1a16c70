"""`warehouse.json`: the list of a dataset's imports. Replacing this file is what commits a change."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import reduce
from typing import NamedTuple

from poi_assets.errors import Damaged, UserError
from poi_assets.store.files import read_json, read_required, replacing
from poi_assets.store.home import DatasetHome

FORMAT = 2
USUAL_ZONE_SHARE = 0.95

Scale = tuple[float, float]
"""The lowest and the highest rating."""


class Extent(NamedTuple):
    """A bounding box in degrees."""

    south: float
    west: float
    north: float
    east: float


@dataclass(frozen=True)
class Bounds:
    """When and where some check-ins lie. Times are local where known, else UTC."""

    first_time: datetime | None = None
    last_time: datetime | None = None
    extent: Extent | None = None


@dataclass
class ImportOptions:
    """How files are to be read. Each import keeps what it was told or found, and later ones repeat that."""

    columns: list[str] = field(default_factory=list)
    headerless: dict[str, list[str]] = field(default_factory=dict)  # `columns`, by the table's width
    families: list[str] = field(default_factory=list)  # of public layouts
    date_order: str | None = None  # "" where its files disagreed
    naive_times: str | None = None
    encoding: str | None = None
    rating_scale: Scale | None = None
    own_ratings: dict[str, bool] = field(default_factory=dict)  # by header; false for a place's average

    def then(self, newer: ImportOptions) -> ImportOptions:
        def joined(old: list[str], new: list[str]) -> list[str]:
            return [item for item in old if item not in new] + new

        return ImportOptions(
            joined(self.columns, newer.columns),
            self.headerless
            | {key: joined(self.headerless.get(key, []), new) for key, new in newer.headerless.items()},
            joined(self.families, newer.families),
            self.date_order if newer.date_order is None else newer.date_order,
            newer.naive_times or self.naive_times,
            newer.encoding or self.encoding,
            newer.rating_scale or self.rating_scale,
            self.own_ratings | newer.own_ratings,
        )


@dataclass(frozen=True)
class Query:
    """A database query. The URL holds no password."""

    url: str
    sql: str
    kind: str = field(default="checkins", compare=False)  # of the table that it gives


@dataclass(frozen=True)
class Folder:
    """Parquet files that never change, by a path within the dataset's folder."""

    path: str
    sizes: dict[str, int]  # in bytes, by table
    checksums: dict[str, int]  # CRC-32, since DuckDB would read damaged Parquet without a word


@dataclass(frozen=True)
class ImportRecord:
    """What one `add` brought. It owes nothing to the other imports' rows."""

    import_id: int
    source: str
    when: datetime  # UTC, with its zone
    rows: Folder
    options: ImportOptions
    apparent_scale: Scale | None = None  # as its own ratings suggest
    left_out: int = 0  # rows that were never stored: a forgotten user's, or expired
    query: Query | None = None
    latest: datetime | None = None  # the time of the query's last row
    live: bool = False  # made of live events, which anyone can send


@dataclass(frozen=True)
class Entry:
    """An import, and what it changes in the dataset that those before it make."""

    record: ImportRecord
    changes: Folder
    counts: dict[str, int]  # see `merge/counts.sql`
    zones: dict[str, int]  # places gained, by time zone
    brought: Bounds
    bounds: Bounds  # of the whole dataset, with this import


def usual_zone(zones: Counter[str]) -> str | None:
    """The time zone that nearly all places share, if there is one."""
    common = (zone for zone, places in zones.items() if places and places >= USUAL_ZONE_SHARE * zones.total())
    return next(common, None)


@dataclass(frozen=True)
class Manifest:
    entries: tuple[Entry, ...] = ()  # oldest first
    next_id: int = 1
    queries: tuple[Query, ...] = ()  # those that the nightly refresh runs
    erased: str = ""  # the `Forgotten.stamp` of what its imports are known to be free of
    discarded: tuple[str, ...] = ()  # folders with erased rows, which the last erasure was about to delete
    event_batch: str = (
        ""  # the last live events that were imported, which a kill may have left in their store
    )
    format: int = FORMAT

    def total(self, count: str) -> int:
        return sum(entry.counts[count] for entry in self.entries)

    @property
    def zones(self) -> Counter[str]:
        places = Counter[str]()
        for entry in self.entries:
            places.update(entry.zones)
        return places

    @property
    def bounds(self) -> Bounds:
        return self.entries[-1].bounds if self.entries else Bounds()

    @property
    def options(self) -> ImportOptions:
        return reduce(ImportOptions.then, (entry.record.options for entry in self.entries), ImportOptions())

    @property
    def rating_scale(self) -> Scale | None:
        """The last one that the user stated, or else that of the first ratings."""
        records = [entry.record for entry in self.entries]
        scales = [one.options.rating_scale for one in records[::-1]] + [one.apparent_scale for one in records]
        return next(filter(None, scales), None)

    @property
    def fingerprint(self) -> str:
        """Of the check-ins, places and friendships, however they were divided among imports."""
        return hashlib.sha256(f"{self.total('hash')} {self.rating_scale}".encode()).hexdigest()[:16]

    @property
    def folders(self) -> set[str]:
        return {folder.path for entry in self.entries for folder in (entry.record.rows, entry.changes)}


def remedy(dataset: DatasetHome) -> str:
    return f"Restore it from a backup, or add the data again with `poi add {dataset.name} PATH --replace`."


def load(dataset: DatasetHome) -> Manifest:
    file = dataset.home.dataset(dataset.name).warehouse
    match read_json(file):
        case {"format": int(version)} if version > FORMAT:
            raise UserError(
                f"Dataset {dataset.name!r} was written by a newer poi-assets (format {version}; "
                f"this one reads up to {FORMAT}). Upgrade poi-assets."
            )
        case {"format": int(), "entries": list()} if found := read_required(file, Manifest, remedy(dataset)):
            return found
    raise Damaged(file, remedy(dataset))


def save(dataset: DatasetHome, manifest: Manifest) -> None:
    with replacing(dataset.warehouse) as draft:
        draft.write_text(json.dumps(asdict(manifest), default=datetime.isoformat))
