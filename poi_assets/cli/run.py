"""Commands that fit models."""

from typing import Annotated

import typer

import poi_assets
from poi_assets.cli.output import say

Name = Annotated[str, typer.Argument(metavar="NAME", help="The dataset.")]


def run(
    name: Name,
    experiment: Annotated[
        str | None, typer.Option(help="By default, the dataset's serving experiment.")
    ] = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Serve it from now on, if its model is accepted.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what is stale, and do nothing.")] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to compute on.")
    ] = None,
) -> None:
    """Fit, evaluate and publish: everything that is stale, and nothing else."""
    dataset = poi_assets.open(name)
    if dry_run:
        for partition, why in (stale := dataset.stale(experiment, publish=publish).rows()):
            print(f"{partition}  ({why})")
        say(f"{len(stale)} partitions would be materialized." if stale else "Everything is up to date.")
        return
    done = dataset.run(experiment, publish=publish, cluster=cluster)
    if done.serving:
        say(f"Serving {done.serving}, version {done.version}. Try `poi recommend {name} --user USER`.")
    option = "" if done.serving else f" --experiment {done.experiment}"
    say(f"For the results: `poi leaderboard {name}{option}` or `poi report {name}{option}`.")


def tune(
    name: Name,
    model: Annotated[str, typer.Option(metavar="M", help="The model whose settings are searched.")],
    trials: Annotated[
        int, typer.Option(min=1, max=10_000, help="In all, counting those of earlier calls.")
    ] = 20,
) -> None:
    """Search a model's settings on validation data, and write the best as an experiment."""
    if file := poi_assets.open(name).tune(model, trials).file:
        print(file)
        say(f"To serve it: `poi run {name} --experiment {file.stem} --publish`.")


def rollback(
    name: Name,
    version: Annotated[int | None, typer.Option(metavar="N", help="By default, the one before.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Serve what the last run chose again.")] = False,
) -> None:
    """Serve an earlier version, until the next new fit. It moves the `champion` alias."""
    poi_assets.open(name).rollback(version, clear=clear)


COMMANDS = [run, tune, rollback]
