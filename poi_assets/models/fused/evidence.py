"""Walks from a person's places over the graph, which find candidates and weigh the evidence for each.

A walk touches a few thousand places however big the catalogue is, and never leads back to the person.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from poi_assets.arrays import Floats, Ints, Longs, Rows
from poi_assets.data.dataset import NO_TIME, Checkins
from poi_assets.models.base import Candidates
from poi_assets.models.fused.signals import GROUPINGS, Graph, Groups

CHANNELS = {  # name: (family, weight in the first guess)
    "walk": ("collaborative", 1.0),
    "peers": ("collaborative", 1.0),
    "close_peers": ("collaborative", 0.1),
    "closest_peer": ("collaborative", 0.0),
    "similar": ("collaborative", 0.5),
    "very_similar": ("collaborative", 0.2),
    "most_similar": ("collaborative", 0.0),
    "similar_to_favourites": ("collaborative", 0.3),
    "friends": ("friends", 0.1),
    "close_friends": ("friends", 0.2),
    "nearby": ("geography", 0.7),
    "in_category": ("category", 0.1),
    "same_trip": ("time", 0.2),
    "friends_lately": ("friends", 0.3),
    "peers_lately": ("time", 0.2),
    "region_lately": ("time", 0.2),
}
WALK, PEERS, CLOSE_PEERS, CLOSEST_PEER, SIMILAR, VERY_SIMILAR, MOST_SIMILAR, FAVOURITES = range(8)
FRIENDS, CLOSE_FRIENDS, NEARBY, IN_CATEGORY, SAME_TRIP, FRIENDS_LATELY, PEERS_LATELY, REGION_LATELY = range(
    8, 16
)
WIDTH = len(CHANNELS)
GUESS_WEIGHTS = np.array([weight for _, weight in CHANNELS.values()], np.float32)
GROUP_FAMILIES = {name: "category" if name == "category" else "geography" for name in GROUPINGS}
N_GROUPINGS = len(GROUPINGS)

FEATURES = {
    **{name: family for name, (family, _) in CHANNELS.items()},
    **{f"{name}_of_best": family for name, (family, _) in CHANNELS.items()},
    **{
        f"{name}_{measure}": family
        for name, family in GROUP_FAMILIES.items()
        for measure in ("own", "peers", "people", "share")
    },
    "first_guess": "collaborative",
}
N_FEATURES = len(FEATURES)

MAX_PEERS = 200
MAX_FRIENDS = 200
MAX_LATELY = 64
LATELY_SECONDS = 3 * 86400


class Asker(NamedTuple):
    """What a walk starts from, with one row per query."""

    user: Ints
    time: Longs
    places: Rows
    """Their places, weighted by how often and how lately they went."""
    friends: Rows
    regions: Rows


class Tally(NamedTuple):
    """Sums by key. `slot` is never cleared: an entry counts only if `keys` points back at it."""

    slot: np.ndarray
    keys: Ints
    sums: Floats
    size: Longs


@njit(cache=True, nogil=True)
def _tally(keys: int, width: int) -> Tally:
    sums = np.empty((keys + 1, width), np.float32)
    return Tally(np.empty(keys, np.uint32), np.empty(keys + 1, np.int32), sums, np.zeros(1, np.int64))


@njit(cache=True, nogil=True, _nrt=False, forceinline=True)
def _find(tally: Tally, key: int) -> int:
    at = np.int64(tally.slot[np.uint32(key)])
    return at if at < tally.size[0] and tally.keys[at] == key else -1


@njit(cache=True, nogil=True, _nrt=False, forceinline=True)
def _open(tally: Tally, key: int, width: int) -> int:
    """The key's row of sums, which starts at 0. Whether a key is new is a coin toss, so nothing branches on it."""
    free = np.uint64(tally.size[0])
    tally.keys[free] = key
    for column in range(width):
        tally.sums[free, column] = 0
    at = min(np.uint64(tally.slot[np.uint32(key)]), free)
    at = at if tally.keys[at] == key else free
    tally.slot[np.uint32(key)] = at
    tally.size[0] += at == free
    return at


@njit(cache=True, nogil=True, _nrt=False)
def _add_row(tally: Tally, channel: int, rows: Rows, row: int, weight: float) -> None:
    for entry in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        tally.sums[_open(tally, rows.indices[entry], WIDTH), channel] += weight * rows.values[entry]


