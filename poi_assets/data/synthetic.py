"""Seeded synthetic check-ins of any size, with planted tastes, neighbourhoods, rhythms and friendships."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from poi_assets.data import synthetic_lexicon as lexicon
from poi_assets.errors import UserError
from poi_assets.kernels import Doubles, Ints, Longs, Rows, kernel, owners, pointers

KINDS = (*lexicon.KINDS, lexicon.HOME)
TASTES = list(dict.fromkeys(kind.taste for kind in KINDS))
POIS_PER_NEIGHBOURHOOD = 150
METROPOLIS = 5000
"""From this many POIs a city has landmarks, which draw people from all over it."""
KM_PER_DEGREE = 111.2
FIRST_MONDAY = np.datetime64("2024-01-01", "ms")
WEEKS = 52


@dataclass(frozen=True)
class City:
    """A synthetic dataset, as a user would bring it."""

    checkins: pl.DataFrame
    """user_id, poi_id, local_time"""
    pois: pl.DataFrame
    """poi_id, name, lat, lon, category, category_path (levels joined by ">"), tags (a list)"""
    friendships: pl.DataFrame
    """user_id, friend_id, each pair once"""

    def write(self, folder: Path | str) -> None:
        """Save checkins.csv, pois.csv and friendships.csv, for `poi add`."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.checkins.write_csv(folder / "checkins.csv", datetime_format="%Y-%m-%d %H:%M:%S")
        self.pois.with_columns(pl.col("tags").list.join(",")).write_csv(folder / "pois.csv")
        self.friendships.write_csv(folder / "friendships.csv")


class Places(NamedTuple):
    """POIs, ordered by city, neighbourhood and taste. A cell is one taste of one neighbourhood."""

    city_start: Longs
    """Each city's first neighbourhood."""
    cell_start: Longs
    neighbourhood: Ints
    kind: Ints
    appeal: Doubles
    """Running sums, from 0, of how strongly each POI draws visitors. Homes draw none."""
    by_fame: Longs
    """Each city's POIs, the most appealing first."""


class People(NamedTuple):
    """Users, ordered by the neighbourhood they live in."""

    checkin_start: Longs
    haunts: Ints
    """user × 2: the neighbourhoods they live and work in."""
    tastes: Doubles
    """user × taste, as running sums up to 1."""
    loyalty: Doubles
    """The chance that a check-in is a revisit."""
    home: Ints
    """The POI they live at, or -1."""
    friends: Rows
    """Each user's friends of lower index."""


def generate(
    users: int = 600, pois: int = 1500, checkins: int = 30_000, cities: int = 1, seed: int = 0
) -> City:
    """Exactly this many users, POIs and check-ins, over one year. The same arguments give the same data."""
    if not (1 <= users <= checkins and 1 <= cities <= pois):
        raise UserError("Synthetic data needs a user and a city, a check-in per user and a POI per city.")
    rng = np.random.default_rng(seed)
    places = _places(rng, pois, cities)
    people = _people(rng, places, users, checkins)
    poi = _visit(rng, places, people, len(TASTES))
    seconds = _schedule(rng, people.checkin_start, poi, places.kind, _rhythms())
    user_ids, poi_ids = _ids("u", users), _ids("p", pois)
    catalogue = pl.DataFrame({"poi_id": poi_ids, **_positions(rng, places), **_texts(rng, places)})
    log = {
        "user_id": user_ids.gather(owners(people.checkin_start)),
        "poi_id": poi_ids.gather(poi),
        "local_time": FIRST_MONDAY + seconds.view("m8[s]"),
    }
    pairs = {"user_id": people.friends.indices, "friend_id": people.friends.owners}
    return City(
        pl.DataFrame(log),
        catalogue.select("poi_id", "name", "lat", "lon", "category", "category_path", "tags"),
        pl.DataFrame({name: user_ids.gather(user) for name, user in pairs.items()}),
    )


def _ids(prefix: str, count: int) -> pl.Series:
    return prefix + pl.int_range(count, eager=True).cast(pl.String).str.zfill(max(5, len(str(count - 1))))


def _share_out(rng: Generator, total: int, weights: np.ndarray) -> Longs:
    """Sizes of at least 1 that add up to `total`."""
    return 1 + rng.multinomial(total - len(weights), weights / weights.sum())


