"""All that we need of Dagster beyond its public API. tests/assets/test_status.py pins it."""

import threading
from collections.abc import Collection, Mapping
from typing import Any

import dagster as dg
from dagster._core.definitions import data_version
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.definitions.assets.job.asset_job import build_asset_job
from dagster._core.events import StepMaterializationData

DATA_VERSION_TAG = data_version.DATA_VERSION_TAG
MATERIALIZATION = dg.DagsterEventType.ASSET_MATERIALIZATION


def job_of_all(name: str, description: str, definitions: dg.Definitions) -> dg.JobDefinition:
    """A job of assets that are partitioned differently, which `define_asset_job` refuses.

    A run selects one of them. An asset lists a schedule only if it is in that schedule's job.
    """
    return build_asset_job(
        name,
        definitions.resolve_asset_graph(),
        allow_different_partitions_defs=True,
        resource_defs=definitions.resources,
        description=description,
        executor_def=dg.in_process_executor,
    )


def provenance_tags(code_version: str, inputs: Mapping[str, int]) -> dict[str, str]:
    """What Dagster decides staleness by. `inputs` has the id of the last event seen, by parent asset."""
    tags = {
        data_version.CODE_VERSION_TAG: code_version,
        data_version.DATA_VERSION_IS_USER_PROVIDED_TAG: "true",
    }
    for asset, seen in inputs.items():
        tags[data_version.get_input_event_pointer_tag(dg.AssetKey(asset))] = str(seen)
        # Of a partitioned parent, Dagster only asks whether this tag is there.
        tags[data_version.get_input_data_version_tag(dg.AssetKey(asset))] = str(seen)
    return tags


def provenance(tags: Mapping[str, str]) -> tuple[str | None, dict[str, int]]:
    """The reverse of `provenance_tags`."""
    if not (found := dg.DataProvenance.from_tags(tags)):
        return None, {}
    return found.code_version, {
        key.to_user_string(): seen or 0 for key, seen in found.input_storage_ids.items()
    }


def latest_records(
    instance: dg.DagsterInstance, asset: str, keys: Collection[str]
) -> list[dg.EventLogRecord]:
    """The last materialization of each of these partitions that has one."""
    ids = instance.get_latest_storage_id_by_partition(dg.AssetKey(asset), MATERIALIZATION, set(keys))
    chosen = dg.AssetRecordsFilter(dg.AssetKey(asset), storage_ids=list(ids.values()))
    return list(instance.fetch_materializations(chosen, len(ids)).records) if ids else []


def check_target(record: dg.EventLogRecord) -> Any:
    """Ties a check's result to a materialization. Without it, the UI shows the check as not executed."""
    return AssetCheckEvaluationTargetMaterializationData(
        storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
    )


def add_to_run(
    instance: dg.DagsterInstance, run_id: str, event: dg.AssetMaterialization | dg.AssetCheckEvaluation
) -> None:
    """Report an event as a finished run's, so that it links to the run and is deleted with it."""
    if not (run := instance.get_run_by_id(run_id)):
        instance.report_runless_asset_event(event)
        return
    kind, data = (
        (MATERIALIZATION, StepMaterializationData(event))
        if isinstance(event, dg.AssetMaterialization)
        else (dg.DagsterEventType.ASSET_CHECK_EVALUATION, event)
    )
    instance.report_dagster_event(dg.DagsterEvent(kind.value, run.job_name, event_specific_data=data), run_id)


def reload_definitions(context: dg.SensorEvaluationContext) -> None:
    if origin := context.code_location_origin:
        # From a thread, as the reload ends the very process that is answering the sensor's tick.
        threading.Thread(target=origin.reload_location, args=[context.instance], daemon=True).start()
