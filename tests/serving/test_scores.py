"""The plain score matrix."""

import numpy as np
import pytest

from poi_assets import Recommender
from poi_assets.errors import NotFound, UserError


@pytest.fixture
def recommender(light):
    return Recommender.load("town", "history")


def test_it_has_the_scores_of_a_list_in_the_order_asked_for(recommender):
    users = ["u00007", "u00002"]
    pois = recommender.recommend(users[0], revisits=True, n=6)["poi_id"].to_list()[::-1]
    matrix = recommender.scores(users, [*pois, "nowhere", pois[0]])
    for row, user in zip(matrix, users, strict=True):
        listed = dict(recommender.recommend(user, revisits=True, candidates=pois)["poi_id", "score"].rows())
        shared = [column for column, poi in enumerate(pois) if poi in listed]
        assert shared and row[shared].tolist() == [listed[pois[column]] for column in shared]
    assert np.isnan(matrix[:, 6]).all() and matrix[0, 7] == matrix[0, 0]
    assert recommender.scores([], pois).shape == (0, 6) and recommender.scores(users, []).shape == (2, 0)


def test_a_private_place_is_scored_for_its_visitors_alone(recommender):
    data = recommender.served().data
    private = np.flatnonzero(data.private)
    matrix = recommender.scores(data.users["user_id"], data.pois["poi_id"].gather(private))
    visited = data.visits.to_scipy(data.n_pois)[:, private].toarray() > 0
    assert visited.any()
    np.testing.assert_array_equal(np.isfinite(matrix), visited)


def test_a_fresh_visit_counts(recommender):
    poi = recommender.recommend("u00007")["poi_id"][0]
    before = recommender.scores(["u00007"], [poi])
    recommender.record([{"user": "u00007", "poi": poi, "at": "2025-06-01 12:00"}])
    assert recommender.scores(["u00007"], [poi]) > before


def test_what_cannot_be_answered_is_refused(recommender):
    with pytest.raises(NotFound, match="no user 'nobody'"):
        recommender.scores(["nobody"], ["p"])
    with pytest.raises(UserError, match="over 50,000,000 scores"):
        recommender.scores(range(10_000), range(10_000))
    with pytest.raises(UserError, match="list of ids"):
        recommender.scores("u00007", ["p"])
