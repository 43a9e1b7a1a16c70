"""The home folder as a Dagster instance, and the runs in it whose process has died."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import dagster as dg
import yaml

from poi_assets.assets.partitions import dataset_of, stages_of
from poi_assets.pipeline.running import owner
from poi_assets.store.files import replacing
from poi_assets.store.home import DatasetHome, Home
from poi_assets.store.sql import INSTALLED, PACKAGE

DATASET_TAG, DIED_TAG = "poi.dataset", "poi.died"
TEMPLATE = (PACKAGE if INSTALLED else PACKAGE.parent / "dagster_home") / "dagster.yaml"
IN_PROGRESS = [dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
UNFINISHED = [dg.DagsterRunStatus.QUEUED, *IN_PROGRESS]
START_SECONDS = 180
"""How long a launched run may take to reach its first step."""


def _configure(home: Home) -> None:
    """Write `dagster.yaml`. One that is there already only gains our queue, unless it names another."""
    file = home.root / "dagster.yaml"
    if not file.exists():
        text = TEMPLATE.read_text()
    elif {"run_coordinator", "run_queue"}.isdisjoint(yaml.safe_load(file.read_bytes()) or {}):
        queue = {"run_coordinator": yaml.safe_load(TEMPLATE.read_bytes())["run_coordinator"]}
        text = f"{file.read_text()}\n{yaml.safe_dump(queue)}"
    else:
        return
    with replacing(file.resolve()) as draft:
        draft.touch(0o600)  # it may hold a database's password
        draft.write_text(text)


def open_instance(home: Home) -> dg.DagsterInstance:
    """The home's instance. A new folder is set up first."""
    with home.lock("dagster"):
        for folder in (home.experiments, home.inbox):
            home.folder(folder.name)
        _configure(home)
        return dg.DagsterInstance.from_config(str(home.root))


@contextmanager
def holding_open(home: Home, run_id: str) -> Iterator[None]:
    """Keep the SQLite files that a run writes to open, if Dagster's storage is the default one.

    Dagster connects anew for every event, and closing a file's last connection writes back its whole log.
    """
    with ExitStack() as stack:
        for name in ("runs.db", "runs/index.db", f"runs/{run_id}.db"):
            if (file := home.root / "history" / name).exists():
                stack.enter_context(closing(sqlite3.connect(file, timeout=30))).execute("PRAGMA user_version")
        yield


def _is_ours(run: dg.DagsterRun) -> bool:
    """Other code locations may share the instance."""
    keys = {*(run.asset_selection or ()), *(check.asset_key for check in run.asset_check_selection or ())}
    return DATASET_TAG in run.tags or any(stages_of(key.to_user_string()) for key in keys)


def dataset_of_run(run: dg.DagsterRun) -> str | None:
    key = run.tags.get("dagster/partition")
    return dataset_of(key) if key and _is_ours(run) else run.tags.get(DATASET_TAG)


def owner_tag(run_id: str) -> dict[str, str]:
    """Says that this process executes the run. It names the run, as a re-execution inherits the tags."""
    return {owner.TAG: f"{owner.this_process()} {run_id}"}


def close_dead_runs(instance: dg.DagsterInstance, start_seconds: float = START_SECONDS) -> None:
    """Fail the runs whose process has died, and those that no process has taken up in time."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=IN_PROGRESS)):
        run = record.dagster_run
        process, _, claimed = run.tags.get(owner.TAG, "").rpartition(" ")
        overdue = time.time() - record.update_timestamp.timestamp() >= start_seconds
        if owner.is_dead(process) if claimed == run.run_id else overdue and _is_ours(run):
            instance.add_run_tags(run.run_id, {DIED_TAG: run.run_id})  # a re-execution inherits tags
            instance.report_run_failed(run, "The process that ran it has gone.")


def unfinished(instance: dg.DagsterInstance, dataset: DatasetHome) -> Sequence[dg.DagsterRun]:
    return instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, tags={DATASET_TAG: dataset.name}))
