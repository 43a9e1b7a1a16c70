"""Who the models work for: results by user activity, by region, and for rarely visited places."""

import numpy as np
import polars as pl

from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import Board, BoardEntry
from poi_assets.evaluation.lists import HEAD_SHARE
from poi_assets.evaluation.measures import DEPTH, MAIN, Measure
from poi_assets.evaluation.statistics import MIN_USERS, asked, intervals
from poi_assets.kernels import Doubles
from poi_assets.report.blocks import TASKS, Block, Row, Table, title

MAX_REGIONS = 6


def by_activity(board: Board) -> list[Block]:
    blocks: list[Block] = []
    for task in board.tasks:
        standings = board.standings(task)
        users = asked(standings[0].test.users, [MAIN[task]])
        checkins = users["checkins"].round().to_numpy()
        quarter = np.searchsorted(np.quantile(checkins, [0.25, 0.5, 0.75]), checkins)
        members = [quarter == q for q in np.unique(quarter)]
        groups = {_span(checkins[m]): users.filter(m) for m in members}
        blocks += _table("activity", "the user's training check-ins", task, standings, groups)
    if not blocks:
        raise Unsupported(f"there are not two levels of activity with {MIN_USERS} scored users each")
    return blocks


def by_region(board: Board) -> list[Block]:
    blocks: list[Block] = []
    for task in board.tasks:
        standings = board.standings(task)
        users = asked(standings[0].test.users, [MAIN[task]]).drop_nulls("region")
        largest = users.group_by("region").len().sort("len", "region", descending=[True, False])
        groups = {name: users.filter(region=name) for name in largest["region"].head(MAX_REGIONS)}
        blocks += _table("region", "the user's top region, largest first", task, standings, groups)
    if not blocks:
        raise Unsupported(f"there are not two regions with {MIN_USERS} scored users each")
    return blocks


def rare_places(board: Board) -> list[Block]:
    measures = [Measure("discover", "recall", DEPTH), Measure("discover", "tail_recall", DEPTH)]
    standings = [entry for entry in board.standings("discover") if measures[1] in entry.test.figures]
    if not standings:
        raise Unsupported("no new place in the test part is a rarely visited one")
    caption = (
        f"{TASKS['discover']}: recall of all true places, and of the tail: "
        f"those outside the most visited {HEAD_SHARE:.0%}."
    )
    rows: list[Row] = [[e.model, *(e.test.figures[m] for m in measures)] for e in standings]
    return [Table("rare-places", caption, ["Model", *map(title, measures)], rows)]


def _span(counts: Doubles) -> str:
    return " to ".join(dict.fromkeys(f"{bound:,.0f}" for bound in (counts.min(), counts.max())))


def _table(
    name: str, criterion: str, task: str, standings: list[BoardEntry], groups: dict[str, pl.DataFrame]
) -> list[Table]:
    main = MAIN[task]
    groups = {label: users for label, users in groups.items() if users.height >= MIN_USERS}
    if len(groups) < 2:
        return []
    columns = [
        [
            intervals(e.test.users.join(users, "user_id", "semi", maintain_order="left"), [main])[main]
            for e in standings
        ]
        for users in groups.values()
    ]
    header = ["Model", *(f"{label} ({users.height:,} users)" for label, users in groups.items())]
    rows = list(zip((e.model for e in standings), *columns, strict=True))
    return [Table(f"{task}-by-{name}", f"{TASKS[task]}: {title(main)} by {criterion}.", header, rows)]
