"""The stages' checks as Dagster's asset checks, with a result for each partition."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import dagster as dg

from poi_assets.assets.internals import check_target
from poi_assets.assets.partitions import Partition, stages_of
from poi_assets.data.health import data_age
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan

NOT_SKIPPED = "not_skipped"
SKIPS_UNREPORTED = ("raw_checkins", "live_accuracy")
"""The first is never skipped, and the second is whenever no check-in has arrived since the last fit."""


class Check(NamedTuple):
    description: str | None
    blocking: bool


def checks_of(asset: str) -> dict[str, Check]:
    found = {
        check.__name__: Check(check.__doc__, check in stage.checks)
        for stage in stages_of(asset)
        for check in (*stage.checks, *stage.alerts)
    }
    if asset not in SKIPS_UNREPORTED:
        found[NOT_SKIPPED] = Check("The data has what this step needs. If not, it is skipped.", False)
    return found


def evaluation(
    partition: Partition,
    name: str,
    problem: str | None,
    record: dg.EventLogRecord | None,
    passed: str = "passed",
) -> dg.AssetCheckEvaluation:
    blocking = checks_of(partition.asset)[name].blocking
    return dg.AssetCheckEvaluation(
        dg.AssetKey(partition.asset),
        name,
        passed=not problem,
        target_materialization_data=record and check_target(record),
        severity=dg.AssetCheckSeverity.ERROR if blocking else dg.AssetCheckSeverity.WARN,
        description=f"{partition.key}: {problem or passed}",
        partition=partition.key,
    )


def stored_results(plan: Plan, node: Node, about: dict[str, Any]) -> dict[str, str | None]:
    """Each check's problem, or None. An output that failed a blocking check was never stored."""
    if reason := about.get("skipped"):
        return {NOT_SKIPPED: f"skipped, as {reason}"}
    found = dict.fromkeys([NOT_SKIPPED, *(check.__name__ for check in node.stage.checks)]) | about["alerts"]
    if "data_is_recent" in found:  # the only result that changes while the output does not
        found["data_is_recent"] = data_age(plan.facts)
    return found


def evaluations(
    partition: Partition, results: dict[str, str | None], record: dg.EventLogRecord | None
) -> Iterator[dg.AssetCheckEvaluation]:
    """One for every check of the asset, also for those of its other stages."""
    for name in checks_of(partition.asset):
        passed = "passed" if name in results else "does not apply"
        yield evaluation(partition, name, results.get(name), record, passed)
