"""Merging what is staged with what is stored into a new warehouse file."""

import errno
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.sources import Habits
from poi_assets.data.ingest.zones import find_zones
from poi_assets.errors import UserError
from poi_assets.progress import reporter
from poi_assets.store import warehouse
from poi_assets.store.files import PARTIAL, read_json, remove, replacing, write_json
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import connect, statement
from poi_assets.store.warehouse import Extent, Facts, Forgotten, Import

MEMORY_LIMIT = "4GiB"  # DuckDB's share; past it, working tables spill into the scratch folder


@contextmanager
def workspace(dataset: DatasetHome) -> Iterator[tuple[Connection, Path]]:
    """A connection with the working tables, and a scratch folder. The caller holds the warehouse lock."""
    dataset.home.folder("datasets")
    for leftover in [*dataset.root.glob(f"{PARTIAL}*-import"), *dataset.root.glob(f"{PARTIAL}*.duckdb*")]:
        remove(leftover)
    scratch = dataset.root / f"{PARTIAL}{uuid.uuid4().hex[:8]}-import"
    scratch.mkdir(parents=True)
    try:
        with connect(memory_limit=MEMORY_LIMIT, temp_directory=str(scratch / "spill")) as connection:
            # Joins run as written, the large side streaming. A long IN must not become one, since rows
            # would then lose the file's order.
            connection.execute("SET disabled_optimizers = 'in_clause,join_order,build_side_probe_side'")
            connection.execute(statement("readers/macros"))
            connection.execute(statement("warehouse/workspace"))
            yield connection, scratch
    except duckdb.Error as error:
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error) or "max_temp_directory_size" in str(error):
                raise OSError(code, f"{os.strerror(code)}. Dataset {dataset.name} is as it was") from error
        if isinstance(error, duckdb.OutOfMemoryException):
            raise UserError(
                f"This import needs over {MEMORY_LIMIT} of memory. Append it in parts."
            ) from error
        raise
    finally:
        remove(scratch)
        with suppress(OSError):
            dataset.root.rmdir()  # which succeeds only after a first import that failed


def create(connection: Connection, name: str, location: str) -> None:
    """Attach an empty warehouse."""
    quoted = location.replace("'", "''")
    connection.execute(f"ATTACH '{quoted}' AS {name}; USE {name}")
    connection.execute(statement("warehouse/schema"))
    connection.execute("USE memory")


def row(connection: Connection, sql: str, parameters: object = None) -> dict[str, Any]:
    """A query's one row, by column name."""
    [values] = connection.execute(sql, parameters).fetchall()
    found = {column[0]: value for column, value in zip(connection.description, values, strict=True)}
    if "extent" in found:
        found["extent"] = None if None in found["extent"] else Extent(*found["extent"])
    return found


def habits_of(connection: Connection) -> Habits:
    [(text,)] = connection.execute("SELECT habits FROM warehouse.about").fetchall()
    return Habits(**json.loads(text))


def masked(path: str, forgotten: Forgotten) -> str:
    """A file's name without any forgotten user's id, since exports are often named after their user."""
    for word in (r"[^/]+(?=\.\w+$)", r"[^/.]+", r"[\w-]+", r"[^/._]+", r"[^\W_]+"):
        path = re.sub(word, lambda match: "…" if forgotten(match[0]) else match[0], path)
    return path


def note_inputs(dataset: DatasetHome, paths: list[Path]) -> list[Path]:
    """Add to the list of imported files. Returns the list as it was."""
    record, forgotten = dataset.root / "inputs.json", warehouse.forgotten(dataset)
    known = read_json(record) or []
    every = list(dict.fromkeys(masked(path, forgotten) for path in [*known, *map(str, paths)]))
    if every != known:
        write_json(record, every)
    return [Path(path) for path in known]


def find_erased(connection: Connection, forgotten: Forgotten) -> None:
    """Fill `erased` with the forgotten users who are staged or stored."""
    if forgotten.digests:
        hashes = {"salt": forgotten.salt, "digests": sorted(forgotten.digests)}
        connection.execute(statement("warehouse/stored_ids"))
        connection.execute(statement("warehouse/erased"), hashes)


def set_aside(connection: Connection, forgotten: Forgotten) -> None:
    """Give a reason to the staged rows of forgotten users, and of files without times that came before."""
    find_erased(connection, forgotten)
    if forgotten.digests:
        connection.execute(statement("warehouse/set_aside_erased"))
    connection.execute(statement("warehouse/set_aside_files"))
    connection.execute(statement("warehouse/described"))
    if forgotten.places:
        hashes = {"salt": forgotten.salt, "digests": sorted(forgotten.places)}
        connection.execute(statement("warehouse/erased_places"), hashes)


def merge(connection: Connection, scratch: Path, forgotten: Forgotten) -> None:
    """Fill the database `draft` from `warehouse` and the staged rows."""
    reached = reporter("merging", 100)  # in rough percentages of the time
    create(connection, "draft", str(scratch / "draft.duckdb"))
    connection.execute(statement("warehouse/theirs_alone"))
    connection.execute(statement("warehouse/places"))
    reached(8)
    find_zones(connection)
    connection.execute(statement("warehouse/category_paths"))
    connection.execute(statement("warehouse/pois"))
    reached(25)
    connection.execute(statement("warehouse/clocks"))
    connection.execute("SET VARIABLE stored = (SELECT count(*) FROM warehouse.checkins)")
    connection.execute(statement("warehouse/given"))
    connection.execute(statement("warehouse/timed"))
    connection.execute(statement("warehouse/repeats"))
    reached(45)
    connection.execute(statement("warehouse/checkins"))
    connection.execute(statement("warehouse/labels"))
    reached(85)
    connection.execute(statement("warehouse/friendships"))
    names = connection.execute("SELECT file FROM warehouse.rejected_rows UNION SELECT label FROM files")
    shown = [[name, masked(name, forgotten)] for (name,) in names.fetchall()]
    hidden = {"shown": shown, "anyone_forgotten": bool(forgotten.digests)}
    connection.execute(statement("warehouse/rejected"), hidden)
    connection.execute(statement("warehouse/timeless_files"))
    reached(100)


def facts(connection: Connection, imports: tuple[Import, ...]) -> Facts:
    found = row(connection, statement("warehouse/facts"))
    return Facts(parts=tuple(found.pop("parts")), imports=imports, **found)


def publish(
    connection: Connection, scratch: Path, dataset: DatasetHome, facts: Facts, habits: Habits
) -> None:
    """Stamp the draft, and make it the dataset's warehouse in one step."""
    about = [warehouse.FORMAT, json.dumps(asdict(facts), default=str), json.dumps(asdict(habits))]
    connection.execute("INSERT INTO draft.about VALUES (?, ?, ?)", about)
    connection.execute("CHECKPOINT draft; DETACH draft")
    with replacing(dataset.warehouse) as draft:
        (scratch / "draft.duckdb").rename(draft)
    dataset.released_warehouse.unlink(missing_ok=True)  # a damaged one, which this replaces
