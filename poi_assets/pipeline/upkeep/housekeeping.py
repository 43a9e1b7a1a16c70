"""Deleting what nothing uses any more, what held an erased user, and whole datasets."""

import itertools
import subprocess
import sys
import time
from contextlib import suppress

from mlflow.entities import Run, ViewType

from poi_assets.errors import UserError
from poi_assets.operations import operations
from poi_assets.pipeline.experiments.experiment import load_all
from poi_assets.pipeline.mlflow import client, internals, registry, tracking
from poi_assets.pipeline.planning.graph import Node, in_order
from poi_assets.pipeline.planning.plan import Plan, goal
from poi_assets.pipeline.planning.targets import Targets
from poi_assets.pipeline.upkeep import inbox
from poi_assets.store import artifacts, current, fits
from poi_assets.store.files import PARTIAL, remove
from poi_assets.store.home import DatasetHome, Home

IDS_A_CALL = 2000


def _wanted(dataset: DatasetHome) -> tuple[list[Node], bool]:
    """Every node of every experiment on the dataset, and whether all their files could be read."""
    experiments, broken = load_all(dataset.home)
    goals = (goal(dataset, Targets(one)) for one in experiments if one.runs_on(dataset.name))
    try:
        return in_order(itertools.chain.from_iterable(goals)), not broken
    except UserError:  # which one is served is not known
        return [], False


def _sweep(dataset: DatasetHome, used: set[str]) -> int:
    """Delete all other artifacts, and what interrupted writers left. Gives the bytes freed."""
    unused = [
        folder
        for folder in dataset.artifacts.glob("*/*")
        if f"{folder.parent.name}/{folder.name}" not in used
    ]
    with dataset.lock("warehouse"), dataset.lock("publish"):
        unused += [*dataset.root.glob(f"{PARTIAL}*"), *dataset.root.glob(f"current/*/{PARTIAL}*")]
        freed = sum(
            file.stat().st_size for path in unused for file in (path, *path.rglob("*")) if file.is_file()
        )
        for path in (*unused, *dataset.home.folder("locks").glob(f"{dataset.name}.artifact-*")):
            remove(path)
    return freed


def _unused_runs(dataset: DatasetHome, where: str = "", view: int = ViewType.ACTIVE_ONLY) -> list[Run]:
    """The runs that no pointer or version needs, once the registry is rid of the retired versions."""
    with dataset.lock("publish"):
        in_use = registry.prune(dataset, [*fits.versions(dataset), *filter(None, [fits.published(dataset)])])
    in_use |= {pointer.mlflow_run for pointer in current.pointers(dataset)}
    return [run for run in tracking.runs(dataset, where, view) if run.info.run_id not in in_use]


def _delete_files(home: Home, runs: list[Run]) -> None:
    uri = tracking.tracking_uri(home)
    for run in runs:
        with client.reaching(uri):
            internals.delete_artifacts(run.info.artifact_uri, uri)


def _delete_runs(home: Home, runs: list[Run]) -> None:
    _delete_files(home, runs)
    for run in runs:
        if run.info.lifecycle_stage == "active":
            tracking.client(home).delete_run(run.info.run_id)
    _erase_rows(home, "--run-ids", [run.info.run_id for run in runs])


def _erase_rows(home: Home, option: str, ids: list[str]) -> None:
    """MLflow only marks rows as deleted. A server's own administrator runs this for its database."""
    if not client.remote_uri():
        uri = tracking.tracking_uri(home)
        command = [sys.executable, "-m", "mlflow", "gc", "--backend-store-uri", uri, "--tracking-uri", uri]
        for first in range(0, len(ids), IDS_A_CALL):
            chunk = ",".join(ids[first : first + IDS_A_CALL])
            subprocess.run([*command, option, chunk], check=True, capture_output=True, cwd=home.root)


