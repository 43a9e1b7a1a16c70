"""How a served model does on the check-ins that arrived after it was fitted."""

from dataclasses import dataclass

import polars as pl

from poi_assets.data.assemble import TEST, hold_out
from poi_assets.data.dataset import Dataset, Heldout, Split, Validation
from poi_assets.errors import Unsupported
from poi_assets.evaluation.evaluate import Evaluation, evaluate
from poi_assets.evaluation.measures import headline_measures
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.evaluation.statistics import compare
from poi_assets.models.base import Model
from poi_assets.models.baselines.counting import History, Popularity, Visitors

SETTINGS = EvaluationSettings(min_checkins=1, max_queries=5_000)


@dataclass(frozen=True)
class LiveAccuracy:
    model: str
    version: str
    checkins: int
    metrics: dict[str, dict[str, float]]
    """For `served`, `popularity` and `history`: the headline, and the main measure of each task."""
    behind: list[str]
    """The baselines that did significantly better."""


def _as_test_part(data: Dataset, visits: pl.DataFrame) -> Split:
    """Without the visits to places that the fit lacks, or those it saw and an import only corrected."""
    known = data.checkins
    fitted = pl.DataFrame(
        {"user_id": data.users["user_id"].gather(known.owners), "poi": known.poi, "time": known.time}
    )
    places = data.pois.select("poi_id", poi=pl.int_range(pl.len(), dtype=pl.Int32))
    rows = visits.join(places, on="poi_id").join(fitted, on=fitted.columns, how="anti")
    if rows.is_empty():
        raise Unsupported("no check-in at a known place has arrived since the served model was fitted")
    people = rows.select(pl.col("user_id").unique().sort(), tuning=False)
    rows = rows.sort("user_id", "time", "poi").with_columns(
        person=pl.col("user_id").rank("dense").cast(pl.Int32) - 1,
        seq=pl.int_range(pl.len()),
        visits=pl.lit(1, pl.Float32),
        rating=pl.lit(None, pl.Float32),
        trajectory=pl.lit(None, pl.Int32),
        part=TEST,
    )
    test = hold_out(rows, TEST, people, data)
    nothing = Validation(*(frame.clear() for frame in test))
    return Split(data, nothing, Heldout(*test), "live", {}, {}, len(rows), rows.select("seq").clear(), {})


def _figures(result: Evaluation) -> dict[str, float]:
    main = {m.column.replace("@", "_at_"): result.value(m) for m in headline_measures(list(result.queries))}
    return main | {"headline": result.headline or 0.0}


def score_live(model: Model, name: str, version: str, visits: pl.DataFrame) -> LiveAccuracy:
    """`visits` has user_id, poi_id and time."""
    data, split = model.data, _as_test_part(model.data, visits)
    counts = Visitors(data.visitor_counts)
    models = {"served": model, "popularity": Popularity(data, counts), "history": History(data, counts)}
    results = {key: evaluate(one, split, "trainval", SETTINGS) for key, one in models.items()}
    served = results["served"]
    if not (measures := headline_measures(list(served.queries))):
        raise Unsupported("the new check-ins have no times, and none is at a place that is new to its user")
    gaps = {key: compare(served.users, results[key].users, measures) for key in ("popularity", "history")}
    behind = [key for key, gap in gaps.items() if gap.significant and gap.difference.value < 0]
    return LiveAccuracy(
        name, version, split.total, {key: _figures(one) for key, one in results.items()}, behind
    )
