"""Excel and OpenDocument workbooks. Each sheet is read as the CSV file that it would be saved as."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from poi_assets.data.ingest.formats.delimited import delimited_table
from poi_assets.data.ingest.formats.encoding import as_utf8
from poi_assets.data.ingest.formats.table import NotATable, Reader, Table
from poi_assets.errors import UserError

DAY_ZERO = r"^1899-12-3[01] "  # the date of a cell that holds only a time of day
MIDNIGHT = " 00:00:00"


def _as_shown(cells: pl.Series) -> pl.Series:
    """A column of times of day without their date, and one of dates without their time."""
    cells = cells.cast(pl.String).str.replace(DAY_ZERO, "")
    moments = cells.filter(cells.str.contains(r"^\d{4}-\d\d-\d\d \d"))
    return cells.str.strip_suffix(MIDNIGHT) if moments.str.ends_with(MIDNIGHT).all() else cells


def _sheets(path: Path, label: str) -> Iterator[tuple[str, pl.DataFrame]]:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible":
                yield name, sheet.to_polars()
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{label} cannot be read as a workbook ({cause}). Save it as CSV.") from error


def workbook_tables(reader: Reader, path: Path, label: str) -> list[Table]:
    tables = []
    for name, cells in _sheets(path, label):
        if not cells.is_empty():
            pl.DataFrame(list(map(_as_shown, cells))).write_csv(
                saved := reader.new_file(), include_header=False
            )
            with suppress(NotATable):
                tables.append(delimited_table(reader, as_utf8(reader, saved, "utf-8"), f"{label}:{name}"))
    if not tables:
        raise NotATable(f"{label} has no sheet with a table.")
    return tables
