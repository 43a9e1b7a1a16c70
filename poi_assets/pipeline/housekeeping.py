"""Deleting what nothing uses any more, what held an erased user, and whole datasets."""

import itertools
import subprocess
import sys
import time
from contextlib import suppress

from mlflow import MlflowException
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from poi_assets.operations import operations
from poi_assets.pipeline import inbox, registry, tracking
from poi_assets.pipeline.experiment import load_all
from poi_assets.pipeline.graph import Node, in_order
from poi_assets.pipeline.plan import Plan, goal
from poi_assets.pipeline.targets import Targets
from poi_assets.store import artifacts, current, fits
from poi_assets.store.files import PARTIAL, remove
from poi_assets.store.home import DatasetHome, Home

IDS_A_CALL = 2000


def _wanted(dataset: DatasetHome) -> tuple[list[Node], bool]:
    """Every node of every experiment on the dataset, and whether all their files could be read."""
    experiments, broken = load_all(dataset.home)
    goals = (goal(dataset, Targets(one)) for one in experiments if one.runs_on(dataset.name))
    return in_order(itertools.chain.from_iterable(goals)), not broken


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


def _runs_not_in_use(dataset: DatasetHome, where: str = "") -> list[Run]:
    in_use = {pointer.mlflow_run for pointer in current.pointers(dataset)} | set(
        registry.registered(dataset).values()
    )
    return [run for run in tracking.runs(dataset, where) if run.info.run_id not in in_use]


def _delete_files(home: Home, runs: list[Run]) -> None:
    for run in runs:
        with suppress(MlflowException):  # a run without files has no folder on a server
            get_artifact_repository(run.info.artifact_uri, tracking.tracking_uri(home)).delete_artifacts()


def _erase_rows(home: Home, option: str, ids: list[str]) -> None:
    """MLflow only marks rows as deleted. A server's own administrator runs this for its database."""
    if not tracking.remote_uri():
        uri = tracking.tracking_uri(home)
        command = [sys.executable, "-m", "mlflow", "gc", "--backend-store-uri", uri, "--tracking-uri", uri]
        for first in range(0, len(ids), IDS_A_CALL):
            chunk = ",".join(ids[first : first + IDS_A_CALL])
            subprocess.run([*command, option, chunk], check=True, capture_output=True, cwd=home.root)


def collect(dataset: DatasetHome) -> int:
    """Delete what no current partition or retained version uses, and give the bytes freed."""
    keep = operations()
    with dataset.lock("use"):
        registry.follow_alias(dataset)
        retained = fits.versions(dataset)[-keep.keep_versions :] + list(
            filter(None, [fits.published(dataset)])
        )
        registry.retire(dataset, {one.version for one in retained})
        used = set().union(*(one.ingredients for one in retained))
        nodes, complete = _wanted(dataset)
        names = {node.name for node in nodes}
        for pointer in current.pointers(dataset):
            if complete and (pointer.asset, pointer.key) not in names:
                current.path(dataset, pointer.asset, pointer.key).unlink()
            else:
                recipes = (recipe for models in pointer.fits.values() for recipe in models.values())
                used = used.union([pointer.artifact], *map(artifacts.ingredients, recipes))
        freed = _sweep(dataset, used)
        before = int((time.time() - keep.keep_days * 86400) * 1000)
        old = _runs_not_in_use(dataset, f"tags.`{tracking.SCHEDULED_TAG}` = 'true' AND created < {before}")
        _delete_files(dataset.home, old)
        for run in old:
            tracking.client(dataset.home).delete_run(run.info.run_id)
        _erase_rows(dataset.home, "--run-ids", [run.info.run_id for run in old])
    return freed


def purge(dataset: DatasetHome) -> None:
    """Finish an erasure: delete every artifact, report and model version made from earlier data."""
    with dataset.lock("use"):
        plan, (nodes, _) = Plan(dataset), _wanted(dataset)
        fresh = {plan.artifact(node) for node in nodes}
        registry.retire(dataset, {one.version for one in fits.versions(dataset) if one.ingredients <= fresh})
        fresh &= {plan.artifact(node) for node in nodes}  # the lists follow what is still live
        for pointer in current.pointers(dataset):
            if pointer.artifact not in fresh:
                current.path(dataset, pointer.asset, pointer.key).unlink()
        _sweep(dataset, fresh)
        _delete_files(dataset.home, _runs_not_in_use(dataset))
        inbox.forget_reasons(dataset)
        fits.erasure_marker(dataset).unlink(missing_ok=True)


def delete(dataset: DatasetHome) -> None:
    """Delete a dataset and all that MLflow has of it. Its inbox and the hashes of erased users stay."""
    mlflow = tracking.client(dataset.home)
    registry.retire(dataset, set())
    with suppress(MlflowException):  # it was never published
        mlflow.delete_registered_model(dataset.name)
    if mlflow.get_experiment_by_name(dataset.name):
        experiment = tracking.experiment_id(dataset)
        _delete_files(dataset.home, tracking.runs(dataset))
        mlflow.rename_experiment(
            experiment, f"removed-{experiment}"
        )  # a deleted one would hold on to the name
        mlflow.delete_experiment(experiment)
        _erase_rows(dataset.home, "--experiment-ids", [experiment])
    remove(tracking.artifact_root(dataset.home) / dataset.name)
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
