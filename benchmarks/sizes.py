"""The default experiment, from `poi add` to every user's list, on synthetic data of each paper's size.

python -m benchmarks.sizes [SIZE...] [--home FOLDER]
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.harness import SHARED, Cost, arguments, poi
from poi_assets.data.synthetic import City, generate
from poi_assets.store.fits import published
from poi_assets.store.home import Home

HEAVY_CHECKINS, PILE, FRIENDS, CROWDED_SHARE = 100_000, 100_000, 10_000, 0.8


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
    "gowalla": Size(319_063, 2_844_076, 36_000_000, "90 min and 16 GiB"),
}
SERVED = SIZES | {"million": Size(15_799, 1_000_000, 7_700_000)}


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
    if name not in SERVED:
        return poi("add", name, SHARED / name, "--replace")
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so the data is made in another process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
            elsewhere.submit(_write, SERVED[name], folder).result()
        return poi("add", name, Path(folder), "--replace")


def train(name: str) -> None:
    """See that the home folder serves the dataset."""
    if name not in Home.locate().names():
        add(name)
    if not published(Home.locate().dataset(name)):
        poi("run", name)


def measure(name: str) -> Cost:
    if name in Home.locate().names():
        poi("remove", name, "--yes")
    adding, running = add(name), poi("run", name, quiet=False)
    cost = Cost(adding.seconds + running.seconds, max(adding.gib, running.gib))
    figures = f"{cost.seconds / 60:.1f} min (add {adding.seconds:.0f} s), {cost.gib:.2f} GiB"
    budget = SERVED[name].budget
    print(f"{name} size: {figures}{budget and f', budget {budget}'}", flush=True)
    return cost


def main() -> None:
    with arguments(__doc__, list(SIZES)) as given:
        costs = {name: measure(name) for name in given.names}
    pairs = {(f"{name}-tenth", name): ", limits 12 and 10" for name in costs}
    for (base, name), limits in (pairs | {("gowalla-tenth", "awkward"): ""}).items():
        if base in costs and name in costs:
            time, memory = np.divide(costs[name], costs[base])
            print(f"{name} against {base}: {time:.1f} times the time, {memory:.1f} times the memory{limits}")


if __name__ == "__main__":
    main()
