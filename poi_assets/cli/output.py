"""Results go to stdout; progress and messages to stderr."""

from typing import TYPE_CHECKING

from poi_assets.console.output import printable, say

__all__ = ["printable", "say", "table"]

if TYPE_CHECKING:
    import polars as pl


def _cell(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) >= 1e-3 or not value else f"{value:.1e}"
    return "" if value is None else " ".join(printable(str(value)).split())


def table(frame: pl.DataFrame) -> None:
    """Print a frame in aligned columns, one line a row and nothing cut."""
    lines = [frame.columns, *([_cell(value) for value in row] for row in frame.iter_rows())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.rjust if kind.is_numeric() else str.ljust for kind in frame.dtypes]
    for line in lines:
        print(
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip()
        )
