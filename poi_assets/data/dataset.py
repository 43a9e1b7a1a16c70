"""What a fit may see, as arrays, and the check-ins held out from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from poi_assets.data.privacy import PrivacySettings
from poi_assets.data.recommendable import ListSettings
from poi_assets.data.spatial_index import SpatialIndex
from poi_assets.kernels import Bools, Doubles, Floats, Ints, Longs, Rows, entries, kernel, owners, pointers
from poi_assets.kernels.sparse import gather


class Checkins(NamedTuple):
    """One row of check-ins per person, oldest first."""

    indptr: Longs
    poi: Ints
    time: Longs
    visits: Floats
    """1, unless the source holds counts."""

    @staticmethod
    def empty(height: int) -> Checkins:
        return Checkins(np.zeros(height + 1, np.int64), *(np.empty(0, kind) for kind in ("i4", "i8", "f4")))

    @property
    def owners(self) -> Ints:
        return owners(self.indptr)

    def take(self, rows: Ints) -> Checkins:
        """The chosen rows, in that order. Row -1 is empty."""
        indptr, positions = gather(self.indptr, rows)
        return Checkins(indptr, self.poi[positions], self.time[positions], self.visits[positions])

    def keep(self, mask: Bools) -> Checkins:
        """The same rows with only the marked check-ins."""
        return Checkins(pointers(mask)[self.indptr], self.poi[mask], self.time[mask], self.visits[mask])

    def at(self, places: Bools) -> Checkins:
        """The same rows with only the check-ins at the marked places."""
        return self.keep(places[self.poi])

    def between(self, begin: Longs, end: Longs) -> Checkins:
        """A row for each range of positions."""
        every_other = np.arange(0, 2 * len(begin), 2, dtype=np.int32)
        return self._replace(indptr=np.array([begin, end]).ravel("F")).take(every_other)

    def totals(self) -> Rows:
        """Visits per person and POI."""
        return Rows.from_pairs(self.owners, self.poi, len(self.indptr) - 1, self.visits)


def frequented(visits: Rows, region: Ints) -> Rows:
    """person × region: their distinct places in their top region, and in any that holds a fifth of them."""
    return Rows(*_frequented(visits, region))


@kernel
def _frequented(visits: Rows, region: Ints) -> tuple[Longs, Ints, Floats]:
    indptr, size = np.zeros(len(visits.indptr), np.int64), 0
    regions, counts = np.empty(len(visits.indices), np.int32), np.empty(len(visits.indices), np.float32)
    for person in range(len(indptr) - 1):
        places, end, top = entries(visits, person), size, 0.0
        for place in places:  # a region is one range of POIs
            if end == size or regions[end - 1] != region[place]:
                regions[end], counts[end] = region[place], 0
                end += 1
            counts[end - 1] += 1
            top = max(top, counts[end - 1])
        for at in range(size, end):
            if counts[at] == top or 5 * counts[at] >= len(places):
                regions[size], counts[size] = regions[at], counts[at]
                size += 1
        indptr[person + 1] = size
    return indptr, regions[:size].copy(), counts[:size].copy()


class Highlights(NamedTuple):
    """What is worth telling of a place, from the shared check-ins of enough people."""

    busy: Ints
    """Per POI, a bit for each six hours of the week, from Monday 00:00."""
    trending: Bools
    as_of: int
    """The time of the last check-in."""
    next_stops: Rows
    """POI × POI: where people usually go next."""


@dataclass(frozen=True)
class Dataset:
    """The catalogue, and the check-ins that one fit may see.

    Users are those with a visible event, in id order. POIs are the whole catalogue, ordered by region
    and then in kd-tree order, so a region is one range and near places have near indices.

    `checkins` and `visits` are for reading a person's own history. Whatever reaches another person is read
    from `shared_visits`, `shared_taste`, `shared_checkins`, `visitors` and `hours`.
    """

    users: pl.DataFrame
    """user_id"""
    pois: pl.DataFrame
    """poi_id, name, lat, lon, category, category_path (joined by ">"), tags, region, timezone, keywords,
    hours, recommendable, brand_key, category_key"""
    digests: pl.DataFrame
    """digest: of each place that the warehouse held, so that serving can tell which have changed since."""
    lists: ListSettings
    region_names: list[str]
    region_start: Longs
    """Region r holds the POIs from region_start[r] up to region_start[r + 1]."""
    region: Ints
    xyz: Doubles
    """POI × 3 unit vectors; NaN without a position."""
    category: Ints
    """The most specific, first listed category, numbered from 0; -1 without one."""
    visitor_counts: Floats
    """Distinct visitors per POI."""
    privacy: PrivacySettings
    private: Bools
    """Places that only their own visitors may be shown."""
    well_known: Bools
    """Public places with enough visitors to be named in a log or drawn in a report."""
    shares_visits: Bools
    """Places whose visits may link one person to another: the public ones, unless privacy is not strict."""
    shares_times: Bools
    """Places whose times may reach other people: the well-known ones, unless privacy is not strict."""
    spatial_index: SpatialIndex
    checkins: Checkins
    visits: Rows
    """user × POI visit counts."""
    saves: Rows
    """user × POI: the weights of saves, likes and other events that show taste without a visit."""
    dislikes: Rows
    """user × POI: the places that a user must not be offered."""
    ratings: Rows
    """user × POI: each latest rating, from 0 to 1."""
    visitors: Rows
    """POI × user: `shared_visits`, transposed."""
    hours: Rows
    """POI × hour of the week: the distinct people who checked in then, from `shared_checkins`."""
    friends: Rows
    """user × user, symmetric."""
    frequented: Rows
    """user × region: the places visited in each region that the user frequents."""
    has_times: bool
    has_positions: bool
    highlights: Highlights | None = None
    """Only for a fit that can be served."""

    @property
    def n_users(self) -> int:
        return self.visits.height

    @property
    def n_pois(self) -> int:
        return len(self.region)

    @cached_property
    def shared_visits(self) -> Rows:
        return self.visits.in_columns(self.shares_visits)

    @cached_property
    def shared_taste(self) -> Rows:
        """user × POI: shared visits and saves."""
        return self.shared_visits.plus(self.saves)

    @cached_property
    def interested(self) -> Longs:
        """The users per POI in `shared_taste`."""
        return (
            np.bincount(self.shared_taste.indices, minlength=self.n_pois)
            if len(self.saves.indices)
            else self.visitors.sizes
        )

    @property
    def has_ratings(self) -> bool:
        return bool(len(self.ratings.indices))

    @property
    def shared_checkins(self) -> Checkins:
        return self.checkins.at(self.shares_times)


@dataclass(frozen=True)
class Heldout:
    """Check-ins that a fit has not seen, ordered by user id and time."""

    checkins: pl.DataFrame
    """user_id; user (the Dataset's index, -1 if it has not seen them); poi; time; visits; seq;
    continues (whether it is in the same trajectory as the user's check-in before it);
    user_checkins (the user's total; for validation, leaving out the test part);
    tuning (true for the fifth of users, chosen by hash, whose validation visits no model learns from)"""
    ratings: pl.DataFrame
    """The same columns of a user; poi; rating, from 0 to 1. Dislikes are among them."""


@dataclass(frozen=True)
class Validation(Heldout):
    """The validation part. Empty where the fit has seen it."""


@dataclass(frozen=True)
class Split:
    """One part of a split: what is visible, and what is not."""

    data: Dataset
    validation: Validation
    test: Heldout
    rule: str
    """The rule that was applied: what `standard` came to mean, for one."""
    removed: dict[str, int]
    """The check-ins that each filter removed."""
    hidden: dict[str, int]
    """The places that each privacy rule made private."""
    total: int
    """The check-ins that the filters left, counted before they were split."""
    seen: pl.DataFrame
    """seq: the warehouse's number of each check-in in `data`."""
    unweighted: dict[str, int]
    """The rows of each event that was left out for want of a weight."""
