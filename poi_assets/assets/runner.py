"""Materializing a command's stale partitions in its own process, as one run of the `refresh` job."""

import uuid

import dagster as dg

from poi_assets.assets.factory import build_assets, refresh_job
from poi_assets.assets.instance import DATASET_TAG, close_dead_runs, open_instance, owner_tag
from poi_assets.assets.partitions import Lineage, partition_of
from poi_assets.assets.signals import watching_signals
from poi_assets.assets.step import Work
from poi_assets.errors import UserError
from poi_assets.pipeline.mlflow import tracking

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(work: Work, tags: dict[str, str] | None) -> None:
    dataset = work.plan.dataset
    with watching_signals(), open_instance(dataset.home) as instance:
        close_dead_runs(instance)
        if not work.nodes:
            tracking.close_abandoned(dataset)
            return
        lineage, run_id = Lineage(dataset.home), str(uuid.uuid4())
        lineage.add(dataset, work.nodes)
        asset, key = partition_of(dataset.name, work.nodes[-1])
        try:
            refresh_job(dataset.home, build_assets(lineage, work)).execute_in_process(
                QUIET,
                instance,
                key,
                asset_selection=[dg.AssetKey(asset)],
                run_id=run_id,
                tags={DATASET_TAG: dataset.name} | owner_tag(run_id) | (tags or {}),
            )
        except dg.Failure as failure:
            raise UserError(f"Stopped: {failure.description}") from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
