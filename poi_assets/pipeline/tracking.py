"""MLflow: one experiment per dataset, and one run per materialization."""

import logging
import math
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from poi_assets.pipeline import owner
from poi_assets.store.files import read_json, replacing, write_json
from poi_assets.store.home import DatasetHome, Home

UI_PORT = 5000
SCHEDULED_TAG = "poi.scheduled"
"""On the Dagster and MLflow runs of unattended work, which are not kept for ever."""
DAGSTER_TAG = "dagster.run_id"
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)

logging.getLogger("mlflow").setLevel(logging.WARNING)


def remote_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI")


def database(home: Home) -> Path:
    return home.folder("mlflow") / "mlflow.db"


def artifact_root(home: Home) -> Path:
    return home.folder("mlflow") / "artifacts"


def tracking_uri(home: Home) -> str:
    return remote_uri() or f"sqlite:///{database(home)}"


def _create(home: Home) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    # Beside its final place, since a migration that is cut short leaves a database that never opens.
    with replacing(database(home)) as draft:
        SqlAlchemyStore(f"sqlite:///{draft}", artifact_root(home).as_uri()).engine.dispose()


def _relocate(home: Home) -> None:
    """MLflow stores absolute paths, so a home that was moved or copied has them rewritten."""
    note, here = database(home).with_name("location.json"), artifact_root(home).as_uri()
    was = read_json(note)
    if was and was != here:
        with closing(sqlite3.connect(database(home), timeout=30)) as connection, connection:
            for table, column in PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:was) + 1) "
                    f"WHERE substr({column}, 1, length(:was) + 1) = :was || '/'",
                    {"here": here, "was": was},
                )
    if was != here:
        write_json(note, here)


@cache
def _client(home: Home, uri: str) -> MlflowClient:
    with home.lock("mlflow"):  # processes that open a fresh database together crash in its migration
        if not remote_uri():
            if not database(home).exists():
                _create(home)
            _relocate(home)
        return MlflowClient(uri, uri)


def client(home: Home) -> MlflowClient:
    return _client(home, tracking_uri(home))


def experiment_id(dataset: DatasetHome) -> str:
    mlflow = client(dataset.home)
    found = mlflow.get_experiment_by_name(dataset.name)
    if found is None:
        with dataset.home.lock("mlflow"):
            location = None if remote_uri() else (artifact_root(dataset.home) / dataset.name).as_uri()
            found = mlflow.get_experiment_by_name(dataset.name)
            # The tag says that these are training runs, not traces of a language model.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return found.experiment_id if found else mlflow.create_experiment(dataset.name, location, kind)
    if found.lifecycle_stage == "deleted":
        mlflow.restore_experiment(found.experiment_id)
    return found.experiment_id


def ui_address(home: Home) -> str:
    if (remote := remote_uri()) and remote.startswith("http"):
        return re.sub(r"//[^/]*@", "//", remote).rstrip("/")  # links must not show a password
    return f"http://127.0.0.1:{read_json(home.root / 'mlflow' / 'port.json') or UI_PORT}"


@dataclass(frozen=True)
class Tracked:
    """An open MLflow run."""

    dataset: DatasetHome
    experiment: str
    id: str

    @property
    def url(self) -> str:
        return f"{ui_address(self.dataset.home)}/#/experiments/{self.experiment}/runs/{self.id}"

    def log(self, metrics: Mapping[str, float], curves: Mapping[str, Sequence[float]] | None = None) -> None:
        now = int(time.time() * 1000)
        series = {name: [value] for name, value in metrics.items()} | dict(curves or {})
        points = [
            Metric(re.sub(r"[^\w./ -]", "_", name.replace("@", "_at_")), value, now, step)
            for name, values in series.items()
            for step, value in enumerate(values)
            if math.isfinite(value)
        ]
        client(self.dataset.home).log_batch(self.id, metrics=points)

    def tag(self, name: str, value: str) -> None:
        client(self.dataset.home).set_tag(self.id, name, value[:4000])

    def attach(self, file: Path, folder: str | None = None) -> None:
        client(self.dataset.home).log_artifact(self.id, str(file), folder)


@contextmanager
def tracked(
    dataset: DatasetHome, name: str, params: Mapping[str, Any], tags: Mapping[str, str] | None = None
) -> Iterator[Tracked]:
    """A run in the dataset's experiment, which ends as failed if the block does."""
    mlflow, experiment = client(dataset.home), experiment_id(dataset)
    started = mlflow.create_run(
        experiment, tags={**(tags or {}), owner.TAG: owner.this_process()}, run_name=name
    )
    run = Tracked(dataset, experiment, started.info.run_id)
    try:
        mlflow.log_batch(run.id, params=[Param(key, str(value)[:6000]) for key, value in params.items()])
        yield run
    except BaseException as error:
        with suppress(Exception):  # on a full disk, the next run closes it instead
            mlflow.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
            run.tag("error", str(error))
        raise
    mlflow.set_terminated(run.id)


def runs(dataset: DatasetHome, where: str = "") -> list[Run]:
    """Every run of the dataset that matches an MLflow filter."""
    mlflow = client(dataset.home)
    experiment = mlflow.get_experiment_by_name(dataset.name)
    found: list[Run] = []
    token = None
    while experiment:
        page = mlflow.search_runs([experiment.experiment_id], where, page_token=token)
        found += page
        if not (token := page.token):
            break
    return found


def close_abandoned(dataset: DatasetHome) -> None:
    for run in runs(dataset, "attributes.status = 'RUNNING'"):
        if owner.is_dead(run.data.tags.get(owner.TAG)):
            client(dataset.home).set_terminated(run.info.run_id, "KILLED")