def collect(dataset: DatasetHome) -> int:
    """Delete what no current partition or retained version uses, and give the bytes freed."""
    with dataset.lock("use"):
        retained = fits.versions(dataset)[-operations().keep_versions :]
        retained += filter(None, [fits.published(dataset), fits.chosen(dataset)])
        fits.retire(dataset, retained.__contains__)
        used = set().union(*(one.artifact_names for one in retained))
        nodes, complete = _wanted(dataset)
        names = {node.name for node in nodes}
        for pointer in current.pointers(dataset):
            if complete and (pointer.asset, pointer.key) not in names:
                current.path(dataset, pointer.asset, pointer.key).unlink()
            else:
                recipes = (recipe for models in pointer.fits.values() for recipe in models.values())
                used = used.union([pointer.artifact], *map(artifacts.artifact_names, recipes))
        return _sweep(dataset, used)


def collect_mlflow(dataset: DatasetHome) -> None:
    """Delete the registered versions that the home no longer has, and old scheduled runs."""
    before = int((time.time() - operations().keep_days * 86400) * 1000)
    with dataset.lock("use"):
        old = _unused_runs(dataset, f"tags.`{tracking.SCHEDULED_TAG}` = 'true' AND created < {before}")
        _delete_runs(dataset.home, old)


def purge(plan: Plan) -> None:
    """Delete every artifact and model version made from other data. The caller holds the use lock."""
    dataset, (nodes, _) = plan.dataset, _wanted(plan.dataset)
    fresh = {plan.artifact(node) for node in nodes}
    fits.retire(dataset, lambda version: version.artifact_names <= fresh)
    fresh &= {plan.artifact(node) for node in nodes}  # the lists follow what is still live
    for pointer in current.pointers(dataset):
        if pointer.artifact not in fresh:
            current.path(dataset, pointer.asset, pointer.key).unlink()
    _sweep(dataset, fresh)
    current.failure_file(dataset).unlink(missing_ok=True)  # its message may quote a row
    inbox.forget_reasons(dataset)


def purge_mlflow(dataset: DatasetHome) -> None:
    """After `purge`, delete those versions and the files of all those runs, soft-deleted ones too."""
    tracking.experiments(dataset)  # a dead server is waited for without the lock
    with dataset.lock("use"):
        _delete_files(dataset.home, _unused_runs(dataset, view=ViewType.ALL))
        fits.mlflow_erasure_marker(dataset).unlink(missing_ok=True)


def delete_from_mlflow(dataset: DatasetHome) -> None:
    """Delete all that the home created for a dataset. An experiment with others' runs stays."""
    home, mlflow = dataset.home, tracking.client(dataset.home)
    registry.delete(dataset)
    own = {run.info.run_id: run for run in tracking.runs(dataset, view=ViewType.ALL)}
    for experiment in tracking.experiments(dataset):
        inside, number = (
            [run.info.run_id for run in tracking.search(home, experiment)],
            experiment.experiment_id,
        )
        runs = [own[run] for run in inside if run in own]
        if len(runs) < len(inside):
            _delete_runs(home, runs)
            continue
        _delete_files(home, runs)
        if experiment.lifecycle_stage == "deleted":
            mlflow.restore_experiment(number)
        mlflow.rename_experiment(number, f"removed-{number}")  # a deleted one would hold on to the name
        mlflow.delete_experiment(number)
        _erase_rows(home, "--experiment-ids", [number])
        remove(tracking.artifact_root(home) / dataset.name)


def delete(dataset: DatasetHome) -> None:
    """Delete a dataset's folder. Its inbox and the hashes of erased users stay."""
    inbox.forget_reasons(dataset)
    with dataset.lock("warehouse"):
        # The warehouse goes last, so that a removal that is cut short can be run again.
        for path in sorted(dataset.root.iterdir(), key=lambda path: path == dataset.warehouse):
            if path.name != "forgotten.json":
                remove(path)
        with suppress(OSError):
            dataset.root.rmdir()
    for lock in dataset.home.folder("locks").glob(f"{dataset.name}.artifact-*"):
        lock.unlink()
