"""Running and tuning an experiment."""

from typing import Any

import polars as pl

from poi_assets.api.dataset import Dataset
from poi_assets.api.outcomes import Run, Tuning
from poi_assets.assets.refresh import bring_up, refresh, switch
from poi_assets.console.bars import bars
from poi_assets.console.output import say
from poi_assets.errors import UserError
from poi_assets.pipeline.experiments.experiment import load_all
from poi_assets.pipeline.planning.graph import Node
from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
from poi_assets.pipeline.planning.targets import Targets
from poi_assets.pipeline.running import failures
from poi_assets.pipeline.upkeep.integrity import check_warehouse
from poi_assets.store import current, fits

MAX_TRIALS = 10_000


def _targets(dataset: Dataset, experiment: str | None) -> Targets:
    targets = targets_of(dataset.folder, experiment)
    for problem in load_all(dataset.folder.home, built_in=False)[1].values():
        dataset.say(f"Left out: {problem}")
    return targets


def _goal(dataset: Dataset, targets: Targets, publish: bool) -> list[Node]:
    return targets.nodes(serving=True) if publish else goal(dataset.folder, targets)


def stale(dataset: Dataset, experiment: str | None, publish: bool) -> pl.DataFrame:
    check_warehouse(dataset.folder)
    plan, nodes = Plan(dataset.folder), _goal(dataset, _targets(dataset, experiment), publish)
    again = dict.fromkeys(map(str, failures.affected(plan, nodes)), "a plug-in failed")
    rows = again | {str(node): plan.why_stale(node) for node in plan.stale(nodes)}
    return pl.DataFrame(list(rows.items()), {"partition": pl.String, "why": pl.String}, orient="row")


def run(dataset: Dataset, experiment: str | None, publish: bool, cluster: str | None) -> Run:
    folder = dataset.folder
    check_warehouse(folder)
    dataset.recover()
    targets = _targets(dataset, experiment)
    name, nodes = targets.experiment.name, _goal(dataset, targets, publish)
    failures.retry(folder, nodes)
    if publish:
        done, refusal = switch(folder, name, dataset.watcher(), cluster)
    else:
        done, refusal = refresh(folder, name, dataset.watcher(), cluster), None
    dataset.say(f"Materialized {done} partitions." if done else "Everything is up to date: nothing to do.")
    problems = [f"Failed: {reason}." for reason in failures.reasons(Plan(folder), nodes)]
    problems += [refusal] if refusal else []
    for problem in problems:
        say(problem)
    live = fits.published(folder) if name == current.serving_experiment(folder) else None
    return Run(name, done, live.champion if live else None, live.version if live else None, problems)


def _in_words(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in settings.items()
    )


def tune(dataset: Dataset, model: str, trials: int) -> Tuning:
    from poi_assets.pipeline.experiments.tuning import Search  # it loads Optuna and MLflow

    def finished(number: int, settings: dict[str, Any], score: float | None) -> None:
        dataset.say(
            f"[{number}/{trials}] {'no score' if score is None else f'{score:.4f}'}  {_in_words(settings)}"
        )

    if not 1 <= trials <= MAX_TRIALS:
        raise UserError(f"trials is {trials}. Ask for 1 to {MAX_TRIALS:,}.")
    dataset.recover()
    search = Search.of(dataset.folder, model)
    bring_up(dataset.folder, search.upstream, dataset.watcher())
    with bars(model, dataset.quiet):
        tried, best = search.run(trials, finished)
    start, score, file = tried[0], best.values[0], None
    if best.number == start.number:
        dataset.say(f"Nothing beat the current settings, with {score:.4f} on validation data. Keep them.")
    else:
        file = search.write(best.params)
        before = f", against {start.value:.4f} for the current settings" if start.value is not None else ""
        dataset.say(f"Best on validation data, with {score:.4f}{before}: {_in_words(best.params)}")
    rows = [{"trial": i, "score": one.value} | search.settings(one.params) for i, one in enumerate(tried, 1)]
    return Tuning(search.settings(best.params), score, start.value, file, pl.DataFrame(rows, strict=False))
