from dataclasses import replace
from datetime import timedelta

import dagster as dg
import polars as pl
import pytest

from poi_assets.assets.definitions import build_definitions
from poi_assets.assets.instance import open_instance
from poi_assets.data.health import data_age
from poi_assets.store import fits, warehouse


@pytest.fixture
def instance(light):
    with open_instance(light.home) as opened:
        yield opened


def requests(definitions, instance, name):
    if name.startswith("nightly"):
        context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
        return definitions.resolve_schedule_def(name).evaluate_tick(context).run_requests
    context = dg.build_sensor_context(instance, definitions=definitions)
    return definitions.resolve_sensor_def(name).evaluate_tick(context).run_requests


def execute(definitions, instance, request):
    return definitions.resolve_job_def("refresh").execute_in_process(
        request.run_config, instance, tags=request.tags
    )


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


@pytest.mark.parametrize(
    ("name", "value"), [("CRON", "nightly"), ("TIMEZONE", "Mars/Olympus"), ("KEEP_VERSIONS", "0")]
)
def test_a_bad_operating_setting_is_named(home, poi, monkeypatch, name, value):
    monkeypatch.setenv(f"POI_{name}", value)
    with pytest.raises(ValueError, match=f"POI_{name} is '{value}'"):
        build_definitions(home)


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
