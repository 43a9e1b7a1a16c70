"""Rows that are more than visits, and the further fields of a place."""

import io
import json

import polars as pl
import pytest

from poi_assets.data import ingest
from poi_assets.data.ingest.hours import parse_hours
from poi_assets.data.ingest.ratings import apparent_scale
from poi_assets.errors import UserError
from poi_assets.store import warehouse

NOON = "2012-04-13 12:00:00"


def rated(*ratings, poi="p"):
    return "user,poi,time,stars\n" + "".join(
        f"u{n},{poi},{NOON},{value}\n" for n, value in enumerate(ratings)
    )


@pytest.mark.parametrize("header", ["event_type", "type"])
def test_events_are_normalised_and_an_unknown_word_is_reported(desk, header):
    words = {"Check-In": "visit", "REVIEW": "visit", "tip": "visit", "": "visit", "saved": "save"}
    words |= {"Like": "like", "thumbs_down": "dislike", "hidden": "hide", "Page View": "page view"}
    summary = desk.add(
        f"user,poi,time,{header}\n" + "".join(f"u{n},p,{NOON},{word}\n" for n, word in enumerate(words))
    )
    assert desk.column("SELECT event FROM checkins ORDER BY seq") == list(words.values())
    assert desk.column("SELECT category FROM pois") == [None]
    [warning] = summary.warnings
    assert warning.startswith("1 rows have an event") and "page view (1)" in warning


def test_a_save_is_no_repeat_of_a_visit_and_a_review_completes_it(desk):
    rows = ["checkin,,,", "save,,,", "review,1,Awful,t7"]
    desk.add(
        "user,poi,time,event,rating,comment,session_id\n" + "".join(f"u,p,{NOON},{row}\n" for row in rows),
        rating_scale="1-5",
    )
    assert desk.rows("SELECT event, rating, text, trajectory FROM checkins ORDER BY seq") == [
        ("dislike", 1, "Awful", "t7"),
        ("save", None, None, None),
    ]


def test_the_rating_scale_is_settled_once_and_a_larger_one_must_be_stated(desk):
    assert "ratings from 1 to 5: below 3 is a dislike" in str(desk.add(rated(4, 5)))
    desk.append(rated(1, 2, 3, "", poi="q"))
    assert (
        desk.column("SELECT event FROM checkins ORDER BY seq")
        == ["visit"] * 2 + ["dislike"] * 2 + ["visit"] * 2
    )
    with pytest.raises(UserError, match="reach 9, but the dataset's scale is 1 to 5"):
        desk.append(rated(9, poi="r"))
    desk.append(rated(9, poi="r"), rating_scale="1-10")
    assert desk.append(rated(4, 5, poi="s")).facts.rating_scale == (1, 10)
    assert desk.column("SELECT rating FROM checkins WHERE event = 'visit' AND rating NOTNULL") == [9]
    assert ingest.undo(desk.dataset, 3).rating_scale == (1, 5)


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ({2: 1}, (1, 5)),
        ({0.5: 1, 4: 99}, (0, 5)),
        ({1: 50, 5: 50, 99: 1, -1: 3}, (1, 5)),
        ({1: 99, 2: 1}, (1, 5)),
        ({3: 5, 8: 5}, (1, 10)),
        ({0: 1, 1: 9}, (0, 1)),
        ({-1: 1, 1: 9}, (-1, 1)),
        ({20: 1, 90: 1}, (1, 100)),
        ({1: 9}, None),
        ({500: 1}, None),
    ],
)
def test_the_scale_that_ratings_suggest(ratings, scale):
    assert apparent_scale(ratings) == scale


def test_zeros_that_may_mean_no_rating_are_a_question(desk):
    with pytest.raises(UserError, match="Many ratings are 0"):
        desk.add(rated(0, 0, 4))
    assert "2 ratings are off the scale" in str(desk.add(rated(0, 0, 4), rating_scale=(1, 5)))
    assert desk.rows("SELECT event, rating FROM checkins ORDER BY seq") == [("visit", None)] * 2 + [
        ("visit", 4)
    ]


def test_a_places_average_stars_are_no_rating(desk):
    summary = desk.add({"a.csv": rated(2.5, 2.5), "places.csv": "poi,name,stars\np,Bar,2\n"})
    assert [file.unused_columns for file in summary.files] == [["stars"], ["stars"]]
    assert warehouse.facts(desk.dataset).rating_scale is None


def test_a_small_file_takes_its_stars_as_the_earlier_ones_did(desk):
    desk.add(rated(2.5, 2.5))
    desk.append(rated(2.5, poi="q"))
    assert desk.column("SELECT count(rating) FROM checkins") == [0]
    desk.add(rated(2.5, 4))
    desk.append(rated(4.5, 4.5, poi="q"))
    assert desk.column("SELECT count(rating) FROM checkins") == [4]


def test_a_place_keeps_its_text_brand_and_hours_and_unparsed_hours_are_counted(desk):
    places = [
        {
            "id": "p",
            "name": "A",
            "description": "Cosy",
            "brand": "Acme",
            "recommendable": False,
            "hours": {"Monday": "7:0-20:0"},
        },
        {"id": "q", "name": "B", "hours": "ask the owner"},
        {"id": "r", "name": "C", "hours": None},
    ]
    summary = desk.add({"a.csv": "user,poi\nu,p\n", "places.json": json.dumps(places)})
    assert desk.rows("SELECT text, brand, recommendable, hours FROM pois ORDER BY poi_id") == [
        ("Cosy", "Acme", False, "Mo 07:00-20:00"),
        *[(None,) * 4] * 2,
    ]
    assert summary.warnings == [
        "1 POIs have opening hours that cannot be parsed, such as 'ask the owner'. Their hours are unknown."
    ]


@pytest.mark.parametrize(
    ("given", "hours"),
    [
        ("Mo-Fr 09:00-17:00", "Mo-Fr 09:00-17:00"),
        ('{"Tuesday": "9:30-17:0", "Monday": "18:0-2:0"}', "Mo 18:00-02:00, Tu 09:30-17:00"),
        ("{'Sunday': '0:0-0:0', 'Monday': None}", "Su 00:00-24:00"),
        ('{"Friday": ["05:00:00+00", "00:00:00+00"]}', "Fr 05:00-24:00"),
        ('{"Friday": "08:00:00-17:00:00"}', "Fr 08:00-17:00"),
        ('{"Friday": {"close": "17:00", "open": "08:00"}}', "Fr 08:00-17:00"),
        ('{"Friday": "8:00"}', None),
        ('{"Friday": "9:00 AM - 5:00 PM"}', None),
        ('{"Someday": "8:0-9:0"}', None),
    ],
)
def test_hours_are_stored_in_one_notation(given, hours):
    assert parse_hours(given) == hours


def test_yelps_reviews_as_parquet_are_in_utc_too(desk):
    review = {"review_id": "r", "user_id": "u", "business_id": "b", "stars": 2, "date": "2012-04-13 16:00:00"}
    pl.DataFrame(review | {"text": "Loud", "useful": 0, "funny": 0, "cool": 0}).write_parquet(
        file := io.BytesIO()
    )
    desk.add({"review.parquet": file.getvalue(), "business.csv": "business_id,lat,lon\nb,40.7,-74\n"})
    assert desk.rows("SELECT local_time::VARCHAR, event, text FROM checkins") == [(NOON, "dislike", "Loud")]
