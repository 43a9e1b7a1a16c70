"""Any file that users have, as tables of text. The format is told from the content."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from poi_assets.data.ingest.formats import packing
from poi_assets.data.ingest.formats.delimited import delimited_table
from poi_assets.data.ingest.formats.encoding import as_utf8, detect
from poi_assets.data.ingest.formats.header import plain
from poi_assets.data.ingest.formats.json_records import is_json, json_table
from poi_assets.data.ingest.formats.table import NotATable, Reader, Table, reading
from poi_assets.data.ingest.formats.typed import duckdb_tables, parquet_table, quoted
from poi_assets.data.ingest.formats.workbook import workbook_tables
from poi_assets.errors import UserError
from poi_assets.store.manifest import ImportOptions
from poi_assets.store.sql import connect, statement

GZIP, ZIP, OLD_WORKBOOK = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
OTHER_ARCHIVES = (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")
IMAGES_AND_PDF = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF")


def magic_of(path: Path, label: str) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise UserError(f"{label} cannot be read: {error.strerror}.") from error


def open_tables(reader: Reader, path: Path, label: str) -> list[Table]:
    if magic_of(path, label).startswith(GZIP):
        path = packing.gunzip(path, reader.new_file(), label)
    magic = magic_of(path, label)
    if magic.startswith(ZIP):
        with packing.opened_zip(path, label) as archive:
            if not packing.is_workbook(archive):
                raise NotATable(f"{label} is an archive. Unpack it.")
    if magic.startswith((ZIP, OLD_WORKBOOK)):
        return workbook_tables(reader, path, label)
    if magic.startswith(OTHER_ARCHIVES) or magic[257:262] == b"ustar":
        raise NotATable(f"{label} is an archive other than zip. Unpack it.")
    if magic.startswith(IMAGES_AND_PDF):
        raise NotATable(f"{label} is a picture or a PDF.")
    if magic.startswith(b"SQLite format 3"):
        raise NotATable(f"{label} is a SQLite database. Give it as sqlite:///PATH, with --query.")
    with reading(label):
        if magic.startswith(b"PAR1"):
            return [parquet_table(reader, path, label)]
        if magic[8:12] == b"DUCK":
            return duckdb_tables(reader, path, label)
    packing.check_size(label, path.stat().st_size)
    encoding, other = detect(reader, path)
    text = as_utf8(reader, path, encoding)
    with text.open(encoding="utf-8") as file:
        start = file.read(1 << 16)
    if not start.strip():
        raise NotATable(f"{label} is empty.")
    table = json_table(reader, text, label, start) if is_json(start) else delimited_table(reader, text, label)
    return [replace(table, encoding=encoding, other_encoding=other)]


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
        reader = Reader(
            connection, Path(folder), set().union(*wanted.values()), ImportOptions(), ImportOptions()
        )
        tables = open_tables(reader, path, path.name)
        if len(tables) != 1 or not (header := tables[0].header):
            raise UserError(f"{path.name} must be one table with the header {', '.join(spellings)}.")
        tables[0].require_sure_encoding()
        picks = []
        for name, fitting in wanted.items():
            found = [index for index, title in enumerate(header) if plain(title) in fitting]
            if len(found) > 1 or not (found or name in optional):
                raise UserError(f"{path.name} needs exactly one column {name}. It has: {', '.join(header)}.")
            picks += [f"tidy(cells[{index + 1}]) AS {quoted(name)}" for index in found]
        tables[0].show(connection)
        with reading(path.name):
            frame = connection.sql(
                f"SELECT line, {', '.join(picks)}, coalesce(fault, misshapen(cells, 0, {len(header)})) "
                "AS fault FROM source WHERE NOT blank(row_text(raw, cells, ','))"
            ).pl()
    for line, fault in frame.select("line", "fault").drop_nulls().head(1).iter_rows():
        raise UserError(f"{path.name}, line {line}: {fault}.")
    return frame.drop("fault")
