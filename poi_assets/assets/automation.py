"""What runs unattended: the nightly refresh, garbage collection, and the sensors on the home folder."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dagster as dg

from poi_assets.assets import internals
from poi_assets.assets.cleanup import collect_garbage
from poi_assets.assets.home_checks import report_home
from poi_assets.assets.instance import DATASET_TAG, DIED_TAG, close_dead_runs, owner_tag, unfinished
from poi_assets.assets.partitions import LAST_ASSET, Lineage, Partition, dataset_names
from poi_assets.assets.resources import HomeResource, MlflowResource
from poi_assets.assets.status import Status
from poi_assets.assets.step import REFRESH_JOB
from poi_assets.data.health import data_age
from poi_assets.errors import UserError
from poi_assets.operations import operations
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.pipeline.planning import requested
from poi_assets.pipeline.planning.graph import digest
from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
from poi_assets.pipeline.upkeep import erasure, inbox
from poi_assets.store import fits, manifest
from poi_assets.store.events import event_store
from poi_assets.store.home import DatasetHome, Home

SENSOR_SECONDS = 5
RESUMES_TAG = "poi.resumes"


class Target(dg.Config):
    dataset: str


@dg.op
def gc_dataset(context: dg.OpExecutionContext, config: Target, home: HomeResource) -> None:
    context.instance.add_run_tags(context.run.run_id, owner_tag(context.run.run_id))
    try:
        freed = collect_garbage(home.dataset(config.dataset))
    except UserError as mistake:
        raise dg.Failure(str(mistake), allow_retries=False) from None
    context.log.info("Freed %d bytes of %s.", freed, config.dataset)


@dg.job(name="gc", executor_def=dg.in_process_executor)
def gc_job() -> None:
    """Delete what no current partition or retained model version uses."""
    gc_dataset()


def _tags(dataset: str) -> dict[str, str]:
    return {tracking.SCHEDULED_TAG: "true", DATASET_TAG: dataset}


def _refresh_request(dataset: str, key: str, tags: dict[str, str] | None = None) -> dg.RunRequest:
    selection, tags = [dg.AssetKey(LAST_ASSET)], _tags(dataset) | (tags or {})
    return dg.RunRequest(f"{dataset}:{key}", None, tags, asset_selection=selection, partition_key=dataset)


def _gc_request(dataset: str, key: str) -> dg.RunRequest:
    return dg.RunRequest(
        f"{dataset}:{key}", dg.RunConfig({"gc_dataset": Target(dataset=dataset)}), _tags(dataset)
    )


def _stamps(*paths: Path) -> list[tuple[str, int, int]]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):
            found.append((str(path), path.stat().st_mtime_ns, path.stat().st_size))
    return found


def signature(home: Home) -> str:
    """Changes with anything that the definitions are built from."""
    datasets = [
        (dataset.name, requested.serving_name(dataset), requested.experiment_names(dataset))
        for dataset in map(home.slot, dataset_names(home))
    ]
    return digest(_stamps(*experiment.files(home).values()), datasets, experiment.plugin_versions(home))


def _state(dataset: DatasetHome) -> str:
    """Changes with anything that the dataset's status in Dagster rests on."""
    folders = [dataset.root / "external", *sorted(dataset.root.glob("current/*"))]
    files = _stamps(dataset.warehouse, fits.publication_file(dataset), *folders)
    return digest(files, tracking.ui_address(dataset.home))


def _needs_work(dataset: DatasetHome) -> bool:
    try:
        if manifest.load(dataset).queries or inbox.arrivals(dataset) or event_store(dataset).count():
            return True
        stale = Plan(dataset).stale(goal(dataset, targets_of(dataset)))
        return bool(stale) or erasure.pending(dataset) or fits.owes_mlflow(dataset)
    except UserError:
        return True  # its run fails with the cause, where it is seen


def _cut_short(instance: dg.DagsterInstance, dataset: DatasetHome) -> str | None:
    """The dataset's last run, if it was unattended and died. A second death may be the work's own fault."""
    for run in instance.get_runs(
        dg.RunsFilter(job_name=REFRESH_JOB, tags={DATASET_TAG: dataset.name}), limit=1
    ):
        tags = run.tags
        if tags.get(DIED_TAG) == run.run_id and tracking.SCHEDULED_TAG in tags and RESUMES_TAG not in tags:
            return run.run_id
    return None


