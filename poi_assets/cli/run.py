"""Commands that fit models."""

from typing import Annotated

import typer

from poi_assets.cli.output import say
from poi_assets.store.home import DatasetHome, Home

Name = Annotated[str, typer.Argument(help="The dataset.")]


def run_experiment(dataset: DatasetHome, experiment: str | None, cluster: str | None = None) -> int:
    """Refresh an experiment with its progress shown. A failed check ends the command with its reason."""
    from poi_assets.assets.refresh import refresh
    from poi_assets.cli.watch import Bars

    return refresh(dataset, experiment, Bars(), cluster)


def run(
    name: Name,
    experiment: Annotated[
        str | None, typer.Option(help="By default, the dataset's serving experiment.")
    ] = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Make it the serving experiment from now on.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what is stale, and do nothing.")] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to compute on.")
    ] = None,
) -> None:
    """Fit, evaluate and publish: everything that is stale, and nothing else."""
    dataset = Home.locate().dataset(name)

    from poi_assets.pipeline.plan import Plan, goal, targets_of
    from poi_assets.store import current, fits

    targets = targets_of(dataset, experiment)
    experiment = targets.experiment.name
    if dry_run:
        plan = Plan(dataset)
        stale = plan.stale(targets.nodes(serving=True) if publish else goal(dataset, targets))
        for node in stale:
            print(f"{node}  ({plan.why_stale(node)})")
        say(f"{len(stale)} partitions would be materialized." if stale else "Everything is up to date.")
        return
    if publish:
        current.serve_experiment(dataset, experiment)
    done = run_experiment(dataset, experiment, cluster)
    say(f"Materialized {done} partitions." if done else "Everything is up to date: nothing to do.")
    serving = experiment == current.serving_experiment(dataset)
    if serving and (live := fits.published(dataset)):
        say(f"Serving {live.champion}, version {live.version}. Try `poi recommend {name} --user USER`.")
    option = "" if serving else f" --experiment {experiment}"
    say(f"For the results: `poi leaderboard {name}{option}` or `poi report {name}{option}`.")


COMMANDS = [run]
