"""What Dagster's GraphQL API says of each partition, against what `poi status` and the planner say."""

import re

import dagster as dg
import pytest

from poi_assets.assets import factory, status
from poi_assets.assets.definitions import build_definitions
from poi_assets.assets.instance import open_instance
from poi_assets.assets.partitions import Lineage, code_version
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.stages import data
from poi_assets.store.files import remove, write_json
from tests.assets.tools import (
    check_results,
    dagster_status,
    disagreements,
    execute,
    launch,
    requests,
    webserver,
)
from tests.pipeline_tools import LIGHT, write_experiment


@pytest.fixture
def instance(light):
    with open_instance(light.home) as opened:
        yield opened


def not_fresh(home, instance, tick=True):
    """What Dagster does not show as fresh, after a tick of the sensor. It must agree with the planner."""
    if tick:
        requests(build_definitions(home), instance, "home_folder")
    with webserver(instance) as ask:
        shown = dagster_status(ask)
    assert disagreements(home, shown) == []
    return {partition: state for partition, state in shown.items() if state != "FRESH"}


def shown(instance, asset, key):
    chosen = dg.AssetRecordsFilter(dg.AssetKey(asset), [key])
    [record] = instance.fetch_materializations(chosen, 1).records
    return {name: entry.value for name, entry in record.asset_materialization.metadata.items()}


@pytest.mark.slow
def test_dagster_agrees_with_poi_status_on_two_datasets(light, poi, instance, another_day):
    def stale_counts():
        found = (
            re.search(r"(\d+) of \d+ partitions are stale", poi("status", name).out)
            for name in ("town", "city")
        )
        return [int(one[1]) if one else 0 for one in found]

    def nightly():
        definitions = build_definitions(light.home)
        due = requests(definitions, instance, "nightly_refresh")
        assert all(execute(definitions, instance, request).success for request in due)
        return [request.partition_key for request in due]

    poi("add", "city", another_day(1))
    assert poi("run", "city").code == 0
    assert not_fresh(light.home, instance, tick=False) == {} and stale_counts() == [0, 0]

    poi("add", "town", another_day(2), "--append")
    assert not_fresh(light.home, instance) == {("raw_checkins", "town"): "STALE"} and stale_counts() == [
        15,
        0,
    ]
    runs = instance.get_runs_count()
    assert nightly() == ["town"] and instance.get_runs_count() == runs + 1
    assert not_fresh(light.home, instance, tick=False) == {} and stale_counts() == [0, 0]

    write_experiment(light.home, "default", LIGHT + "evaluation.min_checkins = 7")
    changed = not_fresh(light.home, instance)
    assert {(asset, state) for (asset, _), state in changed.items()} == {
        ("evaluation", "MISSING"),
        ("evaluation_report", "STALE"),
    }
    assert len(changed) == 2 * 5 and stale_counts() == [7, 7]
    assert nightly() == ["city", "town"] and not_fresh(light.home, instance, tick=False) == {}


def test_dropping_a_model_makes_the_report_stale_and_a_launch_from_the_ui_mends_it(light, instance):
    write_experiment(light.home, "default", 'models = ["popularity"]')
    assert not_fresh(light.home, instance) == {("evaluation_report", "town default"): "STALE"}
    assert launch(light.home, "evaluation_report", "town default").success
    assert not_fresh(light.home, instance, tick=False) == {("published_model", "town"): "STALE"}


def test_a_fresh_partition_reads_fresh_after_a_change_to_its_assets_other_code(light, instance, monkeypatch):
    for module in (factory, status):
        monkeypatch.setattr(module, "code_version", lambda asset: f"{code_version(asset)}-new")
    with webserver(instance) as ask:
        assert set(dagster_status(ask).values()) == {"STALE"}
    assert not_fresh(light.home, instance) == {}


def test_a_home_that_lost_its_history_reads_fresh(light):
    remove(light.home.root / "history")
    with open_instance(light.home) as instance:
        assert not_fresh(light.home, instance) == {}


