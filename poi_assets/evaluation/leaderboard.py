"""Boards as tables: every figure, the standings with their significance, and what to publish."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from poi_assets.evaluation.boards import CONDITIONS, EXTERNAL, Board, BoardEntry, Scores
from poi_assets.evaluation.measures import MAIN, METRICS, Measure, headline_measures
from poi_assets.evaluation.statistics import Gap, asked, combine, compare, estimate, holm

MEAN_PREDICTOR = Measure("rating", "mean_rmse")
MEAN = "the training mean"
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


class Contest(NamedTuple):
    """One task's standings, and the comparisons made among them, corrected as one family."""

    standings: list[BoardEntry]
    baseline: BoardEntry | None
    """The best baseline. Ratings have none, and are held against the training mean."""
    to_baseline: dict[BoardEntry, Gap]
    to_runner_up: Gap | None
    """The leader's."""

    @property
    def rivals(self) -> list[tuple[BoardEntry | None, Gap]]:
        """Whom the leader must beat to win: the runner-up and the baseline. None is the training mean."""
        leader, *rest = self.standings
        found: dict[BoardEntry | None, Gap] = {rest[0]: self.to_runner_up} if self.to_runner_up else {}
        if leader in self.to_baseline:
            found[self.baseline] = self.to_baseline[leader]
        return list(found.items())

    @property
    def has_winner(self) -> bool:
        return bool(self.rivals) and all(gap.wins for _, gap in self.rivals)


def contest(board: Board, task: str) -> Contest:
    standings, main = board.standings(task), MAIN[task]

    def gap(entry: BoardEntry, rival: BoardEntry | None) -> Gap:
        users, mean = entry.test.users, pl.col(MEAN_PREDICTOR.column).alias(main.column)
        return compare(users, rival.test.users if rival else users.with_columns(mean), [main])

    baseline = None if task == "rating" else next((e for e in standings if e.example.baseline), None)
    others = [e for e in standings if e is not baseline] if baseline or task == "rating" else []
    top = [(standings[0], runner_up) for runner_up in standings[1:2]]
    gaps = {pair: gap(*pair) for pair in dict.fromkeys([*top, *((e, baseline) for e in others)])}
    # A baseline that leads meets the runner-up from both sides, which is one comparison.
    family = holm({frozenset(pair): found for pair, found in gaps.items()})
    gaps = {pair: found._replace(p=family[frozenset(pair)].p) for pair, found in gaps.items()}
    return Contest(standings, baseline, {e: gaps[e, baseline] for e in others}, gaps[top[0]] if top else None)


def full_name(entry: BoardEntry | None, boards: list[Board]) -> str:
    """A model, with enough of its settings to tell it from its other variants: `pmf (ratings = binary)`."""
    if entry is None:
        return MEAN
    own = {
        key: value
        for key, value in entry.settings.items()
        if key.partition(".")[0] not in CONDITIONS and not key.endswith(".seed")
    }
    others = alike = [other.settings for board in boards for other in board.by_model.get(entry.model, [])]
    named = []
    # Every word that differs is named, since it changes the kind of model; a number only if it is needed.
    for key in sorted(own, key=lambda key: not isinstance(own[key], str)):
        if any(other.get(key) != own[key] for other in (others if isinstance(own[key], str) else alike)):
            named.append(f"{key.removeprefix(f'{entry.model}.')} = {own[key]}")
            alike = [other for other in alike if other.get(key) == own[key]]
    return f"{entry.model} ({', '.join(named)})" if named and entry.variant != EXTERNAL else entry.model


def outcome(result: Contest, boards: list[Board]) -> str:
    """Who wins, in a sentence. It names the rival that the leader does worst against."""
    leader = full_name(result.standings[0], boards)
    if not result.rivals:
        return f"{leader} is the only model scored."
    entry, gap = min(result.rivals, key=lambda rival: (rival[1].wins, rival[1].difference.value))
    rival = full_name(entry, boards)
    if gap.wins:
        return f"{leader} wins: {gap.size} better than {rival}. The gap is significant."
    if gap.difference.value < 0:
        return f"No model beats {rival}: the best, {leader}, is {gap.size} worse."
    if not gap.difference.value:
        return f"No clear winner: {leader} ties with {rival}."
    return f"No clear winner: {leader} is {gap.size} better than {rival}, which is {gap.judgement}."


def leaderboard(boards: list[Board]) -> pl.DataFrame:
    """One row per board, task and model, best first."""
    rows = []
    for board in boards:
        for task in board.tasks:
            result = contest(board, task)
            for rank, entry in enumerate(result.standings, 1):
                scores, main = entry.test, MAIN[task]
                row: dict[str, Any] = {"board": board.name, "split": board.split, "task": task, "rank": rank}
                row |= {"model": entry.model, "setting": entry.variant, "metric": main.label}
                row |= scores.figures[main]._asdict() | {"users": asked(scores.users, [main]).height}
                row |= {m.label: scores.figures[m].value for m in board.shown(task) if m in scores.figures}
                row |= {"full_name": full_name(entry, boards)}
                row |= {"outcome": outcome(result, boards) if rank == 1 else None}
                if gap := result.to_baseline.get(entry):
                    row |= dict(zip(("gap", "gap_low", "gap_high"), gap.difference, strict=True))
                    row |= {
                        "baseline": result.baseline.model if result.baseline else "mean",
                        "p_value": gap.p,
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
        | dict.fromkeys(("gap", "gap_low", "gap_high", "relative_gap", "p_value"), pl.Float64)
        | {"full_name": pl.String, "outcome": pl.String, "significant": pl.Boolean, "verdict": pl.String}
        | {m.label: pl.Float64 for board in boards for task in board.tasks for m in board.shown(task)}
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
        return ahead and compare(one.validation.users, other.validation.users, measures).significant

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
