"""The Parquet files of a dataset's imports and of their changes, as DuckDB views."""

import fcntl
import glob
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from poi_assets.errors import Damaged
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import Folder, Manifest, remedy

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

IMPORTS, CHANGES = "imports", "changes"
IMPORT_TABLES = ("files", "checkins", "descriptions", "friendships", "category_paths", "rejected_rows")


def literal(text: object) -> str:
    """A SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def pattern(file: Path) -> str:
    """A path as DuckDB's readers take it, for whom `*` and `[` are wildcards."""
    return glob.escape(str(file.absolute()))


def scan(files: Sequence[Path]) -> str:
    """SQL that reads Parquet files."""
    return f"read_parquet([{', '.join(literal(pattern(file)) for file in files)}], hive_partitioning = false)"


def checksum(file: Path) -> int:
    found = file.stat()
    return _checksum(file, found.st_ino, found.st_mtime_ns)


@lru_cache(maxsize=1 << 14)
def _checksum(file: Path, *_version: int) -> int:
    total = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


def files_of(dataset: DatasetHome, folders: Sequence[Folder], verify: bool = False) -> dict[str, list[Path]]:
    """Each table's files, which must all be there with their size and, if asked, their checksum."""
    found: dict[str, list[Path]] = {}
    for folder in folders:
        for table, size in folder.sizes.items():
            file = dataset.root / folder.path / f"{table}.parquet"
            whole = file.exists() and file.stat().st_size == size
            if not whole or (verify and checksum(file) != folder.checksums[table]):
                rebuild = f"`poi imports {dataset.name} --rebuild` makes it anew."
                raise Damaged(file, rebuild if folder.path.startswith(CHANGES) else remedy(dataset))
            found.setdefault(table, []).append(file)
    return found


def show_changes(connection: Connection, dataset: DatasetHome, manifest: Manifest) -> None:
    """Define the schema `changes`, and the views `latest_checkins` and `latest_pois` over it."""
    from poi_assets.store.sql import statement

    connection.execute(statement("warehouse/change_tables"))
    for table, files in files_of(dataset, [entry.changes for entry in manifest.entries]).items():
        connection.execute(f"DROP TABLE changes.{table}; CREATE VIEW changes.{table} AS FROM {scan(files)}")
    connection.execute(statement("warehouse/latest"))


def show_imports(connection: Connection, dataset: DatasetHome, folders: Sequence[Folder]) -> None:
    """Define the schema `given`, with the rows of one import or more."""
    connection.execute("CREATE SCHEMA IF NOT EXISTS given")
    for table, files in files_of(dataset, folders, verify=True).items():
        columns = "*, file_row_number AS position" if table == "checkins" else "*"
        connection.execute(f"CREATE OR REPLACE VIEW given.{table} AS SELECT {columns} FROM {scan(files)}")


@contextmanager
def folder_lock(dataset: DatasetHome, mode: int) -> Iterator[None]:
    """Readers share this lock, and old files are deleted only once it has been free.

    It is taken on the folder itself, which needs no right to write.
    """
    descriptor = os.open(dataset.root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
