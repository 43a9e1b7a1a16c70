from dataclasses import dataclass

import polars as pl
import pytest

from poi_assets.errors import Unsupported
from poi_assets.evaluation.live import score_live
from poi_assets.models.baselines.counting import History, Visitors
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.stages.live import served_model_keeps_up


@dataclass(frozen=True)
class Contrary(History):
    def score(self, queries, candidates):
        return -super().score(queries, candidates)


def live(kind, data, rows):
    visits = rows.select("user_id", "time", data.pois["poi_id"].gather(rows["poi"]))
    return score_live(kind(data, Visitors(data.visitor_counts)), "mine", "7", visits)


def test_it_warns_only_when_the_served_model_falls_behind(city):
    level, poor = (live(kind, city.data, city.validation.checkins) for kind in (History, Contrary))
    assert level.checkins == len(city.validation.checkins)
    assert level.metrics["served"] == level.metrics["history"] and served_model_keeps_up(level) is None
    assert "version 7 (mine) did significantly worse than popularity and history" in served_model_keeps_up(
        poor
    )


def test_checkins_that_the_fit_saw_are_not_scored(city):
    known = city.data.checkins
    seen = pl.DataFrame(
        {"user_id": city.data.users["user_id"].gather(known.owners), "poi": known.poi, "time": known.time}
    )
    with pytest.raises(Unsupported, match="no check-in"):
        live(History, city.data, seen)


def test_a_run_scores_the_served_version_on_what_has_arrived_before_replacing_it(light, poi, another_day):
    assert poi("add", "town", another_day(3), "--append").code == 0
    assert poi("run", "town").code == 0
    [logged] = [
        run.data.metrics for run in tracking.runs(light) if "live.served.headline" in run.data.metrics
    ]
    assert (
        logged["checkins"] == 60
        and logged["live.history.next.mrr_at_20"] > logged["live.popularity.next.mrr_at_20"]
    )
