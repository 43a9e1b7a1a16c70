"""Everything that the fused recommender precomputes from one part of a split."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.data.times import TRIP_GAP
from poi_assets.data.transitions import count_transitions, steps
from poi_assets.kernels import Floats, Ints, Rows
from poi_assets.kernels.sparse import normalised, unweighted
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.kernels.topk import largest_per_row
from poi_assets.models.fused.graph import low_pass, similar_places
from poi_assets.models.fused.settings import SignalSettings
from poi_assets.models.fused.timeline import Timeline, fit_timeline

MAX_LINKS = 512
"""The most places of one person, and visitors of one place, that a walk over the graph follows."""
CELLS_KM = (0.25, 1.0, 5.0)
GROUPINGS = ("block", "district", "town", "region", "category")
GROUP_TOP_PLACES = 24
FILTER_FLOATS = 48_000_000
NEIGHBOUR_ENTRIES = 24_000_000


class Graph(NamedTuple):
    """The links that lead from a person's places to others."""

    places: Rows
    """user × POI"""
    visitors: Rows
    """POI × user"""
    rarity: Floats
    """Per POI: how much sharing it says about two people."""
    breadth: Floats
    """Per user: the sum of their places' rarity."""
    similar: Rows
    """POI × POI"""
    same_trip: Rows
    """POI × POI: visited within hours of each other."""
    onward: Rows
    """POI × POI: the people who went from one straight to the other."""
    backward: Rows
    """The same, transposed."""


class Groups(NamedTuple):
    """Grid cells of three sizes, regions and categories, numbered in one sequence."""

    of: Ints
    """POI × grouping; -1 without a position or a category, and for the region if there is only one."""
    people: Floats
    """Per group: the sum of its places' visitors."""
    top_places: Rows
    """group × POI: its most visited places, and their shares of `people`."""


@dataclass(frozen=True)
class FusionSignals:
    settings: SignalSettings
    graph: Graph
    groups: Groups
    timeline: Timeline
    category_steps: Rows
    """category × category: the share of the moves from one that lead to the other."""
    spectrum: Floats
    """POI × rank: the low-pass graph filter."""
    place_features: Floats
    """POI × PLACE_FEATURES"""


PLACE_FEATURES = {
    "people": "popularity",
    "visits_per_person": "popularity",
    "returning_share": "popularity",
    "category_returning_share": "category",
    "visitors_breadth": "collaborative",
    "similar_sum": "collaborative",
    "visitors_friends": "friends",
}


def fit_signals(data: Dataset, settings: SignalSettings, with_filter: bool = True) -> FusionSignals:
    graph, spectrum = _graph(data, settings), np.empty((data.n_pois, 0), np.float32)
    if with_filter:
        rank = max(4, min(settings.rank, FILTER_FLOATS // data.n_pois, data.n_users // 4))
        spectrum = low_pass(unweighted(data.shared_taste), data.n_pois, rank, settings.seed)
    steps, places = _category_steps(data, graph.onward), _place_features(data, graph)
    return FusionSignals(settings, graph, _groups(data), fit_timeline(data), steps, spectrum, places)


def _graph(data: Dataset, settings: SignalSettings) -> Graph:
    rng, shared = np.random.default_rng(settings.seed), data.shared_taste
    places, visitors = (
        largest_per_row(rows, MAX_LINKS, rows.values + rng.random(len(rows.values), np.float32))
        for rows in (shared, shared.transposed(data.n_pois) if len(data.saves.indices) else data.visitors)
    )
    rarity = (data.visitor_counts + 1) ** np.float32(-0.5)
    breadth = np.bincount(shared.owners, rarity[shared.indices], data.n_users).astype(np.float32)
    neighbours = max(4, min(settings.neighbours, NEIGHBOUR_ENTRIES // data.n_pois))
    similar = similar_places(places, visitors, neighbours)
    moves = count_transitions(data.shared_checkins, data.n_pois)
    onward, backward = (largest_per_row(rows, neighbours) for rows in (moves, moves.transposed(data.n_pois)))
    return Graph(places, visitors, rarity, breadth, similar, _same_trip(data, neighbours), onward, backward)


def _category_steps(data: Dataset, onward: Rows) -> Rows:
    here, there = data.category[onward.owners], data.category[onward.indices]
    known = (here >= 0) & (there >= 0)
    return normalised(
        Rows.from_pairs(here[known], there[known], int(data.category.max()) + 1, onward.values[known])
    )


def _same_trip(data: Dataset, neighbours: int) -> Rows:
    """For each place, the share of its visitors who went straight to or from another."""
    checkins = data.shared_checkins
    poi, at = checkins.poi, steps(checkins, TRIP_GAP)
    at = at[poi[at] != poi[at + 1]]
    here, there = poi[at], poi[at + 1]
    pairs = Rows.from_pairs(np.concatenate([here, there]), np.concatenate([there, here]), data.n_pois)
    shares = np.divide(np.sqrt(pairs.values), data.visitor_counts[pairs.owners] + 2, dtype=np.float32)
    return largest_per_row(pairs._replace(values=shares), neighbours)


def _groups(data: Dataset) -> Groups:
    placed = np.flatnonzero(np.isfinite(data.xyz[:, 0]))
    of = np.full((data.n_pois, len(GROUPINGS)), -1, np.int32)
    count = 0
    for grouping, km in enumerate(CELLS_KM):
        x, y, z = ((data.xyz[placed] + 1) * (EARTH_RADIUS_KM / km)).astype(np.int64).T
        cells, cell = np.unique(x << 40 | y << 20 | z, return_inverse=True)
        of[placed, grouping] = count + cell
        count += len(cells)
    if len(data.region_names) > 1:
        of[:, GROUPINGS.index("region")] = count + data.region
    count += len(data.region_names)
    of[:, GROUPINGS.index("category")] = np.where(data.category < 0, -1, count + data.category)
    count += int(data.category.max()) + 1
    poi, column = np.nonzero(of >= 0)
    members = Rows.from_pairs(of[poi, column], poi, count, data.visitor_counts[poi] + 0.5)
    people = np.bincount(members.owners, members.values, count).astype(np.float32)
    shares = members._replace(values=members.values / people[members.owners])
    return Groups(of, people, largest_per_row(shares, GROUP_TOP_PLACES))


def _place_features(data: Dataset, graph: Graph) -> Floats:
    poi, user, counts = data.visits.indices, data.visits.owners, data.visits.values
    shared = data.shares_visits[poi]

    def mean_over_visitors(values: np.ndarray) -> np.ndarray:
        return (np.bincount(poi, values * shared, data.n_pois) + values.mean()) / (data.visitors.sizes + 1)

    kind, returning = data.category + 1, counts > 1
    returns, visitors = (np.bincount(kind[poi], weights, kind.max() + 1) for weights in (returning, None))
    place_features = {
        "people": data.visitor_counts,
        "visits_per_person": mean_over_visitors(np.log(counts)),
        "returning_share": mean_over_visitors(returning),
        "category_returning_share": ((returns + returning.mean()) / (visitors + 1))[kind],
        "visitors_breadth": mean_over_visitors(np.log(data.visits.sizes[user])),
        "similar_sum": np.bincount(graph.similar.indices, graph.similar.values, data.n_pois),
        "visitors_friends": mean_over_visitors(np.log1p(data.friends.sizes[user])),
    }
    return np.stack([place_features[name] for name in PLACE_FEATURES], axis=1, dtype=np.float32)
