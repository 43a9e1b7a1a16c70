"""Candidates from a pool, chosen and described by one walk for each query."""

from typing import NamedTuple

import numpy as np

from poi_assets.arrays import Doubles, Floats, Ints, Longs, Rows
from poi_assets.data.dataset import Checkins
from poi_assets.data.geo import EARTH_RADIUS_KM
from poi_assets.models.base import Candidates, Gate
from poi_assets.models.compiling import helper, unordered
from poi_assets.models.fused.kernels import (
    Tally,
    after,
    borrowed,
    clear,
    cut,
    entries,
    find,
    kernel,
    position,
)
from poi_assets.models.fused.signals import GROUPINGS, Graph, Groups
from poi_assets.models.fused.walk import (
    CHANNELS,
    N_GROUPINGS,
    OWN,
    PEERS_THERE,
    REGION_LATELY,
    WIDTH,
    add_lately,
    find_peers,
    from_people,
    from_places,
    rescale,
)

GUESS_WEIGHTS = np.array([weight for _, weight in CHANNELS.values()], np.float32)
GROUP_FAMILIES = {name: "category" if name == "category" else "geography" for name in GROUPINGS}

FEATURES = {
    **{name: family for name, (family, _) in CHANNELS.items()},
    **{f"{name}_of_best": family for name, (family, _) in CHANNELS.items()},
    **{
        f"{name}_{measure}": family
        for name, family in GROUP_FAMILIES.items()
        for measure in ("own", "peers", "people", "share")
    },
    "first_guess": "collaborative",
    "pull": "query",
}
N_FEATURES = len(FEATURES)

PULL_KM = 2.0
MIN_PEERS, MAX_PEERS = 64, 160
PEERS_PLACES = 10_000
"""Where people have many places each, a walk follows fewer peers: about enough to have this many."""


class Asker(NamedTuple):
    """What a walk starts from, with one row per query."""

    user: Ints
    time: Longs
    point: Doubles
    """Empty if the queries do not say where they are."""
    places: Rows
    friends: Rows
    regions: Rows


class Land(NamedTuple):
    """What a walk reads of the dataset."""

    people: Floats
    region_start: Longs
    xyz: Doubles
    by_user: Checkins
    by_region: Checkins


