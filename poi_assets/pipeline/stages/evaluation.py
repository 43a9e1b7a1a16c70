"""Every fit, scored on what it has not seen."""

import polars as pl

from poi_assets.data.dataset import Split
from poi_assets.evaluation.evaluate import Evaluation, evaluate
from poi_assets.evaluation.measures import MAIN, Measure
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.evaluation.statistics import measures_of
from poi_assets.models.base import Model
from poi_assets.pipeline.planning.stage import Notes, Part, stage


def scores(result: Evaluation) -> dict[str, float]:
    metrics = {m.column.replace("@", "_at_"): result.value(m) for m in measures_of(result.users)}
    metrics |= {f"{task}.queries": count for task, count in result.queries.items()}
    if result.headline is not None:
        metrics["headline"] = result.headline
    return metrics


def describe(result: Evaluation, part: Part) -> Notes:
    """Validation and test scores have different names, so that no chart mixes them."""
    scored_on = "validation" if part == "train" else "test"
    metrics = {f"{scored_on}.{name}": value for name, value in scores(result).items()}
    skipped = pl.DataFrame({"task": list(result.skipped), "reason": list(result.skipped.values())})
    return Notes(metrics=metrics, previews={"skipped_tasks": skipped} if result.skipped else {})


def metrics_are_finite(result: Evaluation) -> bool:
    """Every query has a result, and none is infinite."""
    counted = all(result.users[MAIN[task].weight].sum() == count for task, count in result.queries.items())
    return counted and all(result.users[m.column].is_finite().all() for m in Measure.within(result.users))


@stage(group="evaluation", describe=describe, checks=[metrics_are_finite])
def evaluation(settings: EvaluationSettings, model: Model, split: Split, part: Part) -> Evaluation:
    """Per-user metrics: of a `train` fit on validation, and of a `trainval` fit on test."""
    return evaluate(model, split, part, settings)
