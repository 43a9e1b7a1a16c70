"""Walks from a person's places over the graph, which find candidates and weigh the evidence for each.

A walk touches a few thousand places however big the catalogue is, and never leads back to the person.
"""

import numpy as np

from poi_assets.kernels import Floats, Ints, Rows, entries, helper
from poi_assets.kernels.accumulator import Accumulator, find, row_of
from poi_assets.kernels.sparse import prefetch_rows
from poi_assets.kernels.vectors import AHEAD, prefetch
from poi_assets.models.fused.signals import GROUPINGS, Graph, Groups

CHANNELS = {  # name: (family, weight in the retrieval score)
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
    "next_stop": ("trail", 3.0),
    "previous_stop": ("trail", 1.0),
    "stop_after_next": ("trail", 0.3),
}
WALK, PEERS, CLOSE_PEERS, CLOSEST_PEER, SIMILAR, VERY_SIMILAR, MOST_SIMILAR, FAVOURITES = range(8)
FRIENDS, CLOSE_FRIENDS, NEARBY, IN_CATEGORY, SAME_TRIP = range(8, 13)
NEXT_STOP, PREVIOUS_STOP, STOP_AFTER_NEXT = range(13, 16)
WIDTH = len(CHANNELS)
N_GROUPINGS = len(GROUPINGS)

MAX_FRIENDS = 200
OWN, PEERS_THERE, GROUPING = range(N_GROUP_SUMS := 3)
"""The sums that are kept for a group."""


@helper
def _add_row(pois: Accumulator, channel: int, rows: Rows, row: int, weight: float) -> None:
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        pois.sums[row_of(pois, rows.indices[entry]), channel] += weight * rows.values[entry]


@helper
def from_trail(pois: Accumulator, last: int, before: int, graph: Graph) -> None:
    """Where people went from the person's last two places, and where they came from to the last."""
    if last >= 0:
        _add_row(pois, np.int64(NEXT_STOP), graph.onward, last, np.float32(1))
        _add_row(pois, np.int64(PREVIOUS_STOP), graph.backward, last, np.float32(1))
    if before >= 0:
        _add_row(pois, np.int64(STOP_AFTER_NEXT), graph.onward, before, np.float32(1))


@helper
def from_places(
    pois: Accumulator,
    cells: Accumulator,
    places: Ints,
    weights: Floats,
    similar: Rows,
    same_trip: Rows,
    groups: Groups,
) -> None:
    sums, total = pois.sums, np.float32(0)
    for i in range(len(places)):  # their own places take the first rows
        row_of(pois, places[i])
        total += weights[i]
        prefetch(groups.of, places[i] * N_GROUPINGS)
    prefetch_rows(similar, places)
    prefetch_rows(same_trip, places)
    for i in range(len(places)):
        place, share = places[i], weights[i] / total
        for entry in range(np.uint64(similar.indptr[place]), np.uint64(similar.indptr[place + 1])):
            at, value = row_of(pois, similar.indices[entry]), similar.values[entry]
            sums[at, SIMILAR] += value
            sums[at, VERY_SIMILAR] += value * value * value
            sums[at, MOST_SIMILAR] = max(sums[at, MOST_SIMILAR], value)
            sums[at, FAVOURITES] += value * share
        _add_row(pois, np.int64(SAME_TRIP), same_trip, place, share)
        for grouping in range(N_GROUPINGS):
            if groups.of[place, grouping] >= 0:
                at = row_of(cells, groups.of[place, grouping])
                cells.sums[at, OWN] += share
                cells.sums[at, GROUPING] = grouping
    prefetch_rows(groups.top_places, cells.keys[: cells.size[0]])
    for cell in range(cells.size[0]):
        channel = IN_CATEGORY if cells.sums[cell, GROUPING] == N_GROUPINGS - 1 else NEARBY
        _add_row(pois, channel, groups.top_places, cells.keys[cell], cells.sums[cell, OWN])


@helper
def find_peers(
    peers: Accumulator,
    cosines: Floats,
    user: int,
    places: Ints,
    visitors: Rows,
    rarity: Floats,
    breadth: Floats,
) -> None:
    """Add up each other person's overlap with these places, and put their cosines in the same order."""
    own_breadth = np.float32(0)
    prefetch_rows(visitors, places)
    for place in places:
        own_breadth += rarity[place]
        for other in entries(visitors, place):
            if other != user:
                peers.sums[row_of(peers, other), 0] += rarity[place]
    for at in range(peers.size[0]):
        cosines[at] = peers.sums[at, 0] / np.sqrt(own_breadth * breadth[peers.keys[at]])


@helper
def from_people(
    pois: Accumulator,
    peers: Accumulator,
    cosines: Floats,
    least: float,
    friends: Ints,
    places: Rows,
) -> None:
    sums = pois.sums
    for peer in range(peers.size[0]):
        cosine = cosines[peer]
        if cosine > least:
            theirs = entries(places, peers.keys[peer])
            step, square = peers.sums[peer, 0] / np.float32(len(theirs)), cosine * cosine
            for place in theirs:
                at = row_of(pois, place)
                sums[at, WALK] += step
                sums[at, PEERS] += square
                sums[at, CLOSE_PEERS] += square * square
                sums[at, CLOSEST_PEER] = max(sums[at, CLOSEST_PEER], cosine)
    for i in range(0, len(friends), len(friends) // MAX_FRIENDS + 1):
        peer = find(peers, friends[i])
        closeness = 0.01 + (cosines[peer] if peer >= 0 else 0)
        for place in entries(places, friends[i]):
            at = row_of(pois, place)
            sums[at, FRIENDS] += 1
            sums[at, CLOSE_FRIENDS] += closeness * closeness


@helper
def rescale(
    pois: Accumulator, cells: Accumulator, scale: Floats, own: int, group_of: Ints, strong: Ints
) -> None:
    """Find 1 over each channel's best value among new places, and the groups that peers' places fall in.

    `strong` is room for a list of rows.
    """
    scale[:] = 0
    largest, sums = (
        scale.view(np.int32),
        pois.sums.view(np.int32),
    )  # unlike floats' maxima, their bits' vectorise
    for at in range(np.uint64(own), np.uint64(pois.size[0])):
        for channel in range(WIDTH):
            largest[channel] = max(largest[channel], sums[at, channel])
    for channel in range(WIDTH):
        scale[channel] = 1 / scale[channel] if scale[channel] > 1e-12 else 1
    count = 0
    for at in range(pois.size[0]):
        strong[count] = at
        count += pois.sums[at, PEERS] * scale[PEERS] > 0.05
    for i in range(count):
        prefetch(group_of, pois.keys[strong[min(i + AHEAD, count - 1)]] * N_GROUPINGS)
        strength = pois.sums[strong[i], PEERS] * scale[PEERS]
        for group in group_of[pois.keys[strong[i]]]:
            if group >= 0:
                cells.sums[row_of(cells, group), PEERS_THERE] += strength
