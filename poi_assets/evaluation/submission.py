"""Lists ranked elsewhere: the queries to hand out, and the scoring of what comes back."""

from contextlib import suppress

import numpy as np
import polars as pl

from poi_assets.data.times import NO_TIME
from poi_assets.errors import Unsupported, UserError
from poi_assets.evaluation.evaluate import Evaluation, collect, score_lists
from poi_assets.evaluation.evaluation_set import EvaluationSet, TaskQueries
from poi_assets.evaluation.list_metrics import hits_in
from poi_assets.evaluation.lists import QueryMetrics
from poi_assets.evaluation.measures import TRAIL_TASKS
from poi_assets.kernels import Ints

LIST_TASKS = ("discover", "next", "any_place", "cold_start", *TRAIL_TASKS)
DECIMAL_COMMA = r"^-?0,|,(\d{1,2}|\d{4,})($|[eE])"
"""A comma that cannot be separating thousands."""
CHANCE_HITS = 15
"""Lists that would hit this often on the wrong users, yet never hit, have had the test part masked."""


def local_time(seconds: pl.Expr) -> pl.Expr:
    return pl.from_epoch(pl.when(seconds != NO_TIME).then(seconds)).alias("local_time")


def _keys(asked: TaskQueries) -> pl.DataFrame:
    return pl.DataFrame({"person": asked.person, "time": asked.queries.time}).with_row_index("row")


def _query_id(eval_set: EvaluationSet) -> pl.Expr:
    return pl.format("{}-{}-{}", "task", "row", pl.lit(eval_set.digest)).alias("query_id")


def _asked(eval_set: EvaluationSet) -> dict[str, TaskQueries]:
    asked: dict[str, TaskQueries] = {}
    for task in eval_set.settings.tasks:
        with suppress(Unsupported):
            if task == "next":
                # Asking for masked lists only where they are scored would give away which visits are first.
                asked[task] = asked["first_visit"] = eval_set.timed_queries(
                    eval_set.timed_checkins()[0], task
                )[0]
            elif task in TRAIL_TASKS:
                asked[task] = eval_set.trail_queries(task)[0]
            elif task in LIST_TASKS:
                asked[task] = eval_set.place_queries(task)[0]
    if not asked:
        raise UserError("This experiment asks for no ranked lists on this data, so there are none to score.")
    return asked


def queries_of(eval_set: EvaluationSet) -> pl.DataFrame:
    """query_id, task, user_id, local_time, person, time and row of every list that is asked for."""
    rows = pl.concat(_keys(one).with_columns(task=pl.lit(name)) for name, one in _asked(eval_set).items())
    user_id = eval_set.people["user_id"].gather(rows["person"])
    return rows.select(
        _query_id(eval_set), "task", user_id, local_time(pl.col("time")), "person", "time", "row"
    )


def trails_of(eval_set: EvaluationSet) -> pl.DataFrame | None:
    """query_id, poi_id and local_time of the visits that come with the trail queries, oldest first."""
    sessions = [
        pl.DataFrame({"task": task, "row": visits.owners, "poi": visits.poi, "time": visits.time})
        for task, asked in _asked(eval_set).items()
        if (visits := asked.queries.session)
    ]
    if not sessions:
        return None
    rows = pl.concat(sessions)
    return rows.select(
        _query_id(eval_set), eval_set.data.pois["poi_id"].gather(rows["poi"]), local_time(pl.col("time"))
    )