def gather(
    asker: Asker, land: Land, graph: Graph, groups: Groups, pool: Candidates, gate: Gate | None, n: int
) -> tuple[Longs, Ints, Floats]:
    """Each query's n most promising places in the pool, ascending, and a row of FEATURES for each."""
    if gate is None:
        nobody, nowhere = Rows.empty(len(asker.user)), np.empty(0, np.bool_)
        gate = Gate(nobody, nobody, nowhere, nowhere)
    sizes = pool.offset[1:] - pool.offset[:-1]
    room = np.minimum(sizes, n).sum()
    indptr, poi = np.zeros_like(pool.offset), np.empty(room, np.int32)
    features, guesses = np.zeros((room, N_FEATURES), np.float32), np.empty(sizes.max(initial=0), np.float32)
    links = max(len(graph.places.indices), 1)
    n_peers = min(MAX_PEERS, max(MIN_PEERS, PEERS_PLACES * graph.places.height // links))
    with borrowed((len(land.people), WIDTH), (len(graph.breadth), 1), (len(groups.people), 3)) as tallies:
        _gather(asker, land, graph, groups, pool, gate, n, n_peers, *tallies, guesses, indptr, poi, features)
    return indptr, poi[: indptr[-1]], features[: indptr[-1]]


@kernel
def _gather(
    asker: Asker,
    land: Land,
    graph: Graph,
    groups: Groups,
    pool: Candidates,
    gate: Gate,
    n: int,
    n_peers: int,
    pois: Tally,
    peers: Tally,
    cells: Tally,
    guesses: Floats,
    indptr: Longs,
    chosen: Ints,
    features: Floats,
) -> None:
    cosines, scale, filled = np.empty(len(graph.breadth), np.float32), np.empty(WIDTH, np.float32), 0
    for q in range(len(pool.start)):
        for tally in (pois, peers, cells):
            clear(tally)
        places, now = entries(asker.places, q), asker.time[q]
        weights = asker.places.values[asker.places.indptr[q] : asker.places.indptr[q + 1]]
        from_places(pois, cells, places, weights, graph.similar, graph.same_trip, groups)
        find_peers(peers, cosines, asker.user[q], places, graph.visitors, graph.rarity, graph.breadth)
        floor = cut(cosines.view(np.int32)[: peers.size[0]], n_peers)[0]
        least = np.int32(max(floor, 0)).view(np.float32)
        from_people(pois, peers, cosines, least, entries(asker.friends, q), graph.places, land.by_user, now)
        for region in entries(asker.regions, q):
            add_lately(pois, np.int64(REGION_LATELY), land.by_region, region, now, 1.0)
        rescale(pois, cells, scale, len(places), groups.of, np.empty(pois.size[0] + 1, np.int32))

        guess = guesses[: pool.offset[q + 1] - pool.offset[q]]
        pooled, point = pool.poi[pool.start[q] : pool.start[q] + len(guess)], asker.point[q : q + 1]
        _first_guess(guess, pooled, pois, scale, weights, entries(asker.regions, q), point, land)
        _refuse(guess, pooled, entries(gate.banned, q), entries(gate.own, q), gate)
        bits = guess.view(np.int32)
        floor, room = cut(bits, n)
        for j in range(len(bits)):
            if bits[j] > floor or (bits[j] == floor and room > 0):
                room -= bits[j] == floor
                chosen[filled] = pooled[j]
                _describe(features[filled], pooled[j], pois, cells, scale, land.people, groups)
                features[filled, -1] = _pull(point, land.xyz, pooled[j])
                filled += 1
        indptr[q + 1] = filled


@unordered
def _mixed(sums: Floats, at: int, scale: Floats) -> np.float32:
    total = np.float32(0)
    for channel in range(len(scale)):
        total += GUESS_WEIGHTS[channel] * np.sqrt(sums[at, channel] * scale[channel])
    return total


@helper
def _pull(point: Doubles, xyz: Doubles, poi: int) -> float:
    """1 at the point, or without one; beyond PULL_KM it falls with the square of the distance."""
    square = 0.0
    for axis in range(3 * len(point)):
        square += (xyz[poi, axis] - point[0, axis]) ** 2
    return 1 / (1 + (square if square < 4 else 4) * (EARTH_RADIUS_KM / PULL_KM) ** 2)  # NaN is far


@helper
def _first_guess(
    guess: Floats,
    pooled: Ints,
    pois: Tally,
    scale: Floats,
    own: Floats,
    regions: Ints,
    point: Doubles,
    land: Land,
) -> None:
    """A fixed mix of the channels, their own places first, and popularity where they are likely to be."""
    people, trace = land.people, np.float32(0.5 if len(point) else 0.001)
    for j in range(len(guess)):
        visitors = people[np.uint32(pooled[j])] + np.float32(0.5)
        guess[j] = trace * visitors / (visitors + np.float32(100))
    for region in regions:
        low = after(pooled, np.int64(0), len(pooled), land.region_start[region] - 1)
        local = guess[low : after(pooled, low, len(pooled), land.region_start[region + 1] - 1)]
        for j in range(0 if len(point) else len(local)):
            local[j] *= np.float32(200)
    if len(pooled) == len(people):  # a place's position in the pool is then its index
        for at in range(pois.size[0]):
            guess[pois.keys[at]] += _mixed(pois.sums, at, scale) + (1 + own[at] if at < len(own) else 0)
    else:
        for j in range(len(guess)):
            at = find(pois, pooled[j])
            if at >= 0:
                guess[j] += _mixed(pois.sums, at, scale) + (1 + own[at] if at < len(own) else 0)
    for j in range(len(guess) * len(point)):
        guess[j] *= _pull(point, land.xyz, pooled[j])


@helper
def _refuse(guess: Floats, pooled: Ints, banned: Ints, own: Ints, gate: Gate) -> None:
    for j in range(len(guess) if len(gate.closed) else 0):
        poi = np.uint32(pooled[j])
        if gate.closed[poi] or (gate.private[poi] and position(own, pooled[j]) < 0):
            guess[j] = -1
    for place in banned:
        j = position(pooled, place)
        if j >= 0:
            guess[j] = -1


@helper
def _describe(
    row: Floats, poi: int, pois: Tally, cells: Tally, scale: Floats, people: Floats, groups: Groups
) -> None:
    at = find(pois, poi)
    if at >= 0:
        for channel in range(WIDTH):
            row[channel], row[WIDTH + channel] = (
                pois.sums[at, channel],
                pois.sums[at, channel] * scale[channel],
            )
        row[-2] = _mixed(pois.sums, at, scale)
    for grouping in range(N_GROUPINGS):
        group = groups.of[poi, grouping]
        if group >= 0:
            first, share, at = (
                2 * WIDTH + 4 * grouping,
                (people[poi] + 0.5) / groups.people[group],
                find(cells, group),
            )
            if at >= 0:
                row[first], row[first + 1] = cells.sums[at, OWN], cells.sums[at, PEERS_THERE] * share
            row[first + 2], row[first + 3] = groups.people[group], share
