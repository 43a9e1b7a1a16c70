import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dagster as dg
import pytest

from poi_assets.assets.definitions import build_definitions
from poi_assets.assets.instance import open_instance
from poi_assets.assets.partitions import partition_key
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.planning.graph import in_order
from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
from poi_assets.pipeline.running import owner
from poi_assets.pipeline.stages import baselines, data
from poi_assets.store import artifacts, current, fits
from poi_assets.store.files import remove
from tests.assets.tools import launch
from tests.pipeline_tools import LIGHT, write_experiment


def stale_assets(poi, *options):
    return [line.split()[0] for line in poi("run", "town", "--dry-run", *options).out.splitlines()]


def test_a_second_run_recomputes_nothing_even_in_a_copied_home(full, poi):
    runs = len(tracking.runs(full))
    assert "nothing to do" in poi("run", "town").err
    assert len(tracking.runs(full)) == runs
    assert all(run.info.artifact_uri.startswith(full.home.root.as_uri()) for run in tracking.runs(full))


def test_changing_gamma_refits_tlpmf_but_not_lda(full, poi):
    write_experiment(full.home, "mine", 'models = ["tlpmf"]\n[tlpmf]\ngamma = 0.3')
    assert set(stale_assets(poi, "--experiment", "mine")) == {
        "tlpmf_factors",
        "evaluation",
        "evaluation_report",
    }


def test_every_materialization_is_one_mlflow_run_tied_to_its_dagster_run(full):
    pointers, runs = current.pointers(full), {run.info.run_id: run for run in tracking.runs(full)}
    assert {pointer.mlflow_run for pointer in pointers} == set(runs) and len(runs) == len(pointers)
    [pointer] = (one for one in pointers if one.asset == "tlpmf_factors" and one.part == "train")
    run = runs[pointer.mlflow_run]
    assert {"tlpmf.gamma", "topics.k", "filters.min_user_checkins", "data.part"} <= set(run.data.params)
    assert run.info.status == "FINISHED" and run.data.metrics["seconds"] > 0
    assert len(tracking.client(full.home).get_metric_history(run.info.run_id, "loss")) > 1

    with dg.DagsterInstance.from_config(str(full.home.root)) as outputs:
        events = outputs.all_logs(run.data.tags["dagster.run_id"], dg.DagsterEventType.ASSET_MATERIALIZATION)
    key = f"town {pointer.key[-8:]} k30 d32 g0.5 train"
    every = (event.asset_materialization for event in events)
    [shown] = (one for one in every if (one.asset_key.path, one.partition) == (["tlpmf_factors"], key))
    assert (
        shown.tags["dagster/data_version"] == run.data.tags["fingerprint"] == pointer.artifact.split("/")[1]
    )
    assert shown.metadata["mlflow_run"].url.partition("?")[0].endswith(run.info.run_id)


@pytest.mark.slow
def test_a_users_grid_runs_and_is_compared_without_publishing(light, poi):
    write_experiment(light.home, "grid", 'models = ["als"]\n[als]\nfactors = [4, 8]\nsweeps = 2')
    assert poi("run", "town", "--experiment", "grid").code == 0
    counted = poi("sql", "town", "SELECT count(DISTINCT setting) AS n FROM metrics WHERE experiment = 'grid'")
    assert counted.out == "n\n2\n"
    assert fits.published(light).version == "1"
    assert poi("export", "town", light.root / "als.csv", "--model", "als", "--split", "standard").code == 0


def test_what_the_data_cannot_support_is_skipped_with_the_reason(home, poi, town, tmp_path):
    town.checkins.select("user_id", "poi_id").write_csv(tmp_path / "bare.csv")
    write_experiment(home, "default", 'models = ["tlpmf", "popularity"]')
    poi("add", "bare", tmp_path / "bare.csv")
    outcome = poi("run", "bare")
    assert outcome.code == 0 and "skipped:" in outcome.err
    assert "skipped topic_matrices" in poi("status", "bare").out
    refused = poi("recommend", "bare", "--model", "tlpmf")
    assert refused.code == 2 and "cannot support tlpmf" in refused.err


def test_a_benchmark_with_a_tune_part_is_fitted_once_for_both_parts(home, poi, tmp_path):
    rows = [
        f"u{u},p{(u + p) % 9},{part}"
        for u in range(9)
        for p, part in enumerate(("train", "validation", "test"))
    ]
    (tmp_path / "own.csv").write_text("\n".join(["user,poi,part", *rows]))
    poi("add", "own", tmp_path / "own.csv")
    dataset = home.dataset("own")
    plan, nodes = Plan(dataset), in_order([targets_of(dataset).report])
    assert len({plan.artifact(node) for node in nodes if node.stage_name == "als"}) == 1
    assert len({plan.artifact(node) for node in nodes if node.model == "als"}) == 2


