"""Homes and single visits are planted in a city, and looked for in everything that leaves the warehouse."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from poi_assets.serving.http.model_cache import ModelCache
from poi_assets.store.fits import fits
from tests.pipeline_tools import files_holding
from tests.serving.helpers import client_of

HOMES = {
    "canary-building": {"category": "Residential Building (Apartment / Condo)"},
    "canary-path": {"category": "canaryloft", "category_path": "Residence>canaryloft"},
    "canary-tagged": {"category": "Other", "tags": ["home", "canarytag"]},
    "canary-own-label": {"category": "canarydaheim"},
}
LATITUDE_DIGITS = "7654321"


def planted(town):
    resident, stranger = town.checkins["user_id"].value_counts().sort("count", "user_id")["user_id"][-2:]
    lat, lon, category = town.pois.drop_nulls().select("lat", "lon", "category").row(0)
    spot = {"lat": float(f"{lat:.2f}{LATITUDE_DIGITS}"), "lon": lon, "name": "canary name"}
    places = [{"poi_id": poi_id} | spot | kind for poi_id, kind in HOMES.items()]
    once = {"lat": lat, "lon": lon, "category": category}
    places += [{"poi_id": f"once-{name}"} | once for name in ("early", "late")]
    start = town.checkins["local_time"].min()
    rows = [(resident, home, start + timedelta(days=day)) for home in HOMES for day in range(6)]
    rows += [
        ("lark", "once-early", start + timedelta(hours=3)),
        ("owl", "once-late", start + timedelta(hours=87)),
    ]
    checkins = pl.concat([town.checkins, pl.DataFrame(rows, town.checkins.schema, orient="row")])
    city = replace(town, checkins=checkins, pois=pl.concat([town.pois, pl.DataFrame(places)], how="diagonal"))
    return city, resident, stranger, {"lat": lat, "lon": lon}, start


def test_no_home_and_no_time_of_a_single_visit_is_in_any_response_report_log_or_record(
    home, poi, town, tmp_path
):
    city, resident, stranger, near, start = planted(town)
    city.write(tmp_path / "files")
    (out := tmp_path / "out").mkdir()
    commands = [("add", tmp_path / "files"), ("run",), ("status",), ("leaderboard",)]
    commands += [("report", "--out", out / "report.html", "--tables", out), ("export", out / "lists.geojson")]
    outcomes = [poi(command, "town", *options) for command, *options in commands]
    assert [outcome.code for outcome in outcomes] == [0] * len(commands)
    assert "because they have fewer than 3 visitors, one of them a regular" in outcomes[1].err
    said = [outcome.out + outcome.err for outcome in outcomes]

    client = client_of(ModelCache(home))

    def ask(route, **query):
        response = client.get(f"/v1/town/{route}", params=query)
        assert response.is_success, response.text
        said.append(response.text)
        return response.json()

    for route in ("summary", "places"):
        ask(route)
    ask("similar", poi="once-early", n=1000)
    for user in (resident, stranger):
        ask("topics", user=user)
    for model in fits(home.dataset("town")):
        for who in ({"user": stranger}, {}):
            query = who | {"model": model, "n": 1000, "revisits": True}
            assert ask("recommendations", **query, visited=list(HOMES)) == ask("recommendations", **query)
            ask("recommendations", **query, **near, radius_km=2)
            ask("recommendations", **query, candidates=list(HOMES))
            for hour in (3, 4, 87, 88):
                at = start + timedelta(hours=hour)
                early, late = ask("recommendations", **query, candidates="once-early,once-late", at=at)
                assert early["reasons"] == late["reasons"]
                assert abs(early["score"] - late["score"]) <= 0.02 * abs(late["score"]) or model in (
                    "als",
                    "tlpmf",
                )

    for trace in ("canary", LATITUDE_DIGITS):
        assert not [text for text in said if trace in text]
        assert files_holding(out, trace) == files_holding(home.root, trace, skip=["datasets"]) == []
    assert (
        "canary"
        in client.get("/v1/town/recommendations", params={"user": resident, "revisits": True, "n": 1000}).text
    )
