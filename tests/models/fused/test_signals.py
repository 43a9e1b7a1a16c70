"""The kernels against dense, obvious references."""

import numpy as np
import pytest

from poi_assets.data.times import DAY, hours_of_week
from poi_assets.data.transitions import count_transitions
from poi_assets.kernels import Rows
from poi_assets.kernels.sphere import distance_km
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.fused.features import FEATURES
from poi_assets.models.fused.graph import low_pass, similar_places
from poi_assets.models.fused.retrieval import MAX_PEERS

USER = 7


@pytest.fixture(scope="module")
def visited(city):
    return city.data.shared_visits.to_scipy(city.data.n_pois).toarray() > 0


@pytest.fixture(scope="module")
def now(city):
    return int(np.median(city.data.checkins.time))


@pytest.fixture(scope="module")
def features(fused, now):
    data = fused.data
    everywhere = Candidates.shared(np.arange(data.n_pois, dtype=np.int32), 2)
    queries = Queries.of(data, [3, USER], [now - 9999, now])
    pairs = fused.sources.walk(queries, everywhere, None, data.n_pois, np.ones(2, bool))
    return dict(zip(FEATURES, pairs.features(tuple(FEATURES))[:, data.n_pois :], strict=True))


def test_similar_places_are_the_top_weighted_cosines(city, visited):
    data = city.data
    vote = np.maximum(visited.sum(axis=1), 1) ** -0.5
    shared = visited.T @ (vote[:, None] * visited)
    scale = (np.diag(shared) + vote.mean()) ** -0.5
    cosine = shared * scale * scale[:, None] * (1 - np.eye(data.n_pois))
    found = similar_places(data.shared_visits, data.visitors, 10).to_scipy(data.n_pois).toarray()
    np.testing.assert_allclose(found[found > 0], cosine[found > 0], rtol=1e-4)
    eleventh = np.sort(cosine, axis=1)[:, [-11]]
    assert (found[cosine > eleventh * 1.001] > 0).all()
    assert (found > 0).sum(axis=1).max() == 10


def test_the_filter_at_full_rank_is_the_exact_decomposition():
    rng = np.random.default_rng(0)
    dense = np.hstack([rng.random((12, 30)) < 0.4, np.zeros((12, 1))])
    vectors = low_pass(Rows.from_pairs(*np.nonzero(dense), 12), 31, 16, seed=0)
    normalised = dense / np.sqrt(dense.sum(axis=1, keepdims=True) * np.maximum(dense.sum(axis=0), 1))
    exact = np.linalg.svd(normalised, full_matrices=False)[2]
    np.testing.assert_allclose(vectors @ vectors.T, exact.T @ exact, atol=1e-3)


def test_walks_match_dense_products(fused, features, visited):
    data, own = fused.data, visited[USER]
    assert not data.private[data.visits.row(USER)].any()
    rarity = (data.visitor_counts + 1.0) ** -0.5
    cosine = visited @ (rarity * own) / np.sqrt(visited @ rarity * (own @ rarity))
    cosine[USER] = 0
    cosine[cosine <= np.sort(cosine)[-MAX_PEERS - 1]] = 0
    similar = fused.sources.signals.graph.similar.to_scipy(data.n_pois).toarray()[own]
    peers = cosine**2 @ visited
    expected = {
        "peers": peers,
        "peers_of_best": peers / peers[~own].max(),
        "closest_peer": (cosine[:, None] * visited).max(axis=0),
        "similar": similar.sum(axis=0),
        "most_similar": similar.max(axis=0),
        "friends": visited[data.friends.row(USER)].sum(axis=0),
    }
    for name, values in expected.items():
        assert values.any(), name
        np.testing.assert_allclose(features[name], values, rtol=1e-4, atol=1e-7, err_msg=name)


def test_the_filtered_score_is_a_projection(fused, features, visited):
    spectrum, root = fused.sources.signals.spectrum, np.sqrt(fused.data.visitor_counts + 1)
    taste = visited[USER] / root @ spectrum
    np.testing.assert_allclose(
        features["low_pass_3"], spectrum @ taste * root / np.linalg.norm(taste), atol=1e-4
    )


def test_nearness_matches_great_circles(fused, features, visited):
    xyz, new = fused.data.xyz, ~visited[USER] & np.isfinite(fused.data.xyz[:, 0])
    km = np.nan_to_num(distance_km(xyz[new, None], xyz[visited[USER]]), nan=np.inf)
    np.testing.assert_allclose(features["nearest_km"][new], km.min(axis=1), atol=2e-3, rtol=1e-3)
    kernel = (1 / (1 + (km / 2) ** 2)).mean(axis=1)
    np.testing.assert_allclose(features["places_within_2_km"][new], kernel, atol=1e-3)


def test_habits_are_weighted_shares_of_the_persons_checkins(fused, features, now):
    data = fused.data
    own = data.checkins.take(np.array([USER], np.int32))
    apart = np.abs(hours_of_week(own.time) - hours_of_week(np.array([now]))) % 24
    weight = np.exp(-np.minimum(apart, 24 - apart) / 2.5)
    by_place = np.bincount(own.poi, weight, data.n_pois) / (weight.sum() + 0.5)
    np.testing.assert_allclose(features["own_time_of_day"], by_place, atol=1e-5)
    same = (data.category[:, None] == data.category[own.poi]) & (data.category[:, None] >= 0)
    np.testing.assert_allclose(features["category_ever"], same.sum(axis=1) / (len(own.poi) + 0.5), atol=1e-5)
    assert features["own_checkins_ago"][own.poi[-1]] == 0


def test_recent_counts_stop_a_day_before_the_query(fused, features, now):
    checkins, until = fused.data.checkins, now - DAY
    for days in (3, 60):
        inside = (checkins.time <= until) & (checkins.time > until - DAY * days)
        expected = np.bincount(checkins.poi[inside], minlength=fused.data.n_pois) * fused.data.well_known
        assert features[f"checkins_{days}_days"].tolist() == expected.tolist()


def test_the_trail_is_weighed_by_what_came_before_each_checkin(fused, features):
    data = fused.data
    own = data.checkins.take(np.array([USER], np.int32))
    poi, time, last = own.poi, own.time, own.poi[-1]
    weight = np.where(np.diff(time) <= DAY, 1, 0.3) / (1 + (time[-1] - time[1:]) / DAY / 30)
    for name, alike in (
        ("last_place", poi[:-1] == last),
        ("category", data.category[poi[:-1]] == data.category[last]),
    ):
        expected = np.bincount(poi[1:], weight * alike, data.n_pois) / (weight @ alike + 0.5)
        assert expected.any()
        np.testing.assert_allclose(features[f"own_after_{name}"], expected, atol=1e-5)
    km = distance_km(data.xyz, data.xyz[last])
    np.testing.assert_allclose(features["km_from_here"][km >= 0], np.maximum(km[km >= 0], 0.05), rtol=1e-3)
    moves = count_transitions(data.shared_checkins, data.n_pois).to_scipy(data.n_pois).toarray()
    np.testing.assert_array_equal(features["next_stop"], moves[last])
    np.testing.assert_array_equal(features["previous_stop"], moves[:, last])