@pytest.mark.parametrize("harm", [remove, lambda folder: (folder / "people.npy").write_bytes(b"oops")])
def test_a_deleted_or_damaged_artifact_is_noticed_and_rebuilt_alone(light, poi, harm):
    before = poi("recommend", "town", "--json").out
    [pointer] = (one for one in current.pointers(light, "baseline_models") if one.part == "full")
    harm(light.artifacts / pointer.artifact)
    assert "missing or damaged" in poi("recommend", "town").err
    assert stale_assets(poi) == ["baseline_models"]
    assert poi("run", "town").code == 0
    assert poi("recommend", "town", "--json").out == before


def test_a_failed_check_stops_the_chain_and_the_old_model_keeps_serving(light, poi, another_day, monkeypatch):
    poi("add", "town", another_day(1), "--append")
    real = data.split_tables

    def lose_a_row(*arguments):
        split = real(*arguments)
        return type(split)(**vars(split) | {"total": split.total + 1})

    with monkeypatch.context() as patch:
        patch.setattr(data, "split_tables", lose_a_row)
        outcome = poi("run", "town")
    assert outcome.code == 2 and "no_checkin_is_in_two_parts failed" in outcome.err
    assert "exactly one of train" in poi("status", "town").out
    assert not Plan(light).folder(Plan(light).stale(goal(light, targets_of(light)))[0]).exists()
    assert [run.info.status for run in tracking.runs(light, "attributes.status != 'FINISHED'")] == ["FAILED"]
    assert fits.published(light).version == "1"
    assert "The data has changed since these results" in poi("leaderboard", "town").err
    assert poi("run", "town").code == 0 and "Failed" not in poi("status", "town").out


