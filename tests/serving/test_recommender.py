import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import haversine_distances

from poi_assets import Recommender
from poi_assets.errors import NotFound, UserError
from tests.serving.helpers import CITIES, FRIDAY_EVENING, HERE, MODELS, THERE, TUESDAY_MORNING, USER

every_model = pytest.mark.parametrize("model", MODELS)


def ids(frame):
    return frame["poi_id"].to_list()


def km_from(point, frame):
    spots = np.radians(frame.select("lat", "lon").to_numpy())
    return haversine_distances(spots, np.radians([point]))[:, 0] * 6371.0088


@every_model
@pytest.mark.parametrize("revisits", [False, True])
def test_a_list_holds_exactly_the_places_that_qualify(recommender, model, revisits):
    data = recommender.served().data
    food = pl.col("category_path").str.split(">").list.contains("Food")
    wanted = set(ids(data.pois.filter(food, km_from(HERE, data.pois) <= 3, ~data.private)))
    been = set(ids(CITIES.checkins.filter(user_id=USER)))
    assert wanted & been
    found = recommender.recommend(
        USER, near=HERE, radius_km=3, category="fOOd", revisits=revisits, n=1000, model=model
    )
    assert sorted(ids(found)) == sorted(wanted if revisits else wanted - been)
    assert found["distance_km"].to_numpy() == pytest.approx(km_from(HERE, found), abs=1e-6)


@every_model
def test_pages_join_up_into_the_whole_catalogue(recommender, model):
    whole = recommender.recommend(USER, near=HERE, n=1000, revisits=True, model=model)
    pages = [
        recommender.recommend(USER, near=HERE, n=70, offset=offset, revisits=True, model=model)
        for offset in range(0, 600, 70)
    ]
    assert pl.concat(pages).equals(whole)
    assert len(set(ids(whole))) == len(whole) > 450
    assert (whole["distance_km"] > 5).is_sorted()


@every_model
def test_excluded_places_give_way_and_candidates_keep_their_order(recommender, model):
    asked = {"model": model, "revisits": True}  # where no cap reorders the list
    best = ids(recommender.recommend(USER, n=15, **asked))
    assert ids(recommender.recommend(USER, exclude=[*best[:5], "never heard of"], **asked)) == best[5:]
    assert ids(recommender.recommend(USER, candidates=best[::-3], **asked)) == best[::-3][::-1]
    assert recommender.recommend(USER, candidates=[], model=model).is_empty()


def test_ids_may_be_joined_by_commas_or_hold_one(recommender):
    found = recommender.recommend(USER, candidates=["a,b", "script, unvisited"])
    assert set(ids(found)) == {"a,b", "script", "unvisited"}


@every_model
def test_a_traveller_gets_the_places_of_the_city_they_are_in(recommender, model):
    assert km_from(THERE, recommender.history(USER)).min() > 50
    found = recommender.recommend(USER, near=THERE, model=model)
    assert len(found) == 10 and found["distance_km"].max() <= 5


@pytest.mark.parametrize("model", ["maps", "tlpmf"])
def test_visits_are_folded_in_without_retraining(recommender, model):
    theirs = ids(recommender.history(USER))
    newcomer = recommender.recommend(visited=theirs, n=20, model=model)
    assert not set(ids(newcomer)) & set(theirs)
    known = set(ids(recommender.recommend(USER, n=20, model=model)))
    strangers = set(ids(recommender.recommend(n=20, model=model)))
    assert len(known & set(ids(newcomer))) > len(known & strangers)

    before = recommender.recommend(USER, n=20, model=model)
    after = recommender.recommend(USER, visited=ids(before)[:3], n=17, model=model)
    assert not set(ids(after)) & set(ids(before)[:3])
    assert after["score"].to_list() != before["score"][3:].to_list()


