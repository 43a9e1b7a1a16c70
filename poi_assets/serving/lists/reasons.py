"""Why a place suits a person: facts read from the check-ins that every model's signals are made of."""

from collections import Counter
from functools import lru_cache

import numpy as np

from poi_assets.kernels import Bools, Doubles, Ints, Rows, helper, inline, kernel
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.models.base import Queries

MAX_REASONS = 3
MIN_PEOPLE = 3
"""Nothing is said about fewer people than this."""
FEWEST_FRIENDS = 2 * MIN_PEOPLE
"""With fewer friends, "several have been here" would tell which."""
WALK_M = 1000
PEERS_READ = 24
"""How many of a place's visitors are compared with the person."""
OWN_READ = 200
"""How many of the person's places have their tags read."""

OWN, CATEGORY, FRIENDS, NEAR_USUAL, NEAR_ONCE, BUSY, PEERS, PEOPLE, UNVISITED = range(1, 10)

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WINDOWS = [
    phrase
    for d, day in enumerate(DAYS)
    for phrase in (
        f"late on {DAYS[d - 1]} nights",
        f"on {day} mornings",
        f"on {day} afternoons",
        f"on {day} evenings",
    )
]
"""The week's spans of six hours, from Monday 00:00."""
N_WINDOWS, WINDOW_HOURS = len(WINDOWS), 6


def metres(distance: float) -> str:
    return f"{max(10, round(distance / 10) * 10)} m"


@lru_cache(maxsize=4096)
def _wording(kind: int, value: int, category: str | None) -> str:
    if kind == CATEGORY:
        if not category or category.isdecimal():  # known only by id
            return "in a category you have visited"
        return f"like the {category} {'places you visit' if value > 1 else 'you visited'}"
    if kind == NEAR_USUAL:
        return f"{metres(value)} from your usual places"
    if kind == NEAR_ONCE:
        return f"{metres(value)} from a place you have been"
    if kind == BUSY:
        return f"busy {WINDOWS[value]}"
    if kind == PEOPLE:
        return f"visited by {value:,} people"
    if kind == OWN:
        return f"you have been here {value:,} times" if value > 1 else "you have been here"
    if kind == FRIENDS:
        return "several of your friends have been here"
    return "visited by people who go where you go" if kind == PEERS else "nobody has checked in here yet"


def _shared_tags(query: Queries, poi: Ints) -> list[str | None]:
    """For each place without a category, the tag of its own that most of the person's other places have."""
    own, tags = query.visits.indices[:OWN_READ], query.data.words["tags"]
    counts = Counter(tag for listed in tags.gather(own).to_list() for tag in set(listed))
    found = []
    for place, listed in zip(poi, tags.gather(poi).to_list(), strict=True):
        best = max(listed, key=counts.__getitem__, default=None)
        found.append(best if query.data.category[place] < 0 and counts[best] >= 2 + (place in own) else None)
    return found


def reasons(
    query: Queries, poi: Ints, categories: list[str | None], private: Bools, has_tags: bool
) -> list[list[str]]:
    """Up to three reasons for each place in the list of a single query."""
    data = query.data
    facts = _facts(
        poi,
        query.user[0],
        query.hour[0],
        query.visits,
        data.friends,
        data.visits,
        data.visitors,
        data.hours,
        data.category,
        data.xyz,
        private,
    )
    lists = [
        [_wording(kind, value, category if kind == CATEGORY else None) for kind, value in found if kind]
        for found, category in zip(facts.tolist(), categories, strict=True)
    ]
    if None in categories and has_tags:
        for i, tag in enumerate(_shared_tags(query, poi)):
            if tag:
                lists[i] = [f"tagged “{tag}”, like places you visit", *lists[i]][:MAX_REASONS]
    return lists


