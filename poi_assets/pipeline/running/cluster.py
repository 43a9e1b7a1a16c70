"""Building nodes on a Dask cluster that shares the home folder. Workers only compute."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from poi_assets.errors import UserError
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.running.build import Builder, build
from poi_assets.store.home import DatasetHome
from poi_assets.store.warehouse import Facts

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


class Job:
    """One node to build. Dask passes an object along without searching it for tasks."""

    def __init__(self, dataset: DatasetHome, facts: Facts, node: Node, fingerprint: str) -> None:
        self.dataset, self.facts, self.node, self.fingerprint = dataset, facts, node, fingerprint

    def __call__(self, *upstream: None) -> None:
        plan = Plan(self.dataset, self.facts)
        if not self.dataset.warehouse.exists():
            raise UserError(f"A Dask worker cannot see {self.dataset.root}. Share the home folder with it.")
        if plan.fingerprint(self.node) != self.fingerprint:
            raise UserError("A Dask worker has another version of poi-assets. Install the same one on each.")
        with self.dataset.lock("use", shared=True):  # the coordinator may have been killed
            build(plan, self.node)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError("A cluster needs Dask. Install poi-assets with its `dask` extra.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from None


@contextmanager
def builder(address: str | None, plan: Plan, nodes: list[Node]) -> Iterator[Builder]:
    """Start every node short of publishing on the cluster, and give a `build` that waits for its result.

    Without an address, it is the plain `build`.
    """
    if not address:
        yield build
        return
    with _connect(address) as client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise UserError(f"The Dask scheduler at {address} has no workers.") from None
        futures: dict[tuple[str, str], Any] = {}
        for position, node in enumerate(nodes):
            if node.stage.group != "serving":
                job = Job(plan.dataset, plan.facts, node, plan.fingerprint(node))
                after = [futures[needed.name] for needed in node.upstream if needed.name in futures]
                futures[node.name] = client.submit(job, *after, pure=False, priority=-position)

        def collect(plan: Plan, node: Node) -> dict[str, Any]:
            if node.name in futures:
                futures[node.name].result()
            return build(plan, node)

        yield collect
