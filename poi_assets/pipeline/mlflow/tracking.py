"""MLflow: one experiment per dataset, and one run per materialization."""

import logging
import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType

from poi_assets.errors import redacted
from poi_assets.pipeline.mlflow import internals, untagged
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
CURRENT_TAG, EXPERIMENT_TAG = "current", "experiment."

logging.getLogger("mlflow").setLevel(logging.WARNING)


def database(home: Home) -> Path:
    return home.folder("mlflow") / "mlflow.db"


def artifact_root(home: Home) -> Path:
    return home.folder("mlflow") / "artifacts"


def tracking_uri(home: Home) -> str:
    return remote_uri() or f"sqlite:///{database(home)}"


def _create(home: Home) -> None:
    # Beside its final place, since a migration that is cut short leaves a database that never opens.
    with replacing(database(home)) as draft:
        internals.create_database(draft, artifact_root(home).as_uri())


def _relocate(home: Home) -> None:
    """MLflow stores absolute paths, so a home that was moved or copied has them rewritten."""
    note, here = database(home).with_name("location.json"), artifact_root(home).as_uri()
    was = read_derived(note, str)
    if was and was != here:
        internals.move_artifact_root(database(home), was, here)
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
        if dataset.exists():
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


def link(home: Home, page: str) -> str:
    """A page of MLflow's UI. Without the parameter, a new browser gets the pages for language models."""
    return f"{ui_address(home)}/#/{page}?workflowType=machine_learning"


@dataclass(frozen=True)
class Tracked:
    """An open MLflow run."""

    dataset: DatasetHome
    id: str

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

    def attach(self, path: str, text: str) -> None:
        client(self.dataset.home).log_text(self.id, text, path)


@contextmanager
def tracked(
    dataset: DatasetHome,
    name: str,
    params: Mapping[str, Any],
    tags: Mapping[str, str] | None = None,
    resume: str | None = None,
) -> Iterator[Tracked]:
    """A run in the dataset's experiment, which ends as failed if the block does. `resume` reopens one."""
    mlflow, experiment = client(dataset.home), experiment_id(dataset)
    tags = {**(tags or {}), **home_tags(dataset.home), owner.TAG: owner.this_process()}
    if resume:
        mlflow.log_batch(resume, tags=[RunTag(*tag) for tag in tags.items()])
        mlflow.update_run(resume, "RUNNING")
    run = Tracked(dataset, resume or mlflow.create_run(experiment, tags=tags, run_name=name).info.run_id)
    try:
        mlflow.log_batch(run.id, params=[Param(key, str(value)[:6000]) for key, value in params.items()])
        yield run
    except BaseException as error:
        with suppress(Exception):  # on a full disk, the next run closes it instead
            mlflow.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
            if isinstance(error, Exception):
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


def current_tags(members: Iterable[str]) -> dict[str, str]:
    """For the run of a fresh partition, which belongs to these experiments."""
    return dict.fromkeys([CURRENT_TAG, *(EXPERIMENT_TAG + name for name in members)], "true")


def mark_current(dataset: DatasetHome, members: Mapping[str, Iterable[str]]) -> None:
    """Tag these runs as current, each with its experiments. The others keep the experiments that they had."""
    mlflow = client(dataset.home)
    tagged = {run.info.run_id: run.data.tags for run in runs(dataset, f"tags.{CURRENT_TAG} = 'true'")}
    for run_id in {*tagged, *members}:
        had = tagged.get(run_id, {})
        wanted = current_tags(members[run_id]) if run_id in members else {CURRENT_TAG: "false"}
        with suppress(MlflowException):  # someone has deleted the run
            if changed := wanted.items() - had.items():
                mlflow.log_batch(run_id, tags=[RunTag(*tag) for tag in changed])
            for name in had.keys() - wanted.keys() if run_id in members else ():
                if name.startswith(EXPERIMENT_TAG):
                    mlflow.delete_tag(run_id, name)


def close_abandoned(dataset: DatasetHome) -> None:
    for run in runs(dataset, "attributes.status = 'RUNNING'"):
        if owner.is_dead(run.data.tags.get(owner.TAG)):
            client(dataset.home).set_terminated(run.info.run_id, "KILLED")
