"""Searching one model's settings with Optuna, on validation data alone."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
import tomli_w
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState
from pydantic import ValidationError

from poi_assets.errors import Unsupported, UserError
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.mlflow.tracking import Tracked, runs, tracked
from poi_assets.pipeline.planning.graph import (
    Node,
    Resolver,
    Trial,
    evaluation_node,
    flattened,
    in_order,
    variant,
)
from poi_assets.pipeline.planning.plan import Plan, targets_of
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.pipeline.running.build import CheckFailed, build
from poi_assets.settings import Settings
from poi_assets.store import artifacts, current, fits
from poi_assets.store.files import remove, replacing
from poi_assets.store.home import DatasetHome
from poi_assets.store.user_class import full_name, short_name

OBJECTIVE = "validation.headline"
SEARCH_TAG = "poi.search"
ENDED = TrialState.COMPLETE, TrialState.PRUNED

optuna.logging.set_verbosity(optuna.logging.ERROR)


def _distribution(space: Any, kind: Any) -> BaseDistribution:
    if isinstance(space, list):
        return CategoricalDistribution(space)
    low, high = space
    wide = low > 0 and high >= 10 * low
    return IntDistribution(low, high, log=wide) if kind is int else FloatDistribution(low, high, log=wide)


@dataclass(frozen=True)
class Search:
    """The serving experiment's settings, with the model's own table open to change."""

    dataset: DatasetHome
    model: str

    @staticmethod
    def of(dataset: DatasetHome, model: str) -> Search:
        """A plug-in that some experiment lists may be given by its short name."""
        return Search(dataset, full_name(model, [*catalog().models, *experiment.plugins_in(dataset.home)]))

    @cached_property
    def base(self) -> dict[str, Any]:
        values = experiment.contents(self.dataset.home, current.serving_experiment(self.dataset))
        return {key: value for key, value in values.items() if key != "studies"}

    @cached_property
    def start(self) -> Trial:
        """The model as it is served: where the serving experiment has a grid, its best point."""
        experiment.require_model(self.model)
        own = [trial for trial in targets_of(self.dataset).experiment.trials if trial.model == self.model]
        plan, live = Plan(self.dataset), fits.published(self.dataset)
        served = live and live.models.get(self.model)
        best = []
        with suppress(UserError):  # the experiment has not been run
            choices = artifacts.load(
                self.dataset.artifacts / current.report(self.dataset).artifact, "choices"
            )
            best = [choice["variant"] for choice in choices if choice["model"] == self.model]

        def rank(trial: Trial) -> tuple[bool, ...]:
            is_served = plan.recipe(Resolver(trial, "full").model()) == served
            return is_served, variant(trial) in best, trial.split == "standard"

        alone, folder = self.base | {"models": [self.model]}, self.dataset.home.experiments
        return max(own or experiment.expand("tuning", alone, folder).trials, key=rank)

    @cached_property
    def own(self) -> Settings:
        tunable = [one for one in self.start.settings if one.search]
        if not tunable:
            hint = " Give its Settings a `search`." * (":" in self.model)
            raise UserError(f"{self.model} has no settings to tune.{hint}")
        return next((one for one in tunable if one.section == self.model), tunable[-1])

    @cached_property
    def space(self) -> dict[str, BaseDistribution]:
        fields = type(self.own).model_fields
        return {
            name: _distribution(space, fields[name].annotation) for name, space in self.own.search.items()
        }

    @cached_property
    def _first_space(self) -> dict[str, BaseDistribution]:
        """The first trial leaves out a setting whose value is outside its range, and so keeps that value."""

        def holds(name: str) -> bool:
            value, space = getattr(self.own, name), self.own.search[name]
            if isinstance(space, list):
                return value in space
            return isinstance(value, int | float) and space[0] <= value <= space[1]

        return {name: values for name, values in self.space.items() if holds(name)}

    def node(self, params: dict[str, Any]) -> Node:
        changed = type(self.own)(**self.own.model_dump() | params)
        settings = tuple(changed if one is self.own else one for one in self.start.settings)
        return evaluation_node(self.start._replace(settings=settings), "train")

    @property
    def upstream(self) -> list[Node]:
        """What every trial shares."""
        return [node for node in in_order([self.node({})]) if self.own.section not in node.settings]

    def _score(self, plan: Plan, node: Node) -> dict[str, float]:
        """The node's validation metrics. What had to be built for them is not kept."""
        new = [one for one in in_order([node]) if not artifacts.intact(plan.folder(one))]
        try:
            for one in new:
                build(plan, one)
            about = build(plan, node)
        finally:
            for one in new:
                remove(plan.folder(one))
        if about.get("skipped") or OBJECTIVE not in about["metrics"]:
            raise Unsupported(about.get("skipped") or "there is no validation data")
        return about["metrics"]

    def _open(self, plan: Plan) -> optuna.Study:
        """The study for this data and these settings, with any trial that was cut short queued again."""
        storage = f"sqlite:///{self.dataset.root / 'tuning.db'}"
        name = f"{self.model}-{plan.fingerprint(self.node({}))}"
        study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize", load_if_exists=True
        )
        if not study.trials:
            study.enqueue_trial({name: getattr(self.own, name) for name in self._first_space})
        for cut in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(cut.number, state=TrialState.FAIL)
            study.enqueue_trial(cut.params)
        return study

    def _try(self, plan: Plan, trial: optuna.Trial, name: str, parent: Tracked) -> float:
        node = self.node(trial.params)
        params = flattened(node.settings.values()) | {"model": self.model}
        with tracked(self.dataset, name, params, {"mlflow.parentRunId": parent.id}) as run:
            trial.set_user_attr("run", (name, run.id))
            run.log(metrics := self._score(plan, node))
        return metrics[OBJECTIVE]

    def settings(self, params: dict[str, Any]) -> dict[str, Any]:
        return {name: getattr(self.own, name) for name in self.space} | params

    def _name_winner(self, parent: Tracked, best: FrozenTrial) -> None:
        name, run_id = best.user_attrs["run"]
        tags = {"trial": name, "run_id": run_id} | self.settings(best.params)
        for key, value in tags.items():
            parent.tag(f"best.{key}", str(value))
        parent.log({OBJECTIVE: best.values[0]})

    def run(
        self, trials: int, finished: Callable[[int, dict[str, Any], float | None], None]
    ) -> tuple[list[FrozenTrial], FrozenTrial]:
        """Go on until the study has that many trials. Gives them, the baseline first, and the best."""
        dataset, plan, why = self.dataset, Plan(self.dataset), ""
        with dataset.lock("use", shared=True), dataset.lock("run"):
            study = self._open(plan)
            tags = {SEARCH_TAG: study.study_name}
            earlier = (
                run.info.run_id for run in runs(dataset, f"tags.`{SEARCH_TAG}` = '{study.study_name}'")
            )
            with tracked(
                dataset, f"tune {self.model}", {"model": self.model}, tags, next(earlier, None)
            ) as parent:
                while (done := len(study.get_trials(False, ENDED))) < trials:
                    # Seeded by position, so that a resumed search tries what an unbroken one would.
                    study.sampler = optuna.samplers.TPESampler(seed=done, n_startup_trials=6)
                    trial, score = study.ask(self.space if done else self._first_space), None
                    try:
                        study.tell(trial, score := self._try(plan, trial, f"trial {done + 1}", parent))
                    except (Unsupported, CheckFailed, ValidationError) as reason:
                        study.tell(trial, state=TrialState.PRUNED)
                        why = f": {reason}"
                    finished(done + 1, self.settings(trial.params), score)
                if not (scored := study.get_trials(False, [TrialState.COMPLETE])):
                    raise UserError(f"{self.model} cannot be tuned on {dataset.name}{why}.")
                best = max(scored, key=lambda one: one.values[0])  # of equals, the earliest
                self._name_winner(parent, best)
        return study.get_trials(False, ENDED), best

    def write(self, params: dict[str, Any]) -> Path:
        """The serving experiment with the winner's settings, for this dataset alone."""
        models = list(dict.fromkeys([*self.base.get("models", []), self.model]))
        values: dict[str, Any] = self.base | {"models": models, "datasets": [self.dataset.name]}
        for one in self.start.settings:
            given = one.model_dump(mode="json", exclude_unset=True, exclude={"seed"})
            if table := values.get(one.section, {}) | given | (params if one is self.own else {}):
                values[one.section] = table
        name = f"{self.dataset.name[:44]}-{short_name(self.model)}"[:58]
        file = self.dataset.home.folder("experiments") / f"{name}-tuned.toml"
        with replacing(file) as draft:
            draft.write_text(
                f"# Written by `poi tune`, which replaces it when run again.\n{tomli_w.dumps(values)}"
            )
        return file
