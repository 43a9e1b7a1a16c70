"""How far people move between check-ins and when they go where, as the MAPS paper describes its data."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from poi_assets.data.dataset import Dataset
from poi_assets.data.times import NO_TIME, hours_of_week
from poi_assets.errors import Unsupported
from poi_assets.kernels import Doubles, Longs
from poi_assets.kernels.sphere import distance_km
from poi_assets.report.blocks import Block, Row, Table
from poi_assets.report.charts import chart, label, plain_log_ticks
from poi_assets.report.claims import Outcome

MAX_MOVES = 2_000_000
NEAR_KM = 0.5
CATEGORIES = 5


def _moves_km(data: Dataset) -> Doubles:
    """Distances between one person's consecutive check-ins at different places; evenly thinned if many."""
    if not (data.has_times and data.has_positions):
        raise Unsupported("it needs times and coordinates")
    owner, poi, timed = data.checkins.owners, data.checkins.poi, data.checkins.time != NO_TIME
    first = np.flatnonzero((owner[1:] == owner[:-1]) & (poi[1:] != poi[:-1]) & timed[1:] & timed[:-1])
    first = first[:: 1 + len(first) // MAX_MOVES]
    km = distance_km(data.xyz[poi[first]], data.xyz[poi[first + 1]])
    if not (km > 0).any():
        raise Unsupported("nobody has checked in at two different positions")
    return km[np.isfinite(km)]


def stays_near(data: Dataset) -> Outcome:
    km = _moves_km(data)
    bands = np.bincount((km / NEAR_KM).astype(np.int64))
    start = bands.argmax() * NEAR_KM
    return Outcome(
        f"densest from {start:g} to {start + NEAR_KM:g} km, with {bands.max() / len(km):.0%} of moves",
        not start,
    )


def moves(data: Dataset) -> list[Block]:
    km = _moves_km(data)
    edges = np.geomspace(0.01, max(km.max(), 1), 41)
    counts = np.histogram(km, edges)[0]

    def draw(axes: Axes) -> None:
        density = counts / np.diff(edges) / len(km)
        axes.loglog(
            np.sqrt(edges[1:] * edges[:-1])[counts > 0], density[counts > 0], marker="o", markersize=3
        )
        axes.axvline(NEAR_KM, color="grey", linestyle=":", label=f"{NEAR_KM} km, the paper's ε")
        axes.set(xlabel="Distance from the previous check-in (km)", ylabel="Share of moves per km")
        axes.legend()
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)

    return [
        f"The median move is {np.median(km):.2f} km; {(km <= NEAR_KM).mean():.0%} are within {NEAR_KM} km.",
        chart("Moves between a user's consecutive training check-ins at different places.", draw),
    ]


def _hours(data: Dataset) -> Longs:
    """Public check-ins by category and hour. The last row has no category, and the last column no time."""
    checkins, shape = data.checkins, (data.category.max(initial=-1) + 2, 25)
    hour = np.where(checkins.time == NO_TIME, 24, hours_of_week(checkins.time) % 24)
    cell = data.category[checkins.poi] % shape[0] * 25 + hour
    weights = checkins.visits * ~data.private[checkins.poi]
    return np.bincount(cell, weights, shape[0] * 25).reshape(shape).astype(np.int64)


def peaks_after_noon(data: Dataset) -> Outcome:
    quarters = _hours(data)[:, :24].reshape(-1, 4, 6).sum(axis=(0, 2))
    if not quarters.any():
        raise Unsupported("the check-ins have no times")
    start = 6 * int(quarters.argmax())
    return Outcome(f"{start:02}-{start + 6:02} has {quarters.max() / quarters.sum():.0%}", start == 12)


def categories(data: Dataset) -> list[Block]:
    counts = _hours(data)[:-1]
    top = [c for c in np.argsort(-counts.sum(axis=1), kind="stable")[:CATEGORIES] if counts[c].any()]
    if not top:
        raise Unsupported("no visited place has a category")
    names = [data.pois.filter(pl.Series(data.category == c))["category"][0] for c in top]
    rows: list[Row] = [
        [name, int(row.sum()), f"{row[:24].argmax():02}:00" if row[:24].any() else None]
        for name, row in zip(names, counts[top], strict=True)
    ]
    caption = "The categories with the most training check-ins, private places aside."
    blocks: list[Block] = [Table("maps-categories", caption, ["Category", "Check-ins", "Busiest hour"], rows)]

    def draw(axes: Axes) -> None:
        lines = axes.plot(counts[top, :24].T, marker="o", markersize=3)
        axes.set(xlabel="Hour of the day, local time", ylabel="Check-ins", xticks=range(0, 24, 3))
        axes.legend(lines, map(label, names), loc="upper left", bbox_to_anchor=(1, 1))

    return [*blocks, chart("When those categories are visited.", draw)] if data.has_times else blocks
