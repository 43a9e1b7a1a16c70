from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from poi_assets.data.synthetic import generate
from poi_assets.data.synthetic_lexicon import CITIES, KINDS
from poi_assets.errors import UserError
from poi_assets.kernels.sphere import distance_km, unit_vectors


@pytest.fixture(scope="module")
def world():
    return generate(users=600, pois=6000, checkins=60_000, cities=3)


@pytest.fixture(scope="module")
def visits(world):
    return world.checkins.join(world.pois, on="poi_id")


@pytest.mark.parametrize("size", [(1, 1, 1, 1), (3, 5, 10, 5), (50, 400, 50, 40), (2, 30, 5000, 1)])
def test_sizes_are_exact(size):
    city = generate(*size)
    assert (city.checkins["user_id"].n_unique(), city.pois["poi_id"].n_unique(), len(city.checkins)) == size[
        :3
    ]
    assert city.pois["lat"].is_between(-90, 90).all() and city.pois["lon"].is_between(-180, 180).all()


def test_impossible_sizes_are_refused():
    with pytest.raises(UserError, match="a check-in per user"):
        generate(users=10, checkins=5)


def test_the_seed_decides_the_files(tmp_path):
    def files(seed, folder):
        generate(users=40, pois=90, checkins=900, seed=seed).write(tmp_path / folder)
        return {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}

    first, other = files(1, "a"), files(2, "b")
    assert set(first) == {"checkins.csv", "pois.csv", "friendships.csv"}
    assert first == files(1, "c")
    assert all(first[name] != other[name] for name in first)


def test_users_and_places_are_heavy_tailed_and_most_places_are_visited(world):
    for column in ("user_id", "poi_id"):
        counts = world.checkins[column].value_counts()["count"]
        assert counts.max() > 10 * counts.median()
    assert world.checkins["poi_id"].n_unique() > 0.8 * len(world.pois)
    assert 0.3 < world.checkins.n_unique(["user_id", "poi_id"]) / len(world.checkins) < 0.7


def test_people_keep_to_their_city_but_some_travel(visits):
    centres = unit_vectors(*np.array(list(CITIES.values())[:3]).T)
    km = distance_km(unit_vectors(visits["lat"], visits["lon"])[:, None], centres)
    assert km.min(axis=1).max() < 20
    city = pl.col("city")
    away = visits.with_columns(city=km.argmin(axis=1)).select(city != city.mode().min().over("user_id"))
    assert 0.01 < away.to_series().mean() < 0.15


def test_places_keep_their_hours_and_days(visits):
    time = pl.col("local_time").dt
    rhythm = visits.group_by("category").agg(hour=time.hour().median(), weekend=(time.weekday() > 5).mean())
    rhythm = rhythm.rows_by_key("category", named=True, unique=True)
    assert rhythm["Coffee Shop"]["hour"] < 10 < 19 < rhythm["Jazz Club"]["hour"]
    assert rhythm["Office"]["weekend"] < 0.1 < 0.4 < rhythm["Park"]["weekend"]


def test_people_have_tastes(visits):
    taste = pl.col("category_path").replace_strict({kind.path: kind.taste for kind in KINDS}, default="home")
    places = visits.unique(["user_id", "poi_id"]).sort("user_id", "poi_id").with_columns(taste=taste)

    def agreement(frame):
        """The chance that two of a user's places have the same taste."""
        counts = frame["user_id", "taste"].group_by(pl.all()).len()["len"].cast(pl.Float64)
        return (counts * (counts - 1)).sum()

    assert agreement(places) > 1.3 * agreement(places.with_columns(pl.col("taste").shuffle(0)))


def test_friends_share_more_places_than_strangers_next_door(world):
    places = dict(world.checkins.group_by("user_id").agg("poi_id").iter_rows())
    friends, users = set(world.friendships.iter_rows()), sorted(places)
    assert len(friends) == len(world.friendships) and all(a < b for a, b in friends)

    def overlap(pairs):
        return np.mean([len({*places[a]} & {*places[b]}) / len({*places[b]}) for a, b in pairs])

    next_door = set(pairwise(users))
    assert overlap(next_door & friends) > 1.3 * overlap(next_door - friends)


def test_homes_have_few_visitors_and_some_places_many_tags(world, visits):
    homes = visits.filter(category="Home (private)").group_by("poi_id").agg(pl.col("user_id").n_unique())
    assert len(homes) > 20 and homes["user_id"].median() == 1
    assert 0.05 < (world.pois["tags"].list.len() >= 10).mean() < 0.5


def test_a_large_city_has_landmarks():
    visitors = generate(users=500, pois=20_000, checkins=50_000).checkins.unique(["user_id", "poi_id"])
    assert visitors["poi_id"].value_counts()["count"].max() > 100