def _report_age(instance: dg.DagsterInstance, lineage: Lineage, dataset: DatasetHome) -> None:
    """Data that stops arriving starts no run, so the check on its age is repeated here."""
    with suppress(UserError):
        plan, node = Plan(dataset), lineage.nodes.get(Partition("raw_checkins", dataset.name))
        if node and data_age(plan.facts) and (pointer := plan.fresh_pointer(node)):
            Status(instance, lineage, plan).report_checks(node, pointer)


def schedules(home: Home, lineage: Lineage, refresh: dg.JobDefinition) -> list[dg.ScheduleDefinition]:
    settings, running = operations(), dg.DefaultScheduleStatus.RUNNING
    zone = settings.timezone.key

    @dg.schedule(settings.cron, job=refresh, execution_timezone=zone, default_status=running)
    def nightly_refresh(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """One run for each dataset that has a remembered query, new inbox files or stale partitions."""
        due = []
        for dataset in (home.slot(name) for name in home.names() if name in lineage.datasets):
            _report_age(context.instance, lineage, dataset)
            if _needs_work(dataset):
                due.append(_refresh_request(dataset.name, "nightly"))
        return due or dg.SkipReason("Everything is up to date.")

    @dg.schedule(settings.gc_cron, job=gc_job, execution_timezone=zone, default_status=running)
    def nightly_gc() -> list[dg.RunRequest]:
        """One garbage collection for each dataset."""
        return [_gc_request(name, "gc") for name in home.names()]

    return [nightly_refresh, nightly_gc]


def sensors(
    home: Home, lineage: Lineage, refresh: dg.JobDefinition, loaded: str
) -> list[dg.SensorDefinition]:
    """`loaded` is the signature of the home that the definitions were built from."""
    running = dg.DefaultSensorStatus.RUNNING
    reported: dict[str, str] = {}
    started = time.time()

    @dg.sensor(job=refresh, minimum_interval_seconds=SENSOR_SECONDS, default_status=running)
    def inbox_files(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Refreshes a dataset once new files in inbox/NAME/ are whole, or if its refresh has died."""
        for dataset in map(home.slot, lineage.datasets):
            if dead := _cut_short(context.instance, dataset):
                yield _refresh_request(dataset.name, dead, {RESUMES_TAG: dead})
            elif (files := inbox.arrivals(dataset)) and not unfinished(context.instance, dataset):
                stamps = [(name, file.stat().st_ctime_ns) for name, file in files.items()]
                # A run that died before reading them is tried again: after a restart, or the next hour.
                yield _refresh_request(dataset.name, digest(stamps, started, time.time() // 3600)[:12])

    def follow(instance: dg.DagsterInstance, mlflow: MlflowResource, dataset: DatasetHome) -> None:
        busy = bool(unfinished(instance, dataset))
        if reported.get(dataset.name) != (state := f"{busy} {_state(dataset)}"):
            status = Status(instance, lineage, plan := Plan(dataset))
            status.report_sources()
            if not busy:  # a run reports the rest itself
                status.reconcile()
                tracking.close_abandoned(dataset)
                mlflow.mark_current(plan, lineage)
            reported[dataset.name] = state
        registry.follow_alias(dataset)

    @dg.sensor(job=gc_job, minimum_interval_seconds=SENSOR_SECONDS, default_status=running)
    def home_folder(
        context: dg.SensorEvaluationContext, mlflow: MlflowResource
    ) -> dg.SkipReason | dg.RunRequest:
        """Shows new data, edited experiments and a moved alias; closes dead runs; catches MLflow up."""
        close_dead_runs(context.instance)
        if signature(home) != loaded:
            internals.reload_definitions(context)
            return dg.SkipReason("The datasets or the experiments have changed: reloading.")
        if reported.get("/inbox") != (misplaced := str(inbox.misplaced(home))):
            report_home(context.instance, home)
            reported["/inbox"] = misplaced
        problems = []
        for dataset in (home.slot(name) for name in home.names() if name in lineage.datasets):
            try:
                follow(context.instance, mlflow, dataset)
                if fits.owes_mlflow(dataset) and not unfinished(context.instance, dataset):
                    tracking.experiments(dataset)  # the run is asked for only once MLflow answers
                    # Once an hour, as a run that fails for another reason would fail again.
                    return _gc_request(dataset.name, f"mlflow:{time.time() // 3600}")
            except UserError as problem:
                problems.append(str(problem))
        return dg.SkipReason("\n".join(problems) or "Nothing has changed.")

    return [inbox_files, home_folder]
