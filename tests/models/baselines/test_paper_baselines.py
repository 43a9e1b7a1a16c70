import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.models.baselines import similar_users
from poi_assets.models.baselines.lbsnrank import LbsnRank, LbsnRankSettings, fit_lbsnrank
from poi_assets.models.baselines.lfbca import Lfbca, LfbcaSettings, fit_lfbca
from poi_assets.models.baselines.power_law import fit_exponent
from poi_assets.models.baselines.usg import Usg, UsgSettings, fit_usg
from poi_assets.pipeline.stages.paper_baselines import place_ranks_sum_to_1
from tests.frames import dataset_of
from tests.models.maps.dense import (
    all_scores,
    kilometres,
    matrix,
    quarter,
    ratio,
    shared_in,
    visits_in,
    world,
)

ASPECTS = pytest.mark.parametrize("without", [(), ("lat", "lon", "friends", "local_time")])


def normalised(rows):
    return ratio(rows, rows.sum(axis=1, keepdims=True))


def most_similar(data, visits, user, keep):
    mine, theirs = (1.0 * (matrix(rows, data.n_pois) > 0) for rows in (visits, data.shared_visits))
    cosine = ratio(mine @ theirs.T, np.sqrt(np.outer(mine.sum(axis=1), theirs.sum(axis=1)))).astype(
        np.float32
    )
    cosine[user[:, None] == np.arange(data.n_users)] = 0
    np.put_along_axis(cosine, np.argsort(-cosine, kind="stable")[:, keep:], 0, axis=1)
    return cosine


@pytest.mark.parametrize("keep", [1, 7, 1000])
def test_similar_users_are_those_of_highest_cosine_at_any_thread_count(keep, monkeypatch):
    data = world(users=150)
    expected = most_similar(data, data.visits, np.arange(data.n_users), keep)
    monkeypatch.setattr(similar_users, "BLOCK", 16)
    for threads in "13":
        monkeypatch.setenv("POI_THREADS", threads)
        similar = similar_users.all_similar_users(data, keep)
        assert similar.to_scipy(data.n_users).has_canonical_format
        assert_array_equal(matrix(similar, data.n_users), expected)


@ASPECTS
@pytest.mark.parametrize("session", [False, True])
def test_lfbca_matches_a_dense_pagerank(ask, without, session):
    data = world(3, without=without)
    queries = ask(data, session)

    def edges(friends, visits, user):
        similar = most_similar(data, visits, user, 5)
        return 0.3 * normalised(matrix(friends, data.n_users)) + 0.7 * normalised(similar)

    graph = edges(data.friends, data.visits, np.arange(data.n_users))
    first = edges(queries.friends, queries.visits, queries.user)
    rank = 0.85 * 0.15 * first @ np.linalg.inv(np.eye(data.n_users) - 0.15 * graph)
    rank[queries.user[:, None] == np.arange(data.n_users)] = 0
    expected = rank @ normalised(matrix(data.visits, data.n_pois)) * data.shares_visits

    def scores(**settings):
        return all_scores(Lfbca(data, fit_lfbca(data, LfbcaSettings(neighbours=5, **settings))), queries)

    assert_allclose(scores(tolerance=1e-12), expected, rtol=1e-5, atol=1e-10)
    assert_allclose(scores(), expected, atol=0.01 * expected.max())
    if data.has_positions:
        expected *= matrix(queries.visits, data.n_pois) @ (kilometres(data) <= 0.3) > 0
    assert_allclose(scores(tolerance=1e-12, max_km=0.3), expected, rtol=1e-5, atol=1e-10)


@ASPECTS
def test_lbsnrank_matches_a_dense_pagerank(ask, without):
    data = world(4, users=60, without=without)
    ranks, queries = fit_lbsnrank(data, LbsnRankSettings()), ask(data)
    follow = normalised(matrix(data.friends, data.n_users))
    expected = []
    for slot in quarter(queries.time) * data.has_times:
        visits = shared_in(data, slot) if slot else visits_in(data.checkins, 0, data.n_pois)
        jump = visits.sum(axis=1) / visits.sum()
        walk = np.where(follow.any(axis=1, keepdims=True), follow, jump)
        rank = np.linalg.solve(np.eye(data.n_users) - 0.85 * walk.T, 0.15 * jump)
        expected.append(rank @ normalised(visits))
    assert_allclose(all_scores(LbsnRank(data, ranks), queries), expected, rtol=1e-5, atol=1e-9)
    assert place_ranks_sum_to_1(ranks)


@ASPECTS
@pytest.mark.parametrize("session", [False, True])
def test_usg_matches_its_dense_form(ask, without, session):
    data = world(5, "date line", without=without)
    law, queries = fit_usg(data, UsgSettings()), ask(data, session)
    mine, theirs = (1.0 * (matrix(rows, data.n_pois) > 0) for rows in (queries.visits, data.shared_visits))
    friends, everyones = matrix(queries.friends, data.n_users), matrix(data.friends, data.n_users)

    def jaccard(a, b):
        return ratio(a @ b.T, a.sum(axis=1)[:, None] + b.sum(axis=1) - a @ b.T)

    def scaled(scores):
        peak = (scores * (1 - mine)).max(axis=1, keepdims=True)
        return scores / np.where(peak > 0, peak, 1)

    km = kilometres(data)
    placed = ~np.isnan(km.diagonal())
    logs = law.exponent * mine @ np.nan_to_num(np.log(np.maximum(km, 0.01)))
    best = np.where(placed & (mine == 0), logs, -np.inf).max(axis=1, keepdims=True)
    geographical = np.exp(np.minimum(logs - best, 0)) * placed * (mine @ placed > 0)[:, None]
    social = friends * (0.05 * jaccard(friends, everyones) + 0.95 * jaccard(mine, theirs)) @ theirs
    collaborative = most_similar(data, queries.visits, queries.user, 1000) @ theirs
    expected = 0.8 * scaled(collaborative) + 0.1 * scaled(social) + 0.1 * geographical
    assert_allclose(all_scores(Usg(data, law), queries), expected, rtol=1e-4, atol=1e-6)


def test_the_power_law_recovers_a_planted_exponent():
    km = 0.1 * (1 + np.random.default_rng(0).pareto(0.6, 4000)).clip(max=5000)  # density ∝ km^-1.6
    ids = [str(i) for i in range(len(km))]
    pois = pl.DataFrame({"poi_id": ["hub", *ids], "lat": np.degrees([0, *km]) / EARTH_RADIUS_KM, "lon": 10.0})
    checkins = pl.DataFrame({"user_id": ids + ids, "poi_id": ["hub"] * len(ids) + ids})
    assert fit_exponent(dataset_of(checkins, pois)) == pytest.approx(-1.6, abs=0.05)
