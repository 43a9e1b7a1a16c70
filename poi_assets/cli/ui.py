"""Starting the Dagster and MLflow UIs, and stopping every process they start."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from poi_assets.cli.output import say
from poi_assets.cli.ports import require_free
from poi_assets.errors import UserError
from poi_assets.store.files import write_json
from poi_assets.store.home import Home

HOST = "127.0.0.1"
GRACE_SECONDS = 5
MARK = "POI_UI_PROCESS"
# MLflow's features for language models start worker processes and fetch a catalogue from the internet.
TRACKING_ONLY = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def _stop_processes(is_ours: Callable[[dict[str, str]], bool]) -> None:
    """End processes by their environment, since some leave their parent and its process group."""
    import psutil

    for send in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        ours = [one for one in psutil.process_iter(["environ"]) if is_ours(one.info["environ"] or {})]
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                send(process)
        psutil.wait_procs(ours, GRACE_SECONDS)


def _mlflow_addresses(home: Home) -> list[str]:
    """A line for each dataset's runs. Before there are any, one for the list of experiments."""
    from poi_assets.pipeline.mlflow import tracking

    lines = []
    with suppress(UserError):  # a server may be down
        for name in home.names():
            for one in tracking.experiments(home.slot(name)):
                lines.append(
                    f"MLflow:  {tracking.link(home, f'experiments/{one.experiment_id}/runs')}  ({name})"
                )
    return lines or [f"MLflow:  {tracking.link(home, 'experiments')}"]


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="For Dagster.")] = 3000,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="For MLflow.")] = 5000,
) -> None:
    """Start the Dagster UI with its schedules and sensors, and the MLflow UI. Ctrl-C stops both."""
    from poi_assets.pipeline.running import owner

    home = Home.locate()
    # What a killed `poi ui` left behind on this home would hold its ports and run its schedules twice.
    _stop_processes(
        lambda environ: environ.get("POI_HOME") == str(home.root) and owner.is_dead(environ.get(MARK))
    )
    require_free(HOST, port)
    if own_mlflow := not os.environ.get("MLFLOW_TRACKING_URI"):
        require_free(HOST, mlflow_port, "--mlflow-port")
        if port == mlflow_port:
            raise UserError(f"Dagster and MLflow cannot both use port {port}. Choose another with --port.")

    from poi_assets.assets.instance import close_dead_runs, open_instance
    from poi_assets.operations import operations
    from poi_assets.pipeline.mlflow import tracking

    operations()
    with open_instance(home) as instance:
        close_dead_runs(instance, start_seconds=0)  # no daemon is left to start them
    tracking.client(home)
    dagster = f"dagster dev -m poi_assets.definitions -h {HOST} -p {port} --log-level warning"
    commands = {"Dagster": dagster.split()}
    if own_mlflow:
        write_json(home.root / "mlflow" / "port.json", mlflow_port)
        commands["MLflow"] = [
            *f"mlflow server --host {HOST} --port {mlflow_port} --workers 1 --no-serve-artifacts".split(),
            *("--backend-store-uri", tracking.tracking_uri(home)),
            *("--default-artifact-root", tracking.artifact_root(home).as_uri()),
            *("--uvicorn-opts", "--log-level warning"),
        ]
    mark = owner.this_process()
    environment = os.environ | dict.fromkeys(("POI_HOME", "DAGSTER_HOME"), str(home.root))
    environment |= TRACKING_ONLY | {MARK: mark, "PYTHONWARNINGS": "ignore"}

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    try:
        # In the home folder, so that Dagster does not take another home from the working folder's .env.
        servers = {
            name: subprocess.Popen(
                [sys.executable, "-m", *command],
                cwd=home.root,
                env=environment,
                stdout=sys.stderr,
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
            for name, command in commands.items()
        }
        print(f"Dagster: http://{HOST}:{port}", *_mlflow_addresses(home), sep="\n", flush=True)
        say(f"Both take a few seconds to start. New files go in {home.inbox}/NAME/. Ctrl-C stops.")
        while not stop.wait(0.5):
            if ended := [name for name, server in servers.items() if server.poll() is not None]:
                say(f"{ended[0]} stopped by itself; its own messages are above.")
                raise typer.Exit(1)
    finally:
        _stop_processes(lambda environ: environ.get(MARK) == mark)


COMMANDS = [ui]
