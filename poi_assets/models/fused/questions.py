"""Validation visits as queries with their true places."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from poi_assets.arrays import Bools, Ints, Rows
from poi_assets.data.dataset import NO_TIME, Dataset
from poi_assets.models.base import Candidates, Gate, Queries

BLOCK = 64

Pooling = Callable[[Queries], tuple[Candidates, Gate]]
"""The places that ranking would consider for some queries, and those of them that it would refuse."""


class Questions(NamedTuple):
    queries: Queries
    truth: Rows

    def take(self, rows: Ints) -> "Questions":
        return Questions(self.queries.take(rows), self.truth.take(rows))

    def blocks(self) -> list["Questions"]:
        rows = np.arange(len(self.queries), dtype=np.int32)
        return [self.take(rows[first : first + BLOCK]) for first in range(0, len(rows), BLOCK)]

    def sample(self, most: int, seed: int) -> "Questions":
        """At most so many, in random order."""
        return self.take(np.random.default_rng(seed).permutation(len(self.queries))[:most].astype(np.int32))

    def are_true(self, candidates: Candidates) -> Bools:
        return self.truth.holds(candidates.query, candidates.poi)


def ask(data: Dataset, checkins: pl.DataFrame, *, revisits: bool, timed: tuple[bool, ...]) -> Questions:
    """Without a time, one query for all of a person's places. With one, a query for each check-in."""
    rows = checkins.filter(pl.col("user") >= 0).select("user", "time", "poi")
    if not revisits:
        rows = rows.filter(~data.visits.holds(rows["user"].to_numpy(), rows["poi"].to_numpy()))
    kinds = {
        False: rows.with_columns(time=pl.lit(NO_TIME, pl.Int64)),
        True: rows.filter(pl.col("time") != NO_TIME),
    }
    rows = pl.concat([kinds[kind] for kind in timed]).sort("user", "time")
    query = rows.select(pl.struct("user", "time").rle_id()).to_series().to_numpy().astype(np.int64)
    distinct = rows.filter(np.diff(query, prepend=-1) > 0)
    queries = Queries.of(data, distinct["user"].to_numpy(), distinct["time"].to_numpy(), revisits)
    return Questions(queries, Rows.from_pairs(query, rows["poi"], len(queries)))
