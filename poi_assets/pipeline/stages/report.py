"""An experiment's evaluations, compared."""

import polars as pl

from poi_assets.evaluation.study import Study
from poi_assets.pipeline.planning.stage import Notes, stage
from poi_assets.report.build import Report, build_report


def describe(report: Report) -> Notes:
    rows = report.leaderboard
    first = rows.filter(pl.col("board") == pl.col("board").first())
    shown = rows.select("board", "task", "model", "metric", "value", "low", "high", "baseline", "significant")
    return Notes(
        metrics={
            f"test.{task}.{model}": value for task, model, value in first["task", "model", "value"].rows()
        },
        previews={"leaderboard": shown},
    )


@stage(group="evaluation", describe=describe)
def evaluation_report(study: Study) -> Report:
    """The leaderboard with intervals and significance, and a self-contained HTML report."""
    return build_report(study)
