"""What an experiment is run for: its report, its full fits, and what gets served."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

from poi_assets.data.settings import PartName
from poi_assets.errors import Unsupported
from poi_assets.evaluation.study import Result, Study
from poi_assets.pipeline.experiments import external_scores
from poi_assets.pipeline.experiments.experiment import Experiment
from poi_assets.pipeline.planning.graph import (
    Input,
    Maybe,
    Node,
    Output,
    Resolver,
    Trial,
    evaluation_node,
    flattened,
    nodes_in,
    sections_of,
    variant,
)
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.store import fits
from poi_assets.store.artifacts import Recipe
from poi_assets.store.home import DatasetHome


class Outputs(Protocol):
    """One dataset's outputs, as a plan gives them."""

    dataset: DatasetHome

    def recipe(self, given: Input) -> Recipe: ...


Loader = Callable[[Recipe], Any]


class Scored(NamedTuple):
    trial: Trial
    part: PartName
    node: Node


@dataclass(frozen=True)
class StudyInput:
    """Evaluations, as a stage's `Study` parameter."""

    experiment: str
    scored: list[Scored]
    with_externals: bool

    @property
    def nodes(self) -> list[Node]:
        return [one.node for one in self.scored]

    def identity(self, outputs: Outputs) -> Any:
        own = [(one.trial.study, one.node.key, outputs.recipe(Output(one.node))) for one in self.scored]
        return self.experiment, own, self.with_externals and external_scores.versions(outputs.dataset)

    def value(self, outputs: Outputs, load_recipe: Loader) -> Study:
        results = [_result(one, outputs, load_recipe) for one in self.scored]
        outside = external_scores.externals(outputs.dataset) if self.with_externals else []
        return Study(outputs.dataset.name, self.experiment, results, outside)


def _result(scored: Scored, outputs: Outputs, load_recipe: Loader) -> Result:
    trial, part, node = scored
    settings = flattened(trial.settings)
    try:
        evaluation, skipped = load_recipe(outputs.recipe(Output(node))), None
    except Unsupported as reason:
        evaluation, skipped = None, str(reason)
    return Result(
        model=trial.model,
        baseline=catalog().models[trial.model].baseline,
        study=trial.study,
        split=trial.split,
        part=part,
        variant=variant(trial),
        setting=node.key,
        settings=settings,
        seed=next((v for k, v in settings.items() if k.endswith(".seed") and k != "split.seed"), 0),
        evaluation=evaluation,
        skipped=skipped,
        load_model=partial(load_recipe, outputs.recipe(node.arguments["model"])),
        load_split=partial(load_recipe, outputs.recipe(node.arguments["split"])),
    )


@dataclass(frozen=True)
class FitsInput:
    """The recipe of each model and variant, as a stage's parameter."""

    models: dict[tuple[str, str], Input]
    after: Node

    @property
    def nodes(self) -> list[Node]:
        return [self.after, *(node for model in self.models.values() for node in nodes_in(model))]

    def identity(self, outputs: Outputs) -> Any:
        return [(key, outputs.recipe(model)) for key, model in self.models.items()]

    def value(self, outputs: Outputs, load_recipe: Loader) -> dict[tuple[str, str], Recipe]:
        return {key: outputs.recipe(model) for key, model in self.models.items()}


@dataclass(frozen=True)
class LiveInput:
    """The model that is being served: what `after` published, unless it was refused or rolled back."""

    after: Node

    @property
    def nodes(self) -> list[Node]:
        return [self.after]

    def identity(self, outputs: Outputs) -> Any:
        live = fits.published(outputs.dataset)
        return outputs.recipe(Output(self.after)), live and live.models[live.champion]

    def value(self, outputs: Outputs, load_recipe: Loader) -> Any:
        live = fits.published(outputs.dataset)
        if live is None:
            raise Unsupported("no model is published")
        return load_recipe(live.models[live.answering(outputs.dataset)])


@dataclass(frozen=True)
class Targets:
    experiment: Experiment

    @cached_property
    def scored(self) -> list[Scored]:
        parts: tuple[PartName, ...] = "train", "trainval"
        trials = self.experiment.trials
        return [Scored(trial, part, evaluation_node(trial, part)) for part in parts for trial in trials]

    @cached_property
    def report(self) -> Node:
        study = StudyInput(self.experiment.name, self.scored, with_externals=True)
        return Node("evaluation_report", self.experiment.name, {"study": study})

    @cached_property
    def full_fits(self) -> FitsInput:
        models: dict[tuple[str, str], Input] = {}
        for trial in self.experiment.trials:
            if (key := (trial.model, variant(trial))) not in models:
                models[key] = Resolver(trial, "full").model()
        return FitsInput(models, self.report)

    @cached_property
    def published(self) -> Node:
        """Chosen on validation alone, where `popularity` always takes part as the yardstick."""
        trials = self.experiment.trials
        first = next((trial for trial in trials if trial.split == "standard"), trials[0])
        shared = tuple(own for own in first.settings if own.section in sections_of("popularity"))
        yardstick = first._replace(model="popularity", settings=shared)
        scored = [Scored(yardstick, "train", evaluation_node(yardstick, "train"))]
        scored += [one for one in self.scored if one.part == "train"]
        study = StudyInput(self.experiment.name, scored, with_externals=False)
        live = Resolver(first, "full").node(catalog().stages["live_accuracy"])
        arguments = {
            "outgoing": Maybe(Output(live)),
            "study": study,
            "full_fits": self.full_fits,
            "dataset": DatasetHome,
        }
        return Node("published_model", "published_model", arguments)

    @cached_property
    def recommendations(self) -> Node:
        arguments = {"model": LiveInput(self.published), "dataset": DatasetHome}
        return Node("recommendations", "recommendations", arguments)

    def nodes(self, serving: bool) -> list[Node]:
        if serving:
            return [self.recommendations]
        return self.full_fits.nodes if self.experiment.full else [self.report]


def best_fits(
    study: StudyInput, outputs: Outputs, choices: list[dict[str, Any]]
) -> dict[str, dict[str, Recipe]]:
    """For each split and `full`, the recipe of each model: its best variant on validation, if it has one."""
    chosen = {(choice["model"], choice["variant"]) for choice in choices}
    tested = [one for one in study.scored if one.part == "trainval"]
    found: dict[str, dict[str, Recipe]] = {"full": {}}
    for trial, _, node in sorted(tested, key=lambda one: (one.trial.model, variant(one.trial)) not in chosen):
        if trial.model not in found.setdefault(trial.split, {}):
            found[trial.split][trial.model] = outputs.recipe(node.arguments["model"])
        if trial.model not in found["full"]:
            found["full"][trial.model] = outputs.recipe(Resolver(trial, "full").model())
    return found
