from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poi_assets.data.synthetic import generate
from poi_assets.kernels import Rows
from poi_assets.kernels.sphere import distance_km
from poi_assets.models.base import Candidates, Exclusions, Model, Queries
from poi_assets.models.base.selection import select
from poi_assets.models.baselines.als import Als, AlsSettings, fit_als
from poi_assets.models.baselines.counting import History, Popularity, Visitors
from poi_assets.ranking import pool, top
from poi_assets.ranking.top import top_n
from tests.frames import dataset_of


@pytest.fixture(scope="module")
def country():
    frames = generate(users=400, pois=30_000, checkins=60_000, cities=3, seed=2)
    return dataset_of(frames.checkins, frames.pois, frames.friendships)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(1, 700), st.integers(1, 80), st.sampled_from([1, 5, 50, 10**6]))
def test_select_equals_sorting_what_the_gate_lets_through(seed, places, n, distinct):
    random = np.random.default_rng(seed)
    scores = (random.integers(0, distinct, (3, places)) - distinct // 2).astype(np.float32)
    ties = random.integers(0, 3, (1, places)).astype(np.float32)
    banned, own = (random.random((3, places)) < [[0], [0.2], [0.9]] for _ in range(2))
    private, closed = (random.random(places) < 0.2 for _ in range(2))
    exclusions = Exclusions(
        Rows.from_pairs(*np.nonzero(banned), 3), Rows.from_pairs(*np.nonzero(own), 3), private, closed
    )
    everything = Candidates.shared(np.arange(places, dtype=np.int32), 3)
    poi, _ = select(scores.ravel(), everything, exclusions, ties, np.zeros(3, np.int32), n)
    for q in range(3):
        allowed = np.flatnonzero(~banned[q] & ~closed & (~private | own[q]))
        expected = sorted(allowed, key=lambda p, q=q: (-scores[q, p], -ties[0, p], p))[:n]
        assert poi[q].tolist() == expected + [-1] * (n - len(expected))


@pytest.mark.parametrize("km", [0.05, 2, 300, 30_000])
def test_within_equals_measuring_every_place(country, km):
    for point in country.xyz[::7001]:
        assert (
            pool.within(country, point, km).tolist()
            == np.flatnonzero(distance_km(country.xyz, point) <= km).tolist()
        )


def test_a_pool_is_small_and_holds_a_persons_own_places_and_their_regions_favourites(country):
    queries = Queries.of(country, np.arange(50))
    found = pool.surroundings(queries)
    for q in range(50):
        places = found.poi[found.offset[q] : found.offset[q + 1]]
        assert (np.diff(places) > 0).all() and len(places) < country.n_pois / 2
        favourite = country.spatial_index.by_popularity[country.region_start[queries.frequented.row(q)]]
        assert set(queries.visits.row(q)) | set(favourite) <= set(places)


def test_pooled_lists_equal_those_from_the_whole_catalogue_for_the_counting_models(country, monkeypatch):
    queries = Queries.of(country, np.arange(-1, 100), revisits=True)
    for kind in (Popularity, History):
        model = kind(country, Visitors(country.visitor_counts))
        whole = top_n(model, queries, 10)
        with monkeypatch.context() as patch:
            patch.setattr(top, "MAX_UNPOOLED", 100)
            np.testing.assert_array_equal(top_n(model, queries, 10), whole)


def test_a_pooled_list_reaches_beyond_its_pool_rather_than_stay_short(country, monkeypatch):
    monkeypatch.setattr(top, "MAX_UNPOOLED", 100)
    queries = Queries.of(country, np.array([0]))
    outside = np.setdiff1d(np.flatnonzero(~country.private), pool.surroundings(queries).poi).astype(np.int32)
    poi, _ = top_n(Popularity(country, Visitors(country.visitor_counts)), queries, 10, among=outside)
    assert set(poi[0]) <= set(outside) and len(set(poi[0])) == 10


def test_popularity_ranks_other_regions_last_unless_the_query_has_a_location(country):
    model = Popularity(country, Visitors(country.visitor_counts))
    user = np.flatnonzero(country.frequented.sizes == 1)[:1]
    queries = Queries.of(country, user)
    assert set(country.region[top_n(model, queries, 50)[0][0]]) == set(country.frequented.row(user[0]))
    assert len(set(country.region[top_n(model, replace(queries, point=country.xyz[:1]), 50)[0][0]])) > 1


@dataclass(frozen=True)
class Fussy(Model):
    """Scores by index, but shortlists the three lowest places that are not banned."""

    def score(self, queries, candidates):
        return candidates.spread(np.arange(self.data.n_pois, dtype=np.float32))

    def shortlist(self, queries, pool, exclusions):
        chosen, _ = select(-self.score(queries, pool), pool, exclusions, *self.ties(queries), 3)
        return Candidates.shared(chosen[chosen >= 0], 1)


def test_shortlists_rank_in_turn_so_that_pages_agree(city):
    nothing = np.zeros(city.data.n_pois, bool)
    poi, _ = top_n(Fussy(city.data), Queries.of(city.data, np.array([-1])), 8, private=nothing)
    assert poi[0].tolist() == [2, 1, 0, 5, 4, 3, 8, 7]


def test_als_folds_a_known_users_visits_in_to_nearly_their_own_factors(city):
    data = city.data
    model = Als(data, fit_als(data, AlsSettings(factors=8, regularization=3, sweeps=30)))
    users = np.argsort(-data.visits.sizes)[:5].astype(np.int32)
    strangers = replace(Queries.of(data, np.full(5, -1)), session=data.checkins.take(users))
    np.testing.assert_allclose(model.user_factors(strangers), model.factors.users[users], atol=0.05)
