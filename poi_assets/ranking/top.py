"""Top N for a batch of queries. Evaluation, serving and export all rank through here."""

from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from poi_assets.kernels import Bools, Floats, Ints, Rows, listed_in
from poi_assets.kernels.chunks import blocks
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.selection import select
from poi_assets.ranking.pool import POOL, surroundings
from poi_assets.threads import in_threads

MAX_UNPOOLED = 40_000
"""Up to this many places, or in a catalogue without positions, every place is scored."""
BLOCK_SCORES = 1 << 21
BLOCK_QUERIES = 256


@lru_cache(maxsize=8)
def _everywhere(n_pois: int) -> tuple[Ints, Bools]:
    """Every POI, and a mask of none."""
    return np.arange(n_pois, dtype=np.int32), np.zeros(n_pois, np.bool_)


def _pooled(queries: Queries, among: Ints) -> bool:
    return len(among) > MAX_UNPOOLED and queries.data.has_positions


def _pool(queries: Queries, among: Ints, near: bool) -> Candidates:
    if not near:
        return Candidates.shared(among, len(queries))
    pool = surroundings(queries)
    if len(among) == queries.data.n_pois:
        return pool
    return pool.keep(listed_in(among, pool.poi))


def exclusions_of(
    queries: Queries, banned: Rows | None, private: Bools | None, closed: Bools | None
) -> Exclusions:
    data = queries.data
    visited = Rows.empty(len(queries)) if queries.revisits else queries.visits
    if len(data.dislikes.indices):
        visited = visited.plus(data.dislikes.take(queries.user))
    return Exclusions(
        visited if banned is None else visited.plus(banned),
        # A visit that the query merely claims must not open a private place.
        queries.visits if queries.session is None else data.visits.take(queries.user),
        data.private if private is None else private,
        _everywhere(data.n_pois)[1] if closed is None else closed,
    )


def first_pool(queries: Queries) -> tuple[Candidates, Exclusions]:
    """Where `top_n` looks first, so that a ranker can learn from the candidates it will meet."""
    everywhere = _everywhere(queries.data.n_pois)[0]
    return _pool(queries, everywhere, _pooled(queries, everywhere)), exclusions_of(queries, None, None, None)


def _top_of_pool(
    model: Model, queries: Queries, exclusions: Exclusions, among: Ints, near: bool, shortlisted: bool, n: int
) -> tuple[Ints, Floats]:
    candidates = _pool(queries, among, near)
    if shortlisted:
        candidates = model.shortlist(queries, candidates, exclusions)
    return select(model.score(queries, candidates), candidates, exclusions, *model.ties(queries), n)


def _holds_all(lists: Ints, queries: Queries, exclusions: Exclusions, among: Ints) -> bool:
    """Whether no list could be longer, which takes no scores to tell."""
    pool, ties = Candidates.shared(among, len(queries)), queries.data.visitor_counts[None]
    alike, row = np.zeros(pool.offset[-1], np.float32), np.zeros(len(queries), np.int32)
    return np.array_equal(select(alike, pool, exclusions, ties, row, lists.shape[1])[0] >= 0, lists >= 0)


def _rank_block(
    model: Model, queries: Queries, exclusions: Exclusions, among: Ints, n: int
) -> tuple[Ints, Floats]:
    """The model's shortlists from the surroundings rank first. Only a list still short looks further."""
    rounds = [(True, True)] * _pooled(queries, among) + [(False, True), (False, False)]
    if type(model).shortlist is Model.shortlist:  # it has none, so one pass over each pool is enough
        rounds = [(near, False) for near, shortlisted in rounds if shortlisted]
    poi, score = _top_of_pool(model, queries, exclusions, among, *rounds[0], n)
    if poi[:, -1].min() >= 0 or (not rounds[0][0] and _holds_all(poi, queries, exclusions, among)):
        return poi, score
    for near, shortlisted in rounds if rounds[0][1] else rounds[1:]:
        short = np.flatnonzero(poi[:, -1] < 0).astype(np.int32)
        while len(short):
            have = poi[short] >= 0
            taken = Rows.from_pairs(np.nonzero(have)[0], poi[short][have], len(short))
            rest = exclusions._replace(
                banned=exclusions.banned.take(short).plus(taken), own=exclusions.own.take(short)
            )
            more, more_score = _top_of_pool(model, queries.take(short), rest, among, near, shortlisted, n)
            column = have.sum(axis=1, keepdims=True) + np.arange(n)
            fits = (more >= 0) & (column < n)
            cells = short[np.nonzero(fits)[0]], column[fits]
            poi[cells], score[cells] = more[fits], more_score[fits]
            short = short[shortlisted & (more[:, 0] >= 0) & (poi[short, -1] < 0)]
    return poi, score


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

    `among` (ascending) limits the places for all the queries, and `banned` for each. Disliked places are
    banned, and so are visited ones unless the queries allow revisits.
    `private` replaces the dataset's own mask.
    """
    places = _everywhere(queries.data.n_pois)[0] if among is None else among
    if not len(queries) or not len(places):
        return np.full((len(queries), n), -1, np.int32), np.full((len(queries), n), -np.inf, np.float32)

    def rank(block: Queries, bans: Rows | None) -> tuple[Ints, Floats]:
        return _rank_block(model, block, exclusions_of(block, bans, private, closed), places, n)

    def rank_rows(rows: Ints) -> tuple[Ints, Floats]:
        return rank(queries.take(rows), None if banned is None else banned.take(rows))

    size = min(max(BLOCK_SCORES // (POOL if _pooled(queries, places) else len(places)), 1), BLOCK_QUERIES)
    if len(queries) <= size:
        return rank(queries, banned)
    with threadpool_limits(1, "blas"):
        lists = in_threads(rank_rows, blocks(len(queries), size), "ranking")
    return np.concatenate([poi for poi, _ in lists]), np.concatenate([score for _, score in lists])
