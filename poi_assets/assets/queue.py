"""Dagster's run queue, with one run at a time for each dataset. `dagster.yaml` names this class."""

from typing import Any

import dagster as dg

from poi_assets.assets.instance import DATASET_TAG, dataset_of_run


class DatasetQueue(dg.QueuedRunCoordinator):
    """A second run on a dataset waits in the queue, where it holds no slot, rather than for a file lock."""

    def __init__(self, **settings: Any) -> None:
        one_each = {"key": DATASET_TAG, "value": {"applyLimitPerUniqueValue": True}, "limit": 1}
        settings["tag_concurrency_limits"] = [*(settings.get("tag_concurrency_limits") or ()), one_each]
        settings["dequeue_interval_seconds"] = settings.get("dequeue_interval_seconds") or 1
        super().__init__(**settings)

    def submit_run(self, context: dg.SubmitRunContext) -> dg.DagsterRun:
        if name := dataset_of_run(context.dagster_run):  # a run launched from the UI has only its partition
            context.workspace.instance.add_run_tags(context.dagster_run.run_id, {DATASET_TAG: name})
        return super().submit_run(context)
