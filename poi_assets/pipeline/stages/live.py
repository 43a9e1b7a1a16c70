"""Knowing how the served model does in use."""

import polars as pl

from poi_assets.data.health import Health
from poi_assets.errors import Unsupported, UserError
from poi_assets.evaluation.live import LiveAccuracy, score_live
from poi_assets.pipeline.planning.stage import Notes, stage
from poi_assets.serving.lists.unseen import read_at, unseen_rows
from poi_assets.store import fits, warehouse
from poi_assets.store.home import DatasetHome


def describe(live: LiveAccuracy) -> Notes:
    metrics = {
        f"live.{model}.{name}": value for model, own in live.metrics.items() for name, value in own.items()
    }
    names = {"served": f"{live.model}, version {live.version}"}
    table = pl.DataFrame({"model": names.get(model, model)} | own for model, own in live.metrics.items())
    return Notes(metrics | {"checkins": live.checkins}, previews={"accuracy": table})


def served_model_keeps_up(live: LiveAccuracy) -> str | None:
    """The served model did not do significantly worse than popularity or history."""
    if not live.behind:
        return None
    return (
        f"version {live.version} ({live.model}) did significantly worse than {' and '.join(live.behind)} "
        f"on the {live.checkins:,} check-ins that arrived after it was fitted"
    )


@stage(group="serving", describe=describe, alerts=[served_model_keeps_up])
def live_accuracy(checked: Health, dataset: DatasetHome) -> LiveAccuracy:
    """The served version, beside two baselines, on the check-ins that arrived after its fit."""
    if not fits.published(dataset) or fits.erasure_marker(dataset).exists():
        raise Unsupported("no model was being served when the data last changed")
    try:
        fit = fits.find_fit(dataset)
        with warehouse.read(dataset) as connection:
            rows = unseen_rows(connection, read_at(fit))
        return score_live(fit.load(), fit.model, fit.version, rows.filter(event="visit"))
    except (UserError, OSError) as problem:  # the run that replaces it must go on
        raise Unsupported(f"the served model could not be scored: {problem}") from None
