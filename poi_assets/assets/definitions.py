"""Every asset, job, schedule and sensor of one home folder."""

import dagster as dg

from poi_assets.assets import automation
from poi_assets.assets.factory import build_assets, refresh_job
from poi_assets.assets.home_checks import CHECKS, HOME_FOLDER, home_check
from poi_assets.assets.partitions import Lineage
from poi_assets.assets.resources import resources
from poi_assets.store.home import Home


def build_definitions(home: Home) -> dg.Definitions:
    loaded = automation.signature(home)  # first, so that a change while the rest loads is noticed
    lineage = Lineage(home)
    assets = build_assets(lineage)
    refresh = refresh_job(home, assets)
    return dg.Definitions(
        assets=[*assets, HOME_FOLDER],
        asset_checks=[home_check(home, name) for name in CHECKS],
        jobs=[refresh, automation.gc_job],
        schedules=automation.schedules(home, lineage, refresh),
        sensors=automation.sensors(home, lineage, refresh, loaded),
        resources=resources(home),
        executor=dg.in_process_executor,
    )
