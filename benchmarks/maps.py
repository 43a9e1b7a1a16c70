"""MAPS spatial ranks beside `radius_neighbors_graph` with SciPy products. An argument sets the POI count."""

import sys
import time

import numpy as np
from sklearn.neighbors import radius_neighbors_graph

from benchmarks.harness import best_time, real, report, synthetic
from poi_assets.data.dataset import Dataset
from poi_assets.environment import threads
from poi_assets.kernels import Doubles
from poi_assets.kernels.radius import build_tree
from poi_assets.kernels.sphere import chord
from poi_assets.models.base.slots import slot_of_hour, slot_totals
from poi_assets.models.maps.model import MapsSettings
from poi_assets.models.maps.ranks import TOLERANCE, bias, spatial_rank

SETTINGS = MapsSettings()
REACH = chord(SETTINGS.epsilon_km)


def with_stored_edges(xyz: Doubles, visits: Doubles) -> Doubles:
    """The same sweeps, to the same tolerance, with all slots in one product."""
    alpha, own = SETTINGS.damping, np.ascontiguousarray(visits.T)
    graph = radius_neighbors_graph(xyz, REACH, n_jobs=threads())
    passed_on = (1 - alpha) / np.maximum(np.diff(graph.indptr), 1)[:, None]
    rank = seed = alpha * bias(own, own + graph @ own, own.sum(axis=0), SETTINGS.gamma)
    while True:
        last, rank = rank, seed + graph @ (rank * passed_on)
        if np.abs(rank - last).max() * (1 - alpha) / alpha <= TOLERANCE:
            return rank.T


def compare(name: str, data: Dataset, target: float | None) -> None:
    visits = slot_totals(data, slot_of_hour(SETTINGS.slots if data.has_times else ()))
    placed = np.isfinite(data.xyz[:, 0])  # the peer takes no others
    xyz, visits = data.xyz[placed], np.ascontiguousarray(visits[:, placed])

    def ours() -> Doubles:
        return spatial_rank(visits, build_tree(xyz), REACH, SETTINGS.damping, SETTINGS.gamma).rank

    ours_s = best_time(ours)
    start = time.perf_counter()  # once: it has nothing to warm up, and takes gigabytes
    theirs = with_stored_edges(xyz, visits)
    peer_s = time.perf_counter() - start
    np.testing.assert_allclose(ours(), theirs, rtol=0, atol=2 * TOLERANCE)
    report(f"MAPS spatial ranks, {name}, {len(xyz):,} POIs", ours_s, "stored edges", peer_s, target)


if __name__ == "__main__":
    pois = int(sys.argv[1]) if sys.argv[1:] else 500_000
    for name in ("capri_gowalla", "foursquare_nyc_tsmc2014"):
        if data := real(name):
            compare(name, data, target=None)  # the target is set for half a million places
    compare("synthetic", synthetic(users=pois // 50, pois=pois, checkins=4 * pois), target=18)
