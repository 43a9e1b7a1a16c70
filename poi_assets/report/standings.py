"""Who wins, by how much, and the leaderboard behind that."""

from functools import partial

from poi_assets.evaluation.boards import Board, BoardEntry
from poi_assets.evaluation.leaderboard import MEAN_PREDICTOR, against_baseline
from poi_assets.evaluation.measures import MAIN, SHOWN, Measure
from poi_assets.evaluation.statistics import Gap, asked, compare
from poi_assets.report.blocks import TASKS, Block, Cell, Finding, Heading, Table, number, title
from poi_assets.report.charts import bars, chart

PROTOCOLS = {
    "discover": "Each user's list ranks the catalogue less the places they have visited. "
    "The truth is the new places in their test part.",
    "next": "Each test check-in is a query: given the user and the local time, rank the catalogue, revisits "
    "allowed. First-visit hit keeps the queries whose place is new to the user, and masks their history.",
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
    standings, main = board.standings(task), MAIN[task]
    best, *rest = standings
    value, low, high = map(number, best.test.figures[main])
    gaps: dict[str, Gap] = {}
    if found := against_baseline(best, standings, task):
        gaps["the training mean" if task == "rating" else f"the best baseline, {found[0]}"] = found[1]
    if rest and not (found and found[0] == rest[0].model):
        gaps[f"the runner-up, {rest[0].model}"] = compare(best.test.users, rest[0].test.users, [main])

    statement = f"{best.model} is the only model scored."
    if gaps:
        rival, gap = next(iter(gaps.items()))
        if gap.difference.value < 0:
            statement = f"No model beats {rival}: the best, {best.model}, is {gap.size} worse."
        elif not gap.difference.value:
            statement = f"No clear winner: {best.model} ties with {rival}."
        elif gap.wins:
            statement = f"{best.model} wins: {gap.size} better than {rival}. The gap is significant."
        else:
            statement = (
                f"No clear winner: {best.model} is {gap.size} better than {rival}, which is not significant."
            )
    evidence = [
        f"{title(main)} is {value} (95% interval {low} to {high}) "
        f"over {asked(best.test.users, [main]).height:,} users."
    ]
    evidence += [
        f"Against {rival}: {gap.verdict} "
        f"(paired gap {gap.difference.low:+.4f} to {gap.difference.high:+.4f})."
        for rival, gap in gaps.items()
    ]
    return Finding(topic(board, task, boards), statement, " ".join(evidence))


def leaderboard(board: Board, boards: list[Board], stem: str) -> list[Block]:
    """A chart of the board's main measures, and a table for each task."""
    ranked = {task: board.standings(task) for task in board.tasks}
    baselines = [entry.model for entry in board.entries if entry.example.baseline]
    panels = [
        partial(
            bars,
            figures={entry.model: entry.test.figures[MAIN[task]] for entry in standings},
            title=topic(board, task, boards),
            unit=title(MAIN[task]) + (" (lower is better)" if MAIN[task].kind.is_error else ""),
            muted=baselines,
        )
        for task, standings in ranked.items()
    ]
    height = 1.1 + 0.25 * max(map(len, ranked.values()))
    caption = "Results on the test part, with 95% intervals." + (" Baselines are grey." if baselines else "")
    blocks: list[Block] = [
        chart(caption, *panels[i : i + 3], height=height) for i in range(0, len(panels), 3)
    ]
    for task in board.tasks:
        blocks += [Heading(topic(board, task, boards)), PROTOCOLS[task], _table(board, stem, task)]
    return blocks


def setting(board: Board, entry: BoardEntry) -> str:
    """What sets a variant apart from the model's others."""
    rivals = board.by_model[entry.model]
    return ", ".join(
        f"{key.removeprefix(f'{entry.model}.')} = {value}"
        for key, value in entry.settings.items()
        if not key.endswith(".seed") and any(rival.settings.get(key) != value for rival in rivals)
    )


def _table(board: Board, stem: str, task: str) -> Table:
    standings = board.standings(task)
    wanted = [MAIN[task], *SHOWN[task], *EXTRA.get(task, [])]
    measures = [m for m in wanted if m != MEAN_PREDICTOR and any(m in e.test.figures for e in standings)]
    gaps = [against_baseline(entry, standings, task) for entry in standings]
    header = ["Model", *map(title, measures)]
    rows: list[list[Cell]] = [[e.model, *(e.test.figures.get(m) for m in measures)] for e in standings]
    if baseline := next((found[0] for found in gaps if found), None):
        header.append(f"{title(MAIN[task])} against {baseline}")
        for row, found in zip(rows, gaps, strict=True):
            row.append(found[1].verdict if found else "the best baseline")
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
