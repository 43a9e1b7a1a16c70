"""Garbage collection and removal, across the artifact store, MLflow and Dagster."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg

from poi_assets.assets.instance import DATASET_TAG, close_dead_runs, open_instance
from poi_assets.assets.refresh import recover
from poi_assets.errors import MlflowUnavailable
from poi_assets.operations import operations
from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.pipeline.mlflow.tracking import SCHEDULED_TAG
from poi_assets.pipeline.running.build import Watcher
from poi_assets.pipeline.upkeep import housekeeping
from poi_assets.store import current
from poi_assets.store.files import remove
from poi_assets.store.home import DatasetHome


def _delete_runs(instance: dg.DagsterInstance, home: Path, runs: list[dg.DagsterRun]) -> None:
    for run in runs:
        instance.delete_run(run.run_id)
        for file in home.glob(f"history/runs/{run.run_id}.db*"):  # SQLite storage only empties a run's file
            remove(file)


def collect_garbage(dataset: DatasetHome, watcher: Watcher | None = None) -> int:
    """Gives the bytes of artifacts freed. Old scheduled runs go too, unless they made a current partition."""
    try:
        recover(dataset, watcher)
    except OSError:  # an erasure may lack just the space that this frees
        housekeeping.collect(dataset)
        recover(dataset, watcher)
    with suppress(MlflowUnavailable):  # it is reported below, once the disk has been freed
        registry.follow_alias(dataset)
    freed = housekeeping.collect(dataset)
    housekeeping.collect_mlflow(dataset)
    with open_instance(dataset.home) as instance:
        close_dead_runs(instance)
        tracking.close_abandoned(dataset)
        in_use = {pointer.dagster_run for pointer in current.pointers(dataset)}
        before = datetime.now(UTC) - timedelta(days=operations().keep_days)
        old = dg.RunsFilter(tags={DATASET_TAG: dataset.name, SCHEDULED_TAG: "true"}, created_before=before)
        finished = [run for run in instance.get_runs(old) if run.is_finished and run.run_id not in in_use]
        _delete_runs(instance, dataset.home.root, finished)
    return freed


def remove_dataset(dataset: DatasetHome) -> None:
    with dataset.lock("use"), open_instance(dataset.home) as instance:
        housekeeping.delete_from_mlflow(dataset)
        runs = instance.get_runs(dg.RunsFilter(tags={DATASET_TAG: dataset.name}))
        _delete_runs(instance, dataset.home.root, list(runs))
        housekeeping.delete(dataset)
