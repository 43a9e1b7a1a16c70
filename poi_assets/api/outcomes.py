"""What a dataset's methods give back, where that is no frame."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import polars as pl


class Run(NamedTuple):
    experiment: str
    materialized: int
    """How many partitions were stale."""
    serving: str | None
    """The model being served, if this is the serving experiment."""
    version: str | None
    problems: list[str]
    """Each plug-in that failed, and why nothing was published if the data supports no model."""


class Tuning(NamedTuple):
    settings: dict[str, Any]
    """Those that the best trial changed or kept."""
    score: float
    """Its headline on validation data."""
    score_before: float | None
    file: Path | None
    """The serving experiment with those settings. None if nothing beat the present ones."""
    trials: "pl.DataFrame"
    """trial, score and a column for each setting."""

    @property
    def experiment(self) -> str | None:
        return self.file.stem if self.file else None


class Erasure(NamedTuple):
    users: int
    before: date | None
    """No check-in is kept from before this day."""
    unknown: list[str]
    inputs: list[Path]
    """Your own files, which were left alone."""


class Status(str):
    """Lines of text, which a notebook shows as they are."""

    def __repr__(self) -> str:
        return str(self)
