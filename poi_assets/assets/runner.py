"""Materializing stale partitions in this process, one Dagster run each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from poi_assets.assets.factory import build_assets, partition_key
from poi_assets.assets.instance import claim, close_abandoned, list_datasets, open_instance
from poi_assets.assets.signals import watching_signals
from poi_assets.assets.step import Events, step
from poi_assets.errors import UserError
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.running.build import Builder

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except dg.Failure as failure:
        raise UserError(f"Stopped: {failure.description}") from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


def materialize(
    plan: Plan,
    nodes: list[Node],
    starting: Callable[[Node], Any],
    build: Builder,
    tags: dict[str, str] | None,
) -> None:
    """Materialize the nodes in order. `starting` gives a context manager to wrap each in."""
    dataset = plan.dataset
    with watching_signals() as stop_if_asked, open_instance(dataset.home) as instance:
        close_abandoned(instance, dataset)
        list_datasets(instance, dataset.home)

        def execute(context: dg.AssetExecutionContext, _: str, node: Node) -> Events:
            return step(context, plan, node, build)

        # One run cannot mix partition definitions, so each asset has a job of its own.
        jobs = {
            name: dg.Definitions(
                [asset], jobs=[dg.define_asset_job(f"make_{name}", [asset])]
            ).resolve_job_def(f"make_{name}")
            for name, asset in build_assets(nodes, execute, linked=False).items()
        }
        for node in nodes:
            stop_if_asked()
            with starting(node), _plain_errors():
                jobs[node.stage.asset].execute_in_process(
                    QUIET, instance, partition_key(dataset.name, node), tags=claim(dataset) | (tags or {})
                )