@pytest.mark.slow
def test_a_full_disk_is_one_message_and_the_next_run_resumes(light, poi, another_day, monkeypatch):
    poi("add", "town", another_day(1), "--append")

    def no_room(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(artifacts.np, "save", no_room)
        outcome = poi("run", "town")
    assert outcome.code == 1 and "No space left" in outcome.err
    assert not list(light.root.rglob(".partial*")) and "raw_checkins" not in stale_assets(poi)
    assert poi("run", "town").code == 0 and fits.published(light).version == "2"


def test_a_database_error_on_a_full_disk_is_put_down_to_the_disk(light, poi, monkeypatch):
    def failing(*_):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr("poi_assets.api.running.refresh", failing)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
    outcome = poi("run", "town")
    assert outcome.code == 1 and "is full" in outcome.err


@pytest.mark.slow
def test_data_added_during_a_run_is_caught_up_with(light, poi, another_day, monkeypatch):
    from poi_assets.data.ingest import add

    poi("add", "town", another_day(1), "--append")
    late, real = [another_day(2)], baselines.Visitors

    def interrupting(people):
        while late:
            add(light, [late.pop()], mode="append")
        return real(people)

    with monkeypatch.context() as patch:
        patch.setattr(baselines, "Visitors", interrupting)
        assert poi("run", "town").code == 0
    assert len(fits.find_fit(light).load().data.checkins.poi) == Plan(light).facts.checkins


@pytest.mark.slow
def test_two_runs_at_once_do_each_step_once(light, poi, another_day):
    poi("add", "town", another_day(1), "--append")
    stale, before = len(stale_assets(poi)), len(tracking.runs(light))
    command = [sys.executable, "-m", "poi_assets", "run", "town"]
    with ThreadPoolExecutor() as pool:
        outcomes = list(
            pool.map(lambda _: subprocess.run(command, capture_output=True, check=False), range(2))
        )
    assert [outcome.returncode for outcome in outcomes] == [0, 0]
    assert len(tracking.runs(light)) == before + stale


def test_runs_of_a_process_that_died_are_closed_and_those_of_a_live_one_are_not(light, poi):
    child = [
        sys.executable,
        "-c",
        "from poi_assets.pipeline.running.owner import *; print(this_process(), end='')",
    ]
    dead = subprocess.run(child, capture_output=True, text=True, check=True).stdout
    mlflow = tracking.client(light.home)
    owners = [{owner.TAG: who, "poi.dataset": "town"} for who in (dead, owner.this_process())]
    logged = [mlflow.create_run(tracking.experiment_id(light), tags=tags).info.run_id for tags in owners]
    started = dg.DagsterRunStatus.STARTED
    with open_instance(light.home) as instance:
        runs = [
            instance.add_run(
                dg.DagsterRun("job", name, tags={owner.TAG: f"{tags[owner.TAG]} {name}"}, status=started)
            )
            for name, tags in zip(("dead", "live"), owners, strict=True)
        ]
        (light.root / "running").touch()
        poi("run", "town")
        assert [instance.get_run_by_id(run.run_id).status.value for run in runs] == ["FAILURE", "STARTED"]
    assert [mlflow.get_run(run).info.status for run in logged] == ["KILLED", "RUNNING"]


def test_the_definitions_load_and_map_each_setting_to_its_own_upstream(full):
    write_experiment(full.home, "grid", 'models = ["tlpmf"]\n[topics]\nk = [5, 6]')
    write_experiment(full.home, "broken", "models = 3")
    definitions = build_definitions(full.home)
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    [node, *_] = (n for n in in_order([targets_of(full, "grid").report]) if n.stage.asset == "tlpmf_factors")
    [topics] = (needed for needed in node.upstream if needed.stage.asset == "topic_matrices")
    with (
        open_instance(full.home) as instance,
        dg.partition_loading_context(dynamic_partitions_store=instance),
    ):
        parents = graph.get_parent_partition_keys_for_child(
            partition_key("town", node), dg.AssetKey("topic_matrices"), dg.AssetKey("tlpmf_factors")
        )
        assert list(parents.partitions_subset.get_partition_keys()) == [partition_key("town", topics)]


def test_materializing_from_the_ui_builds_what_is_upstream_and_gives_the_same_output(light, poi):
    [node] = (n for n in in_order(goal(light, targets_of(light))) if n.key.startswith("full_visitors"))
    before = artifacts.load(Plan(light).folder(node)).people.tolist()
    remove(light.artifacts)
    assert launch(light.home, "baseline_models", partition_key("town", node)).success
    assert not Plan(light).stale([node])
    assert artifacts.load(Plan(light).folder(node)).people.tolist() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["run", "nowhere"], "No dataset is named 'nowhere'"),
        (["status", "../town"], "cannot name a dataset"),
        (["run", "town", "--experiment", "defualt"], "Did you mean 'default'"),
        (["run", "town", "--experiment", "elsewhere", "--publish"], "only for city"),
        (["tune", "town", "--model", "history"], "no settings to tune"),
        (["tune", "town", "--model", "magic"], "'magic' is not a model"),
        (["forget", "town", "--user", "nobody"], "nobody"),
        (["sql", "town", "DELETE FROM checkins"], "read-only"),
        (["sql", "town", "SELECT 1; SELECT 2"], "one SELECT"),
        (["sql", "town", "SELECT * FROM visits"], "The views are"),
        (["sql", "town", f"SELECT * FROM read_text('{__file__}')"], "Permission"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(light, poi, command, message):
    write_experiment(light.home, "elsewhere", LIGHT + 'datasets = ["city"]')
    before = sorted(light.root.rglob("*"))
    outcome = poi(*command)
    assert (
        (outcome.code, outcome.out) == (2, "") and message in outcome.err and "Traceback" not in outcome.err
    )
    assert sorted(light.root.rglob("*")) == before


def test_sql_sees_every_view_with_the_users_own_ids(full, poi, town):
    views = {
        "checkins": "user_id, poi_id, utc_time, local_time, visits",
        "pois": "poi_id, name, lat, lon, category, category_path, tags, region",
        "friendships": "user_id, friend_id",
        "popularity_scores": "split, setting, poi_id, score",
        "topic_terms": "split, setting, topic, term, weight",
        "maps_ranks": "split, setting, slot, poi_id, category_rank, spatial_rank, rank",
        "metrics": "experiment, split, model, setting, task, metric, k, value, low, high",
        "validation_metrics": "experiment, model, value",
        "user_metrics": "user_id, model, value",
        "recommendations": "user_id, rank, poi_id, score",
    }
    for view, columns in views.items():
        header, _ = poi("sql", "town", f"SELECT {columns} FROM {view} LIMIT 1").out.splitlines()
        assert header == columns.replace(" ", "")
    joined = "SELECT count(region) FROM popularity_scores JOIN pois USING (poi_id) WHERE split = 'full'"
    assert poi("sql", "town", joined).out.split()[1] == str(len(town.pois))
    assert poi("sql", "town", "SELECT sum(visits) FROM checkins").out.split()[1] == str(
        Plan(full).facts.checkins
    )


@pytest.mark.parametrize(
    "command", [["--help"], ["recommend", "town"], ["sql", "town", "SELECT 1"], ["run", "town"]]
)
def test_quick_commands_import_neither_dagster_nor_mlflow(light, command):
    report = "import atexit, json, sys; atexit.register(lambda: print(json.dumps(list(sys.modules))))"
    program = f"{report}; from poi_assets.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, *command], capture_output=True, text=True, check=True
    )
    assert not {"dagster", "mlflow", "sklearn"} & set(json.loads(done.stdout.splitlines()[-1]))
