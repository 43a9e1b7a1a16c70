"""What links each place of a list to one person: their own places, their friends, and people like them."""

import numpy as np

from poi_assets.data.highlights import MIN_PEOPLE
from poi_assets.kernels import Bools, Doubles, Ints, Rows, entries, helper, kernel, position
from poi_assets.kernels.sphere import EARTH_RADIUS_KM

FEWEST_FRIENDS = 2 * MIN_PEOPLE
"""With fewer friends, "several have been here" would tell which."""
PEERS_READ = 24
"""How many of a place's visitors are compared with the person."""
VISITS, ALIKE, ALIKE_VISITS, NEAREST, METRES, FRIENDS, PEERS, PEOPLE = range(N_FACTS := 8)
"""Their visits there; their favourite place of its category, and their visits to that; their nearest place,
and how far that is; whether several friends have been, or several people like them; and its visitors."""


@kernel
def personal_facts(
    poi: Ints,
    user: int,
    own: Rows,
    friends: Ints,
    visits: Rows,
    visitors: Rows,
    category: np.ndarray,
    xyz: Doubles,
    recommendable: Bools,
    private: Bools,
) -> Ints:
    """place × fact. Only public places are named, and -1 is none."""
    facts = np.zeros((len(poi), N_FACTS), np.int32)
    shown = ~private[own.indices]  # a shared home makes nobody a peer
    public, counts = own.indices[shown], own.values[shown]
    kinds, spots = category[public] * recommendable[public], xyz[public]
    for i, place in enumerate(poi):
        found, least, most = facts[i], np.inf, 0.0
        found[ALIKE] = found[NEAREST] = -1
        at = position(own.indices, place)
        found[VISITS] = max(round(own.values[at]), 1) if at >= 0 else 0
        x, y, z = xyz[place, 0], xyz[place, 1], xyz[place, 2]
        for entry, other in enumerate(public):
            if other == place:
                continue
            if kinds[entry] and kinds[entry] == category[place] and counts[entry] > most:
                most = counts[entry]
                found[ALIKE], found[ALIKE_VISITS] = other, round(most)
            gap = (x - spots[entry, 0]) ** 2 + (y - spots[entry, 1]) ** 2 + (z - spots[entry, 2]) ** 2
            if gap < least:
                least = gap
                found[NEAREST], found[METRES] = other, round(np.sqrt(gap) * EARTH_RADIUS_KM * 1000)
        people = entries(visitors, place) if place < len(visitors.indptr) - 1 else poi[:0]
        found[PEOPLE] = len(people)
        if len(people) >= MIN_PEOPLE and not private[place]:
            found[FRIENDS] = len(friends) >= FEWEST_FRIENDS and _have_in_common(friends, people, MIN_PEOPLE)
            found[PEERS] = len(public) > 0 and _has_peers(people, user, public, visits)
    return facts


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
def _has_peers(people: Ints, user: int, own: Ints, visits: Rows) -> bool:
    """Whether MIN_PEOPLE of these people have each been to two of the person's places, or their only one."""
    peers = 0
    for other in people[:PEERS_READ]:
        theirs = visits.indices[visits.indptr[other] : visits.indptr[other + 1]]
        peers += other != user and _have_in_common(own, theirs, min(2, len(own)))
        if peers == MIN_PEOPLE:
            return True
    return False
