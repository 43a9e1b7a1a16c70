"""Several homes and a colleague on one real MLflow server, which is sometimes down."""

import shutil
import socket
import time
from urllib.parse import urlsplit

import mlflow
import pandas as pd
import pytest
from mlflow import MlflowClient

from poi_assets import Recommender
from poi_assets.assets.refresh import refresh
from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.store import fits
from poi_assets.store.home import Home
from tests.pipeline_tools import LIGHT, files_holding, write_experiment
from tests.slow.tools import free_port, mlflow_server

pytestmark = pytest.mark.slow

PASSWORD = "s3cr3t-pw"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with mlflow_server(folder) as uri:
        yield uri, folder


@pytest.fixture
def server(served, monkeypatch):
    """A colleague's client. The homes log in with a password."""
    uri, _ = served
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.replace("//", f"//ann:{PASSWORD}@"))
    for name in ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"):
        monkeypatch.setenv(name, "")
    return MlflowClient(uri, uri)


@pytest.fixture
def publish(home, poi, town, tmp_path, server):
    def add_and_run(name):
        town.write(tmp_path / "files")
        write_experiment(home, "default", LIGHT)
        poi("add", name, tmp_path / "files")
        outcome = poi("run", name)
        assert outcome.code == 0 and PASSWORD not in outcome.out + outcome.err, outcome.err
        return home.dataset(name)

    return add_and_run


def colleagues_run(server, experiment, folder):
    run = server.create_run(experiment).info
    (folder / "notes.txt").write_text("mine")
    server.log_artifact(run.run_id, folder / "notes.txt")
    return run


def state(server, name):
    """A name's aliases, versions, and runs with their files."""
    runs = server.search_runs([server.get_experiment_by_name(name).experiment_id])
    return (
        server.get_registered_model(name).aliases,
        sorted(version.version for version in server.search_model_versions(f"name = '{name}'")),
        {run.info.run_id: len(server.list_artifacts(run.info.run_id)) for run in runs},
    )


def test_a_colleagues_model_and_experiment_of_the_same_name_are_left_alone(
    server, publish, poi, town, tmp_path
):
    run = colleagues_run(server, server.create_experiment("shop"), tmp_path)
    server.create_registered_model("shop")
    server.create_model_version("shop", run.artifact_uri, run.run_id)
    server.set_registered_model_alias("shop", "champion", "1")
    before = state(server, "shop")

    dataset = publish("shop")
    name = registry.model_name(dataset)
    assert f"models:/{name}@champion" in poi("status", "shop").out and name != "shop"
    assert files_holding(dataset.home.root, PASSWORD) == []
    user = town.checkins["user_id"][0]
    for command in (["gc"], ["forget", "shop", "--user", user], ["remove", "shop", "--yes"]):
        assert poi(*command).code == 0
    assert state(server, "shop") == before and not server.search_registered_models(f"name = '{name}'")


def test_a_copied_home_leaves_the_original_alone_and_a_moved_one_keeps_its_own(
    server, publish, poi, town, tmp_path, monkeypatch
):
    original = publish("cafe").home.root
    before = state(server, "cafe")
    monkeypatch.setenv("POI_HOME", str(shutil.copytree(original, tmp_path / "staging")))
    assert poi("forget", "cafe", "--user", town.checkins["user_id"][0]).code == 0
    copy = Home.locate().dataset("cafe")
    assert list(registry.registered(copy)) == [fits.published(copy).version] == ["1"]
    assert poi("remove", "cafe", "--yes").code == 0 and state(server, "cafe") == before

    monkeypatch.setenv("POI_HOME", str(original.rename(tmp_path / "moved")))
    assert poi("remove", "cafe", "--yes").code == 0
    assert not server.search_registered_models("name = 'cafe'") and not server.get_experiment_by_name("cafe")


