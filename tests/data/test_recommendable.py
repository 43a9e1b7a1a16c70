import polars as pl
import pytest

from poi_assets.data.recommendable import ListSettings, recommendable

SCHEMA = {
    "category": pl.String,
    "category_path": pl.String,
    "tags": pl.List(pl.String),
    "recommendable": pl.Boolean,
}


def place(path, *tags, column=None):
    return path and path.split(">")[-1], path if ">" in (path or "") else None, list(tags), column


def judged(*places, **settings):
    frame = pl.DataFrame(places, SCHEMA, orient="row")
    return recommendable(frame, ListSettings(**settings)).to_list()


CASES = {
    False: [
        place("Travel & Transport>Airport>Airport Lounge"),
        place("Travel>Airport>Food Court"),
        place("Professional & Other Places>Something New"),
        place("College & Education>Library"),
        place("TRAIN STATION"),
        place("Doctor's Office"),
        place("Corporate Office"),
        place("bus_station"),
        place("Airport", "food", "shopping"),
        place("Family Practice", "Doctors", "Health & Medical"),
        place("Bar", column=False),
    ],
    True: [
        place(None),
        place(None, "subway", "office"),
        place("Imbiss"),
        place("Food>Coffee Shop", "office"),
        place("Professional & Other Places>Government Building>Monument / Landmark"),
        place("Home / Work / Other>Library"),
        place("Home / Work / Other>Gym / Fitness>Yoga Studio"),
        place("Travel>Hotel>Hotel Bar"),
        place("Shops>Paper / Office"),
        place("Gyms", "Health & Medical", "Active Life"),
        place("Health & Medical", "Gyms", "Active Life"),
        place("Active Life", "Health & Medical"),
        place("Airport", column=True),
    ],
}


@pytest.mark.parametrize("worth", CASES)
def test_the_built_in_lists_read_each_taxonomy(worth):
    places = CASES[worth]
    assert [one for one, found in zip(places, judged(*places), strict=True) if found != worth] == []


def test_an_experiment_overrides_the_lists_and_the_column_overrides_both():
    places = [
        place("Travel & Transport>Hotel"),
        place("Nightlife Spot>Bar>Dive Bar"),
        place("Nightlife Spot>Bar>Wine Bar"),
        place("Pubs", "Bar", "Nightlife"),
        place("Bar", column=True),
        place("Airport"),
    ]
    assert judged(*places) == [False, True, True, True, True, False]
    settings = {"exclude": ("bar",), "include": ("Hotel", "wine bar")}
    assert judged(*places, **settings) == [True, False, True, False, True, False]
    assert judged(*places, built_in=False) == [True] * 6
    assert judged() == []


def test_new_yorks_stations_and_offices_are_left_out_by_path_or_by_bare_name(shared_data):
    places = pl.read_csv(shared_data / "nyc" / "pois.csv.gz").with_columns(
        tags=pl.lit([], SCHEMA["tags"]), recommendable=pl.lit(None, pl.Boolean)
    )
    for frame in (places, places.with_columns(category_path=pl.lit(None, pl.String))):
        kept = places.filter(recommendable(frame, ListSettings()))
        assert not kept["category"].str.contains("Airport|Station|Subway|Office$|School|Hospital|Road").any()
        leisure = pl.col("category_path").str.contains("^(Food|Nightlife|Arts)")
        assert kept.filter(leisure).height == places.filter(leisure).height
