"""The experiments of the MAPS paper (Baral and Li, RecSys 2016), with its figures beside ours."""

from functools import partial

import polars as pl
from matplotlib.axes import Axes

from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import Board, BoardEntry
from poi_assets.evaluation.measures import CUTOFFS, MAIN, Measure
from poi_assets.evaluation.statistics import intervals
from poi_assets.report import mobility
from poi_assets.report.blocks import TASKS, Block, Row, Table, title
from poi_assets.report.charts import chart, curve
from poi_assets.report.claims import Outcome, Tested, beats, beats_all, tested
from poi_assets.report.outline import Outline

NAME, TITLE = "maps", "The MAPS paper"
REMARK = "The paper's figures are those for Weeplaces, averaged over the list lengths."
READINGS = {"any_place": "revisits allowed", "discover": "new places"}
"""The paper does not say which of the two it measures."""
RIVALS = ("usg", "lbsnrank", "lfbca")
METRICS = ("precision", "recall", "f1")
WEIGHTS = {
    "τ₁": ("clm", "maps.tau", 0.75),
    "γ₁": ("slm", "maps.gamma", 0.75),
    "ξ₁": ("maps", "maps.xi", 0.25),
}
"""The model that each weight is tuned on, its setting, and the paper's choice."""

DATA: list[Row] = [
    ["The paper's Weeplaces", 15_799, 971_309, 7_658_368, None, None, None],
    ["The paper's Gowalla", 319_063, 2_844_076, 36_001_959, None, None, None],
]
TABLE_2 = {
    "usg": (0.02417, 0.00095, 0.00183, 0.03000, 0.00120, 0.00230),
    "lbsnrank": (0.08496, 0.00063, 0.00125, 0.40900, 0.00300, 0.00600),
    "lfbca": (0.01818, 0.00052, 0.00101, 0.10600, 0.00200, 0.00392),
    "clm": (0.00428, 0.00024, 0.00045, 0.00633, 0.00154, 0.00247),
    "slm": (0.09085, 0.00799, 0.01468, 0.25350, 0.00973, 0.01874),
    "maps": (0.29769, 0.01039, 0.02008, 0.35400, 0.03100, 0.05700),
}
"""Precision, recall and F on Weeplaces, then on Gowalla."""
TABLE_3 = {
    "usg": (0.0303, 0.0230, 0.0191, 0.0008, 0.0009, 0.0011),
    "lbsnrank": (0.0853, 0.0848, 0.4090, 0.0006, 0.0006, 0.0030),
    "lfbca": (0.0449, 0.0414, 0.1060, 0.0014, 0.0020, 0.0022),
    "maps": (0.2440, 0.3050, 0.3360, 0.0045, 0.0092, 0.0310),
}
"""Precision at 5, 10 and 15, then recall."""


def is_reproduced(board: Board) -> bool:
    return board.asks("any_place") and "maps" in board.by_model


def averaged(entry: BoardEntry, task: str) -> pl.DataFrame:
    """Per-user results, with precision and recall averaged over the list lengths as in table 2."""
    return entry.test.users.with_columns(
        pl.mean_horizontal(Measure(task, metric, k).column for k in CUTOFFS).alias(
            Measure(task, metric).column
        )
        for metric in ("precision", "recall")
    )


def claims(board: Board, boards: list[Board]) -> list[Tested]:
    def duel(ours: str, theirs: str, task: str) -> Outcome:
        first, second = (averaged(board.find(model, task, {}), task) for model in (ours, theirs))
        return beats(first, second, Measure(task, "f1"))

    def best_weight(model: str, key: str, printed: float) -> Outcome:
        values = sorted({entry.settings[key] for entry in board.by_model.get(model, [])} - {printed})
        ours, *others = (board.find(model, "any_place", {key: v}).test.users for v in (printed, *values))
        if not others:
            raise Unsupported("no other value was scored")
        duels = zip(values, others, strict=True)
        return beats_all({f"against {v:g}": beats(ours, theirs, MAIN["any_place"]) for v, theirs in duels})

    def timed() -> Outcome:
        ours, *others = (board.find(model, "next", {}).test.users for model in ("maps", *RIVALS))
        duels = zip(RIVALS, others, strict=True)
        return beats_all(
            {f"in MRR against {name}": beats(ours, theirs, MAIN["next"]) for name, theirs in duels}
        )

    pairs = [("maps", rival) for rival in TABLE_2 if rival != "maps"] + [("slm", "clm")]
    return [
        *(
            tested(
                f"{a} has a higher F than {b}: {reading}",
                f"{TABLE_2[a][2]:.4f} vs {TABLE_2[b][2]:.4f}",
                *(duel, a, b, task),
            )
            for task, reading in READINGS.items()
            for a, b in pairs
        ),
        tested("Given the time, maps beats all three earlier models", "in F, as above", timed),
        *(
            tested(f"{model} is best at {symbol} = {printed}", f"{printed}", best_weight, model, key, printed)
            for symbol, (model, key, printed) in WEIGHTS.items()
        ),
        tested(
            "Short moves are likelier than long ones",
            "densest within 0.5 km",
            mobility.stays_near,
            board.seen.data,
        ),
        tested(
            "12-18 is the busiest quarter of the day",
            "most check-ins",
            mobility.peaks_after_noon,
            board.seen.data,
        ),
    ]


