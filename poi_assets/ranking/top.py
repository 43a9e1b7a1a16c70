"""Top N for a batch of queries. Evaluation, serving and export all rank through here."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from poi_assets.arrays import Bools, Floats, Ints, Rows, listed_in
from poi_assets.models.base import Candidates, Gate, Model, Queries
from poi_assets.models.scoring import select
from poi_assets.ranking.pool import POOL, surroundings
from poi_assets.threads import in_threads

WHOLE = 40_000
"""Up to this many places, or in a catalogue without positions, every place is scored."""
BLOCK_SCORES = 1 << 21
BLOCK_QUERIES = 256


@lru_cache(maxsize=8)
def _everywhere(n_pois: int) -> tuple[Ints, Bools]:
    """Every POI, and a mask of none."""
    return np.arange(n_pois, dtype=np.int32), np.zeros(n_pois, np.bool_)


def _pooled(queries: Queries, among: Ints) -> bool:
    return len(among) > WHOLE and queries.data.has_positions


def _pool(queries: Queries, among: Ints, near: bool) -> Candidates:
    if not near:
        return Candidates.shared(among, len(queries))
    pool = surroundings(queries)
    if len(among) == queries.data.n_pois:
        return pool
    return pool.keep(listed_in(among, pool.poi))


def _gate(queries: Queries, banned: Rows | None, private: Bools | None, closed: Bools | None) -> Gate:
    data = queries.data
    visited = Rows.empty(len(queries)) if queries.revisits else queries.visits
    return Gate(
        visited if banned is None else visited.plus(banned),
        # Claiming a fresh visit must not open a private place.
        queries.visits if queries.fresh is None else data.visits.take(queries.user),
        data.private if private is None else private,
        _everywhere(data.n_pois)[1] if closed is None else closed,
    )


def first_pool(queries: Queries) -> tuple[Candidates, Gate]:
    """Where `top_n` looks first, so that a ranker can learn from the candidates it will meet."""
    everywhere = _everywhere(queries.data.n_pois)[0]
    return _pool(queries, everywhere, _pooled(queries, everywhere)), _gate(queries, None, None, None)


def _best(
    model: Model, queries: Queries, gate: Gate, among: Ints, near: bool, narrow: bool, n: int
) -> tuple[Ints, Floats]:
    candidates = _pool(queries, among, near)
    if narrow:
        candidates = model.shortlist(queries, candidates, gate)
    return select(model.score(queries, candidates), candidates, gate, *model.ties(queries), n)


def _rank_block(model: Model, queries: Queries, gate: Gate, among: Ints, n: int) -> tuple[Ints, Floats]:
    """The model's shortlists from the surroundings rank first. Only a list still short looks further."""
    rounds = [(True, True)] * _pooled(queries, among) + [(False, True), (False, False)]
    poi, score = _best(model, queries, gate, among, *rounds[0], n)
    for near, narrow in rounds if poi[:, -1].min() < 0 else ():
        short = np.flatnonzero(poi[:, -1] < 0).astype(np.int32)
        while len(short):
            have = poi[short] >= 0
            taken = Rows.from_pairs(np.nonzero(have)[0], poi[short][have], len(short))
            rest = gate._replace(banned=gate.banned.take(short).plus(taken), own=gate.own.take(short))
            more, more_score = _best(model, queries.take(short), rest, among, near, narrow, n)
            column = have.sum(axis=1, keepdims=True) + np.arange(n)
            fits = (more >= 0) & (column < n)
            cells = short[np.nonzero(fits)[0]], column[fits]
            poi[cells], score[cells] = more[fits], more_score[fits]
            short = short[narrow & (more[:, 0] >= 0) & (poi[short, -1] < 0)]
    return poi, score


def _blocks(count: int, width: int) -> Iterator[Ints]:
    size = min(max(BLOCK_SCORES // width, 1), BLOCK_QUERIES)
    return (np.arange(first, min(first + size, count), dtype=np.int32) for first in range(0, count, size))


def top_n(
    model: Model,
    queries: Queries,
    n: int,
    *,
    among: Ints | None = None,
    banned: Rows | None = None,
    private: Bools | None = None,
    closed: Bools | None = None,
) -> tuple[Ints, Floats]:
    """Each query's n best places and their scores, best first. A short list ends in -1.

    `among` (ascending) limits the places for all the queries, and `banned` for each. Visited places are
    banned unless the queries allow revisits. `private` replaces the dataset's own mask.
    """
    places = _everywhere(queries.data.n_pois)[0] if among is None else among
    if not len(queries) or not len(places):
        return np.full((len(queries), n), -1, np.int32), np.full((len(queries), n), -np.inf, np.float32)

    def rank(block: Queries, bans: Rows | None) -> tuple[Ints, Floats]:
        return _rank_block(model, block, _gate(block, bans, private, closed), places, n)

    def rank_rows(rows: Ints) -> tuple[Ints, Floats]:
        return rank(queries.take(rows), None if banned is None else banned.take(rows))

    if len(queries) == 1:
        return rank(queries, banned)
    blocks = list(_blocks(len(queries), POOL if _pooled(queries, places) else len(places)))
    if len(blocks) == 1:
        return rank(queries, banned)
    with threadpool_limits(1, "blas"):
        lists = in_threads(rank_rows, blocks, "ranking")
    return np.concatenate([poi for poi, _ in lists]), np.concatenate([score for _, score in lists])
