"""PMF beside Cornac's: the time to reach the same training objective.

Cornac charges λ once per rating of a row. Dividing a row's weights and targets by the root of its number
of ratings makes the row solver minimise that same objective. Cornac gets the best of three learning rates,
and stops within 1% of the lowest objective that it reaches in its default 100 epochs.
"""

import time

import numpy as np
from cornac.models.pmf.pmf import pmf_linear

from benchmarks.harness import best_time, real, report, synthetic
from poi_assets.data.dataset import Dataset
from poi_assets.kernels import owners
from poi_assets.kernels.vectors import padded, padded_zeros
from poi_assets.models.tlpmf.ratings import ZeroPool, binary, transposed
from poi_assets.models.tlpmf.solver import Ratings, solve

D, REGULARIZATION, EPOCHS = 10, 0.01, 100
RATES = 0.001, 0.003, 0.01


def objective(ratings: Ratings, users: np.ndarray, pois: np.ndarray) -> float:
    left, right = users[owners(ratings.indptr)], pois[ratings.other]
    errors = ratings.target - np.einsum("ij,ij->i", left, right)
    return float(errors @ errors + REGULARIZATION * ((left**2).sum() + (right**2).sum())) / 2


def cornac(ratings: Ratings, n_pois: int, rate: float, epochs: int) -> dict[str, np.ndarray]:
    order = np.random.default_rng(0).permutation(len(ratings.other))
    triples = (column[order] for column in (owners(ratings.indptr), ratings.other, ratings.target))
    shape = len(ratings.indptr) - 1, n_pois, len(order)
    found = pmf_linear(*triples, *shape, D, epochs, REGULARIZATION, rate, seed=0)
    return {name: np.asarray(values) for name, values in found.items()}


def per_rating(ratings: Ratings) -> Ratings:
    sizes = np.diff(ratings.indptr)
    share = np.repeat(np.maximum(sizes, 1).astype(np.float32) ** -0.5, sizes)
    return ratings._replace(weight=share, target=ratings.target * share)


def ours(ratings: Ratings, n_pois: int, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
    by_user, by_poi = per_rating(ratings), per_rating(transposed(ratings, n_pois))
    users = padded(np.random.default_rng(0).normal(0, D**-0.5, (len(ratings.indptr) - 1, D)))
    pois = padded_zeros(n_pois, D)
    for _ in range(sweeps):
        solve(by_poi, users, pois, D, REGULARIZATION, logistic=False)
        solve(by_user, pois, users, D, REGULARIZATION, logistic=False)
    return users, pois


def compare(name: str, data: Dataset) -> None:
    people, n_pois = np.arange(data.n_users, dtype=np.int32), data.n_pois
    ratings = binary(data.visits, people, data.region, ZeroPool.of(data), zeros=1, seed=0, sweep=0)
    curves = {rate: cornac(ratings, n_pois, rate, EPOCHS)["loss"] for rate in RATES}
    rate = min(RATES, key=lambda rate: curves[rate].min())
    epochs = 1 + int(np.argmax(curves[rate] <= 1.01 * curves[rate].min()))
    start = time.perf_counter()
    found = cornac(ratings, n_pois, rate, epochs)
    peer_seconds = time.perf_counter() - start
    goal = objective(ratings, found["U"], found["V"])
    sweeps = 1
    while (reached := objective(ratings, *ours(ratings, n_pois, sweeps))) > goal:
        sweeps += 1 + sweeps // 4
        assert sweeps < 1000, "the row solver does not reach Cornac's objective"
    label = f"PMF, {name}, objective {reached:.0f} in {sweeps} sweeps against {goal:.0f} in {epochs} epochs"
    report(label, best_time(lambda: ours(ratings, n_pois, sweeps)), "Cornac", peer_seconds, 40)


def main() -> None:
    for name, data in {
        "capri_yelp": real("capri_yelp"),
        "synthetic": synthetic(2_000, 20_000, 120_000),
    }.items():
        if data:
            compare(name, data)


if __name__ == "__main__":
    main()
