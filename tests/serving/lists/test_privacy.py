import polars as pl
import pytest

from poi_assets import Recommender
from poi_assets.errors import NotFound
from poi_assets.serving.http.model_cache import ModelCache
from poi_assets.store.warehouse import mark_forgotten
from tests.serving.helpers import (
    CITIES,
    FRIDAY_EVENING,
    HERE,
    MODELS,
    SECRETS,
    TUESDAY_MORNING,
    USER,
    client_of,
)


def ids(frame):
    return set(frame["poi_id"])


@pytest.mark.parametrize("model", MODELS)
def test_private_places_reach_their_own_visitors_alone(recommender, model):
    everything = {"n": 1000, "revisits": True, "model": model}
    assert ids(recommender.recommend("owner", **everything)) >= set(SECRETS)
    for user in (USER, None):
        for query in (
            {},
            {"near": HERE},
            {"candidates": SECRETS},
            {"visited": SECRETS},
            {"category": "Hideout"},
        ):
            assert not ids(recommender.recommend(user, **query, **everything)) & set(SECRETS)


def test_claiming_a_visit_to_a_private_place_tells_nothing_of_it(recommender):
    assert recommender.recommend(visited=["flat"]).equals(recommender.recommend())
    assert recommender.recommend(USER, visited=["flat"]).equals(recommender.recommend(USER))


@pytest.mark.parametrize("secret", SECRETS)
def test_similar_places_neither_list_a_private_place_nor_start_from_one(recommender, secret):
    assert secret not in ids(recommender.similar("=1+1", n=1000))
    with pytest.raises(NotFound, match="No place has the id"):
        recommender.similar(secret, user=USER)
    assert len(recommender.similar(secret, user="owner")) == 10


def test_a_private_places_category_is_never_suggested(recommender):
    with pytest.raises(NotFound) as refusal:
        recommender.recommend(category="Hideou")
    assert "Hideout" not in str(refusal.value)


@pytest.mark.parametrize(
    ("column", "value"), [("closed", "true"), ("private", "true"), ("category", "Home (private)")]
)
def test_a_loaded_model_obeys_the_catalogue_at_once(update_place, poi, tmp_path, column, value):
    recommender = Recommender.load("cities")
    best, *rest = recommender.recommend(USER, n=11)["poi_id"]
    update_place(best, column, value)
    now = ids(recommender.recommend(USER))
    assert best not in now and len(now) == 10 and rest[0] in now
    assert best not in ids(recommender.similar(rest[0], n=1000))
    assert poi("export", "cities", tmp_path / "all.parquet").code == 0
    assert best not in ids(pl.read_parquet(tmp_path / "all.parquet"))


def test_a_reopened_place_comes_back(update_place):
    recommender = Recommender.load("cities")
    update_place("script", "closed", "true")
    assert recommender.recommend(candidates=["script"]).is_empty()
    update_place("script", "closed", "false")
    assert len(recommender.recommend(candidates=["script"])) == 1


def test_an_erased_user_is_unknown_at_once(own_cities, poi, tmp_path):
    recommender = Recommender.load("cities")
    assert len(recommender.recommend(USER)) == 10
    mark_forgotten(own_cities, [USER])
    for ask in (recommender.recommend, recommender.history):
        with pytest.raises(NotFound, match="no user"):
            ask(USER)
    assert recommender.recommend(USER, fallback=True).equals(recommender.recommend())
    assert poi("export", "cities", tmp_path / "all.parquet").code == 0
    users = set(pl.read_parquet(tmp_path / "all.parquet")["user_id"])
    assert USER not in users and "owner" in users


def test_the_words_of_a_place_that_becomes_a_home_leave_the_topics_at_once(own_cities, poi, tmp_path):
    client = client_of(ModelCache(own_cities.home))

    def words():
        answers = (client.get("/v1/cities/topics", params={"user": user}).json() for user in (USER, "owner"))
        return {term for topics in answers for topic in topics for term in topic["terms"]}

    assert "bacon" in words()
    places = CITIES.pois.filter(pl.col("tags").list.contains("bacon")).select("poi_id")
    rows = places.with_columns(user=pl.lit("new"), time=FRIDAY_EVENING, category=pl.lit("Home (private)"))
    rows.write_csv(tmp_path / "new.csv")
    assert poi("add", "cities", tmp_path / "new.csv", "--append").code == 0
    assert "bacon" not in words() and words()


def test_a_fifth_day_makes_a_little_visited_place_private_at_once(own_cities, poi, tmp_path):
    recommender = Recommender.load("cities")
    rows = [f"new,studio,2024-05-0{day} 12:00" for day in range(1, 6)]
    for days, listed in ((rows[:4], 1), (rows[4:], 0)):
        (tmp_path / "new.csv").write_text("\n".join(["user,poi,time", *days]))
        assert poi("add", "cities", tmp_path / "new.csv", "--append").code == 0
        assert len(recommender.recommend(candidates=["studio"])) == listed


def test_a_visitors_score_for_a_rare_place_is_the_same_at_every_hour(recommender):
    times = (FRIDAY_EVENING, TUESDAY_MORNING)
    rare, busy = (
        {recommender.recommend(candidates=[poi], at=at)["score"][0] for at in times}
        for poi in ("a,b", "script")
    )
    assert len(rare) == 1 and len(busy) == 2