@pytest.mark.slow
def test_the_served_version_and_the_links_follow_the_alias_and_the_port(light, poi, instance, another_day):
    poi("add", "town", another_day(1), "--append")
    poi("run", "town")
    assert shown(instance, "published_model", "town")["served_version"] == 2
    tracking.client(light.home).set_registered_model_alias("town", "champion", "1")
    requests(build_definitions(light.home), instance, "home_folder")  # one tick follows it, the next shows it
    assert not_fresh(light.home, instance) == {("recommendations", "town"): "STALE"}
    assert shown(instance, "published_model", "town")["served_version"] == 1

    write_json(light.home.root / "mlflow" / "port.json", 5123)
    assert not_fresh(light.home, instance) == {("recommendations", "town"): "STALE"}
    links = [shown(instance, *partition)["mlflow_run"] for partition in Lineage(light.home).nodes]
    links.append(shown(instance, "evaluation_report", "town default")["report"])
    assert all(link.startswith("http://127.0.0.1:5123/#/experiments/") for link in links)


def test_only_what_was_asked_for_has_partitions(light, poi, another_day):
    poi("add", "city", another_day(1))
    write_experiment(light.home, "mine", 'models = ["als"]\ndatasets = ["city"]')
    graph = build_definitions(light.home).resolve_asset_graph()
    keys = {
        node.key.path[0]: node.partitions_def.get_partition_keys()
        for node in graph.asset_nodes
        if node.is_partitioned
    }
    assert sorted(keys["evaluation_report"]) == ["city default", "city mine", "town default"]
    assert "maps_ranks" not in keys
    assert [key.split()[0] for key in keys["evaluation"] if " als " in key] == ["city", "city"]
    assert graph.get(dg.AssetKey("published_model")).parent_keys == set(
        map(dg.AssetKey, ["evaluation_report", "live_accuracy"])
    )


def test_every_asset_lists_the_schedule_and_the_sensor(instance):
    names = "targetingInstigators { ... on Schedule { name } ... on Sensor { name } }"
    with webserver(instance) as ask:
        nodes = ask(f"{{ assetNodes {{ isMaterializable {names} }} }}")["assetNodes"]
    listed = {
        tuple(one["name"] for one in node["targetingInstigators"])
        for node in nodes
        if node["isMaterializable"]
    }
    assert listed == {("inbox_files", "nightly_refresh")}


def test_a_first_run_fails_no_check_for_having_no_live_accuracy(instance):
    assert [result.passed for result in check_results(instance, "live_accuracy").values()] == [True]


def test_checks_are_per_partition_and_mark_what_was_skipped(light, poi, instance, town, tmp_path):
    town.checkins.select("user_id", "poi_id").write_csv(tmp_path / "bare.csv")
    poi("add", "bare", tmp_path / "bare.csv")
    write_experiment(light.home, "topics", 'models = ["tlpmf"]\ndatasets = ["bare"]')
    poi("run", "bare", "--experiment", "topics")
    results = check_results(instance, "evaluation")
    skipped = {key: not result.passed for (name, key), result in results.items() if name == "not_skipped"}
    assert len(skipped) == 6 and all(
        is_skipped == key.startswith("bare") for key, is_skipped in skipped.items()
    )
    assert all(result.description.startswith(key) for (_, key), result in results.items())


def test_executing_the_checks_alone_runs_them_on_every_stored_partition(light, instance, monkeypatch):
    def execute_all():
        job = build_definitions(light.home).resolve_implicit_global_asset_job_def()
        checks = {
            key
            for key in job.asset_layer.asset_graph.asset_check_keys
            if key.asset_key.path == ["filtered_dataset"]
        }
        result = job.get_subset(asset_selection=set(), asset_check_selection=checks).execute_in_process(
            instance=instance
        )
        assert not result.get_asset_materialization_events()
        return [
            one.passed
            for one in result.get_asset_check_evaluations()
            if one.check_name == "no_checkin_is_in_two_parts"
        ]

    assert execute_all() == [True] * 3
    concat = data.pl.concat
    monkeypatch.setattr(data.pl, "concat", lambda parts: concat(parts).head(5))
    assert execute_all() == [False] * 3
