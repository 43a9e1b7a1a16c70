import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from poi_assets.kernels.vectors import padded
from poi_assets.models.base import Candidates
from poi_assets.models.topics.interest import Mixtures, matches
from poi_assets.models.topics.interest_search import best_matches, bounding


def reference(theta, pi):
    return 1 - jensenshannon(theta[:, None], pi[None], base=2, axis=2) ** 2


def mixtures(rows):
    return Mixtures.of(padded(np.asarray(rows)))


@pytest.mark.parametrize(("k", "alpha"), list(zip((2, 8, 30, 50), (1, 0.01, 0.1, 5), strict=True)))
@pytest.mark.parametrize("documents", [20, 500])
def test_the_match_is_one_minus_the_jensen_shannon_divergence_in_bits(k, alpha, documents):
    rng = np.random.default_rng(k)
    theta, pi = rng.dirichlet(np.full(k, alpha), 7), rng.dirichlet(np.full(k, alpha), documents)
    row, pois = rng.integers(documents, size=300, dtype=np.int32), np.arange(0, 300, 3, dtype=np.int32)
    found = matches(mixtures(theta), mixtures(pi), row, Candidates.shared(pois, 7))
    np.testing.assert_allclose(
        found, np.nan_to_num(reference(theta, pi[row[pois]]), nan=1).ravel(), atol=2e-6
    )


def test_equal_distributions_match_fully_and_disjoint_ones_not_at_all():
    both, rows = mixtures([[0.5, 0.5, 0], [0, 0, 1]]), np.arange(2, dtype=np.int32)
    np.testing.assert_allclose(matches(both, both, rows, Candidates.shared(rows, 2)), [1, 0, 0, 1], atol=1e-6)


@pytest.mark.parametrize("weight", [1, 0.2, 1e-3])
def test_the_bound_holds_at_every_ratio_of_two_weights(weight):
    p, q = np.full((20_000, 1), weight), weight * np.exp(-np.linspace(0, 60, 20_000))[:, None]
    share = ((p + q) * np.log2(p + q) - p * np.log2(p) - q * np.log2(q)).ravel() / 2
    assert ((bounding(p) * bounding(q)).sum(axis=1) >= share - 1e-12).all()


@pytest.mark.parametrize("alpha", [0.02, 50 / 30, 1000])
def test_the_bound_loses_none_of_the_best_matches(alpha, monkeypatch):
    monkeypatch.setenv("POI_THREADS", "7" if alpha < 1 else "1")
    rng = np.random.default_rng(0)
    theta, pi = (mixtures(rng.dirichlet(np.full(30, alpha), size)) for size in (300, 6000))
    pi = pi.take(rng.integers(6000, size=9000))  # three blocks, with ties within and between them
    rows = np.arange(9000, dtype=np.int32)
    every = matches(theta, pi, rows, Candidates.shared(rows, 300)).reshape(300, -1)
    best, scores = best_matches(theta, pi, 20)
    np.testing.assert_array_equal(best, np.argsort(-every, axis=1, kind="stable")[:, :20])
    np.testing.assert_array_equal(scores, np.take_along_axis(every, best, axis=1))


def test_asking_for_more_matches_than_there_are_gives_them_all():
    best, _ = best_matches(mixtures([[0.9, 0.1]]), mixtures([[0, 1], [1, 0], [1, 0]]), 20)
    assert best.tolist() == [[1, 2, 0]]
