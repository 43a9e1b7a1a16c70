from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln

from poi_assets.kernels import Rows
from poi_assets.kernels.vectors import padded
from poi_assets.models.topics import lda


def rows_of(counts):
    counts = np.asarray(counts)
    return Rows.from_pairs(*np.nonzero(counts), len(counts), counts[counts > 0])


def planted(k, seed=0):
    rng = np.random.default_rng(seed)
    phi, theta = rng.dirichlet(np.full(200, 0.03), k), rng.dirichlet(np.full(k, 0.2), 803)
    return phi, theta, rows_of(rng.multinomial(rng.integers(40, 300, len(theta)), theta @ phi))


@pytest.mark.parametrize("k", [3, 8, 11])
def test_lda_recovers_planted_topics_and_interests(k):
    phi, theta, documents = planted(k)
    found, curve = lda.fit(documents, 200, k, 0.2, 0.03, 150, seed=0)
    distance = np.abs(phi[:, None] - found.T[:k]).sum(axis=2) / 2
    true, ours = linear_sum_assignment(distance)
    assert distance[true, ours].max() < 0.05
    mixtures = lda.fold_in(documents, found, padded(np.full((1, k), 0.2)), seed=0)
    assert np.abs(mixtures[:, ours] - theta).sum(axis=1).mean() / 2 < 0.1
    truth = (documents.values * np.log((theta @ phi)[documents.owners, documents.indices])).sum()
    assert curve[0] < curve[-1] == pytest.approx(truth / documents.values.sum(), rel=0.02)


def test_fold_in_averages_to_the_exact_posterior_mean():
    phi, alpha, words = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]), np.array([0.3, 0.8]), [0, 0, 1, 2]
    states = np.array(list(product(range(2), repeat=len(words))))
    counts = np.stack([(states == topic).sum(axis=1) for topic in range(2)], axis=1) + alpha
    posterior = phi[states, words].prod(axis=1) * np.exp(gammaln(counts).sum(axis=1))
    exact = posterior @ counts / posterior.sum() / counts[0].sum()
    draws = [lda.fold_in(rows_of([[2, 1, 1]]), padded(phi.T), padded(alpha[None]), s)[0] for s in range(1000)]
    np.testing.assert_allclose(np.mean(draws, axis=0)[:2], exact, atol=0.006)


def test_a_fold_in_depends_on_no_other_document_and_an_empty_one_gets_the_prior():
    phi, _, documents = planted(5)
    phi, prior = padded(phi.T + 1e-6), padded(np.full((1, 5), 0.1))
    together = lda.fold_in(documents, phi, prior, 0)
    few = lda.fold_in(documents.take(np.array([700, -1, 3], np.int32)), phi, prior, 0)
    np.testing.assert_array_equal(few[[0, 2]], together[[700, 3]])
    np.testing.assert_allclose(few[1], prior[0] * 2)


def test_a_huge_document_is_thinned_without_changing_its_mixture():
    phi = padded(np.array([[0.999, 0.001], [0.001, 0.999]]))
    huge = rows_of([[3_000_000, 1_000_000]])
    assert lda.lengths(huge) == [lda.LONGEST]
    assert lda.fold_in(huge, phi, padded(np.ones((1, 2))), 0)[0, 0] == pytest.approx(0.75, abs=0.005)


@pytest.mark.parametrize(("alpha", "beta"), [(1e-3, 1e-3), (0.1, 0.1), (1000, 1000)])
def test_no_token_is_lost_to_rounding(alpha, beta):
    counts = np.random.default_rng(0).multinomial([9000] * 40 + [1, 0, 2], [0.9, 0.09, 0.009, 0.001])
    phi, curve = lda.fit(rows_of(counts), 4, 3, alpha, beta, 20, seed=0)
    # φ = (n + β)/(total + Vβ), so some topic totals must give back every term's count.
    totals, *_ = np.linalg.lstsq(phi[:, :3].astype(float), counts.sum(axis=0) + 3 * beta)
    np.testing.assert_allclose(phi[:, :3] @ totals, counts.sum(axis=0) + 3 * beta, atol=0.2)
    np.testing.assert_allclose(phi[:, :3].sum(axis=0), 1, atol=1e-6)
    assert phi.min() >= 0 and np.isfinite(curve).all()


def test_the_seed_decides_the_topics():
    documents = planted(4)[2]
    first, again, other = (lda.fit(documents, 200, 4, 0.1, 0.1, 5, seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
