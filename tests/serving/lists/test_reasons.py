import re
from collections import Counter

import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import haversine_distances

from poi_assets.models.base import Queries
from poi_assets.serving.lists.reasons import reasons
from poi_assets.store import warehouse
from tests.frames import dataset_of
from tests.serving.helpers import FRIDAY_EVENING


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
            recommender.recommend(user, at=FRIDAY_EVENING, revisits=True, offset=skip) for skip in (0, 300)
        )
        for place in pl.concat(lists).to_dicts():
            here = checkins.filter(poi_id=place["poi_id"])
            people = set(here["user_id"])
            others = mine.filter(pl.col("poi_id") != place["poi_id"])
            assert len(place["reasons"]) <= 3
            for reason in place["reasons"]:
                if found := re.fullmatch(r"you have been here(?: (\d+) times)?", reason):
                    assert len(here.filter(user_id=user)) == int(found[1] or 1)
                elif found := re.fullmatch(r"like the (.+?) (places you visit|you visited)", reason):
                    alike = others.filter(category=found[1])["poi_id"].n_unique()
                    assert found[1] == place["category"] and (
                        alike > 1 if "places" in found[2] else alike == 1
                    )
                elif found := re.fullmatch(r"(\d+) m from (your usual places|a place you have been)", reason):
                    spots = others.filter(pl.len().over("poi_id") > ("usual" in reason)).select("lat", "lon")
                    spot = np.radians([[place["lat"], place["lon"]]])
                    metres = haversine_distances(np.radians(spots.to_numpy()), spot).min() * 6371008.8
                    assert int(found[1]) == pytest.approx(metres, abs=10)
                elif found := re.fullmatch(r"visited by (\d+) people", reason):
                    assert len(people) == int(found[1]) >= 3
                elif found := re.fullmatch("busy on Friday evenings", reason):
                    assert len(here.filter(evening)) >= max(6, len(here) / 28)
                elif found := re.fullmatch("several of your friends have been here", reason):
                    assert len(people & friends) >= 3
                elif found := re.fullmatch("visited by people who go where you go", reason):
                    peers = set(checkins.join(mine, on="poi_id", how="semi")["user_id"])
                    assert len(people & peers - {user}) >= 3
                else:
                    found = re.fullmatch("nobody has checked in here yet", reason)
                    assert found and not people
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
    bar = np.array([data.pois["poi_id"].index_of("bar")], np.int32)
    [found] = reasons(
        Queries.of(data, [data.users["user_id"].index_of("a")]), bar, [None], data.private, False
    )
    assert any("friend" in reason for reason in found) == told


def test_a_place_without_a_category_is_explained_by_its_tags():
    tags = {"one": ["pizza", "late"], "two": ["pizza"], "three": ["late", "pizza", "new"], "four": ["late"]}
    data = dataset_of(
        pl.DataFrame({"user_id": ["a", "a", "b", "b"], "poi_id": list(tags)}),
        pl.DataFrame({"poi_id": list(tags), "tags": list(tags.values())}),
    )
    places = np.array([data.pois["poi_id"].index_of(poi) for poi in ("three", "four", "two")], np.int32)
    found = reasons(Queries.of(data, [0]), places, [None] * 3, data.private, True)
    assert found == [["tagged “pizza”, like places you visit"], [], ["you have been here"]]
