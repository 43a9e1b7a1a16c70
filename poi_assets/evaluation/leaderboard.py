"""Boards as tables: every figure, the standings with their significance, and what to publish."""

from typing import Any

import numpy as np
import polars as pl

from poi_assets.evaluation.boards import Board, BoardEntry, Scores
from poi_assets.evaluation.measures import MAIN, METRICS, SHOWN, Measure, headline_measures
from poi_assets.evaluation.statistics import Gap, asked, combine, compare, estimate

MEAN_PREDICTOR = Measure("rating", "mean_rmse")
KEYS = dict.fromkeys(("experiment", "split", "model", "setting"), pl.String)
MEASURE = {"task": pl.String, "metric": pl.String, "k": pl.Int32}
FIGURE = dict.fromkeys(("value", "low", "high"), pl.Float64)


def metric_rows(experiment: str, boards: list[Board], part: str) -> pl.DataFrame:
    """Every figure on `test` or `validation`: for each split, and for the folds together."""
    rows = []
    for board in boards:
        for entry in board.entries:
            pooled: Scores = getattr(entry, part)
            splits = {result.split: pooled.where(split=result.split) for result in pooled.results}
            for split, scores in (splits | {board.split: pooled}).items():
                keys = experiment, split, entry.model, entry.variant
                rows += [(*keys, *measure, *figure) for measure, figure in scores.figures.items()]
    return pl.DataFrame(rows, schema=KEYS | MEASURE | FIGURE, orient="row")


def user_rows(experiment: str, boards: list[Board]) -> pl.LazyFrame:
    """Each user's test results, pooled over folds and seeds."""
    schema = KEYS | {"user_id": pl.String} | MEASURE | {"value": pl.Float32, "queries": pl.Int32}
    frames = [pl.LazyFrame(schema=schema)]
    for board in boards:
        for entry in (entry for entry in board.entries if entry.test.tasks):
            users = entry.test.users
            names = pl.DataFrame(
                [
                    (m.column, experiment, board.split, entry.model, entry.variant, *m)
                    for m in Measure.within(users)
                ],
                schema={"column": pl.String} | KEYS | MEASURE,
                orient="row",
            )
            for weight in dict.fromkeys(m.weight for m in Measure.within(users)):
                columns = [m.column for m in Measure.within(users) if m.weight == weight]
                long = users.lazy().unpivot(columns, index=["user_id", weight], variable_name="column")
                long = long.drop_nulls("value").join(names.lazy(), on="column", maintain_order="left")
                frames.append(long.rename({weight: "queries"}).select(*schema).cast(schema))  # type: ignore[arg-type]
    is_error = pl.col("metric").is_in([name for name, metric in METRICS.items() if metric.is_error])
    return pl.concat(frames).with_columns(
        value=pl.when(is_error).then(pl.col("value").sqrt()).otherwise("value")
    )


def against_baseline(entry: BoardEntry, standings: list[BoardEntry], task: str) -> tuple[str, Gap] | None:
    """The best baseline, and the entry's gap to it. Ratings are held against the training mean."""
    users, main = entry.test.users, MAIN[task]
    if task == "rating":
        return "mean", compare(
            users, users.with_columns(pl.col(MEAN_PREDICTOR.column).alias(main.column)), [main]
        )
    best = next((other for other in standings if other.example.baseline), None)
    return None if best in (None, entry) else (best.model, compare(users, best.test.users, [main]))


def leaderboard(boards: list[Board]) -> pl.DataFrame:
    """One row per board, task and model, best first."""
    rows = []
    for board in boards:
        for task in board.tasks:
            standings = board.standings(task)
            for rank, entry in enumerate(standings, 1):
                scores, main = entry.test, MAIN[task]
                row: dict[str, Any] = {"board": board.name, "split": board.split, "task": task, "rank": rank}
                row |= {"model": entry.model, "setting": entry.variant, "metric": main.label}
                row |= scores.figures[main]._asdict() | {"users": asked(scores.users, [main]).height}
                row |= {m.label: scores.figures[m].value for m in SHOWN[task] if m in scores.figures}
                if found := against_baseline(entry, standings, task):
                    baseline, gap = found
                    row |= dict(zip(("gap", "gap_low", "gap_high"), gap.difference, strict=True))
                    row |= {
                        "baseline": baseline,
                        "relative_gap": gap.relative,
                        "significant": gap.significant,
                        "verdict": gap.verdict,
                    }
                rows.append(row)
    schema = (
        dict.fromkeys(("board", "split", "task"), pl.String)
        | {"rank": pl.Int32, "model": pl.String, "setting": pl.String, "metric": pl.String}
        | FIGURE
        | {"users": pl.Int32, "baseline": pl.String}
        | dict.fromkeys(("gap", "gap_low", "gap_high", "relative_gap"), pl.Float64)
        | {"significant": pl.Boolean, "verdict": pl.String}
        | {m.label: pl.Float64 for row in rows for m in SHOWN[row["task"]]}
    )
    return pl.DataFrame(rows, schema=schema)


def choices(board: Board) -> list[dict[str, Any]]:
    """Each model's best variant, best first on validation, with the models that significantly beat it."""
    fitted = [e for e in board.entries if e.validation.evaluations]
    measures = headline_measures(list(dict.fromkeys(task for e in fitted for task in e.validation.tasks)))
    scores = {
        e: float(combine(measures, np.array([estimate(e.validation.users, m) for m in measures])))
        for e in fitted
        if measures and all(m.task in e.validation.tasks for m in measures)
    }
    best: dict[str, BoardEntry] = {}
    for entry in sorted(fitted, key=lambda e: (-scores.get(e, -np.inf), e.model != "popularity")):
        best.setdefault(entry.model, entry)

    def beats(one: BoardEntry, other: BoardEntry) -> bool:
        ahead = one in scores and other in scores and scores[one] > scores[other]
        return ahead and compare(one.validation.users, other.validation.users, measures).wins

    return [
        {
            "model": model,
            "variant": entry.variant,
            "study": entry.example.study,
            "score": scores.get(entry),
            "worse_than": [other.model for other in best.values() if beats(other, entry)],
        }
        for model, entry in best.items()
    ]
