"""What makes a list fit to show, and what counts before the next fit."""

import json
import shutil
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from poi_assets import Recommender
from poi_assets.errors import NotFound
from poi_assets.serving.query import Query
from poi_assets.store.home import Home
from tests.serving.helpers import CITIES, HERE, MODELS, THERE, USER

TUESDAY = "2031-05-06 {}".format
every_model = pytest.mark.parametrize("model", MODELS)


def ids(frame):
    return frame["poi_id"].to_list()


@pytest.fixture(scope="module")
def best(recommender):
    return ids(recommender.recommend(USER, n=9, max_per_brand=0))


@pytest.fixture(scope="module")
def changed(cities, best, poi, tmp_path_factory):
    """The cities, loaded before a POI table changed some places and added others."""
    root = tmp_path_factory.mktemp("changed")
    shutil.copytree(cities.home.root, root / "home")
    loaded = Recommender.load("cities", home=root / "home")
    loaded.recommend(USER)
    favourite = loaded.history(USER).drop_nulls().row(0, named=True)
    twin = {key: favourite[key] for key in ("lat", "lon", "category")}
    rows = [{"poi_id": place, "brand": "Chain"} for place in best[:4]]
    rows += [
        {"poi_id": best[4], "category": "Train Station"},
        {"poi_id": best[5], "category": "Office", "recommendable": True},
        {"poi_id": best[6], "name": "Moved", "lat": THERE[0], "lon": THERE[1], "tags": "Sky deck"},
        {"poi_id": best[7], "opening_hours": "Mo 18:00-02:00"},
        {"poi_id": best[8], "opening_hours": "Mo-Fr 09:00-17:00"},
        {"poi_id": "twin", "name": "Twin"} | twin,
        {"poi_id": "far twin", "name": "Far twin"} | twin | {"lat": -30.0},
        {"poi_id": "new flat", "name": "Flat"} | twin | {"category": "Home (private)"},
        {"poi_id": "zoo", "name": "Zoo"} | twin | {"category": "Petting Zoo"},
    ]
    pl.DataFrame(rows).write_csv(root / "pois.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(root / "home"))
        added = poi("add", "cities", "--pois", root / "pois.csv", "--append")
    assert added.code == 0, added.err
    return loaded


def test_a_station_is_no_discovery_unless_it_is_asked_for(changed, best):
    everything = ids(changed.recommend(USER, n=1000))
    assert best[4] not in everything and best[5] in everything
    for asked in (
        {"all_places": True},
        {"revisits": True},
        {"category": "train station"},
        {"candidates": best},
    ):
        assert best[4] in ids(changed.recommend(USER, n=1000, **asked))


def test_a_brands_surplus_is_demoted_and_never_lost(changed, best):
    def listed(**options):
        return [place for place in ids(changed.recommend(USER, **options)) if place in best[:4]]

    assert listed(n=50) == best[:2] and listed(n=50, max_per_brand=3) == best[:3]
    assert listed(max_per_brand=0) == listed(n=1000) == listed(candidates=best) == best[:4]


@every_model
def test_pages_are_varied_and_consistent_and_scores_fall(changed, model):
    for where in ({}, {"near": HERE}):
        whole = changed.recommend(USER, n=60, model=model, **where)
        pages = [changed.recommend(USER, n=7, offset=skip, model=model, **where) for skip in range(0, 60, 7)]
        assert pl.concat(pages).head(60).equals(whole)
        assert whole["score"].is_sorted(descending=True) and whole["reasons"].list.len().min() > 0
    assert changed.recommend(USER, model=model)["category"].unique_counts().max() <= 4


@pytest.mark.parametrize(("time", "open_", "until"), [("01:00", 7, "02:00"), ("12:00", 8, "17:00")])
def test_a_place_that_is_shut_is_left_out_and_an_open_one_says_until_when(changed, best, time, open_, until):
    found = changed.recommend(USER, at=TUESDAY(time), candidates=[best[0], *best[7:]])
    assert dict(found["poi_id", "open_until"].rows()) == {
        best[0]: None,
        best[open_]: datetime.fromisoformat(TUESDAY(until)),
    }
    assert len(changed.recommend(USER, at=TUESDAY(time), candidates=best[7:], open_only=False)) == 2
    assert len(changed.recommend(USER, candidates=best[7:])) == 2


def test_the_command_line_takes_the_same_options(changed, best, poi, monkeypatch):
    monkeypatch.setenv("POI_HOME", str(changed.dataset.home.root))
    asked = "recommend", "cities", "--json", "--at", TUESDAY("12:00"), "--candidates", ",".join(best[7:])
    assert [row["open_until"] for row in json.loads(poi(*asked).out)] == ["2031-05-06T17:00:00"]
    assert len(json.loads(poi(*asked, "--no-open-only").out)) == 2
    found = poi("recommend", "cities", "--json", "--category", "Petting Zoo", "--category", "Werkstatt")
    assert {row["poi_id"] for row in json.loads(found.out)} == {"zoo", "studio"}


def test_categories_and_tags_filter_before_the_cut(changed, best):
    assert ids(changed.recommend(USER, tag=["sky DECK"])) == [best[6]]
    food = CITIES.pois.filter(pl.col("category_path").str.starts_with("Food"))
    found = changed.recommend(USER, exclude_category=["food", "no such thing"], n=30)
    assert len(found) == 30 and not set(ids(found)) & set(ids(food))
    with pytest.raises(NotFound, match="No place has the tag 'nope'"):
        changed.recommend(USER, tag="nope")


def test_a_renamed_and_moved_place_is_served_as_it_is_now(changed, best):
    there = changed.recommend(USER, near=THERE, radius_km=0.001, n=100).filter(poi_id=best[6])
    assert there["name", "distance_km"].rows() == [("Moved", 0)]
    assert best[6] not in ids(changed.recommend(USER, near=HERE, radius_km=50, n=1000))


@every_model
def test_a_new_place_that_matches_gets_a_reserved_rank_before_any_refit(changed, model):
    found = changed.recommend(USER, n=50, model=model)
    slots = found[[9, 29, 49]]
    assert "twin" in ids(slots) and all(why[0].startswith("new") for why in slots["reasons"])
    assert not {"far twin", "zoo"} & set(ids(found))
    assert "new flat" not in ids(changed.recommend(USER, n=1000, all_places=True, model=model))
    assert "twin" not in ids(changed.recommend(USER, exclude=["twin"], n=1000, model=model))


@every_model
def test_near_means_within_a_kilometre_while_there_are_places_there(recommender, model):
    km = recommender.recommend(USER, near=HERE, n=1000, model=model)["distance_km"].drop_nulls()
    assert (km <= 1).sum() >= 5 and np.median(km[:9]) <= 1


def test_the_next_query_reflects_an_event_for_a_brand_new_user_too(own_cities, best):
    writer, reader = (Recommender.load("cities", home=Home.locate().root) for _ in range(2))
    events = [
        {"user": USER, "poi": best[0], "at": "2024-06-01 12:00"},
        {"user": USER, "poi": best[1], "at": "2024-06-01 13:00", "event": "dislike"},
        {"user": USER, "poi": best[2], "at": "2024-06-01 14:00", "event": "save"},
        {"user": "newcomer", "poi": best[0], "at": "2024-06-01 12:00"},
        {"user": "newcomer", "poi": "flat", "at": "2024-06-01 13:00"},
    ]
    with pytest.raises(NotFound):
        reader.recommend("newcomer")
    writer.record(events)
    assert not set(best[:2]) & set(ids(reader.recommend(USER, n=1000)))
    found = reader.recommend(USER, candidates=best[:3], revisits=True)
    assert {poi: why[0] for poi, why in found["poi_id", "reasons"].rows()} == {
        best[0]: "you have been here",
        best[2]: "you saved it",
    }
    assert reader.recommend("newcomer").equals(reader.recommend(visited=[(best[0], "2024-06-01 12:00")]))
    assert ids(reader.history("newcomer")) == [best[0]]
    assert "flat" not in ids(reader.recommend("newcomer", revisits=True, n=1000))


@every_model
def test_a_batch_gives_each_query_the_list_or_the_error_that_it_gets_alone(changed, best, model):
    served, users = changed.served(model), CITIES.checkins["user_id"].unique().sort()[:6]
    kinds = (
        {},
        {"visited": best[:2]},
        {"at": TUESDAY("01:00")},
        {"at": TUESDAY("12:00")},
        {"near": HERE},
        {"tag": "nope"},
    )
    queries = [Query.of({"user": user} | kind) for user in (*users, None, "stranger") for kind in kinds]
    for query, found in zip(queries, served.recommend_each(queries), strict=True):
        if query.tag or query.user == "stranger":
            assert isinstance(found, NotFound)
        else:
            assert found == [
                row | {"score": pytest.approx(row["score"], rel=1e-4)} for row in served.recommend(query)
            ]
