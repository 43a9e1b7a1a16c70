"""Any table that users have, as rows of text: delimited, JSON Lines, Parquet or in a DuckDB file."""

import json
import shutil
import uuid
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.dialect import SAMPLE_ROWS, plain, sniff
from poi_assets.data.ingest.text import Text, blocks, is_packed, row_pattern, survey
from poi_assets.errors import UserError
from poi_assets.store.sql import connect, statement

ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


class NotATable(UserError):
    """A file that holds no table. In a folder it is passed over."""


@dataclass(frozen=True)
class Table:
    path: Path
    label: str
    form: str  # csv, json, tree (one JSON document) or typed
    header: list[str] | None
    sample: list[list[str]]
    show: Callable[[Connection], None]
    """Makes the rows visible as the view `source(line, text, cells, fault, unfinished)`."""
    delimiter: str = ""
    encoding: str = "utf_8"

    @property
    def width(self) -> int:
        return len(self.header) if self.header else mode(map(len, self.sample))

    def title(self, index: int) -> str:
        return (self.header and self.header[index]) or f"column {index + 1}"

    def values(self, index: int) -> list[str]:
        """A column's first values, empty ones aside."""
        return [row[index] for row in self.sample if index < len(row) and row[index]]


def bind(connection: Connection, **values: Any) -> None:
    """Set the variables that views read, since a view takes no parameters."""
    for name, value in values.items():
        connection.execute(f"SET VARIABLE {name} = ?", [value])


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Blame a file for what DuckDB finds wrong in it."""
    try:
        yield
    except duckdb.Error as error:
        if "KeyboardInterrupt" in str(error):  # Ctrl-C, while DuckDB was drawing on a `Text`
            raise KeyboardInterrupt from error
        if isinstance(
            error, duckdb.OutOfMemoryException | duckdb.InterruptException
        ) or "Could not write" in str(error):
            raise
        raise UserError(f"{label} is damaged or cut off: {str(error).splitlines()[0]}") from error


def open_tables(
    connection: Connection, path: Path, label: str, known: Container[str], scratch: Path
) -> list[Table]:
    """The tables in a file, whose format is told from its content. `known` holds likely plain headers."""
    try:
        magic = next(blocks(path, 512), b"")
    except OSError as error:
        raise UserError(f"{label} cannot be read: {error.strerror}.") from error
    if magic.startswith(ARCHIVES) or magic[257:262] == b"ustar":
        raise NotATable(f"{label} is a workbook or an archive. Save it as CSV, or unpack it.")
    if magic.startswith(b"PAR1") or magic[8:12] == b"DUCK":
        with reading(label):
            return _typed(connection, path, label, magic.startswith(b"PAR1"), scratch)
    text = Text(path, survey(path))
    lines = text.head()
    start = "".join(lines).lstrip()
    if not start:
        raise NotATable(f"{label} is empty.")
    if start.startswith(("{", "[{", "[ ", "[\t")) or sum(line.startswith('{"') for line in lines[:5]) > 2:
        return [_json(connection, text, label, lines)]
    if not (dialect := sniff(lines, known)):
        raise NotATable(f"{label} is not a table: no tab, comma, semicolon or | divides its lines.")

    def show(connection: Connection) -> None:
        connection.register("records", Text(path, text.encoding, dialect.delimiter))
        bind(connection, delimiter=dialect.delimiter, well_formed=row_pattern(dialect.delimiter))
        bind(connection, skip=dialect.skip)
        connection.execute(statement("readers/delimited"))

    return [Table(path, label, "csv", dialect.header, dialect.sample, show, dialect.delimiter, text.encoding)]


def _leaves(record: dict[str, Any], pointer: str = "") -> Iterator[tuple[str, Any]]:
    """A JSON object's values by pointer, with nested objects opened."""
    for key, value in record.items():
        here = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
        if isinstance(value, dict) and here.count("/") < 3:
            yield from _leaves(value, here)
        else:
            yield here, value


