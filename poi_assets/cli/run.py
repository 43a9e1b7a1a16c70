"""Commands that fit models."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from poi_assets.cli.output import say
from poi_assets.errors import UserError
from poi_assets.store.home import DatasetHome, Home

Name = Annotated[str, typer.Argument(metavar="NAME", help="The dataset.")]


def recovered(name: str) -> DatasetHome:
    """A dataset, once what earlier commands left undone is finished: above all, an erasure."""
    dataset = Home.locate().dataset(name)

    from poi_assets.assets.refresh import recover
    from poi_assets.cli.watch import Steps

    recover(dataset, Steps())
    return dataset


@contextmanager
def recovering_after(name: str) -> Iterator[None]:
    """For `poi add`. It recovers after the import, which may be replacing a damaged warehouse."""
    from poi_assets.pipeline.upkeep import erasure, inbox

    erasure.keep_pending(Home.locate().slot(name))
    yield
    inbox.make_folders(recovered(name))


def run_experiment(dataset: DatasetHome, experiment: str | None, cluster: str | None = None) -> int:
    """Refresh an experiment with its progress shown. A failed check ends the command with its reason."""
    from poi_assets.assets.refresh import refresh
    from poi_assets.cli.watch import Steps

    return refresh(dataset, experiment, Steps(), cluster)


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
    dataset = Home.locate().dataset(name)

    from poi_assets.assets.refresh import switch
    from poi_assets.cli.watch import Steps
    from poi_assets.pipeline.experiments.experiment import load_all
    from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
    from poi_assets.pipeline.upkeep.integrity import check_warehouse
    from poi_assets.store import current, fits

    check_warehouse(dataset)
    if not dry_run:
        recovered(name)
    targets = targets_of(dataset, experiment)
    experiment = targets.experiment.name
    for problem in load_all(dataset.home, built_in=False)[1].values():
        say(f"Left out: {problem}")
    if dry_run:
        plan = Plan(dataset)
        stale = plan.stale(targets.nodes(serving=True) if publish else goal(dataset, targets))
        for node in stale:
            print(f"{node}  ({plan.why_stale(node)})")
        say(f"{len(stale)} partitions would be materialized." if stale else "Everything is up to date.")
        return
    if publish:
        done, refusal = switch(dataset, experiment, Steps(), cluster)
    else:
        done, refusal = run_experiment(dataset, experiment, cluster), None
    say(f"Materialized {done} partitions." if done else "Everything is up to date: nothing to do.")
    if refusal:
        say(refusal)
    serving = experiment == current.serving_experiment(dataset)
    if serving and (live := fits.published(dataset)):
        say(f"Serving {live.champion}, version {live.version}. Try `poi recommend {name} --user USER`.")
    option = "" if serving else f" --experiment {experiment}"
    say(f"For the results: `poi leaderboard {name}{option}` or `poi report {name}{option}`.")


def tune(
    name: Name,
    model: Annotated[str, typer.Option(metavar="M", help="The model whose settings are searched.")],
    trials: Annotated[
        int, typer.Option(min=1, max=10_000, help="In all, counting those of earlier calls.")
    ] = 20,
) -> None:
    """Search a model's settings on validation data, and write the best as an experiment."""
    dataset = recovered(name)

    from poi_assets.assets.refresh import bring_up
    from poi_assets.cli.bars import bars
    from poi_assets.cli.watch import Steps
    from poi_assets.pipeline.experiments.tuning import Search

    def shown(params: dict[str, Any]) -> str:
        return ", ".join(
            f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}"
            for key, value in params.items()
        )

    def finished(number: int, params: dict[str, Any], score: float | None) -> None:
        say(f"[{number}/{trials}] {'no score' if score is None else f'{score:.4f}'}  {shown(params)}")

    search = Search(dataset, model)
    bring_up(dataset, search.upstream, Steps())
    with bars(model):
        start, best = search.run(trials, finished)
    if best.number == start.number:
        say(f"Nothing beat the current settings, with {best.value:.4f} on validation data. Keep them.")
        return
    file = search.write(best.params)
    before = f", against {start.value:.4f} for the current settings" if start.value is not None else ""
    say(f"Best on validation data, with {best.value:.4f}{before}: {shown(best.params)}")
    print(file)
    say(f"To serve it: `poi run {name} --experiment {file.stem} --publish`.")


def rollback(
    name: Name,
    version: Annotated[int | None, typer.Option(metavar="N", help="By default, the one before.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Serve what the last run chose again.")] = False,
) -> None:
    """Serve an earlier version, until the next new fit. It moves the `champion` alias."""
    if clear and version is not None:
        raise UserError("Pass --version or --clear, not both.")
    dataset = recovered(name)

    from poi_assets.pipeline.publishing.rollback import roll_back
    from poi_assets.store import fits

    roll_back(dataset, version, clear)
    if live := fits.published(recovered(name)):
        say(f"Serving {live.champion}, version {live.version}, from {live.experiment}.")
    if fits.rolled_back(dataset):
        say(f"That holds until the next new fit, or `poi rollback {name} --clear`.")


COMMANDS = [run, tune, rollback]
