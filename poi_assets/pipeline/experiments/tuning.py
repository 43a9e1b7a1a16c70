"""Searching one model's settings with Optuna, on validation data alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
import tomli_w
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from pydantic import ValidationError

from poi_assets.errors import Unsupported, UserError
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.mlflow.tracking import tracked
from poi_assets.pipeline.planning.graph import Node, Trial, evaluation_node, flattened, in_order
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.pipeline.running.build import CheckFailed, build
from poi_assets.settings import Settings
from poi_assets.store import artifacts, current
from poi_assets.store.files import remove, replacing
from poi_assets.store.home import DatasetHome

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

    @cached_property
    def base(self) -> dict[str, Any]:
        if self.model not in catalog().models:
            raise UserError(experiment.unknown("a model", self.model, catalog().models))
        values = experiment.contents(self.dataset.home, current.serving_experiment(self.dataset))
        return {key: value for key, value in values.items() if key != "studies"}

    @cached_property
    def start(self) -> Trial:
        return experiment.expand("tuning", self.base | {"models": [self.model]}).trials[0]

    @cached_property
    def own(self) -> Settings:
        tunable = [one for one in self.start.settings if one.search]
        if not tunable:
            raise UserError(f"{self.model} has no settings to tune.")
        return next((one for one in tunable if one.section == self.model), tunable[-1])

    @cached_property
    def space(self) -> dict[str, BaseDistribution]:
        fields = type(self.own).model_fields
        return {
            name: _distribution(space, fields[name].annotation) for name, space in self.own.search.items()
        }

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
        if about.get("skipped") or "headline" not in about["metrics"]:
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
            inside = {
                key: value
                for key, values in self.own.search.items()
                if (value := getattr(self.own, key)) in values
                or (
                    isinstance(values, tuple)
                    and isinstance(value, int | float)
                    and values[0] <= value <= values[1]
                )
            }
            study.enqueue_trial(inside)
        for cut in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(cut.number, state=TrialState.FAIL)
            study.enqueue_trial(cut.params)
        return study

    def run(
        self, trials: int, finished: Callable[[int, dict[str, Any], float | None], None]
    ) -> optuna.trial.FrozenTrial:
        """Go on until the study has that many trials, and give the best. The first changes no setting."""
        dataset, plan, why = self.dataset, Plan(self.dataset), ""
        with (
            dataset.lock("use", shared=True),
            dataset.lock("run"),
            tracked(dataset, f"tune {self.model}", {"model": self.model, "trials": trials}) as parent,
        ):
            study = self._open(plan)
            while (done := len(study.get_trials(False, [TrialState.COMPLETE, TrialState.PRUNED]))) < trials:
                # Seeded by position, so that a resumed search tries what an unbroken one would.
                study.sampler = optuna.samplers.TPESampler(seed=done, n_startup_trials=6)
                trial, score = study.ask(self.space), None
                try:
                    node = self.node(trial.params)
                    params = flattened(node.settings.values()) | {"model": self.model}
                    with tracked(
                        dataset, f"trial {done + 1}", params, {"mlflow.parentRunId": parent.id}
                    ) as run:
                        run.log(metrics := self._score(plan, node))
                    study.tell(trial, score := metrics["headline"])
                except (Unsupported, CheckFailed, ValidationError) as reason:
                    study.tell(trial, state=TrialState.PRUNED)
                    why = f": {reason}"
                finished(done + 1, trial.params, score)
            if not study.get_trials(False, [TrialState.COMPLETE]):
                raise UserError(f"{self.model} cannot be tuned on {dataset.name}{why}.")
            parent.log({"headline": study.best_value})
            return study.best_trial

    def write(self, params: dict[str, Any]) -> Path:
        """The serving experiment with the winner's settings, for this dataset alone."""
        models = list(dict.fromkeys([*self.base.get("models", []), self.model]))
        table = self.base.get(self.own.section, {}) | params
        values = self.base | {"models": models, "datasets": [self.dataset.name], self.own.section: table}
        file = self.dataset.home.folder("experiments") / f"{self.dataset.name[:44]}-{self.model}-tuned.toml"
        with replacing(file) as draft:
            draft.write_text(
                f"# Written by `poi tune`, which replaces it when run again.\n{tomli_w.dumps(values)}"
            )
        return file
