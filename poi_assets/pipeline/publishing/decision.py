"""Deciding, on validation results alone, which model is served."""

from dataclasses import dataclass, field
from typing import Any

from poi_assets.store.artifacts import Recipe
from poi_assets.store.fits import Publication
from poi_assets.store.warehouse import Facts


@dataclass(frozen=True)
class Decision:
    experiment: str
    champion: str
    models: dict[str, Recipe]
    """The `full` fit of each model's best variant."""
    accepted: bool
    """False where the model that is live goes on serving instead."""
    reason: str
    scores: dict[str, float]
    details: dict[str, str] = field(default_factory=dict)
    """The champion's settings, data and validation scores."""

    @property
    def publication(self) -> Publication:
        """It gets its version number when it is published."""
        details = {"reason": self.reason} | self.details
        return Publication("", self.champion, self.models, self.experiment, details=details)


def facts_in_words(facts: Facts) -> str:
    span = f", from {facts.first_time:%Y-%m-%d} to {facts.last_time:%Y-%m-%d}" if facts.has_times else ""
    return f"{facts.checkins:,} check-ins by {facts.users:,} users at {facts.pois:,} places{span}"


def decide(
    experiment: str, choices: list[dict[str, Any]], fitted: dict[tuple[str, str], Recipe], live: str | None
) -> Decision:
    """`choices` are the models, best first on validation; `live` is the kind of model being served."""
    ranked = [choice for choice in choices if (choice["model"], choice["variant"]) in fitted]
    models = {choice["model"]: fitted[choice["model"], choice["variant"]] for choice in ranked}
    scores = {choice["model"]: choice["score"] for choice in choices if choice["score"] is not None}
    best = chosen = ranked[0]
    reason = (
        f"{best['model']} is best on validation data"
        if scores
        else "there is no validation data to choose by"
    )
    holder = next((choice for choice in ranked[1:] if choice["model"] == live), None)
    if holder and scores and not {best["model"], "popularity"} & set(holder["worse_than"]):
        chosen = holder
        reason = f"{live} stays, as {best['model']} is not significantly better on validation data"
    poor = "popularity" in chosen["worse_than"]
    if poor:
        reason = f"{chosen['model']} is significantly worse than popularity on validation data"
        reason += (
            f", so the earlier {live} model keeps serving" if live else ", but there is no other to serve"
        )
    return Decision(experiment, chosen["model"], models, not (poor and live), reason, scores)