@kernel
def _facts(
    poi: Ints,
    user: int,
    hour: int,
    own: Rows,
    friends: Rows,
    visits: Rows,
    visitors: Rows,
    hours: Rows,
    category: Ints,
    xyz: Doubles,
    private: Bools,
) -> Ints:
    """place × MAX_REASONS × (kind, value), the most personal first; kind 0 where there are no more."""
    facts = np.zeros((len(poi), MAX_REASONS, 2), np.int32)
    circle = friends.indices[friends.indptr[user] : friends.indptr[user + 1]] if user >= 0 else poi[:0]
    kinds, spots = np.empty(len(own.indices), np.int32), np.empty((len(own.indices), 3))
    for entry, other in enumerate(own.indices):
        kinds[entry] = category[other]
        for axis in range(3):
            spots[entry, axis] = xyz[other, axis]
    public = own.indices[~private[own.indices]]  # a shared home makes nobody a peer
    for i, place in enumerate(poi):
        times, alike, closest, usual = 0.0, 0, np.inf, False
        kind, x, y, z = category[place], xyz[place, 0], xyz[place, 1], xyz[place, 2]
        for entry in range(len(kinds)):
            if own.indices[entry] == place:
                times = own.values[entry]
                continue
            alike += (kind >= 0) & (kinds[entry] == kind)
            gap = (x - spots[entry, 0]) ** 2 + (y - spots[entry, 1]) ** 2 + (z - spots[entry, 2]) ** 2
            if gap < closest:
                closest, usual = gap, own.values[entry] > 1
        walk = np.sqrt(closest) * EARTH_RADIUS_KM * 1000
        people = visitors.indices[visitors.indptr[place] : visitors.indptr[place + 1]]
        enough_people = len(people) >= MIN_PEOPLE and not private[place]

        found = _note(facts[i], 0, times > 0, OWN, round(times))
        found = _note(facts[i], found, alike > 0, CATEGORY, alike)
        if enough_people and len(circle) >= FEWEST_FRIENDS:
            found = _note(facts[i], found, _have_in_common(circle, people, MIN_PEOPLE), FRIENDS, 0)
        if walk < WALK_M:
            found = _note(facts[i], found, True, NEAR_USUAL if usual else NEAR_ONCE, 10 * round(walk / 10))
        if enough_people and hour >= 0:
            found = _note(
                facts[i], found, _busy(hours, place, hour // WINDOW_HOURS), BUSY, hour // WINDOW_HOURS
            )
        if enough_people and found < 2 and len(public):
            found = _note(facts[i], found, _has_peers(people, user, public, visits), PEERS, 0)
        found = _note(facts[i], found, enough_people, PEOPLE, len(people))
        _note(facts[i], found, len(people) == 0 and times == 0, UNVISITED, 0)
    return facts


@inline
def _note(facts: Ints, found: int, holds: bool, kind: int, value: int) -> int:
    if not holds or found == MAX_REASONS:
        return found
    facts[found, 0], facts[found, 1] = kind, value
    return found + 1


@helper
def _have_in_common(left: Ints, right: Ints, least: int) -> bool:
    """Whether two ascending lists have this many entries in common."""
    i = j = 0
    while least and i < len(left) and j < len(right):
        a, b = left[i], right[j]
        least -= a == b
        i += a <= b
        j += b <= a
    return least == 0


@helper
def _busy(hours: Rows, place: int, window: int) -> bool:
    """Whether the window draws twice the place's average, and not from one regular alone."""
    inside = total = most = 0.0
    for entry in range(hours.indptr[place], hours.indptr[place + 1]):
        total += hours.values[entry]
        if hours.indices[entry] // WINDOW_HOURS == window:
            inside += hours.values[entry]
            most = max(most, hours.values[entry])
    return inside >= 2 * MIN_PEOPLE and most > 1 and inside * N_WINDOWS >= 2 * total


@helper
def _has_peers(people: Ints, user: int, own: Ints, visits: Rows) -> bool:
    """Whether MIN_PEOPLE of these people have each been to two of the person's places, or their only one."""
    peers = 0
    for other in people[:PEERS_READ]:
        theirs = visits.indices[visits.indptr[other] : visits.indptr[other + 1]]
        peers += other != user and _have_in_common(own, theirs, min(2, len(own)))
        if peers == MIN_PEOPLE:
            return True
    return False
