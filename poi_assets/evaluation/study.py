"""Everything that one experiment measured on one dataset: what a report is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from poi_assets.data.dataset import Split
from poi_assets.evaluation.evaluate import Evaluation
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.models.base import Model


@dataclass(frozen=True)
class Result:
    """One fit, scored on validation (part `train`) or on test (part `trainval`)."""

    model: str
    baseline: bool
    study: str
    """The experiment's named study, or "" where it has none."""
    split: str
    part: str
    variant: str
    """Names the model's settings, such as `k30_d10_g0.5_3fa2`: the same over splits, parts and seeds."""
    setting: str
    """The evaluation's partition key."""
    settings: dict[str, Any]
    """Every setting that it rests on, as `section.field`."""
    seed: int
    evaluation: Evaluation | None
    """None where it was skipped."""
    skipped: str | None
    load_model: Callable[[], Model]
    load_split: Callable[[], Split]
    """Both raise Unsupported where that was skipped."""

    def eval_set(self) -> EvaluationSet:
        """The queries that it was scored on."""
        settings = {name: self.settings[f"evaluation.{name}"] for name in EvaluationSettings.model_fields}
        return EvaluationSet(self.load_split(), self.part, EvaluationSettings(**settings))


@dataclass(frozen=True)
class External:
    """The test results of lists that were ranked elsewhere."""

    model: str
    experiment: str
    split: str
    digest: str
    """Of the evaluation set that they answer. They join any board with that set, and no other."""
    evaluation: Evaluation


@dataclass(frozen=True)
class Study:
    dataset: str
    experiment: str
    results: list[Result]
    externals: list[External]
