"""A TL-PMF sweep under the identity link, beside a sweep of implicit's ALS over the same pairs.

Both update every POI and every user once. Their objectives differ, so the check is that our rows are the
exact minimisers, which implicit's conjugate gradient only approaches.
"""

from functools import partial

import numpy as np
from implicit.cpu import _als
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, real, report, synthetic
from poi_assets.data.dataset import Dataset
from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.popularity import score_popularity
from poi_assets.environment import threads
from poi_assets.models.tlpmf.factors import TlPmfSettings, sweeps
from poi_assets.models.tlpmf.model import TlPmf, fit_tlpmf, influence_of
from poi_assets.models.tlpmf.solver import Ratings
from poi_assets.models.topics.model import TopicSettings, fit_topics


def peer_seconds(by_user: Ratings, n_pois: int, d: int) -> tuple[str, float]:
    """A sweep of the faster of implicit's solvers."""
    shape = len(by_user.indptr) - 1, n_pois
    rows = csr_matrix((np.full_like(by_user.weight, 10), by_user.other, by_user.indptr), shape, copy=True)
    columns = rows.T.tocsr()
    users, pois = (np.random.default_rng(0).random((count, d), np.float32) * 0.01 for count in shape)

    def sweep(solver: str) -> None:
        getattr(_als, solver)(rows, users, pois, 30, num_threads=threads())
        getattr(_als, solver)(columns, pois, users, 30, num_threads=threads())

    with threadpool_limits(1, "blas"):
        solvers = {"implicit CG": "least_squares_cg", "implicit Cholesky": "least_squares"}
        times = {name: best_time(partial(sweep, solver), repeats=2) for name, solver in solvers.items()}
    return min(times.items(), key=lambda item: item[1])


def compare(name: str, model: TlPmf) -> None:
    data, factors, settings = model.data, model.factors, model.factors.settings
    users = factors.users[:-1]
    influence = influence_of(settings.gamma, model.popularity.score, model.topics, model.topics.users)

    fitting = sweeps(factors, data, influence)  # binary ratings get new zeros, and so new TL, in every one
    ours, (ratings, _) = best_time(partial(next, fitting), repeats=5), next(fitting)
    for user in range(0, data.n_users, 50):
        own = slice(*ratings.indptr[user : user + 2])
        design = ratings.weight[own, None] * factors.pois[ratings.other[own]].astype(float)
        gram = design.T @ design + settings.regularization * np.eye(users.shape[1])
        np.testing.assert_allclose(
            users[user], np.linalg.solve(gram, design.T @ ratings.target[own]), atol=1e-3
        )
    label = f"TL-PMF sweep, {name}, {len(ratings.other):,} {settings.ratings} ratings, D {settings.d}"
    report(
        label, ours, *peer_seconds(ratings, data.n_pois, settings.d), 5 if settings.ratings == "counts" else 3
    )


def run(name: str, data: Dataset) -> None:
    pois, popularity = describe_pois(data), score_popularity(data)
    topics = fit_topics(TopicSettings(sweeps=20), pois, describe_users(data, pois))
    for ratings, regularization in (("counts", 0.01), ("binary", 3)):
        for d in (10, 30):
            settings = TlPmfSettings(d=d, ratings=ratings, regularization=regularization, sweeps=1)
            compare(name, TlPmf(data, fit_tlpmf(settings, data, popularity, topics), popularity, topics))


def main() -> None:
    if data := real("capri_yelp"):
        run("capri_yelp", data)
    run("synthetic", synthetic(10_000, 50_000, 600_000))


if __name__ == "__main__":
    main()
