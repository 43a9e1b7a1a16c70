"""What runs unattended: the nightly refresh, garbage collection, and sensors on the inbox and on edits."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import dagster as dg

from poi_assets.assets.cleanup import collect_garbage
from poi_assets.assets.instance import DATASET_TAG, claim, list_datasets, unfinished
from poi_assets.assets.refresh import refresh
from poi_assets.data.health import data_age
from poi_assets.errors import UserError
from poi_assets.operations import Operations
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.mlflow import registry
from poi_assets.pipeline.mlflow.tracking import SCHEDULED_TAG, experiments
from poi_assets.pipeline.planning.graph import digest
from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
from poi_assets.pipeline.upkeep import erasure, inbox
from poi_assets.store import current, fits, warehouse
from poi_assets.store.home import DatasetHome, Home

SENSOR_SECONDS = 10
SCHEDULED = {SCHEDULED_TAG: "true"}


class Target(dg.Config):
    dataset: str


def _request(job: str, dataset: DatasetHome, key: str) -> dg.RunRequest:
    config = dg.RunConfig({f"{job}_dataset": Target(dataset=dataset.name)})
    return dg.RunRequest(f"{dataset.name}:{key}", config, tags=SCHEDULED | {DATASET_TAG: dataset.name})


def serving_experiments(home: Home) -> set[str]:
    found = {current.DEFAULT_EXPERIMENT}
    for name in home.names():
        with suppress(UserError):  # one dataset's damaged file must not take the others' schedules down
            found.add(current.serving_experiment(home.slot(name)))
    return found


def signature(home: Home) -> str:
    """Changes with anything that the definitions are built from."""
    files = [
        (name, path.stat().st_mtime_ns, path.stat().st_size)
        for name, path in experiment.files(home).items()
        if path.exists()
    ]
    return digest(files, sorted(serving_experiments(home)))


def _needs_work(dataset: DatasetHome) -> bool:
    try:
        stale = Plan(dataset).stale(goal(dataset, targets_of(dataset)))
        return bool(stale) or erasure.pending(dataset) or fits.owes_mlflow(dataset)
    except UserError:
        return True  # its run fails with the cause, where it is seen


def _report_age(instance: dg.DagsterInstance, dataset: DatasetHome) -> None:
    """Data that stops arriving starts no run, so the check on its age is repeated here."""
    with suppress(UserError):
        if message := data_age(warehouse.facts(dataset)):
            instance.report_runless_asset_event(
                dg.AssetCheckEvaluation(
                    dg.AssetKey("raw_checkins"),
                    "data_is_recent",
                    passed=False,
                    severity=dg.AssetCheckSeverity.WARN,
                    description=f"{dataset.name}: {message}",
                )
            )


def jobs(home: Home, settings: Operations) -> dict[str, dg.JobDefinition]:
    @dg.op
    def refresh_dataset(context: dg.OpExecutionContext, config: Target) -> None:
        dataset = home.slot(config.dataset)
        context.instance.add_run_tags(context.run.run_id, claim(dataset))
        refused = inbox.take(dataset)
        if dataset.warehouse.exists():
            done = refresh(dataset, cluster=settings.cluster, tags=SCHEDULED)
            context.log.info("Materialized %d partitions of %s.", done, dataset.name)
        if refused:  # the cause may quote personal data, which Dagster's logs must not keep
            raise dg.Failure(
                f"{refused} files in the inbox were refused. `poi status {dataset.name}` says why."
            )

    @dg.op
    def gc_dataset(context: dg.OpExecutionContext, config: Target) -> None:
        dataset = home.dataset(config.dataset)
        context.instance.add_run_tags(context.run.run_id, claim(dataset))
        context.log.info("Freed %d bytes of %s.", collect_garbage(dataset), dataset.name)

    @dg.job(name="refresh", executor_def=dg.in_process_executor)
    def refresh_job() -> None:
        """Append a dataset's new inbox files, then materialize its stale partitions through to serving."""
        refresh_dataset()

    @dg.job(name="gc", executor_def=dg.in_process_executor)
    def gc_job() -> None:
        """Delete what no current partition or retained model version uses."""
        gc_dataset()

    return {"refresh": refresh_job, "gc": gc_job}


def schedules(
    home: Home, settings: Operations, job: dict[str, dg.JobDefinition]
) -> list[dg.ScheduleDefinition]:
    def daily(name: str, cron: str):  # noqa: ANN202 - Dagster's decorator
        running = dg.DefaultScheduleStatus.RUNNING
        return dg.schedule(
            cron, job=job[name], execution_timezone=settings.timezone.key, default_status=running
        )

    @daily("refresh", settings.cron)
    def nightly_refresh(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """One run for each dataset that has stale partitions."""
        due = []
        for dataset in map(home.slot, home.names()):
            _report_age(context.instance, dataset)
            if _needs_work(dataset):
                due.append(_request("refresh", dataset, "nightly"))
        return due or dg.SkipReason("Everything is up to date.")

    @daily("gc", settings.gc_cron)
    def nightly_gc() -> list[dg.RunRequest]:
        """One garbage collection for each dataset."""
        return [_request("gc", home.slot(name), "gc") for name in home.names()]

    return [nightly_refresh, nightly_gc]


def sensors(
    home: Home, job: dict[str, dg.JobDefinition], broken: dict[str, str]
) -> list[dg.SensorDefinition]:
    loaded = signature(home)
    running = dg.DefaultSensorStatus.RUNNING

    @dg.sensor(job=job["refresh"], minimum_interval_seconds=SENSOR_SECONDS, default_status=running)
    def inbox_files(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Refreshes a dataset once new files in inbox/NAME/ are completely written."""
        for dataset in map(home.slot, inbox.names(home)):
            files = inbox.arrivals(dataset)
            if files and not any(run.job_name == "refresh" for run in unfinished(context.instance, dataset)):
                stamps = [(name, file.stat().st_ctime_ns) for name, file in files.items()]
                # The hour is in the key so that a run that died before reading them is tried again.
                yield _request("refresh", dataset, digest(stamps, time.time() // 3600)[:12])

    @dg.sensor(job=job["gc"], minimum_interval_seconds=SENSOR_SECONDS, default_status=running)
    def home_folder(context: dg.SensorEvaluationContext) -> dg.SkipReason | dg.RunRequest:
        """Keeps up with new datasets, edited experiment files, a moved alias, and what MLflow is owed."""
        list_datasets(context.instance, home)
        origin = context.code_location_origin
        if origin and signature(home) != loaded:
            # From a thread, as the reload ends the very process that is answering this tick.
            threading.Thread(target=origin.reload_location, args=[context.instance], daemon=True).start()
            return dg.SkipReason("The experiments have changed: reloading.")
        problems = list(broken.values())
        for dataset in map(home.slot, home.names()):
            try:
                registry.follow_alias(dataset)
                if fits.owes_mlflow(dataset) and not unfinished(context.instance, dataset):
                    experiments(dataset)  # the run is asked for only once MLflow answers
                    # Once an hour, as a run that fails for another reason would fail again.
                    return _request("gc", dataset, f"mlflow:{time.time() // 3600}")
            except UserError as problem:
                problems.append(str(problem))
        return dg.SkipReason("\n".join(problems) or "Nothing has changed.")

    return [inbox_files, home_folder]
