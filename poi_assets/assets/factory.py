"""The assets, with their partitions, partition mappings and checks, derived from the lineage."""

import warnings
from collections import defaultdict

import dagster as dg

from poi_assets.assets import internals
from poi_assets.assets.checks import checks_of
from poi_assets.assets.partitions import (
    EXPERIMENT_FILE,
    LAST_ASSET,
    WAREHOUSE,
    Lineage,
    code_version,
    stages_of,
)
from poi_assets.assets.resources import ClusterResource, HomeResource, MlflowResource, resources
from poi_assets.assets.step import REFRESH_JOB, Step, Work
from poi_assets.store.home import Home

warnings.filterwarnings("ignore", ".*partitions_def on an AssetCheckSpec", dg.PreviewWarning)

EXTERNAL = {
    WAREHOUSE: "The dataset's imports. `poi add`, the inbox and remembered queries add to them.",
    EXPERIMENT_FILE: "The models, splits and settings that an experiment compares on the dataset.",
}


def _deps(lineage: Lineage, name: str) -> list[dg.AssetDep]:
    children: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for partition in (one for one in lineage.parents if one.asset == name):
        for parent in lineage.parents[partition]:
            children[parent.asset][parent.key].add(partition.key)
    return [
        dg.AssetDep(parent, partition_mapping=dg.StaticPartitionMapping(dict(mapping)))
        for parent, mapping in children.items()
    ]


def _asset(lineage: Lineage, name: str, keys: list[str], work: Work | None) -> dg.AssetsDefinition:
    stages, partitions = stages_of(name), dg.StaticPartitionsDefinition(keys)
    spec = dg.AssetSpec(
        name,
        deps=_deps(lineage, name),
        description=" ".join((stage.function.__doc__ or "").strip() for stage in stages),
        group_name=stages[0].group,
        code_version=code_version(name),
        partitions_def=partitions,
        skippable=True,
    )
    check_specs = [
        dg.AssetCheckSpec(key, asset=name, partitions_def=partitions, **check._asdict())
        for key, check in checks_of(name).items()
    ]

    # Subsetting lets the checks be executed without the asset.
    @dg.multi_asset(name=name, specs=[spec], check_specs=check_specs, can_subset=True)
    def asset(  # noqa: ANN202 - Dagster would take it for the output's type
        context: dg.AssetExecutionContext,
        home: HomeResource,
        mlflow: MlflowResource,
        cluster: ClusterResource,
    ):
        step = Step(context, lineage, home, mlflow, cluster)
        yield from step.materialize(work) if work else step.launched(name)

    return asset


def build_assets(lineage: Lineage, work: Work | None = None) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    """`work` is what a command has planned, if it is the command that runs them."""
    assets = lineage.keys()
    assets.setdefault(LAST_ASSET, [])  # the schedules need it, also in an empty home
    return [
        dg.AssetSpec(
            name,
            description=EXTERNAL[name],
            group_name="data",
            partitions_def=dg.StaticPartitionsDefinition(keys),
        )
        if name in EXTERNAL
        else _asset(lineage, name, keys, work)
        for name, keys in assets.items()
    ]


def refresh_job(home: Home, assets: list[dg.AssetsDefinition | dg.AssetSpec]) -> dg.JobDefinition:
    description = (
        "Materializes a partition after everything stale upstream of it. "
        f"For `{LAST_ASSET}`, it first appends the dataset's new inbox files and what its queries give."
    )
    return internals.job_of_all(REFRESH_JOB, description, dg.Definitions(assets, resources=resources(home)))
