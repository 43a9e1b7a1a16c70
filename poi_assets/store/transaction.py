"""Changing a warehouse: new folders are written beside the old, and one rename makes them the dataset."""

import errno
import fcntl
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from poi_assets.errors import UserError
from poi_assets.store import manifest
from poi_assets.store.files import PARTIAL, flush, remove
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import Folder, Manifest
from poi_assets.store.sql import connect, statement
from poi_assets.store.tables import CHANGES, IMPORT_TABLES, IMPORTS, checksum, files_of, folder_lock, literal

MEMORY_LIMIT = "4GiB"  # DuckDB's share; past it, working tables spill into the scratch folder
PARQUET = "FORMAT parquet, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 1000"
DRAFTS = ("-import", "-warehouse.json", "-forgotten.json", "-inputs.json")  # made under the warehouse lock


@dataclass
class Transaction:
    dataset: DatasetHome
    connection: Connection
    scratch: Path
    drafts: list[str] = field(default_factory=list)  # the folders that a failure must delete

    def new_folder(self, kind: str, import_id: int) -> str:
        self.drafts.append(path := f"{kind}/{import_id:04}-{uuid.uuid4().hex[:8]}")
        (self.dataset.root / path).mkdir(parents=True)
        return path

    def write(self, file: Path, query: str, parameters: Mapping[str, Any] | None = None) -> int:
        """Write a query's rows as Parquet, and count them."""
        copy = f"COPY (\n{query}\n) TO {literal(file)} ({PARQUET})"
        return self.connection.execute(copy, parameters).fetchall()[0][0]

    def write_import(self, import_id: int, schema: str) -> Folder:
        """Store the tables of a schema as an import's rows."""
        path = self.new_folder(IMPORTS, import_id)
        for table in IMPORT_TABLES:
            self.write(self.dataset.root / path / f"{table}.parquet", f"FROM {schema}.{table}")
        return self.seal(path)

    def seal(self, path: str) -> Folder:
        """Make sure that a finished folder is on the disk."""
        folder = self.dataset.root / path
        files = sorted(folder.iterdir())
        for written in (*files, folder, folder.parent):
            flush(written)
        return Folder(
            path,
            {file.stem: file.stat().st_size for file in files},
            {file.stem: checksum(file) for file in files},
        )

    def commit(self, new: Manifest, erasing: bool = False) -> None:
        """Make `new` the dataset, and delete the folders that it does not name.

        While someone still reads the old version they are left to the next commit, but an erasure waits.
        """
        root = self.dataset.root
        present = {
            f"{kind}/{folder.name}" for kind in (IMPORTS, CHANGES) for folder in root.glob(f"{kind}/*")
        }
        unused = sorted(present - new.folders)
        drafts, self.drafts = self.drafts, []  # first, so that an interrupt never deletes a committed folder
        try:
            manifest.save(self.dataset, replace(new, discarded=tuple(unused) if erasing else new.discarded))
        except OSError:
            self.drafts = drafts
            raise
        flush(root)
        with suppress(BlockingIOError):
            with folder_lock(self.dataset, fcntl.LOCK_EX | (0 if erasing else fcntl.LOCK_NB)):
                pass  # any reader who comes now sees the new version
            for path in unused:
                remove(root / path)


def _no_room(dataset: DatasetHome, code: int) -> OSError:
    return OSError(code, f"{os.strerror(code)}. Dataset {dataset.name} is as it was")


@contextmanager
def transaction(dataset: DatasetHome) -> Iterator[Transaction]:
    """A connection and a scratch folder. The caller holds the warehouse lock, or else migrates."""
    dataset.home.folder("datasets")
    if not dataset.released_warehouse.exists():  # a migration can run beside the import that replaces it
        for leftover in dataset.root.glob(f"{PARTIAL}*"):
            if leftover.name.endswith(DRAFTS):
                remove(leftover)
    scratch = dataset.root / f"{PARTIAL}{uuid.uuid4().hex[:8]}-import"
    scratch.mkdir(parents=True)
    work = Transaction(
        dataset, connect(memory_limit=MEMORY_LIMIT, temp_directory=str(scratch / "spill")), scratch
    )
    try:
        with work.connection as connection:
            # Joins run as written, the large side streaming. A long IN must not become one, since rows
            # would then lose the file's order.
            connection.execute("SET disabled_optimizers = 'in_clause,join_order,build_side_probe_side'")
            connection.execute(statement("warehouse/macros"))
            yield work
    except duckdb.OutOfMemoryException as error:
        if "max_temp_directory_size" in str(error):
            raise _no_room(dataset, errno.ENOSPC) from error
        raise UserError(f"This import needs over {MEMORY_LIMIT} of memory. Append it in parts.") from error
    except duckdb.Error as error:
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error):
                raise _no_room(dataset, code) from error
        if dataset.warehouse.exists():  # an append reads too little of the stored files to verify them first
            files_of(dataset, [entry.changes for entry in manifest.load(dataset).entries], verify=True)
        raise
    finally:
        for path in (scratch, *(dataset.root / draft for draft in work.drafts)):
            remove(path)
        for folder in (dataset.root / IMPORTS, dataset.root / CHANGES, dataset.root):
            with suppress(OSError):
                folder.rmdir()  # if it is empty, as after a first import that failed
