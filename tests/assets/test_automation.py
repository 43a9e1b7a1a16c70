import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import dagster as dg
import polars as pl
import pytest

from poi_assets.assets.definitions import build_definitions
from poi_assets.assets.instance import close_dead_runs, open_instance, owner_tag
from poi_assets.data.health import data_age
from poi_assets.store import fits, warehouse
from tests.assets.tools import ORIGIN, check_results, execute, launch, requests
from tests.pipeline_tools import LIGHT, write_experiment


@pytest.fixture
def instance(light):
    with open_instance(light.home) as opened:
        yield opened


def test_the_schedule_is_on_and_refreshes_only_what_is_stale(light, poi, instance, another_day, monkeypatch):
    monkeypatch.setenv("POI_CRON", "30 1 * * *")
    monkeypatch.setenv("POI_TIMEZONE", "Asia/Tokyo")
    definitions = build_definitions(light.home)
    schedule = definitions.resolve_schedule_def("nightly_refresh")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 1 * * *", "Asia/Tokyo")
    assert all(
        one.default_status.value == "RUNNING" for one in (*definitions.schedules, *definitions.sensors)
    )
    assert not requests(definitions, instance, "nightly_refresh")

    poi("add", "town", another_day(1), "--append")
    [request] = requests(definitions, instance, "nightly_refresh")
    assert execute(definitions, instance, request).success and fits.published(light).version == "2"
    assert not requests(definitions, instance, "nightly_refresh")


def test_the_sensor_takes_a_new_file_through_to_the_published_model_once(
    light, instance, another_day, monkeypatch
):
    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")
    definitions = build_definitions(light.home)
    assert not requests(definitions, instance, "inbox_files")
    another_day(1, light.home.inbox / "town")
    [request] = requests(definitions, instance, "inbox_files")
    assert execute(definitions, instance, request).success and fits.published(light).version == "2"
    assert not requests(definitions, instance, "inbox_files")


def failure(result):
    assert not result.success
    return result.get_step_failure_events()[0].step_failure_data.error.message


@pytest.mark.slow
def test_a_refused_file_fails_its_run_and_every_re_execution_but_no_other(
    light, instance, another_day, monkeypatch
):
    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")
    bad = another_day(1, light.home.inbox / "town").with_name("bad.csv")
    bad.write_bytes(bytes(range(256)) * 9)
    definitions = build_definitions(light.home)
    [request] = requests(definitions, instance, "inbox_files")
    result = execute(definitions, instance, request)
    assert "inbox/town/bad.csv" in failure(result) and fits.published(light).version == "2"
    assert execute(definitions, instance, request).success
    again = request.with_replaced_attrs(tags=instance.get_run_by_id(result.run_id).tags)
    assert "inbox/town/bad.csv" in failure(execute(definitions, instance, again))
    bad.unlink()
    assert execute(definitions, instance, again).success


@pytest.mark.slow
def test_the_nightly_refresh_runs_a_remembered_query_and_takes_the_inbox_even_if_that_fails(
    light, poi, town, instance, another_day, tmp_path, monkeypatch
):
    def insert(time):
        with closing(sqlite3.connect(tmp_path / "app.db")) as app, app:
            app.execute("CREATE TABLE IF NOT EXISTS visits (user, poi, time)")
            app.execute("INSERT INTO visits VALUES ('new', ?, ?)", [town.pois["poi_id"][0], time])

    def nightly():
        definitions = build_definitions(light.home)
        [request] = requests(definitions, instance, "nightly_refresh")
        return execute(definitions, instance, request)

    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")
    insert("2013-01-01 12:00")
    query = "SELECT * FROM visits WHERE time >= :since"
    assert poi("add", "town", f"sqlite:///{tmp_path}/app.db", "--query", query, "--append").code == 0
    insert("2013-01-05 12:00")
    assert nightly().success and fits.published(light).version == "2"
    assert poi("sql", "town", "SELECT count(*) FROM checkins WHERE user_id = 'new'").out.split()[-1] == "2"
    assert nightly().success and fits.published(light).version == "2"

    (tmp_path / "app.db").unlink()
    another_day(1, light.home.inbox / "town")
    assert "A database query of town failed" in failure(nightly()) and fits.published(light).version == "3"
    assert "app.db did not answer" in poi("status", "town").out


@pytest.mark.slow
def test_a_new_dataset_starts_from_the_inbox_of_an_empty_home(home, another_day, monkeypatch):
    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")
    write_experiment(home, "default", LIGHT)
    dg.Definitions.validate_loadable(build_definitions(home))
    another_day(1, home.inbox / "new")
    definitions = build_definitions(home)
    with open_instance(home) as instance:
        [request] = requests(definitions, instance, "inbox_files")
        assert execute(definitions, instance, request).success and fits.published(home.dataset("new"))


def test_a_mistyped_dataset_fails_and_is_named(light, instance):
    definitions = build_definitions(light.home)
    config = {"ops": {"gc_dataset": {"config": {"dataset": "twon"}}}}
    result = definitions.resolve_job_def("gc").execute_in_process(config, instance, raise_on_error=False)
    assert "No dataset is named 'twon'" in failure(result)
    with pytest.raises(dg.DagsterUnknownPartitionError, match="twon"):
        launch(light.home, "recommendations", "twon")
    tagged = launch(light.home, "recommendations", None, tags={"dagster/partition": "twon"})
    assert "twon" in failure(tagged)


