"""Doing what Dagster's daemon and UI do, in this process."""

from contextlib import contextmanager

import dagster as dg
from dagster._core.remote_origin import (
    InProcessCodeLocationOrigin,
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster_graphql.test.utils import execute_dagster_graphql

from poi_assets.assets.definitions import build_definitions
from poi_assets.assets.instance import open_instance
from poi_assets.assets.partitions import Lineage
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.store.home import Home

ORIGIN = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "all"), "refresh")
ASSETS = "{ assetNodes { assetKey { path } isMaterializable partitionKeys } }"
STATUS = """query($path: [String!]!) {
  assetNodeOrError(assetKey: {path: $path}) { ... on AssetNode { staleStatusByPartition } }
}"""


def requests(definitions, instance, name):
    """What one tick of a schedule or a sensor asks for."""
    if name.startswith("nightly"):
        context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
        return definitions.resolve_schedule_def(name).evaluate_tick(context).run_requests
    context = dg.build_sensor_context(instance, definitions=definitions, resources=definitions.resources)
    return definitions.resolve_sensor_def(name).evaluate_tick(context).run_requests


def execute(definitions, instance, request):
    return definitions.resolve_job_def("refresh").execute_in_process(
        request.run_config,
        instance,
        request.partition_key,
        raise_on_error=False,
        asset_selection=request.asset_selection,
        tags=request.tags,
    )


def launch(home, asset, key, **options):
    """The Materialize button."""
    job = build_definitions(home).resolve_implicit_global_asset_job_def()
    with open_instance(home) as instance:
        return job.execute_in_process(
            None, instance, key, raise_on_error=False, asset_selection=[dg.AssetKey(asset)], **options
        )


def check_results(instance, asset):
    """The latest result of each check of an asset, by its name and partition."""
    definitions, found = build_definitions(Home.locate()), {}
    for key in sorted(definitions.resolve_asset_graph().get(dg.AssetKey(asset)).check_keys):
        for record in reversed(instance.event_log_storage.get_asset_check_execution_history(key, 100)):
            if record.status.value != "PLANNED":
                found[key.name, record.partition] = record.evaluation
    return found


def definitions():
    return build_definitions(Home.locate())


@contextmanager
def webserver(instance):
    """Gives a function that asks Dagster's GraphQL API, on the definitions as they are now."""
    origin = LoadableTargetOrigin(python_file=__file__, attribute="definitions")
    target = InProcessWorkspaceLoadTarget(InProcessCodeLocationOrigin(origin))
    with WorkspaceProcessContext(instance, target) as workspace:
        yield (
            lambda query, **values: (
                execute_dagster_graphql(workspace.create_request_context(), query, values).data
            )
        )


def dagster_status(ask):
    """FRESH, STALE or MISSING, by asset and partition key."""
    found = {}
    for node in ask(ASSETS)["assetNodes"]:
        if node["isMaterializable"]:
            [asset] = path = node["assetKey"]["path"]
            statuses = ask(STATUS, path=path)["assetNodeOrError"]["staleStatusByPartition"]
            found |= dict(zip(((asset, key) for key in node["partitionKeys"]), statuses, strict=True))
    return found


def disagreements(home, shown):
    """The fresh partitions that Dagster does not show as fresh, and the first stale ones that it does."""
    lineage = Lineage(home)
    assert set(shown) == set(lineage.nodes)
    wrong = []
    for name in home.names():
        plan = Plan(home.dataset(name))
        for partition, node in lineage.of_dataset(name).items():
            stale = bool(plan.why_stale(node))
            if (not stale or not plan.stale(node.upstream)) and stale == (shown[partition] == "FRESH"):
                wrong.append((partition, shown[partition]))
    return wrong