def test_a_visitor_gets_what_is_popular_at_that_hour(recommender):
    evening = recommender.recommend(near=HERE, radius_km=1, at=FRIDAY_EVENING, n=2)
    morning = recommender.recommend(near=HERE, radius_km=1, at=TUESDAY_MORNING, n=1)
    assert set(ids(evening)) == {"script", "=1+1"} and ids(morning) == ["breakfast"]
    assert "busy on Friday evenings" in evening["reasons"][0]


def test_an_unknown_user_is_refused_unless_a_fallback_is_asked_for(recommender):
    with pytest.raises(NotFound, match="no user 'stranger'"):
        recommender.recommend("stranger")
    assert recommender.recommend("stranger", near=HERE, fallback=True).equals(
        recommender.recommend(near=HERE)
    )


@pytest.mark.parametrize(
    ("at", "near", "local"),
    [
        ("2024-07-05T23:00:00Z", (40.7, -74.0), "2024-07-05 19:00"),
        ("2024-01-05T23:00:00Z", (40.7, -74.0), "2024-01-05 18:00"),
        ("2024-07-05T23:00:00+02:00", (35.7, 139.7), "2024-07-06 06:00"),
        ("2024-07-05T23:00:00 02:00", (35.7, 139.7), "2024-07-06 06:00"),
    ],
)
def test_a_time_with_an_offset_becomes_the_time_of_the_place(recommender, at, near, local):
    def scores(at):
        return recommender.recommend(near=near, at=at, n=50)["score"].to_list()

    assert scores(at) == scores(local) != scores("2024-07-05 23:00")


def test_without_a_position_the_time_is_that_of_the_users_city(recommender):
    utc = datetime.fromisoformat("2024-07-05T23:00:00Z")
    places = ids(recommender.recommend(USER, n=100))
    here, anywhere = (
        recommender.recommend(USER, at=utc, near=near, candidates=places) for near in (HERE, None)
    )
    assert here.drop("distance_km").equals(anywhere.drop("distance_km"))


def test_similar_places_share_visitors_or_words(recommender):
    alike = recommender.similar("script", n=3)
    assert ids(alike)[:2] == ["=1+1", "breakfast"]
    assert "60 of its visitors also go here" in alike["reasons"][0]
    cold = recommender.similar("unvisited", n=3)
    assert set(ids(cold)) == {"=1+1", "a,b", "breakfast"}
    assert cold["reasons"][0][0] == "also listed under Diner"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"near": (200, 0)}, "lat: should be less than or equal to 90"),
        ({"near": (float("nan"), 0)}, "lat: should be a finite number"),
        ({"near": "40.7"}, "LAT,LON"),
        ({"radius_km": 2}, "needs a position"),
        ({"near": HERE, "radius_km": 0}, "radius_km"),
        ({"n": 1_000_000}, "n: should be less than or equal to 1000"),
        ({"at": "teatime"}, "'teatime' is not a time"),
        ({"at": "2024-03-01"}, "is not a time"),
        ({"at": "9999-12-31T23:59:59-12:00"}, "is not a time"),
        ({"category": "Dinner"}, "Did you mean Diner"),
        ({"model": "oracle"}, "It has: maps, tlpmf, popularity"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(recommender, query, cause):
    with pytest.raises(UserError, match=cause):
        recommender.recommend(USER, **query)


def test_the_command_prints_what_python_gets(own_cities, poi):
    near = f"{HERE[0]},{HERE[1]}"
    command = ("recommend", "cities", "--user", USER, "--near", near, "--at", "2024-03-01 20:00", "-n", 4)
    expected = Recommender.load("cities").recommend(user=USER, near=HERE, at=FRIDAY_EVENING, n=4)
    assert json.loads(poi(*command, "--json").out) == expected.to_dicts()
    assert [line.split()[1] for line in poi(*command).out.splitlines()] == ["poi_id", *ids(expected)]
    assert json.loads(poi("recommend", "cities", "--like", "script", "--json").out)[0]["poi_id"] == "=1+1"
    refused = poi("recommend", "cities", "--user", "stranger")
    assert (refused.code, refused.out, refused.err.count("\n")) == (2, "", 1)
