"""MLflow: one experiment per dataset, and one run per materialization."""

import logging
import math
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, ViewType

from poi_assets.errors import redacted
from poi_assets.pipeline.mlflow import untagged
from poi_assets.pipeline.mlflow.client import Client, remote_uri
from poi_assets.pipeline.mlflow.identity import identity
from poi_assets.pipeline.running import owner
from poi_assets.store.files import read_derived, replacing, write_json
from poi_assets.store.home import DatasetHome, Home

UI_PORT = 5000
SCHEDULED_TAG = "poi.scheduled"
"""On the Dagster and MLflow runs of unattended work, which are not kept for ever."""
HOME_TAG = "poi.home"
"""On every experiment, run, registered model and version: the id of the home that created it."""
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)

logging.getLogger("mlflow").setLevel(logging.WARNING)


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
    was = read_derived(note, str)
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
        return cast(MlflowClient, Client(uri))


def client(home: Home) -> MlflowClient:
    return _client(home, tracking_uri(home))


def home_tags(home: Home) -> dict[str, str]:
    return {HOME_TAG: identity(home).id}


def is_own(home: Home, tags: Mapping[str, str]) -> bool:
    """A copy of a home has its own copy of the home's database, but owns nothing on a server."""
    who = identity(home)
    return tags.get(HOME_TAG) in (who.id, *(() if remote_uri() else who.copied_from))


def names(dataset: DatasetHome) -> tuple[str, str]:
    """What its experiment and its registered model are called, and what if someone else has that name."""
    return dataset.name, f"{dataset.name}-{identity(dataset.home).id}"


def search(home: Home, experiment: Experiment, where: str = "", view: int = ViewType.ALL) -> list[Run]:
    """Anyone's runs in an experiment, newest first."""
    found: list[Run] = []
    token = None
    while True:
        page = client(home).search_runs([experiment.experiment_id], where, view, page_token=token)
        found += page
        if not (token := page.token):
            return found


def untagged_runs(dataset: DatasetHome) -> set[str]:
    """The home's runs that lack its tag. They are looked for once, while Dagster still remembers them."""
    home, note = dataset.home, dataset.root / "untagged-runs.json"
    experiment, who = client(home).get_experiment_by_name(dataset.name), identity(home)
    if experiment is None or HOME_TAG in experiment.tags or (remote_uri() and who.copied_from):
        return set()
    key = f"{who.id} {experiment.experiment_id} {experiment.creation_time}"
    known = read_derived(note, dict[str, list[str]]) or {}
    if key not in known:
        tagged = ((run, run.data.tags) for run in search(home, experiment))
        found = [run for run, tags in tagged if owner.TAG in tags and HOME_TAG not in tags]
        if found and remote_uri():
            found = untagged.made_here(dataset, client(home), found)
        known[key] = [run.info.run_id for run in found]
        if dataset.warehouse.exists():
            write_json(note, known)
    return set(known[key])


def experiments(dataset: DatasetHome) -> list[Experiment]:
    """The experiments that the home has logged the dataset to."""
    found = filter(None, map(client(dataset.home).get_experiment_by_name, names(dataset)))
    return [
        one
        for one in found
        if is_own(dataset.home, one.tags) or (one.name == dataset.name and untagged_runs(dataset))
    ]


def experiment_id(dataset: DatasetHome) -> str:
    home, mlflow = dataset.home, client(dataset.home)
    if not (own := experiments(dataset)):
        with home.lock("experiment"):
            if not (own := experiments(dataset)):
                plain, qualified = names(dataset)
                name = qualified if mlflow.get_experiment_by_name(plain) else plain
                location = None if remote_uri() else (artifact_root(home) / dataset.name).as_uri()
                # The tag says that these are training runs, not traces of a language model.
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return mlflow.create_experiment(name, location, kind | home_tags(home))
    if own[0].lifecycle_stage == "deleted":
        mlflow.restore_experiment(own[0].experiment_id)
    return own[0].experiment_id


def ui_address(home: Home) -> str:
    if (remote := remote_uri()) and remote.startswith("http"):
        return remote.rstrip("/")
    return f"http://127.0.0.1:{read_derived(home.root / 'mlflow' / 'port.json', int) or UI_PORT}"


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
        client(self.dataset.home).set_tag(self.id, name, redacted(value)[:4000])

    def attach(self, file: Path, folder: str | None = None) -> None:
        client(self.dataset.home).log_artifact(self.id, str(file), folder)


@contextmanager
def tracked(
    dataset: DatasetHome, name: str, params: Mapping[str, Any], tags: Mapping[str, str] | None = None
) -> Iterator[Tracked]:
    """A run in the dataset's experiment, which ends as failed if the block does."""
    mlflow, experiment = client(dataset.home), experiment_id(dataset)
    tags = {**(tags or {}), **home_tags(dataset.home), owner.TAG: owner.this_process()}
    started = mlflow.create_run(experiment, tags=tags, run_name=name)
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


def runs(dataset: DatasetHome, where: str = "", view: int = ViewType.ACTIVE_ONLY) -> list[Run]:
    """The home's own runs of the dataset that match an MLflow filter."""
    home, older = dataset.home, untagged_runs(dataset)

    def is_ours(run: Run) -> bool:
        if HOME_TAG in (tags := run.data.tags):
            return is_own(home, tags)
        return run.info.run_id in older if remote_uri() else owner.TAG in tags

    found = (run for experiment in experiments(dataset) for run in search(home, experiment, where, view))
    return list(filter(is_ours, found))


def close_abandoned(dataset: DatasetHome) -> None:
    for run in runs(dataset, "attributes.status = 'RUNNING'"):
        if owner.is_dead(run.data.tags.get(owner.TAG)):
            client(dataset.home).set_terminated(run.info.run_id, "KILLED")
