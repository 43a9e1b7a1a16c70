"""`poi ui` and `poi serve`, really running."""

import socket
import subprocess

import dagster as dg
import httpx
import pytest

from poi_assets.assets.instance import open_instance
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.upkeep import inbox
from poi_assets.store import current, fits
from tests.pipeline_tools import write_experiment
from tests.slow.tools import POI, eventually, free_port, get, interrupt, started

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
        started(*POI, "ui", "--port", dagster, "--mlflow-port", mlflow) as ui,
        started(*POI, "serve", "--port", api) as server,
    ):
        eventually(lambda: get(api, "/ready").status_code == 200)
        assert version() == "1"
        before = len(tracking.runs(light))
        another_day(1, light.home.inbox / "town")
        eventually(lambda: version() == "2")
        eventually(lambda: not (light.root / "running").exists())
        assert len(tracking.runs(light)) == 2 * before

        (light.home.inbox / "town" / "corrupt.csv").write_bytes(bytes(range(256)) * 9)
        eventually(lambda: version() == "2" and "corrupt.csv" in inbox.refused(light))
        assert version() == "2"

        tracking.client(light.home).set_registered_model_alias("town", "champion", "1")
        eventually(lambda: version() == "1")
        assert get(mlflow, "/health").status_code == 200
        assert interrupt(ui) == [] and interrupt(server) == []
        assert ui.returncode == 0


def test_an_edited_experiment_appears_and_is_backfilled_over_two_datasets(light, poi, another_day):
    poi("add", "other", another_day(1))
    port = free_port()

    def keys():
        return graphql(port, KEYS)["assetNodeOrError"].get("partitionKeys", [])

    with (
        started(*POI, "ui", "--port", port, "--mlflow-port", free_port()),
        open_instance(light.home) as instance,
    ):
        eventually(keys)
        write_experiment(light.home, "grid", 'models = ["als"]\n[als]\nfactors = [3, 5]')
        wanted = eventually(lambda: [key for key in keys() if "train_als_f3" in key or "train_als_f5" in key])
        assert len(wanted) == 4
        backfill = graphql(port, BACKFILL, keys=wanted)["launchPartitionBackfill"]["backfillId"]
        eventually(lambda: instance.get_backfill(backfill).status.value != "REQUESTED")
        runs = instance.get_runs(dg.RunsFilter(tags={"dagster/backfill": backfill}))
        assert [run.status.value for run in runs] == ["SUCCESS"] * 4
    for key in wanted:
        name, setting = key.split("|")
        assert current.pointer(light.home.dataset(name), "baseline_models", setting)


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
