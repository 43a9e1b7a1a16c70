"""Who the models work for: results by user activity, by region, and for rarely visited places."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import polars as pl

from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import Board, BoardEntry
from poi_assets.evaluation.lists import HEAD_SHARE
from poi_assets.evaluation.measures import DEPTH, MAIN, Measure
from poi_assets.evaluation.statistics import MIN_USERS, Gap, asked, compare, estimate, holm, intervals
from poi_assets.kernels import Bools, Doubles
from poi_assets.report.blocks import TASKS, Block, Row, Table, listing, p_value, title

MAX_REGIONS = 6
LEVELS = 4
GROUPINGS = {
    "activity": ("the user's training check-ins", "users with {} check-ins"),
    "region": ("the user's top region, largest first", "users in {}"),
}
"""What divides the users, and how a sentence names some of the groups."""


def levels(checkins: Doubles) -> list[Bools]:
    """Everyone, in up to four groups of about equal size. Equal counts stay together; none is too small."""
    parts, cuts = min(LEVELS, len(checkins) // MIN_USERS), [-np.inf]
    for cut in np.sort(checkins)[[len(checkins) * part // parts - 1 for part in range(1, parts)]]:
        if min(((checkins > cuts[-1]) & (checkins <= cut)).sum(), (checkins > cut).sum()) >= MIN_USERS:
            cuts.append(cut)
    return [(checkins > low) & (checkins <= high) for low, high in pairwise([*cuts, np.inf])]


def by_activity(board: Board) -> list[Block]:
    blocks: list[Block] = []
    for task in board.tasks:
        standings = board.standings(task)
        users = asked(standings[0].test.users, [MAIN[task]])
        checkins = users["checkins"].round().to_numpy()
        groups = {_span(checkins[members]): users.filter(members) for members in levels(checkins)}
        blocks += _table("activity", task, standings, groups)
    if not blocks:
        raise Unsupported(f"there are not two levels of activity with {MIN_USERS} scored users each")
    return blocks


def by_region(board: Board) -> list[Block]:
    blocks: list[Block] = []
    for task in board.tasks:
        standings = board.standings(task)
        users = asked(standings[0].test.users, [MAIN[task]])
        sizes = users.drop_nulls("region").group_by("region").len().filter(pl.col("len") >= MIN_USERS)
        largest = sizes.sort("len", "region", descending=[True, False])["region"].head(MAX_REGIONS).to_list()
        if len(largest) < 2:
            continue
        groups = {name: users.filter(region=name) for name in largest}
        if (rest := users.filter(~pl.col("region").is_in(largest).fill_null(False))).height:
            groups["All other regions"] = rest
        blocks += _table("region", task, standings, groups)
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
    blocks: list[Block] = [Table("rare-places", caption, ["Model", *map(title, measures)], rows)]
    if len(standings) > 1:
        users = standings[0].test.users.drop_nulls(measures[1].column)
        rival, gap = _duel(standings, users, measures[1])
        blocks.insert(
            0,
            f"At finding rarely visited places, {standings[0].model} against the best other model, {rival}, "
            f"is {gap.verdict} ({p_value(gap)}).",
        )
    return blocks


def _span(counts: Doubles) -> str:
    return " to ".join(dict.fromkeys(f"{bound:,.0f}" for bound in (counts.min(), counts.max())))


def _among(entry: BoardEntry, users: pl.DataFrame) -> pl.DataFrame:
    return entry.test.users.join(users, "user_id", "semi", maintain_order="left")


def _duel(standings: list[BoardEntry], users: pl.DataFrame, measure: Measure) -> tuple[str, Gap]:
    """The best of the other models for these users, and the overall leader's gap to it."""
    leader, *others = standings
    rival = max(others, key=lambda entry: measure.sign * estimate(_among(entry, users), measure))
    return rival.model, compare(_among(leader, users), _among(rival, users), [measure])


def _sentence(task: str, leader: str, gaps: dict[str, Gap], who: str) -> str:
    sides = defaultdict(list)
    for group, gap in gaps.items():
        side = "ahead of" if gap.wins else "behind" if gap.decisive else "not clearly apart from"
        sides[side].append(group)
    parts = [
        f"{side} the best other model "
        + ("in every group" if len(sides) == 1 else f"for {who.format(listing(groups))}")
        for side, groups in sides.items()
    ]
    return f"{TASKS[task]}: {leader} is {'; it is '.join(parts)}."


def _table(name: str, task: str, standings: list[BoardEntry], groups: dict[str, pl.DataFrame]) -> list[Block]:
    if len(groups) < 2:
        return []
    main, leader, (criterion, who) = MAIN[task], standings[0].model, GROUPINGS[name]
    columns = [[intervals(_among(e, users), [main])[main] for e in standings] for users in groups.values()]
    header = ["Model", *(f"{label} ({users.height:,} users)" for label, users in groups.items())]
    rows: list[Row] = list(zip((e.model for e in standings), *columns, strict=True))
    table = Table(f"{task}-by-{name}", f"{TASKS[task]}: {title(main)} by {criterion}.", header, rows)
    if len(standings) < 2:
        return [table]
    duels = {label: _duel(standings, users, main) for label, users in groups.items()}
    gaps = holm({label: gap for label, (_, gap) in duels.items()})
    tests: list[Row] = [[label, duels[label][0], gap.verdict, p_value(gap)] for label, gap in gaps.items()]
    caption = f"{TASKS[task]}: paired tests of {leader} in those groups, with Holm's correction."
    header = ["Group", "Best other model", f"{leader} against it", "Test"]
    return [_sentence(task, leader, gaps, who), table, Table(f"{table.name}-tests", caption, header, tests)]