def _places(rng: Generator, pois: int, cities: int) -> Places:
    city_sizes = _share_out(rng, pois, np.arange(1, cities + 1) ** -0.8)
    city_start = pointers(np.maximum(city_sizes // POIS_PER_NEIGHBOURHOOD, np.minimum(city_sizes, 6)))
    sizes = [
        _share_out(rng, size, np.arange(1, count + 1) ** -0.3)
        for size, count in zip(city_sizes, np.diff(city_start), strict=True)
    ]
    neighbourhood = owners(pointers(np.concatenate(sizes)))
    shares = np.array([kind.share for kind in lexicon.KINDS])
    kind = rng.choice(len(KINDS), pois, p=[*(0.98 * shares / shares.sum()), 0.02]).astype(np.int32)
    cell = neighbourhood * len(TASTES) + np.array([TASTES.index(k.taste) for k in KINDS])[kind]
    kind = kind[np.argsort(cell, kind="stable")]
    appeal = np.where(kind == KINDS.index(lexicon.HOME), 0, rng.lognormal(0, 1.5, pois))
    cell_start = pointers(np.bincount(cell, minlength=city_start[-1] * len(TASTES)))
    by_fame = np.lexsort((-appeal, owners(city_start)[neighbourhood]))
    return Places(
        city_start, cell_start, neighbourhood, kind, np.concatenate([[0], appeal.cumsum()]), by_fame
    )


def _positions(rng: Generator, places: Places) -> dict[str, Doubles]:
    """A city's first neighbourhoods are its largest, and crowd its downtown."""
    known = np.array(list(lexicon.CITIES.values()))
    number = np.arange(len(places.city_start) - 1)
    # Past the named cities come towns in the country around them.
    centre = known[number % len(known)] + (number >= len(known))[:, None] * rng.normal(0, 2, (len(number), 2))
    city = owners(places.city_start)
    order = np.arange(len(city)) - places.city_start[city]
    km = rng.normal(0, 1, (len(city), 2)) * (0.7 * (order + 0.5) ** 0.5)[:, None]
    width = rng.uniform(0.15, 0.5, (len(city), 1))
    at = places.neighbourhood
    north, east = (km[at] + width[at] * rng.normal(0, 1, (len(at), 2))).T / KM_PER_DEGREE
    lat, lon = centre[city[at]].T
    lon = (lon + east / np.cos(np.radians(lat)) + 180) % 360 - 180
    return {"lat": (lat + north).round(6), "lon": lon.round(6)}


def _texts(rng: Generator, places: Places) -> dict[str, pl.Series]:
    """Names, categories and tags. Popular places have more tags, and homes have none."""
    kind, count = places.kind, len(places.kind)
    path = pl.Series([k.path for k in KINDS])
    category = path.str.split(">").list.last().gather(kind)
    first, second = (
        pl.Series(rng.choice(words.split(","), 10_007)).gather(rng.integers(10_007, size=count))
        for words in (lexicon.ADJECTIVES, lexicon.NOUNS)
    )
    label = category.replace("Home (private)", "House")
    # A kind's vocabulary is its own tags, those of its taste, and the common ones, ever less likely.
    vocabularies = [
        ",".join([k.tags, *(o.tags for o in KINDS if o.taste == k.taste), lexicon.COMMON_TAGS]).split(",")
        for k in KINDS
    ]
    words, word = np.unique(np.concatenate(vocabularies), return_inverse=True)
    start = pointers([len(vocabulary) for vocabulary in vocabularies])
    poi = owners(pointers(rng.poisson(np.minimum(7 * np.diff(places.appeal) ** 0.4, 30))))
    drawn = start[kind[poi]] + (rng.random(len(poi)) ** 2.5 * np.diff(start)[kind[poi]]).astype(np.int64)
    tags = Rows.from_pairs(poi, word[drawn], count)
    listed = pl.DataFrame({"poi": tags.owners, "tags": pl.Series(words).gather(tags.indices)})
    return {
        "name": first + " " + second + " " + label,
        "category": category,
        "category_path": path.gather(kind),
        "tags": pl.DataFrame({"poi": np.arange(count, dtype=np.int32)})
        .join(listed.group_by("poi").agg("tags"), on="poi", how="left", maintain_order="left")["tags"]
        .fill_null([]),
    }


def _people(rng: Generator, places: Places, users: int, checkins: int) -> People:
    lives = np.sort(rng.choice(places.neighbourhood, users))
    city = owners(places.city_start)[lives]
    works = places.city_start[city] + rng.random(users) ** 2 * np.diff(places.city_start)[city]
    # Friends are mostly neighbours, and neighbours in a circle of eight have like tastes.
    circles = rng.dirichlet(np.full(len(TASTES) - 1, 0.25), users // 8 + 1)
    tastes = (circles[np.arange(users) // 8] + rng.dirichlet(np.full(len(TASTES) - 1, 0.25), users)) / 2
    activity = rng.lognormal(0, 1.1, users)
    asker = owners(pointers(rng.poisson(3 * activity**0.5)))
    friend = asker - np.ceil(3 * rng.pareto(0.7, len(asker)) + 1e-9).clip(max=users).astype(np.int64)
    friends = Rows.from_pairs(asker[friend >= 0], friend[friend >= 0], users)
    houses = np.flatnonzero(places.kind == KINDS.index(lexicon.HOME))
    nth = np.arange(len(houses)) - np.searchsorted(places.neighbourhood[houses], places.neighbourhood[houses])
    resident = np.searchsorted(lives, places.neighbourhood[houses]) + nth
    taken = resident < np.searchsorted(lives, places.neighbourhood[houses], "right")
    home = np.full(users, -1, np.int32)
    home[resident[taken]] = houses[taken]
    haunts = np.column_stack([lives, works]).astype(np.int32)
    checkin_start = pointers(_share_out(rng, checkins, activity))
    return People(checkin_start, haunts, tastes.cumsum(axis=1), rng.beta(4, 5, users), home, friends)


def _rhythms() -> Doubles:
    """kind × hour of the week, as running sums up to 1. Friday nights count as the weekend."""
    hour, day = np.arange(168) + 0.5, np.arange(7)[:, None]
    rates = []
    for kind in KINDS:
        busy = np.where(np.isin(day, (4, 5) if kind.hour >= 20 else (5, 6)), kind.weekend, 1)
        gap = (hour - 24 * day - kind.hour + 84) % 168 - 84
        rates.append((busy * np.exp(-0.5 * (gap / kind.spread) ** 2)).sum(axis=0))
    sums = np.cumsum(rates, axis=1)
    return sums / sums[:, -1:]


@kernel
def _between(rng: Generator, low: int, high: int) -> int:
    return low + int(rng.random() * (high - low))


@kernel
def _draw(rng: Generator, sums: Doubles) -> int:
    """An index, drawn by the weights whose running sums these are."""
    return min(int(np.searchsorted(sums, rng.random(), "right")), len(sums) - 1)


@kernel
def _visit(rng: Generator, places: Places, people: People, tastes: int) -> Ints:
    """The POI of each check-in: a revisit, home, a landmark, a friend's place, or one to the user's taste."""
    start, friends, appeal = people.checkin_start, people.friends, places.appeal
    poi = np.empty(start[-1], np.int32)
    undiscovered = places.cell_start[:-1].copy()
    for user in range(len(start) - 1):
        first, abroad, trip_end = start[user], 0, 0
        city = np.searchsorted(places.city_start, people.haunts[user, 0], "right") - 1
        city_first = places.cell_start[places.city_start[city] * tastes]
        city_size = places.cell_start[places.city_start[city + 1] * tastes] - city_first
        for i in range(first, start[user + 1]):
            if i >= trip_end and rng.random() < 0.005:
                abroad = places.neighbourhood[_between(rng, 0, len(places.kind))]
                trip_end = i + _between(rng, 3, 12)
            roll, where = rng.random(), rng.random()
            if i < trip_end:
                area = abroad
            elif roll < people.loyalty[user] and i > first:
                poi[i] = poi[i - 1 - int(where**1.5 * (i - first))]  # recent places are likelier
                continue
            elif roll > 0.95 and people.home[user] >= 0:
                poi[i] = people.home[user]
                continue
            elif city_size >= METROPOLIS and rng.random() < 0.12:
                poi[i] = places.by_fame[city_first + int((city_size / 10) ** where) - 1]  # Zipf's law
                continue
            elif where < 0.75:
                area = people.haunts[user, int(where > 0.45)]
            elif where < 0.85 and i > first:
                area = places.neighbourhood[poi[i - 1]]
            else:
                low, high = places.city_start[city], places.city_start[city + 1]
                area = low + int(rng.random() ** 3 * (high - low))
            if i >= trip_end and rng.random() < 0.15 and friends.indptr[user + 1] > friends.indptr[user]:
                friend = friends.indices[_between(rng, friends.indptr[user], friends.indptr[user + 1])]
                poi[i] = poi[_between(rng, start[friend], start[friend + 1])]
                if poi[i] != people.home[friend]:
                    continue
            cell = area * tastes + _draw(rng, people.tastes[user])
            low, high = places.cell_start[cell], places.cell_start[cell + 1]
            if undiscovered[cell] < high and rng.random() < 0.6:  # real catalogues list visited places
                poi[i] = undiscovered[cell]
                undiscovered[cell] += 1
                continue
            if low == high:
                low, high = places.cell_start[area * tastes], places.cell_start[(area + 1) * tastes]
            drawn = appeal[low] + rng.random() * (appeal[high] - appeal[low])
            poi[i] = low + np.searchsorted(appeal[low + 1 : high], drawn, "right")
    return poi


@kernel
def _schedule(rng: Generator, start: Longs, poi: Ints, kind: Ints, rhythms: Doubles) -> Longs:
    """Seconds since the first Monday: each user's check-ins fill their weeks, at each place's hours."""
    seconds = np.empty(len(poi), np.int64)
    for user in range(len(start) - 1):
        joined = _between(rng, 0, WEEKS // 2)
        for i in range(start[user], start[user + 1]):
            progress = (i - start[user] + rng.random()) / (start[user + 1] - start[user])
            hour = 168 * (joined + int(progress * (WEEKS - joined))) + _draw(rng, rhythms[kind[poi[i]]])
            seconds[i] = _between(rng, 3600 * hour, 3600 * (hour + 1))
    return seconds
