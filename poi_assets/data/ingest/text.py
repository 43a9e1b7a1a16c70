"""A text file, plain or gzipped, as a stream of numbered records."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl
import pyarrow as pa
from charset_normalizer import from_bytes

from poi_assets.errors import UserError
from poi_assets.progress import reporter

MAX_LINE_BYTES = 4 << 20
MAX_UNPACKED_BYTES = 64 << 30
MAX_PACKING = 300  # check-in files shrink 3 to 30 times
MAX_LINES_IN_A_CELL = 1000
BLOCK = 4 << 20
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is right; cp1252 covers Latin-1's letters
SCHEMA = pa.schema([("line", pa.int64()), ("text", pa.string_view()), ("unfinished", pa.bool_())])


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_packed(path) else path.open("rb")


def blocks(path: Path, size: int | None = None) -> Iterator[bytes]:
    """The file's unpacked bytes, refused as soon as they prove damaged or too many."""
    with open_bytes(path) as file:
        limit = min(MAX_UNPACKED_BYTES, max(MAX_PACKING * path.stat().st_size, 16 * BLOCK))
        try:
            while block := file.read(size or BLOCK):
                if max(file.tell(), path.stat().st_size) > limit:
                    raise UserError(
                        f"{path.name} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB, or to more than "
                        f"{MAX_PACKING} times its size. If it is a real export, split or unpack it first."
                    )
                yield block
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path.name} is a cut-off or damaged gzip file. Copy it again.") from error


def survey(path: Path) -> str:
    """Hold the whole file to the limits before any work is done on it, and return its encoding."""
    sample, unended = b"", 0
    for block in blocks(path):
        first_end = re.search(rb"[\r\n]", block)
        unended += first_end.start() if first_end else len(block)
        if unended > MAX_LINE_BYTES:
            raise UserError(
                f"{path.name} has a line longer than {MAX_LINE_BYTES >> 20} MiB. Give one record per line."
            )
        if first_end:
            unended = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
        if not sample and not block.isascii():
            sample = block.rstrip(bytes(range(128, 256)))  # a block may end inside a character
    sample += b"\n" * (len(sample) % 2)
    fits = from_bytes(sample, cp_isolation=ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    return min((fit.encoding for fit in fits), key=ENCODINGS.index, default="cp1252")


def row_pattern(delimiter: str) -> str:
    """Matches a row whose quotes all stand where CSV puts them."""
    cell = f'(?: *"(?:[^"]|"")*" *|[^"\\n{delimiter}]*)'
    return f"{cell}(?:[{delimiter}]{cell})*"


def _plain(text: str) -> str:
    """Without BOMs and NULs, and with spaces for no-break spaces and our SQL's separator."""
    for old, new in {"\ufeff": "", "\0": "", "\xa0": " ", "\u202f": " ", "\x1f": " "}.items():
        text = text.replace(old, new)
    return text


@dataclass(frozen=True)
class Text:
    """DuckDB scans this as a table of `SCHEMA`. Its own CSV reader cannot tell a kept row's line."""

    path: Path
    encoding: str
    delimiter: str | None = None  # given where a quoted cell may run over several lines
    context: Context = field(default_factory=copy_context)  # DuckDB opens the stream on a thread of its own

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(open_bytes(self.path), self.encoding, errors="replace")

    def head(self, size: int = 1 << 17) -> list[str]:
        with self._open() as file:
            return _plain(file.read(size) + file.readline()).removesuffix("\n").split("\n")

    def _chunks(self, reached: Callable[[int], None]) -> Iterator[str]:
        with self._open() as file:
            while chunk := file.read(BLOCK) + file.readline():
                reached(os.lseek(file.fileno(), 0, os.SEEK_CUR))
                if self.delimiter and '"' in chunk and chunk.count('"') % 2:
                    for line in islice(file, MAX_LINES_IN_A_CELL):
                        chunk += line
                        if line.count('"') % 2 or len(chunk) > 4 * BLOCK:
                            break
                yield _plain(chunk) or "\n"

    def _batches(self, reached: Callable[[int], None]) -> Iterator[pa.RecordBatch]:
        line = 1
        for chunk in self._chunks(reached):
            lines = pl.read_lines(chunk.encode()).to_series()
            records = pl.DataFrame({"line": np.arange(line, line + len(lines)), "text": lines})
            line += len(lines)
            if self.delimiter and '"' in chunk and not (starts := _starts(lines, self.delimiter)).all():
                record = pl.Series("record", starts.cumsum())
                joined = records.group_by(record, maintain_order=True)
                records = joined.agg(pl.first("line"), pl.col("text").str.join("\n")).drop("record")
            unfinished = (pl.col("line") == line - 1) & (not chunk.endswith("\n"))
            records = records.with_columns(unfinished=unfinished)
            yield from records.to_arrow(compat_level=pl.CompatLevel.newest()).to_batches()

    def __arrow_c_schema__(self) -> object:
        return SCHEMA.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reached = self.context.copy().run(reporter, "reading", self.path.stat().st_size)
        batches = self._batches(reached)
        return pa.RecordBatchReader.from_batches(SCHEMA, batches).__arrow_c_stream__(requested_schema)


def _starts(lines: pl.Series, delimiter: str) -> np.ndarray:
    """Which lines begin a record. A quote that never closes properly swallows no other line."""
    starts = np.ones(len(lines), bool)
    well_formed = re.compile(row_pattern(delimiter).replace('"")*', '"")*+'))
    for first, last in pairwise(
        np.flatnonzero(lines.str.count_matches('"', literal=True).to_numpy() % 2).tolist()
    ):
        near = starts[first] and last - first <= MAX_LINES_IN_A_CELL
        if near and well_formed.fullmatch("\n".join(lines[first : last + 1].to_list())):
            starts[first + 1 : last + 1] = False
    return starts
