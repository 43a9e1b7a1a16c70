"""The planner's nodes as Dagster's partitions: their keys, their parents, and their assets' code versions."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from poi_assets.pipeline.planning.code import code_hash
from poi_assets.pipeline.planning.graph import Node, digest, in_order
from poi_assets.pipeline.planning.requested import Requested
from poi_assets.pipeline.planning.stage import Stage, catalog
from poi_assets.pipeline.upkeep import inbox
from poi_assets.store.home import DatasetHome, Home

WAREHOUSE, EXPERIMENT_FILE = "warehouse", "experiment_file"
"""The external assets, which change outside Dagster."""
LAST_ASSET = "recommendations"


class Partition(NamedTuple):
    asset: str
    key: str

    def __str__(self) -> str:
        return f"{self.asset} {self.key}"


def partition_key(dataset: str, node: Node) -> str:
    """Such as `nyc tlpmf 3fa2c81e k30 d10 g0.5 train`. The hash is in the middle, which the UI cuts out."""
    if not node.settings:
        return dataset if node.key == node.stage.asset else f"{dataset} {node.key}"
    part, *words, settings_hash = node.key.split("_")
    kind = len(node.kind.split("_")) if node.kind else 0
    words = [dataset, "_".join(words[:kind]), settings_hash, *words[kind:], part.removeprefix("standard.")]
    return " ".join(filter(None, words))


def dataset_of(key: str) -> str:
    return key.partition(" ")[0]


def partition_of(dataset: str, node: Node) -> Partition:
    return Partition(node.stage.asset, partition_key(dataset, node))


def parents_of(dataset: str, node: Node) -> list[Partition]:
    """What the lineage shows. It leaves out an input that another input already depends on."""
    if node.stage.asset == "raw_checkins":
        return [Partition(WAREHOUSE, dataset)]
    if node.stage.asset == "published_model":  # it also reads every model's `full` fit
        return [partition_of(dataset, one) for one in (node.upstream[0], node.arguments["full_fits"].after)]
    implied = {one.name for one in in_order(above for parent in node.upstream for above in parent.upstream)}
    found = [partition_of(dataset, parent) for parent in node.upstream if parent.name not in implied]
    if node.stage.asset == "evaluation_report":
        found.append(Partition(EXPERIMENT_FILE, partition_key(dataset, node)))
    return found


def stages_of(asset: str) -> list[Stage]:
    return [stage for stage in catalog().stages.values() if stage.asset == asset]


@cache
def code_version(asset: str) -> str:
    return digest(sorted({code_hash(stage.function.__module__) for stage in stages_of(asset)}))[:12]


def dataset_names(home: Home) -> list[str]:
    """Those that were added, and those whose first files wait in the inbox."""
    added = home.names()
    waiting = (name for name in inbox.names(home) if name not in added and inbox.waiting(home.slot(name)))
    return sorted([*added, *waiting])


class Lineage:
    """Every partition that someone has asked for, upstream first."""

    def __init__(self, home: Home) -> None:
        self.nodes: dict[Partition, Node] = {}
        self.parents: dict[Partition, list[Partition]] = {}
        self.parent_assets: dict[str, set[str]] = defaultdict(set)
        self.members: dict[Partition, set[str]] = defaultdict(set)
        """The experiments that each belongs to."""
        self.datasets = dataset_names(home)
        self._requested = Requested(home)
        for name in self.datasets:
            self.add(home.slot(name))

    def add(self, dataset: DatasetHome, nodes: Iterable[Node] = ()) -> None:
        """Add a dataset's experiments, and these nodes even if no experiment has asked for them yet."""
        nodes = in_order(nodes)
        first_run = next((node.key for node in nodes if node.stage.asset == "evaluation_report"), None)
        experiments = self._requested.on(dataset, first_run)
        for name, own in experiments.items():
            for node in own:
                self.members[partition_of(dataset.name, node)].add(name)
        # Where the serving experiment is broken, a refresh still needs a partition, to fail with the cause.
        placeholder = Node(LAST_ASSET, LAST_ASSET, {})
        for node in (*(node for own in experiments.values() for node in own), *nodes, placeholder):
            if (partition := partition_of(dataset.name, node)) not in self.nodes:
                self.nodes[partition] = node
                self.parents[partition] = parents_of(dataset.name, node)
                self.parent_assets[partition.asset] |= {parent.asset for parent in self.parents[partition]}

    def of_dataset(self, dataset: str) -> dict[Partition, Node]:
        return {one: node for one, node in self.nodes.items() if dataset_of(one.key) == dataset}

    def keys(self) -> dict[str, list[str]]:
        """Each asset's partition keys, those of the external assets included."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for partition, parents in self.parents.items():
            for asset, key in (*parents, partition):
                found[asset][key] = None
        return {asset: list(keys) for asset, keys in found.items()}
