"""Candidate retrieval: a walk for each query chooses places from its pool, and starts their features."""

from typing import NamedTuple

import numpy as np

from poi_assets.kernels import (
    Bools,
    Doubles,
    Floats,
    Ints,
    Longs,
    Rows,
    after,
    entries,
    helper,
    kernel,
    position,
)
from poi_assets.kernels.accumulator import Accumulator, borrowed, clear, find
from poi_assets.kernels.compiling import unordered
from poi_assets.kernels.topk import nth_largest
from poi_assets.models.base import Candidates, Exclusions
from poi_assets.models.fused.geometry import square_km
from poi_assets.models.fused.signals import GROUPINGS, Graph, Groups
from poi_assets.models.fused.walk import (
    CHANNELS,
    N_GROUP_SUMS,
    N_GROUPINGS,
    OWN,
    PEERS_THERE,
    WIDTH,
    find_peers,
    from_people,
    from_places,
    from_trail,
    rescale,
)

CHANNEL_WEIGHTS = np.array([weight for _, weight in CHANNELS.values()], np.float32)
GROUP_FAMILIES = {name: "category" if name == "category" else "geography" for name in GROUPINGS}
GROUP_MEASURES = ("own", "peers", "people", "share")

FEATURES = {
    **{name: family for name, (family, _) in CHANNELS.items()},
    **{f"{name}_of_best": family for name, (family, _) in CHANNELS.items()},
    **{f"{name}_{measure}": family for name, family in GROUP_FAMILIES.items() for measure in GROUP_MEASURES},
    "retrieval_score": "collaborative",
}
N_FEATURES = len(FEATURES)
RETRIEVAL_SCORE = list(FEATURES).index("retrieval_score")
GROUP_OWN, GROUP_PEERS, GROUP_PEOPLE, GROUP_SHARE = range(N_GROUP_MEASURES := len(GROUP_MEASURES))

REACH_KM, NEXT_DOOR_KM = 2.0, 0.3
"""Beyond these, a place's chance of being retrieved falls with the square of its distance."""
MIN_PEERS, MAX_PEERS = 64, 160
PEERS_PLACES = 10_000
"""Where people have many places each, a walk follows fewer peers: about enough to have this many."""


class WalkQuery(NamedTuple):
    """What a walk starts from, with one row per query."""

    user: Ints
    follows: Bools
    """Whether the query asks where next."""
    last: Ints
    before: Ints
    """The person's last two places, if it does; otherwise -1."""
    here: Doubles
    """The query's position, or else that of `last`; NaN without either."""
    located: Bools
    """Whether it is the query's position."""
    places: Rows
    """Each person's places, weighted by how often and how recently they went."""
    friends: Rows
    regions: Rows


class WalkData(NamedTuple):
    """What a walk reads of the dataset."""

    people: Floats
    region_start: Longs
    xyz: Doubles


