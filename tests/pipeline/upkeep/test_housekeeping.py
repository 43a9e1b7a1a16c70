import io

import dagster as dg
import pytest

from poi_assets.assets.instance import open_instance
from poi_assets.assets.refresh import refresh
from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.pipeline.upkeep import inbox
from poi_assets.store import current, fits, warehouse
from tests.pipeline_tools import files_holding, write_experiment


@pytest.mark.slow
def test_nightly_retraining_keeps_a_bounded_number_of_artifacts_versions_and_runs(
    light, poi, another_day, monkeypatch
):
    monkeypatch.setenv("POI_KEEP_VERSIONS", "2")
    monkeypatch.setenv("POI_KEEP_DAYS", "0")
    counts = []
    for day in (1, 2, 3):
        poi("add", "town", another_day(day), "--append")
        refresh(light, tags={tracking.SCHEDULED_TAG: "true"})
        if day > 1:
            assert poi("gc").code == 0
            folders = light.artifacts.glob("*/*"), light.home.root.glob("history/runs/*.db")
            counts.append([len(tracking.runs(light)), *(len(list(found)) for found in folders)])
    assert counts[0] == counts[1]
    assert sorted(registry.registered(light)) == ["3", "4"]
    assert "nothing to do" in poi("run", "town").err
    tracking.client(light.home).set_registered_model_alias("town", "champion", "3")
    registry.follow_alias(light)
    assert fits.published(light).version == "3" and poi("recommend", "town").code == 0


def test_gc_drops_a_deleted_experiments_results_but_not_a_broken_ones(light, poi):
    write_experiment(light.home, "mine", 'models = ["history"]\nsplits = ["cutoff"]')
    poi("run", "town", "--experiment", "mine")
    write_experiment(light.home, "mine", "models = [")
    poi("gc")
    assert poi("leaderboard", "town", "--experiment", "mine").code == 0
    (light.home.experiments / "mine.toml").unlink()
    poi("gc")
    assert {pointer.split for pointer in current.pointers(light, "filtered_dataset")} == {"standard", "full"}
    assert len(list(light.artifacts.glob("filtered_dataset/*"))) == 3


@pytest.mark.slow
def test_remove_asks_and_then_deletes_all_that_was_derived(light, poi, another_day, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert poi("remove", "town").code == 2 and light.warehouse.exists()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert poi("remove", "town").code == 0
    assert not light.root.exists() and not list(tracking.artifact_root(light.home).rglob("*.html"))
    assert not registry.registered(light) and not tracking.runs(light)
    with open_instance(light.home) as instance:
        assert not instance.get_runs(dg.RunsFilter())
    poi("add", "town", another_day(1))
    assert poi("run", "town").code == 0


def test_a_forgotten_user_is_nowhere_and_nothing_brings_them_back(light, poi, town, another_day):
    user = town.checkins["user_id"][0]
    dropped = another_day(1, light.home.inbox / "town")
    poi("add", "town", dropped, "--append")
    poi("run", "town")
    assert files_holding(light.home.root, user, skip=["inbox"])

    outcome = poi("forget", "town", "--user", user)
    assert outcome.code == 0 and str(dropped) in outcome.out and user in dropped.read_text()
    assert files_holding(light.home.root, user, skip=["inbox"]) == []
    assert list(registry.registered(light)) == [fits.published(light).version] == ["3"]
    assert len(list(tracking.artifact_root(light.home).rglob("report.html"))) == 1
    assert "nothing to do" in poi("run", "town").err

    poi("add", "town", another_day(2), "--append")
    poi("run", "town")
    assert poi("recommend", "town", "--user", user).code == 2
    assert files_holding(light.home.root, user, skip=["inbox"]) == []


def test_an_erasure_whose_rebuild_fails_still_purges(light, poi, town):
    user = town.checkins["user_id"][0]
    write_experiment(light.home, "default", "models = [")
    assert poi("forget", "town", "--user", user).code == 2
    assert files_holding(light.home.root, user) == [] and fits.published(light) is None


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")


def test_the_inbox_waits_until_a_file_is_quiet_and_closed(light, another_day, monkeypatch):
    file = another_day(1, light.home.inbox / "town")
    (file.parent / "upload.csv.part").write_text("user")
    assert not inbox.arrivals(light)
    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")
    with file.open("a"):
        assert not inbox.arrivals(light)
    assert list(inbox.arrivals(light)) == [file.name]


def test_a_bad_file_in_the_inbox_does_not_hold_up_a_good_one(light, poi, another_day, settled):
    good = another_day(1, light.home.inbox / "town")
    content = good.read_bytes()
    (good.parent / "bad.csv.gz").write_bytes(b"\x1f\x8b\x08 not really")
    before = warehouse.facts(light).checkins
    assert inbox.take(light) == ["bad.csv.gz"]
    assert warehouse.facts(light).checkins == before + 60
    assert "Refused from the inbox, bad.csv.gz" in poi("status", "town").out
    assert not inbox.arrivals(light) and good.read_bytes() == content


@pytest.mark.slow
def test_a_new_dataset_starts_from_the_inbox_in_whatever_order_its_files_come(
    home, town, tmp_path, settled, poi
):
    town.write(tmp_path / "files")
    (folder := home.folder("inbox") / "new").mkdir()
    for name in ("pois.csv", "checkins.csv"):
        (tmp_path / "files" / name).rename(folder / name)
        inbox.take(home.slot("new"))
    assert poi("sql", "new", "SELECT count(name) FROM pois").out.split()[1] == str(town.pois["name"].count())
    assert not inbox.refused(home.slot("new"))
