import json

import mlflow
import pandas as pd
import polars as pl
import pytest

from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.pipeline.publishing.decision import decide
from poi_assets.store import current, fits
from tests.assets.tools import launch
from tests.pipeline_tools import LIGHT, write_experiment

FITTED = {(model, "v"): {"artifact": model} for model in ("fused", "als", "popularity")}


def choice(model, score, *worse_than):
    return {"model": model, "variant": "v", "score": score, "worse_than": list(worse_than)}


@pytest.mark.parametrize(
    ("choices", "live", "champion"),
    [
        ([choice("fused", 0.3), choice("als", 0.29)], None, "fused"),
        ([choice("fused", 0.3), choice("als", 0.29)], "als", "als"),
        ([choice("fused", 0.3), choice("als", 0.2, "fused")], "als", "fused"),
        ([choice("fused", 0.3), choice("als", 0.29)], "maps", "fused"),
        (
            [choice("fused", 0.3), choice("popularity", 0.29), choice("als", 0.28, "popularity")],
            "als",
            "fused",
        ),
    ],
)
def test_the_kind_of_model_changes_only_for_a_significant_gain(choices, live, champion):
    decision = decide("default", choices, FITTED, live)
    assert (decision.champion, decision.accepted) == (champion, True)


def test_a_fit_worse_than_popularity_does_not_replace_the_champion_and_says_why(light, poi):
    poor = """
    models = ["pmf"]
    pmf = { ratings = "counts", link = "logistic", regularization = 0.01 }
    evaluation.tasks = ["discover"]
    """
    write_experiment(light.home, "poor", poor)
    outcome = poi("run", "town", "--experiment", "poor", "--publish")
    assert outcome.code == 2 and fits.published(light).version == "1"
    for text in (outcome.err, poi("status", "town").out):
        assert "pmf is significantly worse than popularity" in text
    assert list(registry.registered(light)) == ["1"]
    assert current.serving_experiment(light) == "default" and "nothing to do" in poi("run", "town").err


def test_an_accepted_experiment_becomes_the_serving_one(light, poi):
    write_experiment(light.home, "plain", 'models = ["popularity"]')
    assert poi("run", "town", "--experiment", "plain", "--publish").code == 0
    assert current.serving_experiment(light) == fits.published(light).experiment == "plain"


def test_the_registered_champion_gives_the_same_list_as_the_command(full, poi, town, monkeypatch):
    user = town.checkins["user_id"][0]
    tracking.client(full.home)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking.tracking_uri(full.home))
    served = mlflow.pyfunc.load_model("models:/town@champion").predict(pd.DataFrame({"user": [user]}))
    listed = [row["poi_id"] for row in json.loads(poi("recommend", "town", "--user", user, "--json").out)]
    assert served["poi_id"].tolist() == listed
    stored = poi("sql", "town", f"SELECT poi_id FROM recommendations WHERE user_id = '{user}' ORDER BY rank")
    assert pl.read_csv(stored.out.encode())["poi_id"].to_list() == listed


@pytest.mark.slow
def test_moving_the_alias_rolls_back_until_the_data_changes(light, poi, another_day):
    def append(day):
        poi("add", "town", another_day(day), "--append")
        assert poi("run", "town").code == 0

    append(1)
    tracking.client(light.home).set_registered_model_alias("town", "champion", "1")
    registry.follow_alias(light)
    assert poi("run", "town").code == 0
    assert fits.published(light).version == "1" and "rolled back" in poi("status", "town").out
    append(2)
    assert fits.published(light).version == "3"


def test_a_registered_version_says_enough_to_choose_a_rollback(light, poi):
    write_experiment(light.home, "default", LIGHT + "filters.min_user_checkins = 30")
    poi("run", "town")
    first, second = (tracking.client(light.home).get_model_version("town", number) for number in "12")
    assert (first.tags["settings"], second.tags["settings"]) == (
        "the defaults",
        "filters.min_user_checkins = 30",
    )
    [run] = tracking.runs(
        light, "tags.current = 'true' AND params.model = 'history' AND params.`data.part` = 'train'"
    )
    for name in ("validation.headline", "validation.discover.ndcg_at_20"):
        assert float(second.tags[name]) == pytest.approx(run.data.metrics[name], abs=1e-4)
    assert second.tags["data"] in poi("status", "town").out and "from 2024-01-01" in second.tags["data"]
    for text in (
        "history is best on validation data",
        second.tags["validation.headline"],
        second.tags["data"],
    ):
        assert text in second.description


def test_a_lost_pointer_is_restored_from_the_registry(light, poi):
    before = fits.published(light)
    fits.publication_file(light).unlink()
    assert poi("run", "town").code == 0 and fits.published(light) == before


def test_a_rollback_holds_and_what_is_not_of_its_version_says_so(light, poi, tmp_path):
    def lists():
        return poi("sql", "town", "FROM recommendations ORDER BY ALL")

    def alias():
        return str(tracking.client(light.home).get_model_version_by_alias("town", "champion").version)

    first = lists()
    assert "no version before 1" in poi("rollback", "town").err
    write_experiment(light.home, "default", 'models = ["popularity"]')
    poi("run", "town")
    second = lists()
    assert poi("rollback", "town").code == 0 and alias() == "1" and lists() == first != second

    assert launch(light.home, "published_model", "town").success
    assert fits.published(light).version == alias() == "1"
    poi("report", "town", "--out", tmp_path / "report.html")
    for text in (poi("leaderboard", "town").err, (tmp_path / "report.html").read_text()):
        assert "not those of version 1, which is being served" in text

    assert poi("rollback", "town", "--clear").code == 0 and alias() == "2" and lists() == second
    assert "not those" not in poi("leaderboard", "town").err
    tracking.client(light.home).set_registered_model_alias("town", "champion", "1")
    registry.follow_alias(light)
    assert "not that of version 1" in lists().err


def test_results_say_that_their_experiment_was_edited(light, poi):
    write_experiment(light.home, "default", LIGHT + "filters.min_user_checkins = 30")
    assert "The experiment file or the code has changed" in poi("leaderboard", "town").err


def test_status_reports_an_alias_that_cannot_be_followed(light, poi):
    client = tracking.client(light.home)
    client.delete_registered_model_alias("town", "champion")
    assert "champion alias is missing" in poi("status", "town").out
    client.create_model_version("town", "s3://elsewhere/model")
    client.set_registered_model_alias("town", "champion", "2")
    assert "version 2, which this home cannot serve" in poi("status", "town").out
    assert poi("rollback", "town", "--version", "1").code == 0 and "Warning" not in poi("status", "town").out
