"""A table of any format, as rows of text."""

import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from statistics import mode

import duckdb
from duckdb import DuckDBPyConnection as Connection

from poi_assets.errors import UserError
from poi_assets.store.manifest import ImportOptions

SAMPLE_ROWS = 300


class NotATable(UserError):
    """A file that holds no table. In a folder it is passed over."""


@dataclass(frozen=True)
class Reader:
    """What opening a file takes."""

    connection: Connection
    scratch: Path
    known_headers: Container[str]  # in plain form
    chosen: ImportOptions  # for this import
    remembered: ImportOptions  # from earlier ones

    def new_file(self) -> Path:
        return self.scratch / f"file_{uuid.uuid4().hex}"


@dataclass(frozen=True)
class Table:
    label: str
    form: str  # csv, json, geojson, tree (one JSON document) or typed
    header: list[str] | None
    sample: list[list[str]]
    show: Callable[[Connection], int | None]
    """Defines the view `source(line, raw, cells, fault)`, where `raw` is the row's text if that is at hand.

    If the rows stand on consecutive lines it gives the first, since DuckDB counts rows on one thread only.
    """
    delimiter: str = ""
    unended_row: list[str] | None = None  # the last one, if no line break follows it
    encoding: str = "utf-8"
    other_encoding: str | None = None  # which the file may well have instead
    utc_columns: frozenset[str] = frozenset()  # whose type says that their times are UTC

    @property
    def path(self) -> PurePath:
        return PurePath(self.label)

    @cached_property
    def width(self) -> int:
        return len(self.header) if self.header else mode(map(len, self.sample))

    def title(self, index: int) -> str:
        return (self.header and self.header[index]) or f"column {index + 1}"

    def titles(self, most: int = 40) -> str:
        return ", ".join(map(self.title, range(min(self.width, most)))) + (
            ", ..." if self.width > most else ""
        )

    def require_sure_encoding(self) -> None:
        if self.other_encoding:
            raise UserError(
                f"{self.label} is not UTF-8, and too little of it shows which encoding it has. "
                f"Save it as UTF-8, or give `poi add` --encoding {self.other_encoding} or {self.encoding}."
            )

    def values(self, index: int) -> list[str]:
        """A column's first values, empty ones aside."""
        return [row[index] for row in self.sample if index < len(row) and row[index]]


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Blame a file for what DuckDB finds wrong in it."""
    try:
        yield
    except duckdb.OutOfMemoryException, duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        if "Could not write" in str(error):
            raise
        raise UserError(f"{label} is damaged or cut off: {str(error).splitlines()[0]}") from error
