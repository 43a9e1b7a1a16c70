"""Commands that fit models."""

from typing import Annotated, Any

import typer

from poi_assets.cli.output import say
from poi_assets.store.home import DatasetHome, Home

Name = Annotated[str, typer.Argument(metavar="NAME", help="The dataset.")]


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
        bool, typer.Option("--publish", help="Make it the serving experiment from now on.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what is stale, and do nothing.")] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to compute on.")
    ] = None,
) -> None:
    """Fit, evaluate and publish: everything that is stale, and nothing else."""
    dataset = Home.locate().dataset(name)

    from poi_assets.pipeline.experiment import load_all
    from poi_assets.pipeline.plan import Plan, goal, targets_of
    from poi_assets.store import current, fits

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
        current.serve_experiment(dataset, experiment)
    done = run_experiment(dataset, experiment, cluster)
    say(f"Materialized {done} partitions." if done else "Everything is up to date: nothing to do.")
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
    dataset = Home.locate().dataset(name)

    from poi_assets.assets.refresh import bring_up
    from poi_assets.cli.bars import bars
    from poi_assets.cli.watch import Steps
    from poi_assets.pipeline.tuning import Search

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
        best = search.run(trials, finished)
    file = search.write(best.params)
    say(f"Best on validation data, with {best.value:.4f}: {shown(best.params)}")
    print(file)
    say(f"To serve it: `poi run {name} --experiment {file.stem} --publish`.")


COMMANDS = [run, tune]