def parts(outline: Outline, board: Board) -> list[Block]:
    blocks: list[Block] = []
    for task, reading in READINGS.items():
        blocks += outline.part(f"Tables 2 and 3: {reading}", _comparison, board, task)
    return [
        *blocks,
        *outline.part("Tables 2 and 3 as printed", _printed),
        *outline.part("The weights τ, γ and ξ", _weights, board),
        *outline.part("Distance between consecutive check-ins (figure 1)", mobility.moves, board.seen.data),
        *outline.part("Top categories and their hours", mobility.categories, board.seen.data),
    ]


def _comparison(board: Board, task: str) -> list[Block]:
    standings = board.standings(task)
    if not standings:
        board.find("maps", task, {})  # raises the reason
    means = [Measure(task, metric) for metric in METRICS]
    averages: list[Row] = [(e.model, *intervals(averaged(e, task), means).values()) for e in standings]
    by_length = [Measure(task, metric, k) for metric in METRICS for k in CUTOFFS]
    rows: list[Row] = [(e.model, *(e.test.figures[m].value for m in by_length)) for e in standings]

    def draw(axes: Axes, metric: str) -> None:
        for entry in sorted(standings, key=lambda entry: entry.model):
            curve(
                axes,
                CUTOFFS,
                [entry.test.figures[Measure(task, metric, k)] for k in CUTOFFS],
                entry.model,
            )
        axes.set(
            xlabel="List length N", ylabel="F" if metric == "f1" else metric.capitalize(), xticks=CUTOFFS
        )
        if metric == METRICS[-1]:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

    caption = f"{TASKS[task]}: averaged over N = 5, 10, 15 and 20."
    return [
        Table(f"maps-table-2-{task}", caption, ["Model", "Precision", "Recall", "F"], averages),
        Table(f"maps-table-3-{task}", f"{TASKS[task]}: at each N.", ["Model", *map(title, by_length)], rows),
        chart("The same figures, with 95% intervals as bands.", *(partial(draw, metric=m) for m in METRICS)),
    ]


def _printed() -> list[Block]:
    averages = [f"{name} {metric}" for name in ("Weeplaces", "Gowalla") for metric in "PRF"]
    by_length = [f"{metric}@{k}" for metric in "PR" for k in CUTOFFS[:3]]
    return [
        "The paper calls usg Ye et al. and lfbca Wang et al. Its data is not this data, so compare the "
        "order of the models rather than the figures.",
        *(
            Table(
                f"maps-table-{n}-printed",
                f"The paper's table {n}.",
                ["Model", *header],
                [[m, *row] for m, row in table.items()],
            )
            for n, header, table in ((2, averages, TABLE_2), (3, by_length, TABLE_3))
        ),
    ]


def _weights(board: Board) -> list[Block]:
    main, rows = MAIN["any_place"], list[Row]()
    for symbol, (model, key, printed) in WEIGHTS.items():
        for value in sorted(
            {e.settings[key] for e in board.by_model.get(model, []) if main.task in e.test.tasks}
        ):
            entry = board.find(model, main.task, {key: value})
            marks = ["ours"] * (entry is board.chosen(model, main.task)) + ["the paper's"] * (
                value == printed
            )
            figures = entry.validation.figures.get(main), entry.test.figures[main]
            rows.append([model, f"{symbol} = {value:g}", *figures, ", ".join(marks)])
    if not rows:
        raise Unsupported("none of clm, slm and maps has a result")
    caption = f"{title(main)} with revisits allowed. Each pair of weights adds up to 1."
    return [Table("maps-weights", caption, ["Model", "Weight", "Validation", "Test", "Choice"], rows)]
