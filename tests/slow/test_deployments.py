"""A Dask cluster, PostgreSQL and an MLflow server, each real and on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from distributed import Client

from poi_assets.assets.instance import open_instance
from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.store import current
from tests.pipeline_tools import LIGHT, write_experiment
from tests.slow.tools import POI, eventually, free_port, mlflow_server, results, started

pytestmark = pytest.mark.slow


def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(trained, home, poi, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("POI_HOME", str(trained.home.root))
        expected = results(poi)
    poi("add", "town", trained.home.root.parent / "files")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    dask, loopback = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port", port, *loopback))
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *loopback]
        environment = os.environ | {"POI_THREADS": "1"}
        workers = [stack.enter_context(started(*worker, "--name", name, env=environment)) for name in "ab"]
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, 120)
        run = stack.enter_context(started(*POI, "run", "town", "--cluster", address))

        def busy():
            names = {at: worker["name"] for at, worker in client.scheduler_info()["workers"].items()}
            midway = len(list(home.slot("town").artifacts.glob("*/*"))) > 8
            return midway and next((names[at] for at, tasks in client.processing().items() if tasks), None)

        workers["ab".index(eventually(busy))].kill()
        assert run.wait(600) == 0
    assert results(poi) == expected
    assert len({run.data.tags["poi.owner"] for run in tracking.runs(home.dataset("town"))}) == 1


def test_an_address_without_a_scheduler_is_one_message(light, poi, another_day):
    poi("add", "town", another_day(1), "--append")
    outcome = poi("run", "town", "--cluster", f"tcp://127.0.0.1:{free_port()}")
    assert outcome.code == 2 and "No Dask scheduler answers" in outcome.err


@pytest.fixture
def postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(found[-1]).parent, free_port()
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "postgres")
        subprocess.run(
            [programs / "initdb", "-D", folder, "-U", "poi", "-A", "trust", "-E", "UTF8"],
            check=True,
            cwd=folder,
            **user,
        )
        with started(
            programs / "postgres",
            "-D",
            folder,
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            folder,
            cwd=folder,
            **user,
        ):
            ready = [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
            eventually(lambda: subprocess.run(ready, check=False).returncode == 0)
            yield f"postgresql+psycopg2://poi@127.0.0.1:{port}/postgres"


def test_a_run_against_postgresql_and_an_mlflow_server(home, poi, town, postgres, tmp_path, monkeypatch):
    write_experiment(home, "default", LIGHT)
    (home.root / "dagster.yaml").write_text(
        f"telemetry: {{enabled: false}}\nstorage:\n  postgres:\n    postgres_url: {postgres}\n"
    )
    town.write(tmp_path / "files")
    with mlflow_server(tmp_path) as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        poi("add", "town", tmp_path / "files")
        outcome = poi("run", "town")
        assert outcome.code == 0, outcome.err

        dataset = home.dataset("town")
        with open_instance(home) as instance:
            assert instance.get_runs_count() == 1 and len(tracking.runs(dataset)) == len(
                current.pointers(dataset)
            )
        assert not (home.root / "history").exists() and not (home.root / "mlflow" / "mlflow.db").exists()
        query = pd.DataFrame({"user": [town.checkins["user_id"][0]]})
        assert len(mlflow.pyfunc.load_model("models:/town@champion").predict(query)) == 10

        assert list((tmp_path / "served").rglob("report.html"))
        assert poi("remove", "town", "--yes").code == 0
        assert not list((tmp_path / "served").rglob("report.html")) and not registry.registered(dataset)