def _json(connection: Connection, text: Text, label: str, lines: list[str]) -> Table:
    records = []
    for line in lines[:SAMPLE_ROWS]:
        with suppress(ValueError, AttributeError, RecursionError):  # the scan rejects these lines
            records.append(dict(_leaves(json.loads(line, parse_float=str, parse_int=str))))
    pointers = dict.fromkeys(pointer for record in records for pointer in record)
    if '"spot_categories"' in "".join(lines[:20]) and len(records) < 2:
        return Table(text.path, label, "tree", ["spot_categories"], [], lambda _: None, "", text.encoding)
    if not pointers or lines[0].lstrip().startswith("["):
        raise NotATable(f"{label} is not JSON Lines. Write one object per line, as `jq -c '.[]'` does.")
    connection.register("records", text)
    later = connection.execute(statement("readers/json_keys")).fetchall()  # a key may first appear late
    seen = {pointer.split("/")[1] for pointer in pointers}
    pointers |= dict(_leaves({key: None for (key,) in later if key not in seen}))

    def show(connection: Connection) -> None:
        connection.register("records", text)
        bind(connection, pointers=list(pointers))
        connection.execute(statement("readers/json_lines"))

    header = [pointer[1:].replace("/", ".") for pointer in pointers]
    sample = [[str(record.get(pointer) or "") for pointer in pointers] for record in records]
    return Table(text.path, label, "json", header, sample, show, "", text.encoding)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _typed(connection: Connection, path: Path, label: str, parquet: bool, scratch: Path) -> list[Table]:
    # Under a plain name of ours, since DuckDB takes * and [ in a path for patterns.
    name = f"file_{uuid.uuid4().hex}"
    own = scratch / name
    if is_packed(path):
        with own.open("wb") as copy:
            copy.writelines(blocks(path))
    elif parquet:
        own.symlink_to(path.resolve())
    else:  # a copy takes no lock on a database that its owner has open
        shutil.copyfile(path, own)
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}.wal", f"{own}.wal")
    location = "'" + str(own).replace("'", "''") + "'"
    relations = {label: f"read_parquet({location}, hive_partitioning = false)"}
    if not parquet:
        connection.execute(f"ATTACH {location} AS {name} (TYPE duckdb, READ_ONLY)")
        listing = "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = ? ORDER BY ALL"
        relations = {
            f"{label}:{table}": f"{name}.{_quoted(schema)}.{_quoted(table)}"
            for schema, table in connection.execute(listing, [name]).fetchall()
        }
    return [_typed_table(connection, path, *entry) for entry in relations.items()]


def _texts(name: str, column: str, kind: Any) -> Iterator[tuple[str, str]]:
    """The header and the SQL for a typed column as text, with structs opened."""
    if kind.id == "struct":
        for child, child_kind in kind.children:
            yield from _texts(f"{name}.{child}", f"({column}).{_quoted(child)}", child_kind)
    elif kind.id in ("list", "array"):
        yield name, f"to_json({column})::VARCHAR"
    elif kind.id in ("double", "float"):  # pandas turns a column of ids with one gap into floats
        yield name, f"nullif(regexp_replace({column}::VARCHAR, '\\.0$', ''), 'nan')"
    else:
        yield name, f"{column}::VARCHAR"


def _typed_table(connection: Connection, path: Path, label: str, relation: str) -> Table:
    described = connection.sql(f"FROM {relation}")
    columns = [
        text
        for name, kind in zip(described.columns, described.types, strict=True)
        for text in _texts(name, _quoted(name), kind)
    ]
    rows = f"SELECT [{', '.join(sql for _, sql in columns)}] AS cells FROM {relation}"
    sample = connection.execute(f"{rows} LIMIT {SAMPLE_ROWS}").fetchall()
    return Table(
        path,
        label,
        "typed",
        [name for name, _ in columns],
        [[cell or "" for cell in cells] for (cells,) in sample],
        partial(_show_typed, rows),
    )


def _show_typed(rows: str, connection: Connection) -> None:
    connection.execute(f"CREATE OR REPLACE TEMP VIEW typed AS {rows}")
    connection.execute(statement("readers/typed"))


def read_table(
    path: Path, spellings: Mapping[str, Sequence[str]], scratch: Path, optional: Collection[str] = ()
) -> pl.DataFrame:
    """A small table as text: `line`, then one column for each key of `spellings` that the file has.

    A header matches a key or any of its spellings, whatever its case or spacing. Cells are trimmed, empty
    ones are null, and empty rows are left out. A missing column or a broken row is a `UserError`.
    """
    wanted = {name: {plain(name), *map(plain, others)} for name, others in spellings.items()}
    with TemporaryDirectory(dir=scratch) as folder, connect() as connection:
        connection.execute(statement("readers/macros"))
        tables = open_tables(connection, path, path.name, set().union(*wanted.values()), Path(folder))
        if len(tables) != 1 or not (header := tables[0].header):
            raise UserError(f"{path.name} must be one table with the header {', '.join(spellings)}.")
        picks = []
        for name, fitting in wanted.items():
            found = [index for index, title in enumerate(header) if plain(title) in fitting]
            if len(found) > 1 or not (found or name in optional):
                raise UserError(f"{path.name} needs exactly one column {name}. It has: {', '.join(header)}.")
            picks += [f"tidy(cells[{index + 1}]) AS {_quoted(name)}" for index in found]
        tables[0].show(connection)
        with reading(path.name):
            frame = connection.sql(
                f"SELECT line, {', '.join(picks)}, coalesce(fault, misshapen(cells, 0, {len(header)})) "
                "AS fault FROM source WHERE NOT blank(text)"
            ).pl()
    for line, fault in frame.select("line", "fault").drop_nulls().head(1).iter_rows():
        raise UserError(f"{path.name}, line {line}: {fault}.")
    return frame.drop("fault")
