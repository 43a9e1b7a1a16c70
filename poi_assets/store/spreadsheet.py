"""CSV files in which users' text stays text."""

import polars as pl


def inert(frame: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet runs a cell that starts like a formula, and shows one that starts with ' as text."""
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@＝＋－＠]|^[\t\r\n]") & ~text.str.contains(r"^-[0-9]+$")
    return frame.with_columns(pl.when(formula).then(text.str.replace("^", "'")).otherwise(text))