def test_a_broken_serving_experiment_fails_the_nightly_run_with_the_cause(light, instance):
    write_experiment(light.home, "default", "models = [")
    definitions = build_definitions(light.home)
    [request] = requests(definitions, instance, "nightly_refresh")
    assert "default.toml is not valid TOML" in failure(execute(definitions, instance, request))


def test_files_that_nothing_can_use_show_in_the_ui_and_in_status(light, poi, instance):
    assert (light.home.inbox / "town").is_dir()
    requests(build_definitions(light.home), instance, "home_folder")
    assert {one.passed for one in check_results(instance, "home_folder").values()} == {True}
    write_experiment(light.home, "mine", "models = 3")
    (light.home.inbox / "New York").mkdir()
    for name in ("stray.csv", "New York/day.csv", "upload.csv.part"):
        (light.home.inbox / name).write_text("user,poi")
    requests(build_definitions(light.home), instance, "home_folder")
    results = check_results(instance, "home_folder").values()
    assert [one.passed for one in results] == [False, False]
    for text in (poi("status", "town").out, " ".join(one.description for one in results)):
        assert all(name in text for name in ("mine.toml", "stray.csv", "New York")) and "upload" not in text


def test_runs_killed_while_starting_are_closed_but_not_queued_ones_or_other_peoples(instance):
    def add(name, status, tags):
        status = dg.DagsterRunStatus[status]
        return instance.add_run(
            dg.DagsterRun("refresh", name, tags=tags, status=status, remote_job_origin=ORIGIN)
        )

    inherited = {"poi.dataset": "town", "poi.owner": owner_tag("parent")["poi.owner"]}
    runs = [add("a", "STARTING", inherited), add("b", "QUEUED", inherited), add("c", "STARTING", {})]
    runs.append(add("d", "STARTED", inherited | owner_tag("d")))

    def statuses():
        return [instance.get_run_by_id(run.run_id).status.value for run in runs]

    close_dead_runs(instance)
    assert statuses() == ["STARTING", "QUEUED", "STARTING", "STARTED"]
    close_dead_runs(instance, start_seconds=0)
    assert statuses() == ["FAILURE", "QUEUED", "STARTING", "STARTED"]


def test_a_refresh_that_died_is_started_again_once(light, instance):
    def die(run_id, tags):
        instance.add_run(dg.DagsterRun("refresh", run_id, tags=tags, status=dg.DagsterRunStatus.STARTING))
        close_dead_runs(instance, start_seconds=0)
        return requests(definitions, instance, "inbox_files")

    definitions = build_definitions(light.home)
    assert not die("by-hand", {"poi.dataset": "town"})
    [again] = die("scheduled", {"poi.dataset": "town", "poi.scheduled": "true"})
    assert again.partition_key == "town" and not die("again", again.tags)


def test_a_dagster_yaml_of_ones_own_gains_the_queue_and_keeps_the_rest(home):
    own = "# mine\nconcurrency:\n  runs:\n    max_concurrent_runs: 7"
    file = home.folder("experiments").with_name("dagster.yaml")
    file.write_text(own)
    for _ in range(2):
        with open_instance(home) as instance:
            queue = instance.get_concurrency_config().run_queue_config
    assert file.read_text().startswith(own) and file.read_text().count("DatasetQueue") == 1
    assert queue.max_concurrent_runs == 7 and [one["key"] for one in queue.tag_concurrency_limits] == [
        "poi.dataset"
    ]


@pytest.mark.parametrize(
    ("name", "value"), [("CRON", "nightly"), ("TIMEZONE", "Mars/Olympus"), ("KEEP_VERSIONS", "0")]
)
def test_a_bad_operating_setting_is_named(home, poi, monkeypatch, name, value):
    monkeypatch.setenv(f"POI_{name}", value)
    with pytest.raises(ValueError, match=f"POI_{name} is '{value}'"):
        build_definitions(home)


@pytest.mark.slow
def test_sudden_changes_are_warned_of_and_do_not_stop_the_run(light, poi, town, tmp_path):
    rows = town.checkins.head(2000).join(town.pois.select("poi_id", "lat", "lon"), on="poi_id")
    rows = rows.with_columns(pl.col("lat") - 20)
    pl.concat([rows, rows.head(500)]).write_csv(tmp_path / "odd.csv")
    poi("add", "town", tmp_path / "odd.csv", "--replace")
    outcome = poi("run", "town")
    assert outcome.code == 0
    for warning in ("check-ins went from", "bounding box went from", "rows were set aside"):
        assert warning in outcome.err and warning in poi("status", "town").out


def test_data_that_stops_arriving_is_warned_of(light):
    facts = warehouse.facts(light)
    old = replace(facts.imports[-1], when=facts.imports[-1].when - timedelta(days=9))
    assert data_age(facts) is None
    assert data_age(replace(facts, imports=(old,))) == "no new data has been added for 9 days"
