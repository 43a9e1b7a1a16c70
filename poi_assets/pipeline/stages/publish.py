"""Choosing what is served, and every user's list from it."""

from dataclasses import dataclass, replace

import polars as pl

from poi_assets.data.recommendable import commonest
from poi_assets.data.settings import Portion
from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import boards_of
from poi_assets.evaluation.leaderboard import choices
from poi_assets.evaluation.live import LiveAccuracy
from poi_assets.evaluation.measures import MAIN
from poi_assets.evaluation.study import Study
from poi_assets.models.base import Model
from poi_assets.pipeline.planning.graph import flattened, sections, sections_of
from poi_assets.pipeline.planning.stage import Notes, RunId, stage
from poi_assets.pipeline.publishing.decision import Decision, decide, facts_in_words
from poi_assets.serving.export import every_list
from poi_assets.serving.lists.restrictions import read_restrictions
from poi_assets.store import artifacts, fits, warehouse
from poi_assets.store.home import DatasetHome

LIST_LENGTH = 10


def describe_decision(decision: Decision) -> Notes:
    row = {"model": decision.champion, "published": decision.accepted, "why": decision.reason}
    return Notes(
        {f"validation.{model}": score for model, score in decision.scores.items()},
        previews={"decision": pl.DataFrame([row])},
    )


def new_fit_is_published(decision: Decision) -> str | None:
    """The new fit is not significantly worse than popularity on validation data."""
    return None if decision.accepted else decision.reason


def promote(decision: Decision, dataset: DatasetHome, run: RunId) -> None:
    from poi_assets.pipeline.mlflow import registry  # a run with nothing to do must not import MLflow

    if decision.accepted or not fits.published(dataset):
        fits.choose(dataset, decision.publication)
    registry.announce(dataset, run)


def _details(decision: Decision, variant: str, study: Study, facts: warehouse.Facts) -> dict[str, str]:
    result = next(one for one in study.results if (one.model, one.variant) == (decision.champion, variant))
    details = {"data": facts_in_words(facts)}
    if decision.champion in decision.scores:
        details["validation.headline"] = f"{decision.scores[decision.champion]:.4f}"
    if scored := result.evaluation:
        main = (MAIN[task] for task in scored.queries)
        details |= {f"validation.{m.column.replace('@', '_at_')}": f"{scored.value(m):.4f}" for m in main}
    # All the model's own settings, but of the filters and the like only those that were changed.
    usual = flattened(sections()[name]() for name in sections_of("popularity") if name != Portion.section)
    shown = [
        f"{name} = {value}" for name, value in result.settings.items() if (name, value) not in usual.items()
    ]
    return details | {"settings": ", ".join(shown)[:2000] or "the defaults"}


@stage(group="serving", describe=describe_decision, alerts=[new_fit_is_published], commit=promote)
def published_model(
    outgoing: LiveAccuracy | None, study: Study, full_fits: dict, dataset: DatasetHome
) -> Decision:
    """The best model on validation data, in its `full` fit, registered in MLflow as `champion`.

    It comes after `live_accuracy`, so that the outgoing version is scored before it is replaced.
    """
    fitted = {
        key: recipe
        for key, recipe in full_fits.items()
        if not artifacts.is_skipped(dataset.artifacts, recipe)
    }
    if not fitted:
        raise Unsupported("the data supports none of the experiment's models")
    ranked = choices(boards_of(study)[0])
    if not any(
        (choice["model"], choice["variant"]) in fitted for choice in ranked
    ):  # nothing could be validated
        ranked = [
            {"model": model, "variant": variant, "score": None, "worse_than": []} for model, variant in fitted
        ]
    live = fits.published(dataset)
    # A model that holds an erased user, or can no longer be scored, cannot go on serving.
    keepable = live and not fits.erasure_marker(dataset).exists() and live.answering(dataset) == live.champion
    decision = decide(study.experiment, ranked, fitted, live.champion if live and keepable else None)
    variant = next(choice["variant"] for choice in ranked if choice["model"] == decision.champion)
    return replace(decision, details=_details(decision, variant, study, warehouse.facts(dataset)))


@dataclass(frozen=True)
class Recommendations:
    lists: pl.DataFrame
    """user_id, rank, poi_id, score"""
    categories: str
    """The commonest among the listed places, if they have any."""


def describe_lists(output: Recommendations) -> Notes:
    lists = output.lists
    counts = {"rows": len(lists), "users": lists["user_id"].n_unique(), "pois": lists["poi_id"].n_unique()}
    filled = f"the lists are filled by {output.categories}; `exclude` under [lists] leaves a category out"
    return Notes(counts, warnings=[filled] if output.categories else [])


def no_list_repeats_a_place(output: Recommendations) -> bool:
    """No user is given the same place twice."""
    return output.lists.n_unique(["user_id", "poi_id"]) == len(output.lists)


@stage(group="serving", describe=describe_lists, checks=[no_list_repeats_a_place])
def recommendations(model: Model, dataset: DatasetHome) -> Recommendations:
    """Every user's best new places from the model being served, as Parquet."""
    rules = read_restrictions(dataset, model.data)
    lists = every_list(model, LIST_LENGTH, rules)
    categories = lists.join(rules.descriptions.places, on="poi_id")["category"]
    return Recommendations(lists, commonest(categories) if categories.count() else "")
