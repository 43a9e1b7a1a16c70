"""A plug-in beside its experiment, through runs, edits and serving."""

import mlflow.pyfunc
import pandas as pd
import pytest

import poi_assets
from poi_assets.assets.automation import signature
from poi_assets.assets.partitions import Lineage
from poi_assets.pipeline.mlflow import tracking
from poi_assets.store.home import Home
from tests.pipeline_tools import copy_home, write_experiment
from tests.plugins.source import write_plugin

MINE = "mine:Mine"


@pytest.fixture(scope="module")
def _serving(_light, tmp_path_factory):
    dataset = copy_home(_light, Home(tmp_path_factory.mktemp("plugin") / "home"))
    write_plugin(dataset.home.experiments)
    write_experiment(dataset.home, "mine", f'models = ["popularity", "{MINE}"]\n[mine]\nown = [0.5, 100]')
    run = poi_assets.open("town", dataset.home.root).run("mine", publish=True)
    assert (run.serving, run.version) == (MINE, "2")
    return dataset


@pytest.fixture
def dataset(_serving, home):
    """In a home that has moved since."""
    copy_home(_serving, home)
    return poi_assets.open("town")


def test_it_has_partitions_a_verdict_and_a_registered_model(dataset, home):
    keys = Lineage(home).keys()["plugin_models"]
    assert len(keys) == 6 and all(key.startswith("town mine-Mine ") for key in keys)
    [row] = dataset.leaderboard().filter(task="next", model=MINE).to_dicts()
    assert "better, significant" in row["verdict"] and "own = 100" in row["full_name"]
    listed = dataset.recommender().recommend("u00007")["poi_id"].to_list()
    assert dataset.export(model="mine").filter(user_id="u00007")["poi_id"].to_list() == listed
    client = tracking.client(home)
    source = client.get_model_version_by_alias("town", "champion").source
    predicted = mlflow.pyfunc.load_model(source).predict(pd.DataFrame({"user": ["u00007"]}))
    assert predicted["poi_id"].tolist() == listed


def test_private_places_stay_out_of_its_lists_however_it_scores_them(dataset, home):
    write_plugin(home.experiments, fit="return {'counts': data.pois['poi_id'].is_null().to_numpy() * 1e6}")
    dataset.run()
    data = (recommender := dataset.recommender(MINE)).served().data
    private = data.pois["poi_id"].filter(data.private)
    listed = recommender.recommend(visited=[data.pois["poi_id"].filter(data.well_known)[0]], all_places=True)
    assert len(private) and len(listed) == 10 and not set(listed["poi_id"]) & set(private)


def test_an_edit_makes_it_stale_and_never_reaches_a_published_version(dataset, home, poi, caplog):
    def scores(recommender):
        return recommender.recommend("u00007", revisits=True)["score"].to_list()

    running, definitions = dataset.recommender(), signature(home)
    before = scores(running)
    write_plugin(home.experiments, score="return scores  # a comment")
    assert dataset.stale().is_empty() and dataset.recommender().model == MINE
    write_plugin(home.experiments, score="return 2 * scores")
    stale = dataset.stale()["partition"]
    assert stale.str.starts_with("plugin_models").sum() == 6 and not stale.str.contains("popularity").any()
    assert signature(home) != definitions
    assert dataset.recommender().model == "popularity" and f"{MINE} can no longer be scored" in caplog.text
    assert "so popularity answers" in dataset.status()
    assert "fitted by other code" in poi("recommend", "town", "--model", "mine").err

    assert dataset.run().version == "3"
    assert scores(running) == before and scores(dataset.recommender()) == [2 * score for score in before]
    with pytest.raises(poi_assets.UserError, match="version 2 was fitted by other code"):
        dataset.rollback()


def test_one_that_fails_does_so_alone_and_is_tried_again(dataset, home, poi, tmp_path):
    needed = tmp_path / "weights"
    write_plugin(
        home.experiments, "raises", fit=f"open({str(needed)!r}).close(); return {{'counts': counts}}"
    )
    write_plugin(home.experiments, "late", score="return scores * (np.nan if len(queries) > 6 else 1)")
    write_experiment(home, "mine", 'models = ["raises:Mine", "late:Mine", "history"]')
    outcome = poi("run", "town")
    assert outcome.code == 0 and "Serving history" in outcome.err and "Traceback" not in outcome.err
    assert (
        "Failed: raises:Mine raised FileNotFoundError" in outcome.err and "raises.py, line 12" in outcome.err
    )
    assert "Failed: late:Mine returned NaN from score" in outcome.err
    assert set(dataset.leaderboard()["model"]) == {"history"}
    assert "No result for late:Mine" in poi("leaderboard", "town").err and "returned NaN" in dataset.status()

    needed.touch()
    assert len(dataset.run().problems) == 1 and "raises:Mine" in dataset.leaderboard()["model"]
