"""Finding a home's own among the MLflow runs on a server that no home has tagged, as 0.1.0 left them."""

import socket
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Run

from poi_assets.pipeline.running import owner
from poi_assets.store import current
from poi_assets.store.home import DatasetHome


def _in_dagster(dataset: DatasetHome) -> set[str]:
    from dagster import DagsterInstance

    if not (dataset.home.root / "dagster.yaml").exists():
        return set()
    with dataset.home.lock("dagster"), DagsterInstance.from_config(str(dataset.home.root)) as instance:
        return set(instance.get_run_ids())


def _is_copy(dataset: DatasetHome, mlflow: MlflowClient, runs: list[Run]) -> bool:
    """Whether the newest model of these runs was published from another folder, which is still there."""
    for run in (run for run in runs if run.data.tags.get("asset") == "published_model"):
        with tempfile.TemporaryDirectory() as folder, suppress(MlflowException):
            if mlflow.list_artifacts(run.info.run_id, "model"):
                file = Path(mlflow.download_artifacts(run.info.run_id, "model/MLmodel", folder))
                root = Path(yaml.safe_load(file.read_bytes())["flavors"]["python_function"]["config"]["home"])
                return (root / "datasets" / dataset.name).exists() and not root.samefile(dataset.home.root)
    return False


def made_here(dataset: DatasetHome, mlflow: MlflowClient, runs: list[Run]) -> list[Run]:
    """Those of the runs, newest first, that the folder's pointers or its Dagster history name."""
    pointed, history = {one.mlflow_run for one in current.pointers(dataset)}, _in_dagster(dataset)
    steps = [run for run in runs if owner.DAGSTER_TAG in run.data.tags]
    own = [run for run in steps if run.info.run_id in pointed or run.data.tags[owner.DAGSTER_TAG] in history]
    if not own or _is_copy(dataset, mlflow, own):
        return []
    others = {run.info.run_id for run in steps if run.info.lifecycle_stage == "active"}
    if others - {run.info.run_id for run in own}:
        return own
    # Runs of `poi tune` and `poi evaluate` name only their host, which is enough where no other home logs.
    return own + [
        run
        for run in runs
        if owner.DAGSTER_TAG not in run.data.tags
        and run.data.tags[owner.TAG].split()[0] == socket.gethostname()
    ]