def test_what_a_home_created_without_its_tag_is_still_its_own(server, publish, poi, tmp_path, monkeypatch):
    dataset = publish("pub")
    experiment = tracking.experiment_id(dataset)
    for run in tracking.runs(dataset):
        server.delete_tag(run.info.run_id, tracking.HOME_TAG)
    server.delete_experiment_tag(experiment, tracking.HOME_TAG)
    server.delete_registered_model_tag("pub", tracking.HOME_TAG)
    for tag in (tracking.HOME_TAG, registry.DIGEST_TAG):
        server.delete_model_version_tag("pub", "1", tag)
    (dataset.home.root / "identity.json").unlink()
    run = colleagues_run(server, experiment, tmp_path)
    server.create_model_version("pub", run.artifact_uri, run.run_id)

    copy = Home(shutil.copytree(dataset.home.root, tmp_path / "staging")).dataset("pub")
    assert not tracking.runs(copy) and not registry.registered(copy)
    assert registry.model_name(dataset) == "pub" and list(registry.registered(dataset)) == ["1"]
    assert poi("remove", "pub", "--yes").code == 0
    assert state(server, "pub") == ({}, ["2"], {run.run_id: 1})


def test_rollback_artifacts_and_gc_on_the_server(
    served, server, publish, poi, town, another_day, monkeypatch
):
    def champion():
        return server.get_model_version_by_alias("inn", "champion")

    def reports():
        return list((served[1] / "served" / tracking.experiment_id(dataset)).rglob("report.html"))

    dataset = publish("inn")
    for day in (1, 2):
        poi("add", "inn", another_day(day), "--append")
        assert refresh(dataset, tags={tracking.SCHEDULED_TAG: "true"})
    assert champion().version == "3" and len(reports()) == 3
    assert all(text in champion().description for text in ("Validation score", "check-ins", "Why it was"))

    assert poi("rollback", "inn").code == 0 and champion().version == fits.published(dataset).version == "2"
    server.set_registered_model_alias("inn", "champion", "1")
    registry.follow_alias(dataset)
    assert fits.published(dataset).version == "1"

    monkeypatch.setenv("POI_KEEP_VERSIONS", "1")
    monkeypatch.setenv("POI_KEEP_DAYS", "0")
    assert poi("gc").code == 0
    assert state(server, "inn")[:2] == ({"champion": "1"}, ["1", "3"]) and len(reports()) == 2
    user = town.checkins["user_id"][0]
    listed = mlflow.pyfunc.load_model("models:/inn@champion").predict(pd.DataFrame({"user": [user]}))
    assert list(listed["poi_id"]) == list(Recommender.load("inn").recommend(user)["poi_id"])


def test_an_erasure_does_not_wait_for_a_dead_server_and_reaches_it_later(
    served, publish, poi, town, monkeypatch
):
    dataset, (uri, folder) = publish("bar"), served
    user = town.checkins["user_id"][0]
    [old] = tracking.runs(dataset, "tags.asset = 'evaluation_report'")
    files = folder / "served" / urlsplit(old.info.artifact_uri).path.lstrip("/")
    tracking.client(dataset.home).delete_run(old.info.run_id)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:{PASSWORD}@127.0.0.1:{free_port()}")
    outcome = poi("forget", "bar", "--user", user)
    assert outcome.code == 0 and files_holding(dataset.home.root, user) == []
    assert poi("recommend", "bar").code == poi("leaderboard", "bar").code == 0
    assert "MLflow still holds files" in poi("status", "bar").out and list(files.rglob("*.html"))

    with socket.create_server(("127.0.0.1", 0)) as hanging:
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", f"http://ann:{PASSWORD}@127.0.0.1:{hanging.getsockname()[1]}"
        )
        started = time.monotonic()
        outcome = poi("run", "bar")
    assert time.monotonic() - started < 40
    assert outcome.code == 2 and "does not answer" in outcome.err and PASSWORD not in outcome.err

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert poi("gc").code == 0 and not list(files.rglob("*.html"))
    assert list(registry.registered(dataset)) == [fits.published(dataset).version] == ["2"]
    status = poi("status", "bar").out
    assert "are fresh" in status and "Warning" not in status