@njit(cache=True, nogil=True, _nrt=False)
def _add_lately(tally: Tally, channel: int, checkins: Checkins, row: int, now: int, weight: float) -> None:
    """A row's last check-ins up to `now`, fading by the hour. Nothing later is looked at."""
    first = low = checkins.indptr[row]
    high = checkins.indptr[row + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if checkins.time[middle] <= now else (low, middle)
    for entry in range(low - 1, max(first, low - MAX_LATELY) - 1, -1):
        if checkins.time[entry] < now - LATELY_SECONDS:
            break
        hours = (now - checkins.time[entry]) / 3600
        tally.sums[_open(tally, checkins.poi[entry], WIDTH), channel] += weight / (1 + hours)


@njit(cache=True, nogil=True)
def _from_places(
    pois: Tally, cells: Tally, places: Ints, weights: Floats, graph: Graph, groups: Groups
) -> None:
    similar, sums, total = graph.similar, pois.sums, weights.sum()
    for i, place in enumerate(places):
        share = weights[i] / total
        for entry in range(similar.indptr[place], similar.indptr[place + 1]):
            at, value = _open(pois, similar.indices[entry], WIDTH), similar.values[entry]
            sums[at, SIMILAR] += value
            sums[at, VERY_SIMILAR] += value * value * value
            sums[at, MOST_SIMILAR] = max(sums[at, MOST_SIMILAR], value)
            sums[at, FAVOURITES] += value * share
        _add_row(pois, SAME_TRIP, graph.same_trip, place, share)
        for grouping in range(N_GROUPINGS):
            if groups.of[place, grouping] >= 0:
                at = _open(cells, groups.of[place, grouping], 3)
                cells.sums[at, 0] += share
                cells.sums[at, 2] = grouping
    for at in range(cells.size[0]):
        channel = IN_CATEGORY if cells.sums[at, 2] == N_GROUPINGS - 1 else NEARBY
        _add_row(pois, channel, groups.leaders, cells.keys[at], np.float64(cells.sums[at, 0]))


@njit(cache=True, nogil=True)
def _find_peers(peers: Tally, user: int, places: Ints, graph: Graph) -> float:
    """Tally each other person's overlap and cosine with these places, and give the cosine that peers exceed."""
    breadth = np.float32(0)
    for place in places:
        breadth += graph.rarity[place]
        for entry in range(graph.visitors.indptr[place], graph.visitors.indptr[place + 1]):
            if graph.visitors.indices[entry] != user:
                peers.sums[_open(peers, graph.visitors.indices[entry], 2), 0] += graph.rarity[place]
    count = peers.size[0]
    for at in range(count):
        peers.sums[at, 1] = peers.sums[at, 0] / np.sqrt(breadth * graph.breadth[peers.keys[at]])
    cut = count - MAX_PEERS - 1
    return np.partition(peers.sums[:count, 1].copy(), cut)[cut] if cut >= 0 else 0


@njit(cache=True, nogil=True)
def _walk(
    tallies: tuple[Tally, Tally, Tally],
    asker: Asker,
    q: int,
    graph: Graph,
    groups: Groups,
    checkins: Checkins,
    regions: Checkins,
) -> Floats:
    """Fill the tallies for one query, and give 1 over each channel's best value among new places."""
    pois, peers, cells = tallies
    pois.size[0] = peers.size[0] = cells.size[0] = 0
    own = slice(asker.places.indptr[q], asker.places.indptr[q + 1])
    places, now, sums, links = asker.places.indices[own], asker.time[q], pois.sums, graph.places
    for place in places:  # so that they hold the first rows
        _open(pois, place, WIDTH)
    _from_places(pois, cells, places, asker.places.values[own], graph, groups)

    floor = _find_peers(peers, asker.user[q], places, graph)
    for peer in range(peers.size[0]):
        other, cosine = peers.keys[peer], peers.sums[peer, 1]
        if cosine <= floor:
            continue
        step, square = peers.sums[peer, 0] / (links.indptr[other + 1] - links.indptr[other]), cosine * cosine
        for place in links.indices[links.indptr[other] : links.indptr[other + 1]]:
            at = _open(pois, place, WIDTH)
            sums[at, WALK] += np.float32(step)
            sums[at, PEERS] += square
            sums[at, CLOSE_PEERS] += square * square
            sums[at, CLOSEST_PEER] = max(sums[at, CLOSEST_PEER], cosine)
        if now != NO_TIME:
            _add_lately(pois, PEERS_LATELY, checkins, other, now, np.float64(square))

    for friend in asker.friends.indices[asker.friends.indptr[q] : asker.friends.indptr[q + 1]][:MAX_FRIENDS]:
        peer = _find(peers, friend)
        closeness = 0.01 + (peers.sums[peer, 1] if peer >= 0 else 0)
        for place in links.indices[links.indptr[friend] : links.indptr[friend + 1]]:
            at = _open(pois, place, WIDTH)
            sums[at, FRIENDS] += 1
            sums[at, CLOSE_FRIENDS] += closeness * closeness
        if now != NO_TIME:
            _add_lately(pois, FRIENDS_LATELY, checkins, friend, now, closeness)
    if now != NO_TIME:
        for region in asker.regions.indices[asker.regions.indptr[q] : asker.regions.indptr[q + 1]]:
            _add_lately(pois, REGION_LATELY, regions, region, now, 1.0)

    best = np.full(WIDTH, 1e-12, np.float32)
    for at in range(len(places), pois.size[0]):
        for channel in range(WIDTH):
            best[channel] = max(best[channel], sums[at, channel])
    for channel in range(WIDTH):  # a channel that reaches only their own places has no scale
        best[channel] = 1 / best[channel] if best[channel] > 1e-11 else 1
    return best


@njit(cache=True, nogil=True, fastmath=True, _nrt=False)
def _guess(pois: Tally, at: int, scale: Floats) -> float:
    total = np.float32(0)
    for channel in range(WIDTH):
        total += GUESS_WEIGHTS[channel] * np.sqrt(pois.sums[at, channel] * scale[channel])
    return total


@njit(cache=True, nogil=True)
def first_guess(
    asker: Asker,
    pool: Candidates,
    region_start: Longs,
    people: Floats,
    graph: Graph,
    groups: Groups,
    checkins: Checkins,
    regions: Checkins,
) -> Floats:
    """A rough score for the whole pool: a fixed mix of the channels, and a trace of popularity."""
    tallies = _tally(len(people), WIDTH), _tally(len(graph.breadth), 2), _tally(len(groups.people), 3)
    pois = tallies[0]
    guess = np.empty(pool.offset[-1], np.float32)
    for q in range(len(pool.start)):
        scale = _walk(tallies, asker, q, graph, groups, checkins, regions)
        row = guess[pool.offset[q] : pool.offset[q + 1]]
        pooled = pool.poi[pool.start[q] : pool.start[q] + len(row)]
        own = asker.places.indptr[q + 1] - asker.places.indptr[q]
        for j in range(len(row)):
            row[j] = np.float32(1e-6) * people[np.uint32(pooled[j])]
            at = _find(pois, pooled[j])
            if at >= 0:
                row[j] += _guess(pois, at, scale)
            if 0 <= at < own:
                row[j] += 1 + asker.places.values[asker.places.indptr[q] + at]
        for region in asker.regions.indices[asker.regions.indptr[q] : asker.regions.indptr[q + 1]]:
            for j in range(
                np.searchsorted(pooled, region_start[region]),
                np.searchsorted(pooled, region_start[region + 1]),
            ):
                row[j] += np.float32(0.3) * people[pooled[j]] / (people[pooled[j]] + 100)
    return guess


@njit(cache=True, nogil=True)
def evidence(
    asker: Asker,
    candidates: Candidates,
    people: Floats,
    graph: Graph,
    groups: Groups,
    checkins: Checkins,
    regions: Checkins,
) -> Floats:
    """FEATURES × candidates."""
    tallies = _tally(len(people), WIDTH), _tally(len(graph.breadth), 2), _tally(len(groups.people), 3)
    pois, _, cells = tallies
    features = np.zeros((N_FEATURES, candidates.offset[-1]), np.float32)
    for q in range(len(candidates.start)):
        scale = _walk(tallies, asker, q, graph, groups, checkins, regions)
        for at in range(pois.size[0]):
            for grouping in range(N_GROUPINGS if pois.sums[at, PEERS] else 0):
                group = groups.of[pois.keys[at], grouping]
                if group >= 0:
                    cells.sums[_open(cells, group, 3), 1] += pois.sums[at, PEERS] * scale[PEERS]
        for pair in range(candidates.offset[q], candidates.offset[q + 1]):
            poi = candidates.poi[candidates.start[q] + pair - candidates.offset[q]]
            at = _find(pois, poi)
            if at >= 0:
                for channel in range(WIDTH):
                    features[channel, pair] = pois.sums[at, channel]
                    features[WIDTH + channel, pair] = pois.sums[at, channel] * scale[channel]
                features[-1, pair] = _guess(pois, at, scale)
            for grouping in range(N_GROUPINGS):
                group = groups.of[poi, grouping]
                if group < 0:
                    continue
                row, share = 2 * WIDTH + 4 * grouping, (people[poi] + 0.5) / groups.people[group]
                at = _find(cells, group)
                if at >= 0:
                    features[row, pair], features[row + 1, pair] = (
                        cells.sums[at, 0],
                        cells.sums[at, 1] * share,
                    )
                features[row + 2, pair], features[row + 3, pair] = groups.people[group], share
    return features
