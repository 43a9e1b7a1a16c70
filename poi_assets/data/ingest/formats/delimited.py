"""CSV and its kin.

DuckDB parses a file in which each line is a row. It cannot tell the line of a row that follows an empty line
or a cell of several lines, and one unclosed quote costs it the rows below. Python's `csv` parses those files.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.formats.header import Dialect, cells_of, find_header
from poi_assets.data.ingest.formats.lines import Lines, survey
from poi_assets.data.ingest.formats.table import NotATable, Reader, Table
from poi_assets.progress import reporter
from poi_assets.store.sql import bind, statement
from poi_assets.store.tables import pattern

MAX_LINES_IN_A_CELL = 1000
SPARE_COLUMNS = 2  # where a row with too many cells shows
WIDE = 500  # columns; DuckDB takes longer to plan for more than Python takes to read them
BATCH_ROWS = 50_000

Record = tuple[int, str | None, list[str], str | None]
"""A row of the view `source`."""


def delimited_table(reader: Reader, path: Path, label: str) -> Table:
    lines = survey(path, label)
    if not (dialect := find_header(lines.head, reader.known_headers, label)):
        raise NotATable(f"{label} is not a table: no tab, comma, semicolon or | divides its lines.")
    columns = len(dialect.header or max(dialect.sample, key=len)) + SPARE_COLUMNS

    @cache
    def parsed_by_python() -> Path | None:
        if columns <= WIDE and _is_row_per_line(reader.connection, path, dialect, lines, columns):
            return None
        return _parse(path, dialect, lines, reader.new_file())

    def show(connection: Connection) -> int | None:
        if records := parsed_by_python():
            bind(connection, path=pattern(records))
            connection.execute(statement("readers/records"))
            return None
        _show_csv(connection, path, dialect, lines, columns)
        return dialect.skip + 1

    unended = cells_of(lines.unended, dialect.delimiter) if lines.unended else None
    return Table(label, "csv", dialect.header, dialect.sample, show, dialect.delimiter, unended)


def _show_csv(connection: Connection, path: Path, dialect: Dialect, lines: Lines, columns: int) -> None:
    bind(
        connection,
        path=pattern(path),
        delimiter=dialect.delimiter,
        skip=dialect.skip,
        columns={f"cell{index}": "VARCHAR" for index in range(columns)},
        longest=lines.longest,
        quoted=lines.has_quotes,
    )
    connection.execute(statement("readers/csv"))


def _is_row_per_line(
    connection: Connection, path: Path, dialect: Dialect, lines: Lines, columns: int
) -> bool:
    if dialect.delimiter == " " or lines.has_empty or lines.has_padded_quotes:
        return False
    if not lines.has_quotes:
        return True
    try:
        _show_csv(connection, path, dialect, lines, columns)
        return connection.execute("SELECT count(*) FROM source").fetchall() == [(lines.count - dialect.skip,)]
    except duckdb.InterruptException, duckdb.OutOfMemoryException:
        raise
    except duckdb.Error:  # whose class differs with the fault
        return False


def _records(lines: Iterator[str], delimiter: str, number: int) -> Iterator[Record]:
    """The rows of a file from line `number` on. An unclosed quote costs only its own line."""
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    waiting: deque[str] = deque()

    def following(taken: list[str]) -> Iterable[str]:
        yield taken[0]
        while len(taken) < MAX_LINES_IN_A_CELL and (
            line := waiting.popleft() if waiting else next(lines, "")
        ):
            taken.append(line)
            yield line

    while line := waiting.popleft() if waiting else next(lines, ""):
        taken, fault = [line], None
        if '"' not in line:
            yield number, None, line.removesuffix("\n").split(delimiter), None
            number += 1
            continue
        cells = next(parse([line.removesuffix("\n") + "\n"]))
        if cells[-1].endswith("\n"):  # the line ends inside quotes
            try:
                next(parse((re.sub('" +', '"', text) for text in following(taken)), strict=True))
                cells = next(parse(taken))
            except csv.Error:
                waiting.extendleft(taken[:0:-1])
                taken, fault = [line], "unclosed quote"
        yield number, "".join(taken).removesuffix("\n"), cells, fault
        number += len(taken)


def _parse(path: Path, dialect: Dialect, lines: Lines, copy: Path) -> Path:
    """Write the file's records as Parquet."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema(
        {"line": pa.int64(), "raw": pa.string(), "cells": pa.list_(pa.string()), "fault": pa.string()}
    )
    reached = reporter("parsing", lines.count)
    with (
        path.open(encoding="utf-8") as file,
        pq.ParquetWriter(
            copy, schema, compression="none", use_dictionary=False, write_statistics=False
        ) as writer,
    ):
        records = _records(islice(file, dialect.skip, None), dialect.delimiter, dialect.skip + 1)
        while batch := list(islice(records, max(1, min(BATCH_ROWS, (256 << 20) // lines.longest)))):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))
            reached(batch[-1][0])
    return copy
