import os
import signal

import dagster as dg
import pytest

from poi_assets.pipeline.mlflow import registry
from poi_assets.store import current, fits
from tests.pipeline_tools import write_experiment


def scribble(file, start):
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(b"\xab" * 2000)


@pytest.mark.parametrize("text", ["{", "[]", '{"version": "1", "champion": "x", "models": {"x": {}}}'])
def test_a_damaged_publication_is_named_and_restored(light, poi, text):
    before = fits.published(light)
    fits.publication_file(light).write_text(text)
    for command in ("status", "recommend"):
        outcome = poi(command, "town")
        assert outcome.code == 2 and "published.json is damaged. `poi run town`" in outcome.err
    assert poi("run", "town").code == 0 and fits.published(light) == before


@pytest.mark.parametrize("name", ["forgotten.json", "serving.json"])
def test_a_damaged_file_that_cannot_be_derived_stops_the_run(light, poi, name):
    (light.root / name).write_text("[1]")
    for command in ("status", "run"):
        outcome = poi(command, "town")
        assert outcome.code == 2 and name in outcome.err and "fresh" not in outcome.out


def test_small_files_of_the_wrong_shape_count_as_missing(light, poi):
    pointer = current.path(light, "recommendations", "recommendations")
    for file in (pointer, current.failure_file(light), fits.version_file(light, "7")):
        file.write_text('{"asset": 3}')
    assert "1 of " in poi("status", "town").out
    assert "Materialized 1 partitions" in poi("run", "town").err


def test_a_warehouse_damaged_in_its_middle_is_named(light, poi):
    [file] = light.root.glob("changes/*/checkins.parquet")
    scribble(file, file.stat().st_size // 2)
    for command in (["status"], ["run"], ["sql", "SELECT * FROM checkins, pois LIMIT 1"]):
        outcome = poi(command[0], "town", *command[1:])
        assert outcome.code == 2 and str(file) in outcome.err and "--rebuild" in outcome.err


@pytest.mark.parametrize("name", ["runs.db", "runs/index.db"])
def test_a_damaged_dagster_database_is_named_with_a_remedy_that_works(light, poi, name):
    scribble(file := light.home.root / "history" / name, 0)
    current.path(light, "recommendations", "recommendations").unlink()
    for command in ("status", "run"):
        outcome = poi(command, "town")
        assert outcome.code == 2 and f"{file} is damaged" in outcome.err
    file.unlink()
    assert poi("run", "town").code == 0


def test_a_read_only_home_is_read_without_opening_mlflow(light, poi, monkeypatch):
    def read_only(*_):
        raise PermissionError("read-only")

    monkeypatch.setattr(os, "access", lambda _, mode, **__: not mode & os.W_OK)
    monkeypatch.setattr("poi_assets.store.home.locked", read_only)
    registry.follow_alias(light)
    assert [poi(command, "town").code for command in ("status", "leaderboard", "recommend")] == [0, 0, 0]


def test_a_sigterm_as_a_dagster_run_ends_stops_the_command(light, poi, another_day, monkeypatch):
    report = dg.DagsterInstance.handle_new_event

    def terminating(instance, event, **options):
        report(instance, event, **options)
        if event.dagster_event_type == dg.DagsterEventType.RUN_SUCCESS:
            signal.raise_signal(signal.SIGTERM)

    poi("add", "town", another_day(1), "--append")
    monkeypatch.setattr(dg.DagsterInstance, "handle_new_event", terminating)
    write_experiment(light.home, "plain", 'models = ["popularity"]')
    assert (
        poi("run", "town", "--experiment", "plain", "--publish").code == 130
    )  # it publishes in a second run
    assert fits.published(light).version == "1"


@pytest.mark.parametrize(
    "command",
    [
        ["run", "town", "--experiment", "a", "--experiment=b"],
        ["recommend", "town", "-n", "1", "-n", "2"],
        ["forget", "town", "--users-from", "a", "--users-from", "b"],
    ],
)
def test_an_option_of_one_value_cannot_be_given_twice(home, poi, command):
    outcome = poi(*command)
    assert outcome.code == 2 and f"{command[2]} takes one value" in outcome.err
