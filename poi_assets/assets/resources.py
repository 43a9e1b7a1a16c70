"""What the assets work with: the home folder, MLflow and, optionally, a Dask cluster."""

from contextlib import AbstractContextManager
from pathlib import Path

import dagster as dg

from poi_assets.assets.partitions import Lineage
from poi_assets.operations import operations
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.running.build import Builder
from poi_assets.pipeline.running.cluster import builder
from poi_assets.pipeline.running.record import recorded
from poi_assets.store.current import Pointer
from poi_assets.store.home import DatasetHome, Home


class HomeResource(dg.ConfigurableResource):
    """The folder that holds every dataset, artifact and experiment file: $POI_HOME."""

    root: str

    def slot(self, name: str) -> DatasetHome:
        return Home(Path(self.root)).slot(name)

    def dataset(self, name: str) -> DatasetHome:
        return Home(Path(self.root)).dataset(name)


class MlflowResource(dg.ConfigurableResource):
    """MLflow's runs and model registry: $MLFLOW_TRACKING_URI, or else SQLite in the home folder."""

    # The tracking address is no field, since Dagster shows fields and it may hold a login.

    def recorded(
        self, plan: Plan, node: Node, build: Builder, tags: dict[str, str]
    ) -> AbstractContextManager[Pointer]:
        return recorded(plan, node, build, tags)

    def mark_current(self, plan: Plan, lineage: Lineage) -> None:
        """Tag the runs of the fresh partitions as current, each with its experiments, and no others."""
        members = {
            pointer.mlflow_run: lineage.members[partition]
            for partition, node in lineage.of_dataset(plan.dataset.name).items()
            if (pointer := plan.fresh_pointer(node))
        }
        tracking.mark_current(plan.dataset, members)


class ClusterResource(dg.ConfigurableResource):
    """Where partitions are computed: on the Dask scheduler at $POI_CLUSTER, or else in the run's process."""

    address: str | None = None

    def builder(self, plan: Plan, nodes: list[Node]) -> AbstractContextManager[Builder]:
        return builder(self.address, plan, nodes)


def resources(home: Home) -> dict[str, dg.ConfigurableResource]:
    return {
        "home": HomeResource(root=str(home.root)),
        "mlflow": MlflowResource(),
        "cluster": ClusterResource(address=operations().cluster),
    }