def retrieve(
    query: WalkQuery,
    data: WalkData,
    graph: Graph,
    groups: Groups,
    pool: Candidates,
    exclusions: Exclusions | None,
    n: int,
) -> tuple[Longs, Ints, Floats]:
    """Each query's n most promising places in the pool, ascending, and a row of FEATURES for each."""
    if exclusions is None:
        nothing, unmarked = Rows.empty(len(query.user)), np.empty(0, np.bool_)
        exclusions = Exclusions(nothing, nothing, unmarked, unmarked)
    sizes = pool.offset[1:] - pool.offset[:-1]
    room = np.minimum(sizes, n).sum()
    indptr, poi = np.zeros_like(pool.offset), np.empty(room, np.int32)
    features, scratch = np.zeros((room, N_FEATURES), np.float32), np.empty(sizes.max(initial=0), np.float32)
    links = max(len(graph.places.indices), 1)
    n_peers = min(MAX_PEERS, max(MIN_PEERS, PEERS_PLACES * graph.places.height // links))
    with borrowed(
        (len(data.people), WIDTH), (len(graph.breadth), 1), (len(groups.people), N_GROUP_SUMS)
    ) as accumulators:
        _retrieve(
            query,
            data,
            graph,
            groups,
            pool,
            exclusions,
            n,
            n_peers,
            *accumulators,
            scratch,
            indptr,
            poi,
            features,
        )
    return indptr, poi[: indptr[-1]], features[: indptr[-1]]


@kernel
def _retrieve(
    query: WalkQuery,
    data: WalkData,
    graph: Graph,
    groups: Groups,
    pool: Candidates,
    exclusions: Exclusions,
    n: int,
    n_peers: int,
    pois: Accumulator,
    peers: Accumulator,
    cells: Accumulator,
    scratch: Floats,
    indptr: Longs,
    chosen: Ints,
    features: Floats,
) -> None:
    cosines, scale, filled = np.empty(len(graph.breadth), np.float32), np.empty(WIDTH, np.float32), 0
    for q in range(len(pool.start)):
        for accumulator in (pois, peers, cells):
            clear(accumulator)
        places = entries(query.places, q)
        weights = query.places.values[query.places.indptr[q] : query.places.indptr[q + 1]]
        from_places(pois, cells, places, weights, graph.similar, graph.same_trip, groups)
        find_peers(peers, cosines, query.user[q], places, graph.visitors, graph.rarity, graph.breadth)
        floor = nth_largest(cosines.view(np.int32)[: peers.size[0]], n_peers)[0]
        least = np.int32(max(floor, 0)).view(np.float32)
        from_people(pois, peers, cosines, least, entries(query.friends, q), graph.places)
        from_trail(pois, query.last[q], query.before[q], graph)
        rescale(pois, cells, scale, len(places), groups.of, np.empty(pois.size[0] + 1, np.int32))

        scores = scratch[: pool.offset[q + 1] - pool.offset[q]]
        pooled = pool.poi[pool.start[q] : pool.start[q] + len(scores)]
        _retrieval_scores(scores, pooled, pois, scale, weights, entries(query.regions, q), data)
        if not np.isnan(query.here[q, 0]):
            _draw_near(scores, pooled, pois, len(places), query.here[q], query.located[q], data)
        _exclude(scores, pooled, entries(exclusions.banned, q), entries(exclusions.own, q), exclusions)
        bits = scores.view(np.int32)
        floor, room = nth_largest(bits, n)
        for j in range(len(bits)):
            if bits[j] > floor or (bits[j] == floor and room > 0):
                room -= bits[j] == floor
                chosen[filled] = pooled[j]
                _describe(features[filled], pooled[j], pois, cells, scale, data.people, groups)
                filled += 1
        indptr[q + 1] = filled


@unordered
def _channel_blend(sums: Floats, at: int, scale: Floats) -> np.float32:
    total = np.float32(0)
    for channel in range(len(scale)):
        total += CHANNEL_WEIGHTS[channel] * np.sqrt(sums[at, channel] * scale[channel])
    return total


@helper
def _retrieval_scores(
    scores: Floats,
    pooled: Ints,
    pois: Accumulator,
    scale: Floats,
    own: Floats,
    regions: Ints,
    data: WalkData,
) -> None:
    """A fixed blend of the channels, with a bonus for own places and popular ones in the user's regions."""
    people, trace = data.people, np.float32(0.001)
    for j in range(len(scores)):
        visitors = people[np.uint32(pooled[j])] + np.float32(0.5)
        scores[j] = trace * visitors / (visitors + np.float32(100))
    for region in regions:
        low = after(pooled, np.int64(0), len(pooled), data.region_start[region] - 1)
        local = scores[low : after(pooled, low, len(pooled), data.region_start[region + 1] - 1)]
        for j in range(len(local)):
            local[j] *= np.float32(200)
    if len(pooled) == len(people):  # a place's position in the pool is then its index
        for at in range(pois.size[0]):
            scores[pois.keys[at]] += _channel_blend(pois.sums, at, scale) + (
                1 + own[at] if at < len(own) else 0
            )
    else:
        for j in range(len(scores)):
            at = find(pois, pooled[j])
            if at >= 0:
                scores[j] += _channel_blend(pois.sums, at, scale) + (1 + own[at] if at < len(own) else 0)


@helper
def _draw_near(
    scores: Floats, pooled: Ints, pois: Accumulator, own: int, here: Doubles, located: bool, data: WalkData
) -> None:
    """Add what is popular next door. With a position, far places lose too, but for the person's own."""
    for j in range(len(scores)):
        poi = np.uint32(pooled[j])
        square, visitors = square_km(data.xyz, poi, here), data.people[poi] + np.float32(0.5)
        if located and not 0 <= find(pois, poi) < own:
            scores[j] /= 1 + square / np.float32(REACH_KM**2)
        scores[j] += 4 * visitors / ((visitors + 10) * (1 + square / np.float32(NEXT_DOOR_KM**2)))


@helper
def _exclude(scores: Floats, pooled: Ints, banned: Ints, own: Ints, exclusions: Exclusions) -> None:
    for j in range(len(scores) if len(exclusions.closed) else 0):
        poi = np.uint32(pooled[j])
        if exclusions.closed[poi] or (exclusions.private[poi] and position(own, pooled[j]) < 0):
            scores[j] = -1
    for place in banned:
        j = position(pooled, place)
        if j >= 0:
            scores[j] = -1


@helper
def _describe(
    row: Floats,
    poi: int,
    pois: Accumulator,
    cells: Accumulator,
    scale: Floats,
    people: Floats,
    groups: Groups,
) -> None:
    at = find(pois, poi)
    if at >= 0:
        for channel in range(WIDTH):
            row[channel], row[WIDTH + channel] = (
                pois.sums[at, channel],
                pois.sums[at, channel] * scale[channel],
            )
        row[RETRIEVAL_SCORE] = _channel_blend(pois.sums, at, scale)
    for grouping in range(N_GROUPINGS):
        group = groups.of[poi, grouping]
        if group >= 0:
            measures, at = row[2 * WIDTH + N_GROUP_MEASURES * grouping :], find(cells, group)
            share = (people[poi] + 0.5) / groups.people[group]
            if at >= 0:
                measures[GROUP_OWN], measures[GROUP_PEERS] = (
                    cells.sums[at, OWN],
                    cells.sums[at, PEERS_THERE] * share,
                )
            measures[GROUP_PEOPLE], measures[GROUP_SHARE] = groups.people[group], share
