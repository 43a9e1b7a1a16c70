"""The exact top 20 by interest match, beside the Jensen-Shannon divergence in blocks of NumPy or SciPy."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.harness import best_time, report
from benchmarks.lda import described_sets
from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.models.topics.interest import Mixtures
from poi_assets.models.topics.interest_search import best_matches
from poi_assets.models.topics.model import TopicSettings, fit_topics
from poi_assets.threads import in_threads

USERS, N = 1000, 20
BLOCK_VALUES = 1 << 17


def with_numpy(theta: np.ndarray, pi: np.ndarray, pi_terms: np.ndarray) -> np.ndarray:
    both = theta[:, None] + pi
    mixed = np.einsum("ijk,ijk->ij", both, np.log2(both))
    return (mixed - (theta * np.log2(theta)).sum(axis=1, keepdims=True) - pi_terms) / 2


def with_scipy(theta: np.ndarray, pi: np.ndarray, _: np.ndarray) -> np.ndarray:
    return 1 - cdist(theta, pi, "jensenshannon") ** 2 / np.log(2)


def peer(match: Callable[..., np.ndarray], theta: np.ndarray, pi: np.ndarray) -> np.ndarray:
    pi_terms = (pi * np.log2(pi)).sum(axis=1)

    def top(block: np.ndarray) -> np.ndarray:
        scores = match(block, pi, pi_terms)
        best = np.argpartition(-scores, N, axis=1)[:, :N]
        return -np.sort(-np.take_along_axis(scores, best, axis=1))

    size = max(BLOCK_VALUES // pi.size, 1)
    return np.concatenate(in_threads(top, [theta[i : i + size] for i in range(0, len(theta), size)]))


def compare(label: str, users: Mixtures, places: Mixtures, k: int) -> None:
    theta, pi = users.weights[:, :k].copy(), places.weights[:, :k].copy()
    peers = {"NumPy": with_numpy, "SciPy": with_scipy}
    faster = min(peers, key=lambda name: best_time(partial(peer, peers[name], theta[:20], pi)))
    np.testing.assert_allclose(best_matches(users, places, N)[1], peer(peers[faster], theta, pi), atol=1e-5)
    ours = best_time(lambda: best_matches(users, places, N))
    report(label, ours, faster, best_time(lambda: peer(peers[faster], theta, pi), repeats=1), 10)


def main() -> None:
    for name, data in described_sets().items():
        pois = describe_pois(data)
        for settings in (TopicSettings(), TopicSettings(alpha="paper")):
            topics = fit_topics(settings, pois, describe_users(data, pois))
            label = f"top {N} by S, {name}, {pois.counts.height:,} documents, alpha {settings.alpha}"
            compare(label, topics.users.take(slice(USERS)), topics.places, settings.k)


if __name__ == "__main__":
    main()
