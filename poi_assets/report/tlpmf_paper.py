"""The experiments of the TL-PMF paper (Liu and Xiong, SDM 2013), with its figures beside ours."""

from functools import partial

from matplotlib.axes import Axes

from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import Board, BoardEntry
from poi_assets.evaluation.leaderboard import MEAN_PREDICTOR
from poi_assets.evaluation.measures import MAIN, PERCENTILES, Measure
from poi_assets.evaluation.statistics import Interval
from poi_assets.report import regional
from poi_assets.report.blocks import Block, Row, Table, number, title
from poi_assets.report.charts import GREY, chart, curve
from poi_assets.report.claims import Outcome, Tested, beats, beats_all, tested
from poi_assets.report.outline import Outline

NAME, TITLE = "tlpmf", "The TL-PMF paper"
REMARK = (
    "T is γ = 1 and TL is γ = 0.5. Figures are at D = 10 and K = 30, with count ratings; "
    "only the cold-start claim uses binary ones."
)
TASKS = ("rating", "relative_rank")
RMSE, TOP_TENTH = MAIN["rating"], MAIN["relative_rank"]
PMF, T, TL, L = "PMF", "TL-PMF T", "TL-PMF TL", "TL-PMF L"
GAMMA = {T: 1, TL: 0.5, L: 0}

DATA: list[Row] = [["The paper's Foursquare", 35_025, 49_779, None, 1_080_824, "30.85", "99.94%"]]
SHAPES = [(10, 30), (10, 50), (30, 30), (30, 50)]
"""D and K of each column of table 5."""
TABLE_5 = {
    PMF: [0.2488, 0.2488, 0.2470, 0.2470],
    T: [0.2362, 0.2345, 0.2388, 0.2380],
    TL: [0.2305, 0.2301, 0.2324, 0.2319],
}
TABLE_6 = {0: 0.398, 0.1: 0.2418, 0.2: 0.2318, 0.5: 0.2305, 0.7: 0.2320, 1: 0.2362}
FIGURE_5 = {PMF: 0.2238, T: 0.9133, TL: 0.9652}
"""The probes within the top 10%."""


def variant(board: Board, name: str | float, task: str, d: int = 10, k: int = 30) -> BoardEntry:
    """One of the paper's models, by its name or its γ."""
    if name == PMF:
        return board.find("pmf", task, {"pmf.ratings": "counts", "pmf.d": d})
    gamma = GAMMA[name] if isinstance(name, str) else name
    settings = {"tlpmf.ratings": "counts", "tlpmf.d": d, "tlpmf.gamma": gamma, "topics.k": k}
    return board.find("tlpmf", task, settings)


def is_reproduced(board: Board) -> bool:
    return board.asks(*TASKS) and {"pmf", "tlpmf"} <= board.by_model.keys()


def claims(board: Board, boards: list[Board]) -> list[Tested]:
    def duel(ours: str, theirs: str, measure: Measure, *shape: int) -> Outcome:
        first, second = (variant(board, name, measure.task, *shape).test.users for name in (ours, theirs))
        return beats(first, second, measure)

    def outranks(ours: str, theirs: str) -> Outcome:
        found = duel(ours, theirs, TOP_TENTH)
        if variant(board, ours, TOP_TENTH.task).test.figures[TOP_TENTH].low > 0.1:
            return found
        return found._replace(figures=f"no better than chance, 0.1; {found.figures}", holds=False)

    def everywhere() -> Outcome:
        cases = [(name, d, k) for name in (T, TL) for d, k in SHAPES]
        return beats_all({f"{name} at D = {d}, K = {k}": duel(name, PMF, RMSE, d, k) for name, d, k in cases})

    def best_gamma() -> Outcome:
        sweep = {gamma: variant(board, gamma, "rating") for gamma in TABLE_6}
        mix = max(sweep.keys() - {0, 1}, key=lambda gamma: (sweep[gamma].validation.merit("rating"), gamma))
        found = beats_all(
            {
                f"against γ = {end}": beats(sweep[mix].test.users, sweep[end].test.users, RMSE)
                for end in (0, 1)
            }
        )
        return found._replace(figures=f"γ = {mix:g}, the best mix on validation, is {found.figures}")

    def cold_start() -> Outcome:
        cold = next((other for other in boards if other.asks("cold_start")), None)
        if cold is None:
            raise Unsupported("the experiment withholds no places")
        ours, theirs = (cold.find(model, "cold_start", {}).test.users for model in ("tlpmf", "pmf"))
        return beats(ours, theirs, MAIN["cold_start"])

    pairs = [(T, PMF), (TL, PMF), (TL, T)]
    return [
        *(
            tested(f"{a} has a lower RMSE than {b}", f"{TABLE_5[a][0]} vs {TABLE_5[b][0]}", duel, a, b, RMSE)
            for a, b in pairs
        ),
        tested("T and TL have a lower RMSE than PMF at every D and K", "8 of 8", everywhere),
        tested("A mix of interest and popularity beats either alone", "γ = 0.5 is best", best_gamma),
        tested("PMF has a lower RMSE than popularity alone (γ = 0)", "0.2488 vs 0.398", duel, PMF, L, RMSE),
        *(
            tested(
                f"{a} ranks more probes in the top 10% than {b}",
                f"{FIGURE_5[a]} vs {FIGURE_5[b]}",
                *(outranks, a, b),
            )
            for a, b in pairs
        ),
        tested(
            "Regions' topics are nearly uncorrelated (every r within ±0.3)",
            "r from −0.11 to 0.30",
            regional.differ,
            board,
        ),
        tested("Topics ease cold start: TL-PMF beats PMF on unvisited places", "not measured", cold_start),
    ]


