"""Assets, partitions and partition mappings, derived from the planner's nodes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable

import dagster as dg

from poi_assets.assets.instance import DATASETS
from poi_assets.assets.step import Events
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.stage import catalog

warnings.filterwarnings("ignore", ".*PartitionMapping", dg.BetaWarning)

Execute = Callable[[dg.AssetExecutionContext, str, Node], Events]
"""Materializes a node for the named dataset."""


def dimension(node: Node) -> str | None:
    """What partitions the node's asset, besides the dataset."""
    if node.settings:
        return "setting"
    return None if node.key == node.stage.asset else "experiment"


def partition_key(dataset: str, node: Node) -> str:
    second = dimension(node)
    return dg.MultiPartitionKey({"dataset": dataset, second: node.key}) if second else dataset


def _mapping(edges: list[tuple[Node, Node]]) -> dg.PartitionMapping:
    upper, lower = map(dimension, edges[0])
    if not (upper and lower):
        return (
            dg.MultiToSingleDimensionPartitionMapping("dataset")
            if upper or lower
            else dg.IdentityPartitionMapping()
        )
    below = defaultdict(set)
    for upstream, node in edges:
        below[upstream.key].add(node.key)
    return dg.MultiPartitionMapping(
        {
            "dataset": dg.DimensionPartitionMapping("dataset", dg.IdentityPartitionMapping()),
            upper: dg.DimensionPartitionMapping(lower, dg.StaticPartitionMapping(below)),
        }
    )


def _asset(name: str, nodes: dict[str, Node], execute: Execute, linked: bool) -> dg.AssetsDefinition:
    stages = [stage for stage in catalog().stages.values() if stage.asset == name]
    second = dimension(next(iter(nodes.values())))
    partitions: dg.PartitionsDefinition = DATASETS
    if second:
        keys = dg.StaticPartitionsDefinition(sorted(nodes))
        partitions = dg.MultiPartitionsDefinition({"dataset": DATASETS, second: keys})
    edges = defaultdict(list)
    for node in nodes.values() if linked else ():
        for upstream in node.upstream:
            edges[upstream.stage.asset].append((upstream, node))
    checks = {check.__name__: check for stage in stages for check in (*stage.checks, *stage.alerts)}
    blocking = {check for stage in stages for check in stage.checks}
    spec = dg.AssetSpec(
        name,
        deps=[dg.AssetDep(upstream, partition_mapping=_mapping(pairs)) for upstream, pairs in edges.items()],
        description=" ".join((stage.function.__doc__ or "").strip() for stage in stages),
        group_name=stages[0].group,
        partitions_def=partitions,
        skippable=True,
    )
    check_specs = [
        dg.AssetCheckSpec(key, asset=name, description=check.__doc__, blocking=check in blocking)
        for key, check in checks.items()
    ]

    # Subsetting lets a partition leave out the checks of other stages, and a skipped one all of them.
    @dg.multi_asset(name=name, specs=[spec], check_specs=check_specs, can_subset=True)
    def asset(context: dg.AssetExecutionContext):  # noqa: ANN202 - Dagster would take it for the output's type
        key = context.partition_key
        if isinstance(key, dg.MultiPartitionKey) and second:
            yield from execute(
                context, key.keys_by_dimension["dataset"], nodes[key.keys_by_dimension[second]]
            )
        else:
            yield from execute(context, key, nodes[name])

    return asset


def build_assets(
    nodes: Iterable[Node], execute: Execute, linked: bool = True
) -> dict[str, dg.AssetsDefinition]:
    """An asset for each that the nodes belong to. Linked assets need all their upstream nodes to be given."""
    grouped: dict[str, dict[str, Node]] = defaultdict(dict)
    for node in nodes:
        grouped[node.stage.asset][node.key] = node
    return {name: _asset(name, members, execute, linked) for name, members in grouped.items()}
