"""Bringing a dataset up to date. Dagster and MLflow are imported only once there is work for them."""

import logging
from contextlib import suppress
from pathlib import Path

from poi_assets.errors import DataChanged, MlflowUnavailable, UserError
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
from poi_assets.pipeline.running.build import Watcher, build
from poi_assets.pipeline.running.cluster import builder
from poi_assets.pipeline.upkeep import erasure, inbox
from poi_assets.store import artifacts, current, fits, warehouse
from poi_assets.store.home import DatasetHome


def bring_up(
    dataset: DatasetHome,
    targets: list[Node],
    watcher: Watcher | None = None,
    cluster: str | None = None,
    tags: dict[str, str] | None = None,
) -> int:
    """Materialize what is stale for the targets, and count it. Data added meanwhile is caught up with."""
    watcher, done = watcher or Watcher(), 0
    marker = dataset.root / "running"  # left by a run that was cut short, whose records may still be open
    with dataset.lock("use", shared=True), dataset.lock("run"):
        while (nodes := (plan := Plan(dataset)).stale(targets)) or marker.exists():
            marker.touch()
            watcher.planned(plan, nodes)
            with suppress(DataChanged), builder(cluster, plan, nodes) as building:
                from poi_assets.assets.runner import Work, materialize  # workers compute during this import

                materialize(Work(plan, nodes, building, watcher), tags)
                done += len(nodes)
            marker.unlink()
            if warehouse.facts(dataset).fingerprint == plan.facts.fingerprint:
                break
    return done


def _tell_mlflow(dataset: DatasetHome, tags: dict[str, str] | None) -> None:
    """Catch up on an erasure or a rollback, which the home carries out without waiting for MLflow."""
    from poi_assets.pipeline.mlflow import registry
    from poi_assets.pipeline.upkeep import housekeeping

    if fits.mlflow_erasure_marker(dataset).exists():
        housekeeping.purge_mlflow(dataset)
    unrecorded = []
    with suppress(UserError):  # the next run reports a broken experiment
        unrecorded = Plan(dataset).unrecorded(goal(dataset, targets_of(dataset)))
    if unrecorded:
        bring_up(dataset, unrecorded, tags=tags)
    registry.announce(dataset)
    registry.follow_alias(dataset)


def recover(
    dataset: DatasetHome, watcher: Watcher | None = None, tags: dict[str, str] | None = None
) -> list[Path]:
    """Finish what earlier commands left undone. If that is an erasure, give the imported files."""
    restored = fits.restore(dataset)
    try:
        return erasure.finish(dataset, watcher or Watcher())
    finally:
        if (restored or fits.owes_mlflow(dataset)) and not fits.erasure_marker(dataset).exists():
            try:
                _tell_mlflow(dataset, tags)
            except MlflowUnavailable as problem:
                logging.getLogger(__name__).warning(
                    "%s It is brought up to date by the next `poi run` or `poi gc` that reaches it.", problem
                )


def refresh(
    dataset: DatasetHome,
    experiment: str | None = None,
    watcher: Watcher | None = None,
    cluster: str | None = None,
    tags: dict[str, str] | None = None,
) -> int:
    """Run an experiment, by default the serving one, and count the partitions that were stale."""
    recover(dataset, watcher, tags)
    targets = targets_of(dataset, experiment)
    if serving := targets.experiment.name == current.serving_experiment(dataset):
        inbox.take_events(dataset)
    done = bring_up(dataset, goal(dataset, targets), watcher, cluster, tags)
    if serving:
        current.failure_file(dataset).unlink(missing_ok=True)
    return done


def switch(
    dataset: DatasetHome, experiment: str, watcher: Watcher, cluster: str | None = None
) -> tuple[int, str | None]:
    """Fit an experiment, and serve it from now on if its model is accepted.

    A model that is refused is an error. Gives the count of stale partitions, and the reason if the data
    supports no model, since a skipped step fails no run.
    """
    node, done = targets_of(dataset, experiment).published, 0
    with dataset.lock("use", shared=True):
        while (plan := Plan(dataset)).stale(node.upstream):
            done += bring_up(dataset, node.upstream, watcher, cluster)
        refusal = skipped = build(plan, node).get("skipped")
        if not skipped and not (decision := artifacts.load(plan.folder(node))).accepted:
            refusal = decision.reason
    if refusal:
        current.note_failure(dataset, message := f"{experiment} was not published: {refusal}.")
        message += f" The serving experiment is still {current.serving_experiment(dataset)}."
        if not skipped:
            raise UserError(message)
        return done, message
    current.serve_experiment(dataset, experiment)
    return done + refresh(dataset, experiment, watcher, cluster), None
