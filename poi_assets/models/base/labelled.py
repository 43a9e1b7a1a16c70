"""Held-out check-ins as queries with their true places, for training a ranker and for evaluation."""

from typing import NamedTuple

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.data.times import NO_TIME
from poi_assets.kernels import Bools, Ints, Longs, Rows
from poi_assets.kernels.chunks import blocks
from poi_assets.models.base import Candidates, Queries

BLOCK = 64


class LabelledQueries(NamedTuple):
    queries: Queries
    truth: Rows

    def take(self, rows: Ints) -> LabelledQueries:
        return LabelledQueries(self.queries.take(rows), self.truth.take(rows))

    def blocks(self) -> list[LabelledQueries]:
        return [self.take(rows) for rows in blocks(len(self.queries), BLOCK)]

    def sample(self, most: int, seed: int) -> LabelledQueries:
        """At most so many, in random order."""
        return self.take(np.random.default_rng(seed).permutation(len(self.queries))[:most].astype(np.int32))

    def are_true(self, candidates: Candidates) -> Bools:
        return self.truth.holds(candidates.query, candidates.poi)


def distinct_queries(data: Dataset, rows: pl.DataFrame, who: str, revisits: bool) -> tuple[Queries, Longs]:
    """One query for each run of check-ins with the same `who` and time, and each check-in's query."""
    query = rows.select(pl.struct(who, "time").rle_id()).to_series().to_numpy().astype(np.int64)
    first = rows.filter(np.diff(query, prepend=-1) > 0)
    return Queries.of(data, first["user"].to_numpy(), first["time"].to_numpy(), revisits), query


def label_queries(
    data: Dataset, checkins: pl.DataFrame, *, revisits: bool, timed: tuple[bool, ...]
) -> LabelledQueries:
    """Without a time, one query for all of a person's places. With one, a query for each check-in."""
    rows = checkins.filter(pl.col("user") >= 0).select("user", "time", "poi")
    if not revisits:
        rows = rows.filter(~data.visits.holds(rows["user"].to_numpy(), rows["poi"].to_numpy()))
    kinds = {
        False: rows.with_columns(time=pl.lit(NO_TIME, pl.Int64)),
        True: rows.filter(pl.col("time") != NO_TIME),
    }
    rows = pl.concat([kinds[kind] for kind in timed]).sort("user", "time")
    queries, query = distinct_queries(data, rows, "user", revisits)
    return LabelledQueries(queries, Rows.from_pairs(query, rows["poi"], len(queries)))
