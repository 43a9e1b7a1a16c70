"""The Python interface does what the commands do."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import polars as pl
import pytest

import poi_assets
from poi_assets import NotFound, UserError
from poi_assets.pipeline.mlflow import tracking
from tests.pipeline_tools import files_holding


@pytest.fixture
def dataset(light, monkeypatch, tmp_path):
    monkeypatch.setenv("POI_HOME", str(tmp_path / "elsewhere"))
    yield poi_assets.open("town", light.home.root, quiet=True)
    assert not (tmp_path / "elsewhere").exists()


def test_opening_a_dataset_loads_no_numerical_library(light):
    program = "import json, sys, poi_assets; poi_assets.open('town'); print(json.dumps(list(sys.modules)))"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert not {"numpy", "polars", "duckdb", "pydantic"} & set(json.loads(loaded))


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_any_frame_is_added_appended_to_and_undone(home, town, convert, capsys):
    rows = town.checkins.rename({"user_id": "who"})
    dataset = poi_assets.add("shop", convert(rows[:900]), convert(town.pois), columns={"user": "who"})
    assert str(dataset.summary) in capsys.readouterr().err
    with pytest.raises(UserError, match="exists"):
        poi_assets.add("shop", convert(rows))
    poi_assets.add("shop", convert(rows[900:1000]), append=True, quiet=True)
    assert capsys.readouterr() == ("", "") and dataset.sql("FROM checkins").height == 1000
    dataset.undo(dataset.imports()["import_id"].max())
    assert dataset.sql("FROM checkins").height == 900


def test_a_folder_is_added_whole(home, town, tmp_path):
    town.write(tmp_path / "files")
    assert poi_assets.add("shop", tmp_path / "files").sql("FROM friendships").height


def test_results_are_those_that_the_commands_print(light, poi, tmp_path):
    dataset = poi_assets.open("town")
    assert dataset.leaderboard().to_dicts() == json.loads(poi("leaderboard", "town", "--json").out)
    assert dataset.status() + "\n" == poi("status", "town").out
    poi("export", "town", tmp_path / "lists.parquet")
    assert dataset.export().equals(pl.read_parquet(tmp_path / "lists.parquet"))
    poi("report", "town", "--out", tmp_path / "report.html")
    assert dataset.report().html == (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_run_on_another_thread_is_recorded_and_can_be_rolled_back(dataset, another_day, capsys):
    home = dataset.folder.home
    assert dataset.stale().is_empty() and dataset.run().materialized == 0
    poi_assets.add("town", another_day(1), append=True, home=home.root, quiet=True)
    stale = dataset.stale().height
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(dataset.run).result()
    assert (run.materialized, run.version, run.problems) == (stale, "2", []) and stale
    assert capsys.readouterr().err == ""
    with dg.DagsterInstance.from_config(str(home.root)) as instance:
        [latest] = instance.get_runs(limit=1)
    assert latest.is_success
    assert len(list(tracking.runs(dataset.folder, f"tags.`dagster.run_id` = '{latest.run_id}'"))) == stale
    assert dataset.rollback() == 1 and dataset.recommender().version == "1"


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_a_frame_of_tested_lists_scores_what_its_model_did(dataset, convert):
    lists = dataset.export(model="popularity", split="standard", n=50).drop("score")
    board = dataset.evaluate(convert(lists), name="mine").filter(task="discover")
    assert board.filter(model="mine")["value"].item() == board.filter(model="popularity")["value"].item()
    dataset.withdraw("mine")
    assert "mine" not in dataset.leaderboard()["model"]


def test_splits_hold_no_test_checkins(dataset):
    parts = dataset.splits()
    seen = len(parts["train"]) + len(parts["validation"])
    assert seen / dataset.sql("FROM checkins").height == pytest.approx(0.8, abs=0.03)
    assert "poi_id" not in parts["queries"].columns


def test_forgetting_erases_the_known_users_before_it_raises_for_the_others(dataset):
    assert dataset.export_user("u00007")["checkins"]
    with pytest.raises(NotFound, match="no user 'typo'"):
        dataset.forget(["u00007", "typo"])
    assert files_holding(dataset.folder.root, "u00007") == []


def test_mistakes_can_be_caught(dataset):
    for mistake, message in [
        (lambda: poi_assets.open("nowhere", dataset.folder.home.root), "No dataset"),
        (lambda: dataset.run("nothing"), "not an experiment"),
        (lambda: dataset.sql("DROP TABLE checkins"), "read-only"),
        (lambda: dataset.tune("history", 0), "Ask for 1 to"),
        (lambda: dataset.evaluate(3, "mine"), "must be a path"),
        (lambda: dataset.evaluate("absent.csv", "mine"), "absent.csv"),
        (lambda: dataset.evaluate(pl.DataFrame({"x": [1]}), "mine"), "the frame needs"),
        (lambda: dataset.forget(before="soon"), "not a day"),
        (dataset.forget, "Name users"),
    ]:
        with pytest.raises(UserError, match=message):
            mistake()
    dataset.remove()
    with pytest.raises(NotFound):
        dataset.leaderboard()
