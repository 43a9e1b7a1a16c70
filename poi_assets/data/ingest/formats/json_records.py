"""JSON Lines, JSON arrays and GeoJSON, each object a row."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.formats.lines import MAX_LINE_BYTES, survey
from poi_assets.data.ingest.formats.table import NotATable, Reader, Table, reading
from poi_assets.data.ingest.hours import is_by_day
from poi_assets.errors import UserError
from poi_assets.store.sql import bind, statement
from poi_assets.store.tables import literal, pattern

MAX_GEOJSON_BYTES = 256 << 20  # a feature collection is one object, which is parsed whole


def is_json(start: str) -> bool:
    lines = start.split("\n", 5)[:5]
    return bool(re.match(r"\s*(\{|\[\s*[{\]])", start)) or sum(line.startswith('{"') for line in lines) > 2


def json_table(reader: Reader, path: Path, label: str, start: str) -> Table:
    if re.search(r'"type"\s*:\s*"Feature(Collection)?"', start):
        size = path.stat().st_size if '"features"' in start else MAX_LINE_BYTES
        if size > MAX_GEOJSON_BYTES:
            raise UserError(
                f"{label} is a feature collection of over {MAX_GEOJSON_BYTES >> 20} MiB. "
                "Write one feature per line, as `jq -c '.features[]'` does."
            )
        features = _as_lines(reader, path, label, statement("readers/geojson"), size)
        return replace(_lines_table(reader, features, label), form="geojson")
    if start.lstrip().startswith("["):
        path = _as_lines(reader, path, label, statement("readers/json_array"), MAX_LINE_BYTES)
    elif '"spot_categories"' in start[:2000] and not re.match(r"\s*\{.*\}\s*\n\s*\{", start):
        return _category_tree(path, label)
    return _lines_table(reader, path, label)


def _as_lines(reader: Reader, path: Path, label: str, query: str, largest: int) -> Path:
    """The objects that a query finds in a file, as JSON Lines. Their line is then their number."""
    copy = reader.new_file()
    with reading(label):
        reader.connection.execute(
            f"COPY (\n{query}\n) TO {literal(copy)} (FORMAT csv, HEADER false, QUOTE '')",
            {"path": pattern(path), "largest": max(largest, MAX_LINE_BYTES)},
        )
    return copy


def _leaves(record: dict[str, Any], pointer: str = "") -> Iterator[tuple[str, Any]]:
    """A JSON object's values by pointer, with nested objects opened."""
    for key, value in record.items():
        here = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
        if isinstance(value, dict) and here.count("/") < 3 and not is_by_day(value):
            yield from _leaves(value, here)
        else:
            yield here, value


def _lines_table(reader: Reader, path: Path, label: str) -> Table:
    lines, records = survey(path, label), []
    for line in lines.head:
        with suppress(ValueError, AttributeError, RecursionError):  # the scan rejects these lines
            records.append(dict(_leaves(json.loads(line, parse_float=str, parse_int=str))))
    pointers = dict.fromkeys(pointer for record in records for pointer in record)
    if not pointers:
        raise NotATable(f"{label} holds no records. Give an array of objects, or one object per line.")

    def show(connection: Connection) -> int:
        bind(connection, path=pattern(path), longest=lines.longest, pointers=list(pointers))
        connection.execute(statement("readers/json_lines"))
        return 1

    show(reader.connection)
    later = reader.connection.execute(
        statement("readers/json_keys")
    ).fetchall()  # a key may first appear late
    seen = {pointer.split("/")[1] for pointer in pointers}
    pointers |= dict(_leaves({key: None for (key,) in later if key not in seen}))
    header = [pointer[1:].replace("/", ".") for pointer in pointers]
    sample = [[str(record.get(pointer) or "") for pointer in pointers] for record in records]
    return Table(label, "json", header, sample, show)


def _branches(node: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[list[str]]:
    for child in node.get("spot_categories") or []:
        path = (*above, child["name"])
        yield [child["name"], ">".join(path)]
        yield from _branches(child, path)


def _category_tree(path: Path, label: str) -> Table:
    """Gowalla's tree of categories, as a table of each category and its path."""
    try:
        rows = list(_branches(json.loads(path.read_bytes())))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{label} is not a whole tree of categories: {error}.") from error

    def show(connection: Connection) -> int:
        bind(connection, rows=rows)
        connection.execute(
            "CREATE OR REPLACE TEMP VIEW typed AS SELECT unnest(getvariable('rows')::VARCHAR[][]) AS cells"
        )
        connection.execute(statement("readers/typed"))
        return 1

    return Table(label, "tree", ["category", "category_path"], rows, show)
