"""The default experiment, from `poi add` to every user's list, on synthetic data of each paper's size.

python -m benchmarks.sizes [SIZE...] [--home FOLDER]
"""

import multiprocessing
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import poi_assets
from benchmarks.harness import SHARED, Cost, arguments, poi
from poi_assets.data.synthetic import City, generate
from poi_assets.store import artifacts
from poi_assets.store.fits import published
from poi_assets.store.home import Home

HEAVY_CHECKINS, PILE, FRIENDS, CROWDED_SHARE = 100_000, 100_000, 10_000, 0.8
CHANGED_SHARE = 0.01
"""Of the check-ins that are appended, and of the users who are erased."""


class Size(NamedTuple):
    users: int
    pois: int
    checkins: int
    budget: str = ""
    awkward: bool = False


SIZES = {
    "foursquare": Size(35_025, 49_779, 1_100_000, "5 min and 2 GiB"),
    "weeplaces-tenth": Size(1_580, 97_131, 770_000),
    "weeplaces": Size(15_799, 971_309, 7_700_000, "15 min and 6 GiB"),
    "gowalla-tenth": Size(31_906, 284_408, 3_600_000),
    "awkward": Size(31_906, 284_408, 3_600_000, awkward=True),
    "gowalla": Size(319_063, 2_844_076, 36_000_000, "25 min and 10 GiB, with 6 GiB on disk"),
}


def awkward(city: City) -> City:
    """The same numbers of users, places and check-ins, with four shapes that punish quadratic work.

    The first places move to one coordinate, and most places join one category. The first user takes over
    check-ins drawn from everyone's, and the second befriends the next ten thousand.
    """
    random, users = np.random.default_rng(0), city.checkins["user_id"].unique().sort()
    piled = pl.int_range(pl.len()) < PILE
    crowded = pl.Series(random.random(len(city.pois)) < CROWDED_SHARE)
    pois = city.pois.with_columns(
        *(pl.when(piled).then(pl.first(axis)).otherwise(axis).alias(axis) for axis in ("lat", "lon")),
        *(
            pl.when(crowded).then(pl.first(kind)).otherwise(kind).alias(kind)
            for kind in ("category", "category_path")
        ),
    )
    taken = random.choice(len(city.checkins), HEAVY_CHECKINS, replace=False)
    checkins = city.checkins.with_columns(city.checkins["user_id"].clone().scatter(np.sort(taken), users[0]))
    circle = pl.DataFrame({"user_id": users[1], "friend_id": users[2 : 2 + FRIENDS]})
    return replace(city, checkins=checkins, pois=pois, friendships=pl.concat([city.friendships, circle]))


def _write(size: Size, folder: str) -> None:
    city = generate(*size[:3], cities=4 + size.pois // 20_000)
    (awkward(city) if size.awkward else city).write(folder)


def add(name: str) -> Cost:
    """Add a synthetic size, or else the real set of that name."""
    if name not in SIZES:
        return poi("add", name, SHARED / name, "--replace")
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so the data is made in another process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
            elsewhere.submit(_write, SIZES[name], folder).result()
        return poi("add", name, Path(folder), "--replace")


def train(name: str) -> None:
    """See that the home folder serves the dataset."""
    if name not in Home.locate().names():
        add(name)
    if not published(Home.locate().dataset(name)):
        poi("run", name)


def changes(name: str) -> dict[str, float]:
    """The seconds of an append, its undoing and an erasure, in a copy of a home with no model to refit."""
    home, dataset = Home.locate().root, poi_assets.open(name)
    rows = dataset.sql(
        "SELECT user_id, poi_id, local_time + INTERVAL 1 SECOND AS time FROM checkins "
        f"USING SAMPLE {100 * CHANGED_SHARE}% (bernoulli, 0)"
    )
    users = rows["user_id"].unique().sort().sample(fraction=CHANGED_SHARE, seed=0)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(dataset.folder.root, copy / "datasets" / name)
        rows.write_csv(copy / "more.csv")
        (copy / "users.txt").write_text("\n".join(users))
        os.environ["POI_HOME"] = folder
        seconds = {
            "append": poi("add", name, copy / "more.csv", "--append").seconds,
            "undo": poi("imports", name, "--undo=2").seconds,
            "erasure": poi("forget", name, "--users-from", copy / "users.txt").seconds,
        }
    os.environ["POI_HOME"] = str(home)
    return seconds


def gib(*folders: Path) -> float:
    return sum(file.stat().st_size for one in folders for file in one.rglob("*") if file.is_file()) / 2**30


def measure(name: str) -> dict[str, float]:
    if name in Home.locate().names():
        poi("remove", name, "--yes")
    adding, changing, running = add(name), changes(name), poi("run", name, quiet=False)
    dataset = Home.locate().dataset(name)
    [ranker] = dataset.artifacts.glob("fused_ranker/*")
    version = [dataset.artifacts / folder for folder in published(dataset).artifact_names]
    figures = {
        "whole": adding.seconds + running.seconds,
        "add": adding.seconds,
        "ranker": artifacts.manifest(ranker)["about"]["seconds"],
        **changing,
    }
    sizes = {"memory": max(adding.gib, running.gib), "disk": gib(dataset.root), "version": gib(*version)}
    shown = [f"{what} {seconds:.1f} s" for what, seconds in figures.items()]
    shown += [f"{what} {size:.2f} GiB" for what, size in sizes.items()]
    budget = SIZES[name].budget
    print(f"{name} size: {', '.join(shown)}{budget and f'; budget {budget}'}", flush=True)
    return figures | sizes


def main() -> None:
    with arguments(__doc__, list(SIZES)) as given:
        costs = {name: measure(name) for name in given.names}
    pairs = {(f"{name}-tenth", name): "; limit 10" for name in costs}
    for (base, name), limit in (pairs | {("gowalla-tenth", "awkward"): ""}).items():
        if base in costs and name in costs:
            ratios = (f"{what} {cost / costs[base][what]:.1f}" for what, cost in costs[name].items())
            print(f"{name} as a multiple of {base}: {', '.join(ratios)}{limit}")


if __name__ == "__main__":
    main()
