"""Time slots: named sets of the hours of the week."""

import re
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.times import HOURS_IN_WEEK, hours_of_week
from poi_assets.kernels import Doubles, Ints, Rows
from poi_assets.kernels.sparse import stacked

ALL = "all"
"""Slot 0, which holds every visit."""

QUARTERS = ("00-06", "06-12", "12-18", "18-24")
DAYS = {None: range(7), "weekday": range(5), "weekend": range(5, 7)}
NAME = re.compile(r"(weekday|weekend)?\s*(?:(\d\d?)-(\d\d?))?")


def _hours(name: str) -> list[int]:
    """The hours of the week in a slot. One that passes midnight belongs to the day it starts on."""
    match = NAME.fullmatch(name) if name.strip() else None
    first, end = (int(match[2]), int(match[3])) if match and match[2] else (0, 24)
    if not match or first > 23 or end > 24 or first == end:
        raise ValueError(
            f'{name!r} is no slot. Write "06-12", "22-04", "weekend", "weekday 06-12" or "hourly"'
        )
    length = (end - first) % 24 or 24
    return [(24 * day + first + hour) % HOURS_IN_WEEK for day in DAYS[match[1]] for hour in range(length)]


def slot_of_hour(names: tuple[str, ...]) -> Ints:
    """The slot of each hour of the week, counted from 1; 0 for an hour in none, and for hour -1."""
    slot = np.zeros(HOURS_IN_WEEK + 1, np.int32)
    for number, name in enumerate(names, 1):
        if other := slot[_hours(name)].max():
            raise ValueError(f"The slots {names[other - 1]!r} and {name!r} overlap")
        slot[_hours(name)] = number
    return slot


def _spelled_out(names: tuple[str, ...]) -> tuple[str, ...]:
    """Expand "hourly" and "weekend hourly", and refuse what `slot_of_hour` cannot use."""
    spelled: list[str] = []
    for name in names:
        if name.endswith("hourly"):
            spelled += [f"{name.removesuffix('hourly')}{hour:02}-{hour + 1:02}" for hour in range(24)]
        elif name != ALL:
            spelled.append(name)
    slot_of_hour(tuple(spelled))
    return tuple(spelled)


SlotNames = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: (names,) if isinstance(names, str) else names),
    AfterValidator(_spelled_out),
]
"""A setting: the slots other than `all`."""


def checkin_slots(checkins: Checkins, slot_of: Ints) -> Ints:
    return slot_of[hours_of_week(checkins.time)]


def visits_by_slot(visits: Rows, timed: Checkins, slot_of: Ints) -> Rows:
    """With n people, row `slot * n + person` holds that person's visits per POI in that slot.

    Slot 0 is `visits`, and the others count the `timed` check-ins.
    """
    slot, parts = checkin_slots(timed, slot_of), [visits]
    for number in range(1, slot_of.max() + 1):
        inside = np.flatnonzero(slot == number)
        person = np.searchsorted(timed.indptr, inside, "right") - 1
        parts.append(Rows.from_pairs(person, timed.poi[inside], visits.height, timed.visits[inside]))
    return stacked(parts)


def slot_totals(data: Dataset, slot_of: Ints) -> Doubles:
    """slot × POI: everyone's visits. Where their times are not shared, they are spread as all others are."""
    slots, pois, timed = slot_of.max() + 1, data.n_pois, data.shared_checkins
    cell = checkin_slots(timed, slot_of).astype(np.int64) * pois + timed.poi
    totals = np.bincount(cell, timed.visits, slots * pois).reshape(slots, pois).astype(np.float64)
    totals[0] = np.bincount(data.checkins.poi, data.checkins.visits, pois)
    withheld = totals[0] * ~data.shares_times
    totals[1:] += np.outer(totals[1:].sum(axis=1) / max(timed.visits.sum(dtype=float), 1), withheld)
    return totals
