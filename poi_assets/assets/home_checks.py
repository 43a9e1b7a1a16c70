"""The home folder as an asset, whose checks show the files in it that nothing can use."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from poi_assets.assets.internals import check_target
from poi_assets.pipeline.upkeep import problems
from poi_assets.store.home import Home

HOME_FOLDER = dg.AssetSpec(
    "home_folder", description="The `experiments` and `inbox` folders of $POI_HOME.", group_name="data"
)
CHECKS: dict[str, Callable[[Home], list[str]]] = {
    "experiment_files_are_valid": problems.broken_experiments,
    "inbox_files_have_a_dataset": problems.misplaced_files,
}


def _result(home: Home, name: str) -> dict[str, Any]:
    found = CHECKS[name](home)
    return {"check_name": name, "passed": not found, "description": "\n\n".join(found) or "passed"}


def home_check(home: Home, name: str) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=HOME_FOLDER.key, name=name, description=CHECKS[name].__doc__)
    def check() -> dg.AssetCheckResult:
        return dg.AssetCheckResult(**_result(home, name))

    return check


def report_home(instance: dg.DagsterInstance, home: Home) -> None:
    """Report the checks' results, if they are not the latest already."""
    results = [_result(home, name) for name in CHECKS]
    shown = {result["check_name"]: dg.MetadataValue.text(result["description"]) for result in results}
    last = instance.fetch_materializations(HOME_FOLDER.key, 1).records
    if [one.asset_materialization.metadata for one in last if one.asset_materialization] != [shown]:
        instance.report_runless_asset_event(dg.AssetMaterialization(HOME_FOLDER.key, metadata=shown))
        target = check_target(instance.fetch_materializations(HOME_FOLDER.key, 1).records[0])
        for result in results:
            event = dg.AssetCheckEvaluation(HOME_FOLDER.key, target_materialization_data=target, **result)
            instance.report_runless_asset_event(event)
