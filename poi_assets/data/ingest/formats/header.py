"""Finding a delimited file's separator and header from its first lines."""

import csv
import re
from collections.abc import Container
from dataclasses import dataclass
from statistics import fmean, mode

from poi_assets.errors import UserError

DELIMITERS = "\t;|,"  # commas come last: they also stand in decimals and lists
MAX_TITLE_ROWS = 50
RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")  # its atomic files write each header as name:type

Readings = dict[str, dict[int, list[str]]]
"""The first rows by line number, as each delimiter divides them."""
Start = tuple[str, int, bool]
"""A table's delimiter, its first line, and whether that is a header."""

csv.field_size_limit(max(csv.field_size_limit(), 64 << 20))


def plain(header: str) -> str:
    """A header without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str] | None
    skip: int  # lines before the first row of data
    sample: list[list[str]]


def cells_of(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _rows(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """The cells of each line that holds any, by line number."""
    # Each line is read alone, so that one open quote cannot swallow the sample.
    rows = (cells_of(line, delimiter) for line in lines)
    return {line: row for line, row in enumerate(rows, 1) if any(row)}


def find_header(lines: list[str], known: Container[str], label: str) -> Dialect | None:
    """How the lines form a table, if they do. `known` holds the plain headers that mark a header row."""
    readings = {delimiter: _rows(lines, delimiter) for delimiter in DELIMITERS + " "}
    if not readings[","]:
        return None
    start = _known_header(readings, known) or _first_row(readings, known)
    if not start:
        return None
    delimiter, line, is_header = start
    if line > MAX_TITLE_ROWS + 1:
        raise UserError(
            f"{label} has more than {MAX_TITLE_ROWS} title rows: it begins on line {line}. Delete them."
        )
    rows, skip = readings[delimiter], line if is_header else line - 1
    header = [RECBOLE_TYPE.sub("", title) for title in rows[line]] if is_header else None
    return Dialect(delimiter, header, skip, [row for number, row in rows.items() if number > skip])


def _known_header(readings: Readings, known: Container[str]) -> Start | None:
    """The row with the most known headers, if it has two. Past the title rows, none above is as wide."""
    headers = []
    for delimiter in DELIMITERS:
        widths = set()
        for line, row in readings[delimiter].items():
            if (line <= MAX_TITLE_ROWS + 1 or len(row) not in widths) and not _is_data(row):
                titles = {plain(RECBOLE_TYPE.sub("", title)) for title in row}
                headers.append((sum(title in known for title in titles), -line, delimiter))
            widths.add(len(row))
    hits, line, delimiter = max(headers, default=(0, 0, ""))
    return (delimiter, -line, True) if hits >= 2 else None


def _first_row(readings: Readings, known: Container[str]) -> Start | None:
    """The first row that is no title, under the delimiter that divides the most rows."""
    shares = {d: fmean([len(row) > 1 for row in rows.values()] or [0]) for d, rows in readings.items()}
    enough = max(0.5, max(shares[d] for d in DELIMITERS) - 0.2)
    delimiter = next((d for d in readings if shares[d] >= enough), "")
    if not delimiter:
        return None
    rows = readings[delimiter]
    width = mode(len(row) for row in rows.values() if len(row) > 1)
    line = next((line for line, row in rows.items() if not _is_title(row, width)), min(rows))
    below = [row for number, row in rows.items() if number > line]
    return delimiter, line, _is_header(rows[line], below, known)


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def _is_data(row: list[str]) -> bool:
    """Whether a row holds values, although some, such as the category Restaurant, read like headers."""
    return any("\t" in cell or re.fullmatch(r"-?\d[\d.,:/ TZ+-]*", cell) for cell in row)


def _is_title(row: list[str], width: int) -> bool:
    """Whether a row above the table is prose. Any other may be a damaged row, and must be counted."""
    text = "".join(row)
    if text in row:  # one cell
        return " " in text or not _has_digit(text)
    return len(row) < width and (text.startswith("#") or not _has_digit(text))


def _is_header(first: list[str], below: list[list[str]], known: Container[str]) -> bool:
    """Whether a row holds no number, and has a known header or a word above a column of numbers."""
    if _is_data(first):  # unless a column is named by a number, such as a year
        return not _is_data(first[:2]) and sum(plain(cell) in known for cell in first[:4]) >= 2
    for index, cell in enumerate(first):
        column = [row[index] for row in below if index < len(row)] or [""]
        numbers = fmean(re.match(r"-?\d", value) is not None for value in column) > 0.8
        coded = fmean(map(_has_digit, column)) > 0.8 and not _has_digit("".join(first))
        if plain(cell) in known or (cell and (numbers or coded)):
            return True
    return False