def parts(outline: Outline, board: Board) -> list[Block]:
    return [
        *outline.part("RMSE (table 5)", _dimensions, board),
        *outline.part("The weight γ (table 6, figure 4)", _gamma_sweep, board),
        *outline.part("Relative rank (figure 5)", _relative_rank, board),
        *outline.part("Topics (table 4)", regional.top_terms, board),
        *outline.part("A user's check-ins by region (figure 3)", regional.traveller, board.seen.data),
        *outline.part("Regional topics (table 7, figure 6)", regional.correlation, board),
    ]


def _figure(board: Board, name: str | float, measure: Measure, *shape: int) -> Interval | None:
    try:
        return variant(board, name, measure.task, *shape).test.figures[measure]
    except Unsupported:
        return None


def _dimensions(board: Board) -> list[Block]:
    pmf = variant(board, PMF, "rating").test
    ours = {name: [_figure(board, name, RMSE, *shape) for shape in SHAPES] for name in TABLE_5}
    rows: list[Row] = [[name, *figures] for name, figures in ours.items()]
    rows.append(["The training mean", *[pmf.figures[MEAN_PREDICTOR]] * len(SHAPES)])
    rows += [[f"{name}, in the paper", *figures] for name, figures in TABLE_5.items()]
    mean = pmf.figures[MEAN_PREDICTOR].value
    better = [name for name, figures in ours.items() if any(f and f.value < mean for f in figures)]
    remark = (
        f"Always answering the training mean, which the paper does not try, has an RMSE of {number(mean)}. "
        + (f"Lower at some setting: {', '.join(better)}." if better else "None of these models does as well.")
    )
    caption = (
        "RMSE on scaled counts, by factors D and topics K. T is γ = 1 and TL is γ = 0.5. PMF has no topics."
    )
    return [
        remark,
        Table("tlpmf-table-5", caption, ["Model", *(f"D = {d}, K = {k}" for d, k in SHAPES)], rows),
    ]


def _gamma_sweep(board: Board) -> list[Block]:
    sweep = [variant(board, gamma, "rating").test.figures[RMSE] for gamma in TABLE_6]
    pmf = variant(board, PMF, "rating").test.figures

    def draw(axes: Axes, name: str, figures: list[Interval], levels: dict[str, float]) -> None:
        curve(axes, list(TABLE_6), figures, "TL-PMF")
        for (level, value), style in zip(levels.items(), ("--", ":"), strict=False):
            axes.axhline(value, color=GREY, linestyle=style, label=level)
        axes.set(title=name, xlabel="γ, the weight of interest against popularity", ylabel="RMSE")
        axes.legend()

    levels = {PMF: pmf[RMSE].value, "The training mean": pmf[MEAN_PREDICTOR].value}
    printed = [Interval(value, value, value) for value in TABLE_6.values()]
    rows: list[Row] = [["This data", *sweep], ["The paper", *TABLE_6.values()]]
    return [
        Table(
            "tlpmf-table-6", "RMSE by γ, at D = 10 and K = 30.", ["", *(f"γ = {g}" for g in TABLE_6)], rows
        ),
        chart(
            "RMSE by γ. The band is a 95% interval.",
            partial(draw, name="This data", figures=sweep, levels=levels),
            partial(draw, name="The paper", figures=printed, levels={PMF: TABLE_5[PMF][0]}),
        ),
    ]


def _relative_rank(board: Board) -> list[Block]:
    task = TOP_TENTH.task
    groups = {
        "Count ratings, as in the paper": {
            name: variant(board, name, task) for name in FIGURE_5 if _figure(board, name, TOP_TENTH)
        },
        "Binary ratings, and popularity": {
            f"{e.model}{', binary' if e.model in ('pmf', 'tlpmf') else ''}": e
            for e in board.entries
            if task in e.test.tasks and e.settings.get(f"{e.model}.ratings") != "counts"
        },
    }
    if not any(groups.values()):
        variant(board, PMF, task)  # raises the reason

    def draw(axes: Axes, heading: str) -> None:
        for name, entry in groups[heading].items():
            figures = [entry.test.figures[Measure(task, "hit", k)] for k in PERCENTILES]
            curve(axes, [*PERCENTILES, 100], [*figures, Interval(1, 1, 1)], name)
        axes.plot([0, 100], [0, 1], color=GREY, linestyle=":", label="Chance")
        axes.set(title=heading, xlabel="Relative rank (%)", ylabel="Share of probes at or above that rank")
        axes.legend()

    rows = [
        [name, e.test.figures[TOP_TENTH], FIGURE_5.get(name)]
        for g in groups.values()
        for name, e in g.items()
    ]
    return [
        chart(
            "Top-rated test places among random places of their region (sampled negatives).",
            *(partial(draw, heading=heading) for heading, group in groups.items() if group),
            height=3.6,
        ),
        Table(
            "tlpmf-figure-5",
            f"{title(TOP_TENTH)}: the share of probes.",
            ["Model", "This data", "The paper"],
            rows,
        ),
    ]
