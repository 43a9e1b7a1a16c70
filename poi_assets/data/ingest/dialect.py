"""Finding a delimited file's separator and header from its first lines."""

import csv
import re
from collections.abc import Container
from dataclasses import dataclass
from statistics import fmean, mode

DELIMITERS = "\t;|,"  # commas come last: they also stand in decimals and lists
MAX_TITLE_ROWS = 50
SAMPLE_ROWS = 300


def plain(header: str) -> str:
    """A header without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str] | None
    skip: int  # lines before the first row of data
    sample: list[list[str]]


def _rows(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """The cells of each line that holds any, by line number."""
    # Each line is read alone, so that one open quote cannot swallow the sample.
    readers = (csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True) for line in lines)
    rows = ([cell.strip() for cell in next(reader, [])] for reader in readers)
    return {line: row for line, row in enumerate(rows, 1) if any(row)}


def _dialect(delimiter: str, rows: dict[int, list[str]], header: list[str] | None, skip: int) -> Dialect:
    return Dialect(delimiter, header, skip, [row for line, row in rows.items() if line > skip])


def sniff(lines: list[str], known: Container[str]) -> Dialect | None:
    """How the lines form a table, if they do. `known` holds the plain headers that mark a header row."""
    readings = {delimiter: _rows(lines[:SAMPLE_ROWS], delimiter) for delimiter in DELIMITERS + " "}
    if not readings[","]:
        return None
    headers = [
        (sum(title in known for title in set(map(plain, row))), -line, delimiter)
        for delimiter in DELIMITERS
        for line, row in readings[delimiter].items()
        if line <= MAX_TITLE_ROWS and not _is_data(row)
    ]
    hits, line, delimiter = max(headers, default=(0, 0, ""))
    if hits >= 2:
        return _dialect(delimiter, readings[delimiter], readings[delimiter][-line], -line)

    shares = {d: fmean([len(row) > 1 for row in rows.values()] or [0]) for d, rows in readings.items()}
    enough = max(0.5, max(shares[d] for d in DELIMITERS) - 0.2)
    delimiter = next((d for d in readings if shares[d] >= enough), "")
    if not delimiter:
        return None
    rows = readings[delimiter]
    width = mode(len(row) for row in rows.values() if len(row) > 1)
    line = next((line for line, row in rows.items() if not _is_title(row, width)), min(rows))
    first = rows[line]
    below = [row for number, row in rows.items() if number > line]
    if _is_header(first, below, known):
        return _dialect(delimiter, rows, first, line)
    return _dialect(delimiter, rows, None, line - 1)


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
