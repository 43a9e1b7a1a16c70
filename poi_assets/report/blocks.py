"""What a report is made of: sections of paragraphs, tables and figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.statistics import Gap, Interval

Cell = str | int | float | Interval | None
Row = Sequence[Cell]

FIGURE = re.compile(r"\d+\.\d+%?")
"""A number that is already formatted."""

TASKS = {
    "discover": "Finding new places",
    "next": "Predicting the next visit",
    "trail": "Where next, after the visits just made",
    "trail_timed": "Where next, told the time too",
    "any_place": "Top N with revisits allowed",
    "cold_start": "Places nobody had visited",
    "rating": "Predicting ratings",
    "relative_rank": "Relative rank (sampled negatives)",
}


@dataclass(frozen=True)
class Table:
    name: str
    """Names its CSV and LaTeX files."""
    caption: str
    header: Sequence[str]
    rows: Sequence[Row]

    def is_numeric(self, column: int) -> bool:
        cells = (row[column] for row in self.rows)
        return any(isinstance(c, int | float | Interval) or (c and FIGURE.fullmatch(c)) for c in cells)


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Finding:
    """A statement that the report leads with."""

    topic: str
    statement: str
    evidence: str


Block = str | Heading | Table | Figure | Finding


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if abs(value) < 10 else f"{value:,.1f}"


def p_value(gap: Gap) -> str:
    return f"p = {gap.p:.3f}" if gap.p >= 0.001 else "p < 0.001"


def title(measure: Measure) -> str:
    if measure.task == "relative_rank":
        return f"Within top {measure.k}%"
    return measure.kind.title + ("" if measure.k is None else f"@{measure.k}")


def listing(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
