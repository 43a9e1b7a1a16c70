"""The commands that erase, export and take live events, on a dataset that is being served."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

from poi_assets import Recommender
from poi_assets.assets.definitions import build_definitions
from poi_assets.assets.instance import open_instance
from poi_assets.pipeline.upkeep import erasure
from tests.assets.tools import execute, requests
from tests.pipeline_tools import files_holding


@pytest.mark.slow
def test_a_retention_limit_reaches_the_served_model(light, poi, town):
    limit = town.checkins["local_time"].median().date()
    kept = town.checkins.filter(pl.col("local_time") >= limit)
    outcome = poi("forget", "town", "--before", limit)
    assert outcome.code == 0 and f"before {limit} are erased" in outcome.err and not erasure.pending(light)
    assert poi("sql", "town", "SELECT count(*) AS n FROM checkins").out == f"n\n{len(kept)}\n"
    assert len(Recommender.load("town").served().data.checkins.poi) == len(kept)
    assert str(limit) in poi("imports", "town").out
    assert poi("forget", "town", "--before", "03/04/2020").code == poi("forget", "town").code == 2


@pytest.mark.parametrize("how", ["replace", "undo"])
@pytest.mark.slow
def test_a_user_whose_import_is_gone_is_erased_from_the_models(light, poi, town, tmp_path, how):
    user = town.checkins["user_id"][0]
    town.checkins.filter(pl.col("user_id") != user).write_csv(rest := tmp_path / "rest.csv")
    assert poi("add", "town", rest, "--replace" if how == "replace" else "--append").code == 0
    assert how == "replace" or poi("imports", "town", "--undo", 1).code == 0
    assert poi("export-user", "town", "--user", user, tmp_path / "held.json").code == 0
    held = json.loads((tmp_path / "held.json").read_text())
    assert held["recommendations"] and not held["checkins"]
    assert poi("forget", "town", "--user", user).code == 0
    assert files_holding(light.home.root, user) == []


@pytest.mark.parametrize(
    ("variables", "printed"),
    [
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "Inés"),
        ({"PYTHONIOENCODING": "ascii"}, r"In\xe9s"),
    ],
)
def test_accents_go_in_and_out_in_an_ascii_locale(desk, variables, printed):
    desk.add("user,poi\nInés,p\nbo,p\n")
    command = [
        sys.executable,
        "-m",
        "poi_assets",
        "sql",
        "d",
        "SELECT user_id FROM checkins WHERE user_id = 'Inés'",
    ]
    ran = subprocess.run(command, env=os.environ | variables, capture_output=True, encoding="utf-8")
    assert (ran.stdout, ran.stderr) == (f"user_id\n{printed}\n", "")


@pytest.mark.parametrize("nightly", [True, False])
@pytest.mark.slow
def test_a_refresh_makes_an_import_of_the_live_events_and_fits_them(light, poi, town, nightly):
    place = town.checkins["poi_id"].mode()[0]
    Recommender.load("town").record([{"user": "newcomer", "poi": place, "at": "2024-06-01 12:00"}])
    assert "1 live events are in no import yet" in poi("imports", "town").out
    if nightly:
        with open_instance(light.home) as instance:
            definitions = build_definitions(light.home)
            [request] = requests(definitions, instance, "nightly_refresh")
            assert execute(definitions, instance, request).success
    else:
        assert poi("run", "town").code == 0
    assert Recommender.load("town").history("newcomer")["poi_id"].to_list() == [place]
    assert poi("imports", "town").out.endswith("live events\n")
