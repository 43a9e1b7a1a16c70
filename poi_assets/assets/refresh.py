"""Bringing a dataset up to date. Dagster and MLflow are imported only once there is work for them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from poi_assets.errors import DataChanged
from poi_assets.pipeline.build import build
from poi_assets.pipeline.cluster import on_cluster
from poi_assets.pipeline.graph import Node
from poi_assets.pipeline.plan import Plan, goal, targets_of
from poi_assets.store import current, fits, warehouse
from poi_assets.store.home import DatasetHome


class Watcher:
    """Is told how a run goes."""

    def planned(self, plan: Plan, nodes: list[Node]) -> None:
        pass

    @contextmanager
    def step(self, node: Node) -> Iterator[None]:
        yield


def bring_up(
    dataset: DatasetHome,
    targets: list[Node],
    watcher: Watcher | None = None,
    cluster: str | None = None,
    tags: dict[str, str] | None = None,
) -> int:
    """Materialize what is stale for the targets, and count it. Data added meanwhile is caught up with."""
    watcher, done = watcher or Watcher(), []
    marker = dataset.root / "running"  # left by a run that was cut short, whose records may still be open

    def starting(node: Node) -> AbstractContextManager[None]:
        done.append(node)
        return watcher.step(node)

    with dataset.lock("use", shared=True), dataset.lock("run"):
        while (nodes := (plan := Plan(dataset)).stale(targets)) or marker.exists():
            marker.touch()
            watcher.planned(plan, nodes)
            building = on_cluster(cluster, plan, nodes) if cluster else nullcontext(build)
            with suppress(DataChanged), building as builder:
                from poi_assets.assets.runner import materialize  # workers compute during this import

                materialize(plan, nodes, starting, builder, tags)
            marker.unlink()
            if warehouse.facts(dataset).fingerprint == plan.facts.fingerprint:
                break
    return len(done)


def refresh(
    dataset: DatasetHome,
    experiment: str | None = None,
    watcher: Watcher | None = None,
    cluster: str | None = None,
    tags: dict[str, str] | None = None,
) -> int:
    """Run an experiment, by default the serving one, and count the partitions that were stale."""
    targets = targets_of(dataset, experiment)
    done = bring_up(dataset, goal(dataset, targets), watcher, cluster, tags)
    if targets.experiment.name == current.serving_experiment(dataset):
        current.failure_file(dataset).unlink(missing_ok=True)
        if fits.published(dataset) is None and fits.versions(dataset):
            from poi_assets.pipeline.registry import follow_alias

            follow_alias(dataset)
            done += bring_up(dataset, goal(dataset, targets), watcher, cluster, tags)
        if fits.erasure_marker(dataset).exists():
            from poi_assets.pipeline.housekeeping import purge

            purge(dataset)
    return done
