"""A home that the released commit writes, here and now, opened by the present code."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import mlflow
import pandas as pd
import pytest

from poi_assets import Recommender
from poi_assets.assets.instance import open_instance
from poi_assets.pipeline.mlflow import tracking
from poi_assets.store import migration, warehouse
from poi_assets.store.home import Home
from tests.pipeline_tools import write_experiment

FORMAT_1 = "baa1c51"
STORED = (
    "SELECT user_id, poi_id, utc_time, local_time, visits, part FROM checkins ORDER BY seq",
    "SELECT poi_id, name, lat, lon, category, category_path, tags, closed, private FROM pois ORDER BY ALL",
    "FROM friendships ORDER BY ALL",
    "SELECT file, line, reason FROM rejected_rows ORDER BY ALL",
    "FROM metrics ORDER BY ALL",
)
SCRIPT = """
import contextlib, json, sys
from poi_assets.cli import main
for command in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as ended:
        assert not ended.code, command
    print("\\0", end="")
"""


@pytest.fixture(scope="module")
def released(town, tmp_path_factory):
    """The home, what it said of itself, and the user whom it forgot."""
    root = tmp_path_factory.mktemp("released")
    source = subprocess.run(["git", "archive", FORMAT_1], cwd=Path(__file__).parents[2], capture_output=True)
    if source.returncode:
        pytest.skip(f"the commit {FORMAT_1} is not in this checkout's history")
    subprocess.run(["tar", "-x"], input=source.stdout, cwd=root, check=True)
    town.write(root / "files")
    with (root / "files" / "checkins.csv").open("a") as file:
        file.write("cut off\n" + "".join(f"regular,loft,2024-03-0{day} 22:00:00\n" for day in range(1, 7)))
    with (root / "files" / "pois.csv").open("a") as file:
        file.write("loft,Loft,,,Zuhause,,\n")
    home, gone = Home(root / "home"), town.checkins["user_id"][0]
    write_experiment(
        home, "default", 'models = ["als", "history"]\nevaluation.tasks = ["discover"]\nals.factors = 8'
    )
    commands = [["add", "town", "files"], ["forget", "town", "--user", gone], ["run", "town"]]
    commands += [
        ["export", "town", "lists.csv", "--split", "standard"],
        ["evaluate", "town", "lists.csv", "--as", "mine"],
    ]
    commands += [["leaderboard", "town", "--json"], *(["sql", "town", query] for query in STORED)]
    environment = os.environ | {"POI_HOME": str(home.root), "PYTHONPATH": str(root)}
    ran = subprocess.run(
        [sys.executable, "-c", SCRIPT, json.dumps(commands)],
        cwd=root,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads((home.root / "datasets/town/published.json").read_text())["champion"] == "als"
    return home, ran.stdout.split("\0")[5:-1], gone


@pytest.fixture
def old(released, home):
    shutil.copytree(released[0].root, home.root)
    return home


def said(poi):
    return [poi("leaderboard", "town", "--json").out, *(poi("sql", "town", query).out for query in STORED)]


def test_it_opens_whole_goes_on_serving_and_is_refitted_by_the_next_run(old, released, poi, town):
    _, expected, gone = released
    user = town.checkins["user_id"][-1]
    recommender = Recommender.load("town")
    assert recommender.model == "history" and len(recommender.recommend(user)) == 10
    assert recommender.recommend(user, candidates=["loft"]).is_empty()  # its stored false meant unknown
    assert said(poi) == expected and "mine" in poi("leaderboard", "town").out
    dataset = old.dataset("town")
    assert warehouse.forgotten(dataset)(gone) and not dataset.released_warehouse.exists()
    assert "als can no longer be scored, so history answers" in poi("status", "town").out
    refused = poi("recommend", "town", "--model", "als")
    assert refused.code == 2 and "poi run town" in refused.err

    source = tracking.client(old).get_model_version_by_alias("town", "champion").source
    registered = mlflow.pyfunc.load_model(source).predict(pd.DataFrame({"user": [user]}))
    assert registered["poi_id"].tolist() == recommender.recommend(user)["poi_id"].to_list()
    with open_instance(old) as instance:
        runs = instance.get_runs(dg.RunsFilter())
        assert len(runs) >= len(tracking.runs(dataset)) - 1 > 10 and instance.all_logs(runs[0].run_id)

    assert poi("run", "town").code == 0 and Recommender.load("town").model == "als"
    assert "no longer" not in poi("status", "town").out
    assert "No result for mine" in poi("leaderboard", "town").err  # its lists were for the tasks of format 1


def test_a_migration_that_is_cut_short_starts_again(old, released, poi, monkeypatch):
    def failing_after(writes):
        def write_json(*arguments):
            if not next(writes, False):
                raise KeyboardInterrupt
            write(*arguments)

        return write_json

    write = migration.write_json
    for count in (0, 2, 5):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(migration, "write_json", failing_after(iter([True] * count)))
            old.dataset("town")
    assert said(poi) == released[1] and len(Recommender.load("town").recommend()) == 10


def test_the_least_backup_opens(released, home, poi):
    (folder := home.root / "datasets" / "town").mkdir(parents=True)
    for name in ("warehouse.duckdb", "forgotten.json"):
        shutil.copy(released[0].root / "datasets" / "town" / name, folder)
    assert [poi("sql", "town", query).out for query in STORED[:-1]] == released[1][1:-1]
