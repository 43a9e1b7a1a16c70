import re
from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import haversine_distances

from poi_assets.data.dataset import Checkins
from poi_assets.data.highlights import highlights
from poi_assets.data.times import NO_TIME
from poi_assets.models.base import Queries
from poi_assets.ranking.catalogue import Catalogue
from poi_assets.serving.lists.descriptions import Descriptions
from poi_assets.serving.lists.reasons import Reasons
from poi_assets.store import warehouse
from tests.frames import dataset_of
from tests.serving.helpers import FRIDAY_EVENING


def reasons(queries, *poi_ids):
    data = queries.data
    rules = SimpleNamespace(descriptions=Descriptions(Catalogue(data, data.pois)), private=data.private)
    return Reasons(queries, rules).of(
        np.array([data.pois["poi_id"].index_of(poi) for poi in poi_ids], np.int32)
    )


def test_every_reason_is_true_of_the_raw_checkins(cities, recommender):
    with warehouse.read(cities) as tables:
        checkins = tables.sql("FROM checkins JOIN pois USING (poi_id)").pl()
        pairs = tables.sql("FROM friendships UNION ALL SELECT friend_id, user_id FROM friendships").pl()
    evening = (pl.col("local_time").dt.weekday() == 5) & (pl.col("local_time").dt.hour() >= 18)
    seen = Counter()
    for user in checkins["user_id"].unique().sort()[::8]:
        mine = checkins.filter(user_id=user)
        friends = set(pairs.filter(user_id=user)["friend_id"])
        lists = (
            recommender.recommend(user, at=FRIDAY_EVENING, revisits=True, offset=skip)
            for skip in (0, 30, 300)
        )
        for place in pl.concat(lists).to_dicts():
            here = checkins.filter(poi_id=place["poi_id"])
            people = set(here["user_id"])
            others = mine.filter(pl.col("poi_id") != place["poi_id"])
            assert 1 <= len(place["reasons"]) <= 3
            for reason in place["reasons"]:
                if found := re.fullmatch(r"you have been here(?: (\d+) times)?", reason):
                    assert len(here.filter(user_id=user)) == int(found[1] or 1)
                elif found := re.fullmatch("like (.+), which you (go to|have been to)", reason):
                    visits = others.filter(name=found[1], category=place["category"])[
                        "poi_id"
                    ].unique_counts()
                    assert (visits.max() > 1) == (found[2] == "go to")
                elif found := re.fullmatch(r"(\d+) m from (.+), where you have been", reason):
                    spots = others.filter(name=found[2]).select("lat", "lon")
                    spot = np.radians([[place["lat"], place["lon"]]])
                    metres = haversine_distances(np.radians(spots.to_numpy()), spot).min() * 6371008.8
                    assert int(found[1]) == pytest.approx(metres, abs=10)
                elif found := re.fullmatch(r"visited by (\d+) people", reason):
                    assert len(people) == int(found[1]) >= 3
                elif found := re.fullmatch("busy on Friday evenings", reason):
                    assert len(here.filter(evening)) >= max(6, 2 * len(here) / 28)
                elif found := re.fullmatch("several of your friends have been here", reason):
                    assert len(people & friends) >= 3
                elif found := re.fullmatch("visited by people who go where you go", reason):
                    peers = set(checkins.join(mine, on="poi_id", how="semi")["user_id"])
                    assert len(people & peers - {user}) >= 3
                else:
                    found = re.fullmatch("(new: nobody has checked in here yet)|little known so far", reason)
                    assert len(people) in ((0,) if found[1] else (1, 2))
                seen[found.re.pattern] += 1
    assert len(seen) == 8, seen


@pytest.mark.parametrize(
    ("friends", "went", "told"), [(1, 1, False), (3, 3, False), (9, 2, False), (6, 3, True), (9, 9, True)]
)
def test_friends_are_mentioned_only_where_no_single_visit_can_be_told(friends, went, told):
    names = [f"friend{i}" for i in range(friends)]
    visits = [(user, "square") for user in ("a", *names)] + [
        (user, "bar") for user in ("x", "y", *names[:went])
    ]
    data = dataset_of(
        pl.DataFrame(visits, ["user_id", "poi_id"], orient="row"),
        friendships=pl.DataFrame({"user_id": "a", "friend_id": names}),
    )
    [found] = reasons(Queries.of(data, [data.users["user_id"].index_of("a")]), "bar")
    assert any("friend" in reason for reason in found) == told


def test_a_place_without_a_category_is_explained_by_its_tags():
    tags = {"one": ["pizza", "late"], "two": ["pizza"], "three": ["late", "pizza", "new"], "four": ["late"]}
    data = dataset_of(
        pl.DataFrame({"user_id": ["a", "a", "b", "b"], "poi_id": list(tags)}),
        pl.DataFrame({"poi_id": list(tags), "tags": list(tags.values())}),
    )
    assert reasons(Queries.of(data, [0]), "three", "four", "two") == [
        ["tagged “pizza”, like places you visit", "little known so far"],
        ["little known so far"],
        ["you have been here"],
    ]


def town_of(visits, **categories):
    pois = pl.DataFrame(
        {"poi_id": list(categories), "name": list(categories), "category": list(categories.values())}
    )
    checkins = pl.DataFrame(visits, ["user_id", "poi_id", "local_time"], orient="row")
    return dataset_of(checkins, pois.with_columns(lat=40.0, lon=-74.0))


def test_no_reason_names_a_home_or_likens_a_place_to_an_airport():
    places = {
        "Flat": "Home (private)",
        "JFK": "Airport",
        "LGA": "Airport",
        "Milk Bar": "Bakery",
        "Levain": "Bakery",
    }
    data = town_of([("a", poi, FRIDAY_EVENING) for poi in ("Flat", "JFK", "Milk Bar", "Milk Bar")], **places)
    airport, bakery = reasons(Queries.of(data, [0]), "LGA", "Levain")
    assert "like Milk Bar, which you go to" in bakery
    assert not any("like" in reason or "Flat" in reason for reason in airport)


def test_a_usual_next_stop_and_a_trend_need_several_people():
    def week(number):
        return FRIDAY_EVENING + timedelta(weeks=number)

    visits = [(f"u{i}", "Cinema", week(n)) for i in range(8) for n in range(10)]
    visits += [(f"u{i}", "Bar", week(9) + timedelta(hours=2)) for i in range(6)]
    visits += [(f"u{i % 3}", "Diner", week(9) + timedelta(days=1, hours=i)) for i in range(9)]
    data = town_of(visits, Cinema="Cinema", Bar="Bar", Diner="Diner")
    assert data.pois.filter(highlights(data).trending)["poi_id"].to_list() == ["Bar"]
    cinema = np.array([data.pois["poi_id"].index_of("Cinema")], np.int32)
    asked = Queries.of(data, [-1]).after(
        Checkins(np.array([0, 1]), cinema, np.array([NO_TIME]), np.ones(1, "f4"))
    )
    bar, diner = reasons(asked, "Bar", "Diner")
    assert bar[:2] == ["a usual next stop after Cinema", "trending: twice its usual visits lately"]
    assert not any("next stop" in reason or "trending" in reason for reason in diner)
