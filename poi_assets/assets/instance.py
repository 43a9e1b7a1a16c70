"""The home folder as a Dagster instance, and the tags by which its runs are found again."""

from collections.abc import Sequence

import dagster as dg
import yaml

from poi_assets.assets.event_log import QuickEventLog
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.running import owner
from poi_assets.store.files import replacing
from poi_assets.store.home import DatasetHome, Home
from poi_assets.store.sql import INSTALLED, PACKAGE

DATASETS = dg.DynamicPartitionsDefinition(name="datasets")
DATASET_TAG = "poi.dataset"
TEMPLATE = (PACKAGE if INSTALLED else PACKAGE.parent / "dagster_home") / "dagster.yaml"
UNFINISHED = [
    dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")
]


def open_instance(home: Home) -> dg.DagsterInstance:
    """The home's instance. A new folder is set up first."""
    with home.lock("dagster"):
        for folder in (home.experiments, home.inbox):
            home.folder(folder.name)
        if not (home.root / "dagster.yaml").exists():
            with replacing(home.root / "dagster.yaml") as draft:
                draft.write_bytes(TEMPLATE.read_bytes())
        configured = yaml.safe_load((home.root / "dagster.yaml").read_bytes()) or {}
        if {"storage", "event_log_storage"} & set(configured):
            return dg.DagsterInstance.from_config(str(home.root))
        quick = {"module": QuickEventLog.__module__, "class": QuickEventLog.__name__}
        quick_log = {
            "event_log_storage": quick | {"config": {"base_dir": str(home.root / "history" / "runs")}}
        }
        return dg.DagsterInstance.local_temp(str(home.root), quick_log)


def list_datasets(instance: dg.DagsterInstance, home: Home) -> None:
    """Give every dataset its partition."""
    if missing := set(home.names()) - set(instance.get_dynamic_partitions("datasets")):
        instance.add_dynamic_partitions("datasets", sorted(missing))


def claim(dataset: DatasetHome) -> dict[str, str]:
    """The tags of a run that this process executes on a dataset."""
    return {DATASET_TAG: dataset.name, owner.TAG: owner.this_process()}


def unfinished(instance: dg.DagsterInstance, dataset: DatasetHome) -> Sequence[dg.DagsterRun]:
    """The dataset's runs that are still going. Those whose process has died are marked as failed."""
    alive = []
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, tags={DATASET_TAG: dataset.name})):
        if owner.is_dead(run.tags.get(owner.TAG)):
            instance.report_run_failed(run, "The process that ran it has gone.")
        else:
            alive.append(run)
    return alive


def close_abandoned(instance: dg.DagsterInstance, dataset: DatasetHome) -> None:
    unfinished(instance, dataset)
    tracking.close_abandoned(dataset)
