"""The data that the models were trained and tested on."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from poi_assets.data.dataset import Split
from poi_assets.errors import Unsupported
from poi_assets.kernels import Doubles, Rows
from poi_assets.report.blocks import Block, Cell, Row, Table, listing
from poi_assets.report.charts import chart, label, plain_log_ticks

CELLS = 110
"""Along the longer side of a map."""

RULES = {
    "temporal": "each user's earliest 70% train, the next 10% validate and the last 20% test",
    "cutoff": "one date for everyone separates the past from the future",
    "given": "the parts came with the data",
    "random": "a random fifth of the user-POI pairs is the test part",
    "five-fold": "each fifth of the check-ins is the test part in turn",
}


def _sizes(split: Split) -> list[Cell]:
    """Users, POIs, check-ins, user-POI pairs, pairs per user and sparsity, over all parts."""
    data = split.data
    held = pl.concat(
        part.checkins["user_id", "user", "poi", "visits"] for part in (split.validation, split.test)
    )
    known, strangers = held.filter(pl.col("user") >= 0), held.filter(pl.col("user") < 0)
    pairs = Rows.from_pairs(known["user"], known["poi"], data.n_users)
    new_pairs = (~data.visits.holds(pairs.owners, pairs.indices)).sum() + strangers.n_unique(
        ["user_id", "poi"]
    )
    users, n_pairs = data.n_users + strangers["user_id"].n_unique(), int(len(data.visits.indices) + new_pairs)
    checkins = int(data.visits.values.sum(dtype=np.float64) + float(held["visits"].cast(pl.Float64).sum()))
    return [
        users,
        data.n_pois,
        checkins,
        n_pairs,
        f"{n_pairs / users:.2f}",
        f"{1 - n_pairs / users / data.n_pois:.2%}",
    ]


def summary(name: str, split: Split, papers: list[Row]) -> list[Block]:
    data = split.data
    aspects = {
        "times": data.has_times,
        "coordinates": data.has_positions,
        "categories": bool((data.category >= 0).any()),
        "tags": bool(data.pois["tags"].list.len().sum()),
        "friendships": bool(len(data.friends.indices)),
    }
    rule = "five-fold" if split.rule.startswith("fold") else split.rule
    explained = RULES.get(rule)
    if rule == "temporal" and not data.has_times:
        explained = "without times, each user's places are split 70/10/20 at random"
    sentences = [f"The split is {rule}: {explained}." if explained else f"The split is {rule}."]
    for has, verb in ((True, "has"), (False, "lacks")):
        if found := [aspect for aspect, present in aspects.items() if present == has]:
            sentences.append(f"The data {verb} {listing(found)}.")
    if len(data.region_names) > 1:
        sentences.append(f"Its places lie in {len(data.region_names):,} regions.")
    if removed := [f"{count:,} by {step}" for step, count in split.removed.items() if count]:
        sentences.append(f"Check-ins removed by filters: {listing(removed)}.")
    header = ["Data", "Users", "POIs", "Check-ins", "User-POI pairs", "Pairs per user", "Sparsity"]
    caption = "The data after filtering, over all parts."
    return [" ".join(sentences), Table("data", caption, header, [[name, *_sizes(split)], *papers])]


def density_map(split: Split) -> list[Block]:
    data = split.data
    lat, lon = (data.pois[axis].to_numpy() for axis in ("lat", "lon"))
    drawn = data.well_known & np.isfinite(lat)
    visits = np.where(drawn, np.bincount(data.visits.indices, data.visits.values, data.n_pois), 0.0)
    if not visits.any():
        raise Unsupported("no public place with several visitors has coordinates")
    by_region = np.bincount(data.region, visits)
    views = {"All regions": visits > 0} if np.count_nonzero(by_region) > 1 else {}
    top = by_region.argmax()
    views[label(data.region_names[top])] = (visits > 0) & (data.region == top)
    panels = [partial(_density, lat=lat[s], lon=lon[s], visits=visits[s], title=t) for t, s in views.items()]
    caption = (
        "Where the training check-ins are. Private and little-visited places, and the outermost 0.2%, "
        "are left out."
    )
    return [chart(caption, *panels, height=4.2)]


def _density(axes: Axes, lat: Doubles, lon: Doubles, visits: Doubles, title: str) -> None:
    if np.ptp(lon % 360) < np.ptp(lon) - 1:  # it straddles the date line
        lon = lon % 360
    (south, north), (west, east) = (np.quantile(a, [0.001, 0.999], method="nearest") for a in (lat, lon))
    squeeze = max(np.cos(np.radians((south + north) / 2)), 0.1)
    half = 0.53 * max(north - south, (east - west) * squeeze / 1.25, 0.02)
    rows = (south + north) / 2 + np.linspace(-half, half, CELLS * 4 // 5 + 1)
    columns = (west + east) / 2 + np.linspace(-half, half, CELLS + 1) * 1.25 / squeeze
    counts = np.histogram2d(lat, lon, (rows, columns), weights=visits)[0]
    image = axes.imshow(
        counts,
        cmap="viridis_r",
        norm=LogNorm(1, max(counts.max(), 10)),
        aspect=1 / squeeze,
        interpolation="none",
        origin="lower",
        extent=(columns[0], columns[-1], rows[0], rows[-1]),
    )
    axes.set(title=title, xlabel="Longitude (°)", ylabel="Latitude (°)")
    axes.set_ylim(max(rows[0], -90), min(rows[-1], 90))
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=6)
    plain_log_ticks(axes.figure.colorbar(image, label="Check-ins per cell", shrink=0.8).ax.yaxis)
