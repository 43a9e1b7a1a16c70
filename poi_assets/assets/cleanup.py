"""Garbage collection, erasure and removal, across the artifact store, MLflow and Dagster."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg

from poi_assets.assets.instance import DATASET_TAG, DATASETS, close_abandoned, open_instance
from poi_assets.assets.refresh import Watcher, refresh
from poi_assets.data import ingest
from poi_assets.errors import UserError
from poi_assets.operations import operations
from poi_assets.pipeline import housekeeping
from poi_assets.pipeline.tracking import SCHEDULED_TAG
from poi_assets.store import current, fits, warehouse
from poi_assets.store.files import remove
from poi_assets.store.home import DatasetHome


def _delete_runs(instance: dg.DagsterInstance, home: Path, runs: list[dg.DagsterRun]) -> None:
    for run in runs:
        instance.delete_run(run.run_id)
        for file in home.glob(f"history/runs/{run.run_id}.db*"):  # SQLite storage only empties a run's file
            remove(file)


def collect_garbage(dataset: DatasetHome) -> int:
    """Gives the bytes of artifacts freed. Old scheduled runs go too, unless they made a current partition."""
    if fits.erasure_marker(dataset).exists():
        housekeeping.purge(dataset)
    freed = housekeeping.collect(dataset)
    with open_instance(dataset.home) as instance:
        close_abandoned(instance, dataset)
        in_use = {pointer.dagster_run for pointer in current.pointers(dataset)}
        before = datetime.now(UTC) - timedelta(days=operations().keep_days)
        old = dg.RunsFilter(tags={DATASET_TAG: dataset.name, SCHEDULED_TAG: "true"}, created_before=before)
        finished = [run for run in instance.get_runs(old) if run.is_finished and run.run_id not in in_use]
        _delete_runs(instance, dataset.home.root, finished)
    return freed


def erase(dataset: DatasetHome, user: str, watcher: Watcher | None = None) -> list[Path]:
    """Forget a user, rebuild what is served, and purge all that held them. Gives the imported files."""
    marker = fits.erasure_marker(dataset)
    resumed = marker.exists()
    marker.touch()
    try:
        if not ingest.known_users(dataset, [user]) and not warehouse.forgotten(dataset)(user):
            raise UserError(f"Dataset {dataset.name!r} has no user {user!r}.")
        with dataset.lock("warehouse"):
            warehouse.mark_forgotten(dataset, [user])
        inputs = ingest.erase_forgotten(dataset)
    except UserError:
        if not resumed:
            marker.unlink()
        raise
    try:
        remove(dataset.root / "external")
        if fits.published(dataset):
            refresh(dataset, watcher=watcher)
    finally:  # also where the rebuild fails: nothing served is better than an erased user's data kept
        if marker.exists():
            housekeeping.purge(dataset)
    return inputs


def remove_dataset(dataset: DatasetHome) -> None:
    with dataset.lock("use"), open_instance(dataset.home) as instance:
        runs = instance.get_runs(dg.RunsFilter(tags={DATASET_TAG: dataset.name}))
        _delete_runs(instance, dataset.home.root, list(runs))
        instance.delete_dynamic_partition(str(DATASETS.name), dataset.name)
        housekeeping.delete(dataset)
