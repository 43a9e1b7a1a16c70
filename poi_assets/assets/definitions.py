"""Every asset, job, schedule and sensor of one home folder."""

import logging
from functools import partial

import dagster as dg

from poi_assets.assets import automation
from poi_assets.assets.factory import build_assets
from poi_assets.assets.instance import claim
from poi_assets.assets.refresh import bring_up, recover
from poi_assets.assets.step import Events, step
from poi_assets.operations import operations
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.planning.graph import Node, in_order
from poi_assets.pipeline.planning.plan import Plan, targets_of
from poi_assets.pipeline.planning.targets import Targets
from poi_assets.pipeline.running.build import build
from poi_assets.store.home import Home


def _execute(home: Home, context: dg.AssetExecutionContext, name: str, node: Node) -> Events:
    """A partition launched from the UI. Anything stale upstream of it is materialized first."""
    dataset = home.dataset(name)
    context.instance.add_run_tags(context.run.run_id, claim(dataset))
    recover(dataset)
    if node.stage.group == "serving":  # these follow the dataset's own serving experiment
        node = next(own for own in in_order(targets_of(dataset).nodes(serving=True)) if own.name == node.name)
    with dataset.lock("use", shared=True):
        while (plan := Plan(dataset)).stale(node.upstream):
            bring_up(dataset, node.upstream)
        yield from step(context, plan, node, build)


def build_definitions(home: Home) -> dg.Definitions:
    experiments, broken = experiment.load_all(home)
    for problem in broken.values():
        logging.getLogger(__name__).warning("Left out: %s", problem)
    serving = automation.serving_experiments(home)
    nodes: list[Node] = []
    for targets in map(Targets, experiments):
        served = targets.experiment.name in serving
        nodes += (
            [*targets.full_fits.nodes, targets.recommendations] if served else targets.nodes(serving=False)
        )
    settings = operations()
    jobs = automation.jobs(home, settings)
    return dg.Definitions(
        assets=list(build_assets(in_order(nodes), partial(_execute, home)).values()),
        jobs=list(jobs.values()),
        schedules=automation.schedules(home, settings, jobs),
        sensors=automation.sensors(home, jobs, broken),
        executor=dg.in_process_executor,
    )
