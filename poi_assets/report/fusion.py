"""Why the fused ranker does as it does: what its candidates hold, and which signals it leans on."""

from functools import partial

import polars as pl
from matplotlib.axes import Axes

from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import Board
from poi_assets.models.fused.model import Fused
from poi_assets.report.blocks import TASKS, Block, Table
from poi_assets.report.charts import BLUE, chart

NAMES = TASKS | {"first_visit": "First visits at a given time"}


def explain(board: Board) -> list[Block]:
    fits = [entry for task in board.tasks if (entry := board.chosen("fused", task))]
    model = fits[0].test.results[0].load_model() if fits else None
    if not isinstance(model, Fused):
        raise Unsupported("fused has no result")
    ranker = model.ranker
    blocks: list[Block] = list(ranker.notices)
    if ranker.ablation.height:
        blocks += _ablation(ranker.ablation)
    if ranker.candidate_recall.height:
        rows = [
            [NAMES[task], *rest]
            for task, *rest in ranker.candidate_recall["task", "recall", "candidates"].rows()
        ]
        caption = (
            "The share of validation places among the candidates: a ceiling on what the ranker can find."
        )
        blocks.append(
            Table("candidate-recall", caption, ["Task", "Candidate recall", "Candidates a query"], rows)
        )
    if not blocks:
        raise Unsupported("there were no validation users to measure it on")
    return blocks


def _ablation(ablation: pl.DataFrame) -> list[Block]:
    whole = pl.col("value").filter(pl.col("family") == "none").first().over("task")
    ablation = ablation.with_columns(loss=(1 - pl.col("value") / whole).fill_nan(0))
    tasks = ablation.partition_by("task", maintain_order=True)

    def draw(axes: Axes, rows: pl.DataFrame) -> None:
        rows = rows.filter(pl.col("family") != "none").sort("loss", "family")
        axes.barh(rows["family"].to_list(), 100 * rows["loss"].to_numpy(), 0.65, color=BLUE)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=NAMES[rows["task"][0]], xlabel=f"Fall in {rows['metric'][0]} (%)")

    wide = ablation.pivot("task", index="family", values="value")
    header = ["Signals shuffled", *(f"{NAMES[rows['task'][0]]}, {rows['metric'][0]}" for rows in tasks)]
    return [
        "Each family of signals is shuffled among a query's candidates in turn, without retraining, and the "
        "ranker is scored on the validation users it did not learn from. Families overlap, so a small fall "
        "does not make one useless. These figures have no intervals: a rise shows the size of their noise.",
        chart(
            "What each family of signals is worth.", *(partial(draw, rows=rows) for rows in tasks), height=2.8
        ),
        Table("ablation", "Validation results with one family shuffled.", header, wide.rows()),
    ]
