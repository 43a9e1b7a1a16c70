"""Who wins, by how much, and the leaderboard behind that."""

from functools import partial

from poi_assets.evaluation.boards import Board, BoardEntry
from poi_assets.evaluation.leaderboard import MEAN, MEAN_PREDICTOR, contest, full_name, outcome
from poi_assets.evaluation.measures import MAIN, Measure
from poi_assets.evaluation.statistics import asked
from poi_assets.report.blocks import (
    TASKS,
    Block,
    Cell,
    Figure,
    Finding,
    Heading,
    Table,
    number,
    p_value,
    title,
)
from poi_assets.report.charts import bars, chart

PROTOCOLS = {
    "discover": "Each user's list ranks the catalogue less the places they have visited. "
    "The truth is the new places in their test part.",
    "next": "Each test check-in is a query: given the user and the local time, rank the catalogue, revisits "
    "allowed. First-visit hit keeps the queries whose place is new to the user, and masks their history.",
    "trail": "The last check-in of each test trajectory is a query: given the user's earlier check-ins, rank "
    "the catalogue, revisits allowed.",
    "trail_timed": "As for the trail without a time, but the model is also told when the visit happens.",
    "any_place": "Each user's list ranks the whole catalogue. The truth is every place in their test part.",
    "cold_start": "Each user's list ranks only the places with no training visit. "
    "The truth is those of them in the user's test part.",
    "rating": "RMSE on ratings from 0 to 1, beside always answering the training mean. They are real ratings "
    "where the experiment uses some, or else visit counts scaled to (x − 1)/(max − 1). Lower is better.",
    "relative_rank": "Each top-rated test place is ranked among random places of its region, and ties count "
    "against it. This is the only task with sampled negatives: its figures compare with no other's.",
}
EXTRA = {"discover": [Measure("discover", "coverage", 10), Measure("discover", "distance_km", 10)]}


def topic(board: Board, task: str, boards: list[Board]) -> str:
    return TASKS[task] + (f" ({board.name})" if sum(task in other.tasks for other in boards) > 1 else "")


def finding(board: Board, task: str, boards: list[Board]) -> Finding:
    result, main = contest(board, task), MAIN[task]
    best = result.standings[0].test
    value, low, high = map(number, best.figures[main])
    evidence = [
        f"{title(main)} is {value} (95% interval {low} to {high}) "
        f"over {asked(best.users, [main]).height:,} users."
    ]
    for rival, gap in result.rivals:
        role = "the runner-up, " if rival in result.standings[1:2] else "the best baseline, " if rival else ""
        evidence.append(
            f"Against {role}{full_name(rival, boards)}: {gap.verdict} "
            f"(paired gap {gap.difference.low:+.4f} to {gap.difference.high:+.4f}, {p_value(gap)})."
        )
    return Finding(topic(board, task, boards), outcome(result, boards), " ".join(evidence))


def leaderboard(board: Board, boards: list[Board], stem: str) -> list[Block]:
    """Each task's chart and table, under its own heading."""
    blocks: list[Block] = []
    for task in board.tasks:
        heading = Heading(topic(board, task, boards))
        blocks += [heading, PROTOCOLS[task], _chart(board, task), _table(board, stem, task)]
    return blocks


def _chart(board: Board, task: str) -> Figure:
    standings, main = board.standings(task), MAIN[task]
    figures = {entry.model: entry.test.figures[main] for entry in standings}
    baselines = [entry.model for entry in standings if entry.example.baseline]
    if task == "rating":
        figures[MEAN], baselines = standings[0].test.figures[MEAN_PREDICTOR], [MEAN]
    figures = dict(sorted(figures.items(), key=lambda item: -main.sign * item[1].value))
    unit = title(main) + (" (lower is better)" if main.kind.is_error else "")
    caption = "Results on the test part, with 95% intervals." + (" Baselines are grey." if baselines else "")
    draw = partial(bars, figures=figures, unit=unit, muted=baselines)
    return chart(caption, draw, height=0.7 + 0.24 * len(figures))


def setting(board: Board, entry: BoardEntry) -> str:
    """What sets a variant apart from the model's others."""
    rivals = board.by_model[entry.model]
    return ", ".join(
        f"{key.removeprefix(f'{entry.model}.')} = {value}"
        for key, value in entry.settings.items()
        if not key.endswith(".seed") and any(rival.settings.get(key) != value for rival in rivals)
    )


def _table(board: Board, stem: str, task: str) -> Table:
    standings, baseline, gaps, _ = contest(board, task)
    wanted = [MAIN[task], *board.shown(task), *EXTRA.get(task, [])]
    measures = [m for m in wanted if m != MEAN_PREDICTOR and any(m in e.test.figures for e in standings)]
    header = ["Model", *map(title, measures)]
    rows: list[list[Cell]] = [[e.model, *(e.test.figures.get(m) for m in measures)] for e in standings]
    if gaps:
        header.append(f"{title(MAIN[task])} against {baseline.model if baseline else 'mean'}")
        for row, entry in zip(rows, standings, strict=True):
            row.append(gaps[entry].verdict if entry in gaps else "the best baseline")
    if task == "rating":
        rows.append(["mean", standings[0].test.figures[MEAN_PREDICTOR], "the baseline"])
    caption = f"{TASKS[task]}: test results with 95% intervals."
    if chosen := [f"{e.model} with {setting(board, e)}" for e in standings if setting(board, e)]:
        caption += f" Chosen on validation: {'; '.join(chosen)}."
    return Table(f"{stem}-{task}", caption, header, rows)


def variants(board: Board, stem: str) -> list[Block]:
    """Every setting that was tried, on validation and on test."""
    blocks: list[Block] = []
    for task in board.tasks:
        main, rows = MAIN[task], list[list[Cell]]()
        for model, entries in board.by_model.items():
            chosen = board.chosen(model, task)
            for entry in (e for e in entries if len(entries) > 1 and task in e.test.tasks):
                figures = entry.validation.figures.get(main), entry.test.figures[main]
                rows.append([model, setting(board, entry), *figures, "chosen" if entry is chosen else ""])
        if rows:
            caption = f"{TASKS[task]} ({board.name}): {title(main)} of every setting."
            header = ["Model", "Setting", "Validation", "Test", "Choice"]
            blocks.append(Table(f"{stem}-{task}-settings", caption, header, rows))
    return blocks


def repeats(board: Board, stem: str) -> list[Block]:
    """How the main measures vary from fold to fold, and from seed to seed."""
    blocks: list[Block] = []
    for task in board.tasks:
        standings = board.standings(task)
        for key, prefix in (("split", ""), ("seed", "Seed ")):
            values = sorted({getattr(result, key) for e in standings for result in e.test.results})
            if len(values) > 1:
                rows = [
                    [e.model, *(e.test.where(**{key: value}).figures.get(MAIN[task]) for value in values)]
                    for e in standings
                ]
                caption = f"{TASKS[task]} ({board.name}): {title(MAIN[task])} by {key}."
                header = ["Model", *(f"{prefix}{value}" for value in values)]
                blocks.append(Table(f"{stem}-{task}-by-{key}", caption, header, rows))
    return blocks