def score_submission(eval_set: EvaluationSet, lines: pl.DataFrame, source: str) -> Evaluation:
    """Score a file's text: line, poi_id, rank or score, and query_id or, for `discover` alone, user_id."""
    entries = _entries(eval_set, lines, source)

    def answer(asked: TaskQueries) -> Ints:
        own = entries.filter(task=asked.name)
        if asked.name == "first_visit":  # only some of those that were handed out are scored
            own = own.drop("row").join(_keys(asked), ["person", "time"], maintain_order="left")
        row, poi = own["row"].to_numpy().astype(np.int32), own["poi"].to_numpy()
        visited = asked.queries.visits.holds(row, poi)
        if not asked.queries.revisits:
            _refuse(
                own.filter(visited),
                source,
                "the user has visited {poi_id!r} in training. The lists were made for other data or another "
                f"split, or do not mask visited places as {asked.name} requires",
            )
        allowed = eval_set.discoverable[poi] | (asked.name != "discover")
        shown = own.filter((visited | ~eval_set.data.private[poi]) & allowed)  # as for every other model
        top = shown.with_columns(position=pl.int_range(pl.len()).over("row")).filter(
            pl.col("position") < asked.depth
        )
        lists = np.full((len(asked.person), asked.depth), -1, np.int32)
        lists[top["row"].to_numpy(), top["position"].to_numpy()] = top["poi"].to_numpy()
        return lists

    def score(task: str) -> QueryMetrics:
        if task not in LIST_TASKS:
            raise Unsupported("a file of ranked lists cannot answer it")
        results = score_lists(eval_set, task, answer)
        if task not in entries["task"]:
            raise Unsupported("its file has no lists for this task")
        return results

    if "discover" in entries["task"]:
        asked, truth, _ = eval_set.place_queries("discover")
        lists = answer(asked)
        wanted = np.bincount(truth.indices, minlength=eval_set.data.n_pois)
        if wanted[lists[lists >= 0]].sum() / len(lists) >= CHANCE_HITS and not hits_in(lists, truth).any():
            raise UserError(
                f"{source} avoids every test place, so it was made from data that holds the test part. "
                "Train on the files from `poi splits`, or give `poi export` the --split."
            )
    evaluation = collect(eval_set, score)
    if not evaluation.queries:
        raise UserError(f"{source} answers none of the queries. `poi splits` writes them.")
    return evaluation


def _entries(eval_set: EvaluationSet, lines: pl.DataFrame, source: str) -> pl.DataFrame:
    """The lines that answer a query, best first, with their `poi` and its task, person and time."""
    key = next((name for name in ("query_id", "user_id") if name in lines.columns), None)
    order = next((name for name in ("rank", "score") if name in lines.columns), None)
    if not (key and order):
        raise UserError(f"{source} needs the columns poi_id, rank (or score), and query_id (or user_id).")
    for column in (key, "poi_id", order):
        _refuse(lines.filter(pl.col(column).is_null()), source, f"{column} is empty")
    text = lines[order]
    if text.str.contains(DECIMAL_COMMA).any():
        text = text.str.replace(",", ".")
    lines = lines.with_columns(order=text.cast(pl.Float64, strict=False).fill_nan(None))
    _refuse(
        lines.filter(pl.col("order").is_null()), source, f"the {order} {{{order}!r}} is not a plain number"
    )

    queries, places = queries_of(eval_set), eval_set.data.pois["poi_id"]
    known = queries[key]
    if key == "user_id":
        queries = queries.filter(task="discover")
        known = pl.concat([eval_set.data.users[key], eval_set.split.test.checkins[key].unique()])
    for column, ids in ((key, known), ("poi_id", places)):
        listed = pl.col(column).is_in(ids.implode())
        # An exported id that a spreadsheet would run as a formula has gained an apostrophe.
        lines = lines.with_columns(
            pl.when(listed).then(column).otherwise(pl.col(column).str.strip_prefix("'"))
        )
        problem = f"this split has no {column} {{{column}!r}}, so the lists were made for other data"
        _refuse(lines.filter(~listed), source, f"{problem}. `poi splits` writes the current data")
    for column in ("poi_id", "order") if order == "rank" else ("poi_id",):
        shown = "poi_id {poi_id!r}" if column == "poi_id" else "rank {rank}"
        _refuse(
            lines.filter(~pl.struct(key, column).is_first_distinct()), source, f"its list has {shown} twice"
        )
    return (
        lines.join(queries.select(key, "task", "person", "time", "row"), on=key)
        .join(places.to_frame().with_row_index("poi").cast({"poi": pl.Int32}), on="poi_id")
        .sort("order", "poi", descending=[order == "score", False])
    )


def _refuse(faulty: pl.DataFrame, source: str, problem: str) -> None:
    """Name the first faulty line, if any. `problem` may quote its columns."""
    if faulty.height:
        line = faulty.sort("line").row(0, named=True)
        others = f" ({faulty.height - 1:,} more lines are like it.)" if faulty.height > 1 else ""
        raise UserError(f"{source}, line {line['line']}: {problem.format(**line)}.{others}")
