"""`poi ui` and `poi serve`, really running."""

import socket
import subprocess
from contextlib import ExitStack, suppress
from functools import partial

import dagster as dg
import httpx
import psutil
import pytest

from poi_assets.assets.instance import open_instance
from poi_assets.assets.partitions import Lineage, dataset_of
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.mlflow.tracking import SCHEDULED_TAG
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.upkeep import inbox
from poi_assets.store import fits
from tests.assets.tools import dagster_status
from tests.pipeline_tools import write_experiment
from tests.slow.tools import POI, alive, eventually, free_port, get, interrupt, started

pytestmark = pytest.mark.slow

KEYS = '{ assetNodeOrError(assetKey: {path: ["baseline_models"]}) { ... on AssetNode { partitionKeys } } }'
BACKFILL = """mutation($keys: [String!]) {
  launchPartitionBackfill(
    backfillParams: {assetSelection: [{path: ["baseline_models"]}], partitionNames: $keys}
  ) {
    ... on LaunchBackfillSuccess { backfillId }
  }
}"""


def graphql(port, query, **variables):
    body = {"query": query, "variables": variables}
    return httpx.post(f"http://127.0.0.1:{port}/graphql", json=body, timeout=60, trust_env=False).json()[
        "data"
    ]


def ui(port, mlflow_port=None):
    return started(*POI, "ui", "--port", port, "--mlflow-port", mlflow_port or free_port())


def test_a_dropped_file_reaches_a_running_server_and_a_corrupt_one_does_not(
    light, town, another_day, monkeypatch
):
    monkeypatch.setenv("POI_SETTLE_SECONDS", "1")
    dagster, mlflow, api = free_port(), free_port(), free_port()

    def version():
        answer = get(api, "/v1/town/recommendations", user=town.checkins["user_id"][0])
        assert answer.status_code == 200 and len(answer.json()) == 10
        return answer.headers["x-model-version"]

    with (
        ui(dagster, mlflow) as uis,
        started(*POI, "serve", "--port", api) as server,
    ):
        eventually(lambda: get(api, "/ready").status_code == 200)
        assert version() == "1"
        before = len(tracking.runs(light))
        another_day(1, light.home.inbox / "town")
        eventually(lambda: version() == "2")
        eventually(lambda: len(tracking.runs(light, "attributes.status = 'FINISHED'")) == 2 * before)

        (light.home.inbox / "town" / "corrupt.csv").write_bytes(bytes(range(256)) * 9)
        eventually(lambda: version() == "2" and "corrupt.csv" in inbox.refused(light))
        assert version() == "2"

        tracking.client(light.home).set_registered_model_alias("town", "champion", "1")
        eventually(lambda: version() == "1")
        assert get(mlflow, "/health").status_code == 200
        assert interrupt(uis) == [] and interrupt(server) == []
        assert uis.returncode == 0


def test_an_edited_experiment_appears_and_is_backfilled_over_two_datasets(light, poi, another_day):
    poi("add", "other", another_day(1))
    port = free_port()

    def keys():
        return graphql(port, KEYS)["assetNodeOrError"].get("partitionKeys", [])

    with ui(port), open_instance(light.home) as instance:
        eventually(keys)
        write_experiment(light.home, "grid", 'models = ["als"]\n[als]\nfactors = [3, 5]')
        wanted = eventually(lambda: [key for key in keys() if " als " in key and key.endswith(" train")])
        assert len(wanted) == 4
        backfill = graphql(port, BACKFILL, keys=wanted)["launchPartitionBackfill"]["backfillId"]
        eventually(lambda: instance.get_backfill(backfill).status.value != "REQUESTED")
        runs = instance.get_runs(dg.RunsFilter(tags={"dagster/backfill": backfill}))
        assert [run.status.value for run in runs] == ["SUCCESS"] * 4
    nodes = Lineage(light.home).nodes
    for key in wanted:
        assert not Plan(light.home.dataset(dataset_of(key))).why_stale(nodes["baseline_models", key])


def test_after_a_kill_during_two_refreshes_dead_runs_are_closed_and_the_work_is_finished(
    light, poi, another_day, monkeypatch
):
    monkeypatch.setenv("POI_SETTLE_SECONDS", "0")
    poi("add", "other", another_day(1))
    datasets, port = [light, light.home.dataset("other")], free_port()
    for dataset in datasets:
        another_day(2, light.home.inbox / dataset.name)

    with open_instance(light.home) as instance:

        def runs(*statuses):
            return instance.get_runs(dg.RunsFilter(statuses=statuses, tags={SCHEDULED_TAG: "true"}))

        with ExitStack() as locks:
            for dataset in datasets:  # so that both runs have taken their files, and neither can finish
                locks.enter_context(dataset.lock("run"))
            with ui(port) as first:
                eventually(lambda: len(runs(dg.DagsterRunStatus.STARTED)) == 2)
                eventually(lambda: not any(map(inbox.waiting, datasets)))
                for process in (family := [first, *first.children(recursive=True)]):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                eventually(lambda: not alive(family))
        killed = {run.run_id for run in runs(dg.DagsterRunStatus.STARTED)}
        assert len(killed) == 2

        with ui(port):
            eventually(lambda: len(runs(dg.DagsterRunStatus.SUCCESS)) == 2)
            assert {run.run_id for run in runs(dg.DagsterRunStatus.FAILURE)} == killed
            assert set(dagster_status(partial(graphql, port)).values()) == {"FRESH"}
    assert [fits.published(dataset).version for dataset in datasets] == ["2", "1"]


def test_ctrl_c_stops_a_run_and_leaves_no_run_open(light, poi, another_day):
    poi("add", "town", another_day(1), "--append")
    with started(*POI, "run", "town", stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if line.startswith("[3/"))
        assert interrupt(run) == []
        assert run.returncode != 0 and "Traceback" not in run.stderr.read()
    assert fits.published(light).version == "1"
    assert poi("run", "town").code == 0 and not tracking.runs(light, "attributes.status = 'RUNNING'")


@pytest.mark.parametrize("command", ["ui", "serve"])
def test_a_busy_port_is_named(light, poi, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = poi(command, "--port", port)
    assert outcome.code == 2 and f"{port}: address already in use" in outcome.err
