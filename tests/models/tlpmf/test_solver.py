import numpy as np
import pytest
from scipy.special import expit

from poi_assets.kernels import owners, pointers
from poi_assets.kernels.vectors import padded, padded_zeros
from poi_assets.models.tlpmf.ratings import ZeroPool, binary, counted, transposed
from poi_assets.models.tlpmf.solver import Ratings, solve


def random_ratings(rng, sizes, columns):
    count = sum(sizes)
    other = rng.integers(columns, size=count, dtype=np.int32)
    return Ratings(pointers(sizes), other, rng.random(count, np.float32), rng.random(count, np.float32))


def objective_and_gradients(ratings, users, pois, regularization, logistic):
    """Equation 4.5 and the paper's gradients, in float64."""
    row, users, pois = owners(ratings.indptr), users.astype(float), pois.astype(float)
    z = ratings.weight * np.einsum("ij,ij->i", users[row], pois[ratings.other])
    predicted = expit(z) if logistic else z
    error = ratings.target - predicted
    pull = (error * ratings.weight * (predicted * (1 - predicted) if logistic else 1))[:, None]
    for_users, for_pois = regularization * users, regularization * pois
    np.subtract.at(for_users, row, pull * pois[ratings.other])
    np.subtract.at(for_pois, ratings.other, pull * users[row])
    return (error @ error + regularization * ((users**2).sum() + (pois**2).sum())) / 2, for_users, for_pois


@pytest.mark.parametrize("d", [1, 2, 3, 7, 8, 10, 15, 16, 30, 32, 33, 64])
def test_rows_of_every_length_equal_a_dense_solve(d):
    rng = np.random.default_rng(d)
    ratings = random_ratings(rng, rng.permutation([*range(2 * d + 3), 0, 17, 500]), 90)
    fixed, rows = padded(rng.normal(size=(90, d))), padded(np.ones((len(ratings.indptr) - 1, d)))
    reported, expected = solve(ratings, fixed, rows, d, 0.5, logistic=False), 0
    for i, row in enumerate(rows):
        own = slice(*ratings.indptr[i : i + 2])
        design, target = (
            ratings.weight[own, None] * fixed[ratings.other[own]].astype(float),
            ratings.target[own],
        )
        exact = np.linalg.solve(design.T @ design + 0.5 * np.eye(len(row)), design.T @ target)
        np.testing.assert_allclose(row, exact, atol=1e-4)
        expected += (((target - design @ exact) ** 2).sum() + 0.5 * exact @ exact) / 2
    assert reported == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_a_singular_system_with_the_least_regularization_is_still_solved(seed):
    rng = np.random.default_rng(seed)
    ratings = random_ratings(rng, [20, 40, 3000, 500_000], 3)  # three distinct places cannot fix 32 factors
    ratings = ratings._replace(target=ratings.weight.copy())
    fixed, rows = padded(rng.normal(size=(3, 32))), padded_zeros(4, 32)
    solve(ratings, fixed, rows, 32, 1e-6, logistic=False)
    np.testing.assert_allclose(rows @ fixed.T, 1, atol=0.01)


def test_logistic_steps_never_raise_the_objective_and_end_where_its_gradient_is_zero():
    rng = np.random.default_rng(0)
    ratings = random_ratings(rng, rng.integers(0, 40, 50), 30)
    fixed, rows = padded(3 * rng.normal(size=(30, 6))), padded(rng.normal(size=(50, 6)))
    losses = [solve(ratings, fixed, rows, 6, 0.1, logistic=True) for _ in range(100)]
    objective, gradient, _ = objective_and_gradients(ratings, rows, fixed, 0.1, logistic=True)
    assert np.diff(losses).max() <= 0
    assert losses[-1] == pytest.approx(objective - 0.05 * (fixed**2).sum(), rel=1e-5)
    assert np.abs(gradient).max() < 5e-3


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("kind", ["binary", "counts"])
def test_the_objective_is_no_worse_than_the_papers_gradient_descent(cities, kind, logistic):
    data, rng, regularization = cities.data, np.random.default_rng(0), 0.3 if kind == "binary" else 0.01
    people = np.arange(60, dtype=np.int32)
    visits = data.visits.take(people)
    if kind == "binary":
        ratings = binary(visits, people, data.region, ZeroPool.of(data), zeros=2, seed=0, sweep=0)
    else:
        ratings = counted(visits, visits.values.max())
    ratings.weight[:] *= rng.uniform(0.2, 1, len(ratings.weight))
    start = [rng.normal(0, 0.3, (count, 5)) for count in (60, data.n_pois)]

    factors, rate = start, 0.1
    descended, *gradients = objective_and_gradients(ratings, *factors, regularization, logistic)
    for _ in range(300):
        moved = [values - rate * gradient for values, gradient in zip(factors, gradients, strict=True)]
        reached, *there = objective_and_gradients(ratings, *moved, regularization, logistic)
        if reached < descended:
            factors, descended, gradients, rate = moved, reached, there, rate * 1.1
        else:
            rate /= 2

    (users, pois), by_poi = map(padded, start), transposed(ratings, data.n_pois)
    for _ in range(300):
        solve(by_poi, users, pois, 5, regularization, logistic)
        solve(ratings, pois, users, 5, regularization, logistic)
    assert objective_and_gradients(ratings, users, pois, regularization, logistic)[0] <= descended


def test_zeros_are_unvisited_places_of_the_visits_region_and_change_every_sweep(cities):
    data = cities.data
    people = np.arange(data.n_users, dtype=np.int32)
    first, second = (
        binary(data.visits, people, data.region, ZeroPool.of(data), 4, 0, sweep) for sweep in (0, 1)
    )
    groups = first.other.reshape(-1, 5)
    np.testing.assert_array_equal(groups[:, 0], data.visits.indices)
    np.testing.assert_array_equal(data.visits.holds(owners(first.indptr), first.other), first.target == 1)
    assert (data.region[groups] == data.region[groups[:, :1]]).all()
    assert set(groups[:, 1:].ravel()) == set(np.flatnonzero(data.visitor_counts))
    assert (first.other == second.other)[first.target == 0].mean() < 0.02


def test_transposing_keeps_every_rating(monkeypatch):
    monkeypatch.setenv("POI_THREADS", "3")
    rng = np.random.default_rng(0)
    ratings = random_ratings(rng, rng.integers(0, 9, 40), 25)
    flipped = transposed(ratings, 27)
    before = zip(owners(ratings.indptr), *ratings[1:], strict=True)
    assert sorted(before) == sorted(zip(flipped.other, owners(flipped.indptr), *flipped[2:], strict=True))
