"""Each kernel that is written in vector operations, beside the same work in plain Numba, on one thread.

Vector code stays only where the plain form is at least 1.5 times as slow.
"""

import numpy as np
from numba import njit

from benchmarks.harness import best_time, report
from poi_assets.kernels import Rows, topk
from poi_assets.kernels.sphere import EARTH_RADIUS_KM, unit_vectors
from poi_assets.kernels.vectors import padded
from poi_assets.models.base import Candidates
from poi_assets.models.fused.geometry import WIDTHS_KM, nearness
from poi_assets.models.tlpmf.solver import Ratings, solve
from poi_assets.models.topics import lda
from poi_assets.models.topics.interest import Mixtures, matches

plain = njit(fastmath=True, error_model="numpy")
RNG = np.random.default_rng(0)
USERS, POIS, WIDTH, F32 = 500, 20_000, 32, np.float32


@plain
def plain_lda(tokens: Rows, terms: int, k: int, sweeps: int) -> np.ndarray:
    by_term, by_user = np.full((terms, k), 0.1, F32), np.full((len(tokens.indptr) - 1, k), 0.5, F32)
    totals, mass, topic = (
        np.full(k, terms * 0.1, F32),
        np.empty(k, F32),
        np.zeros(len(tokens.indices), np.int32),
    )
    inverse = F32(1) / totals
    for sweep in range(sweeps + 1):
        for user in range(len(by_user)):
            for at in range(tokens.indptr[user], tokens.indptr[user + 1]):
                of_term, of_user, z, whole = by_term[tokens.indices[at]], by_user[user], topic[at], F32(0)
                if sweep:
                    of_term[z], of_user[z], totals[z] = of_term[z] - 1, of_user[z] - 1, totals[z] - 1
                    inverse[z] = F32(1) / totals[z]
                for j in range(k):
                    whole += of_term[j] * of_user[j] * inverse[j]
                    mass[j] = whole
                limit, z = F32(np.random.random()) * whole, 0
                for j in range(k - 1):
                    z += mass[j] < limit
                of_term[z], of_user[z], totals[z], topic[at] = (
                    of_term[z] + 1,
                    of_user[z] + 1,
                    totals[z] + 1,
                    z,
                )
                inverse[z] = F32(1) / totals[z]
    return by_term


@plain
def plain_solve(ratings: Ratings, fixed: np.ndarray, rows: np.ndarray) -> None:
    for row in range(len(rows)):
        own = slice(ratings.indptr[row], ratings.indptr[row + 1])
        design = fixed[ratings.other[own]] * ratings.weight[own].reshape(-1, 1)
        system = design.T @ design + F32(3) * np.eye(WIDTH, dtype=F32)
        rows[row] = np.linalg.solve(system, design.T @ ratings.target[own])


@plain
def plain_matches(left: np.ndarray, right: np.ndarray, poi: np.ndarray) -> np.ndarray:
    scores = np.zeros(poi.shape, F32)
    for q in range(len(poi)):
        for j in range(poi.shape[1]):
            a, b, total = left[q], right[np.uint32(poi[q, j])], F32(0)
            for d in range(len(a)):
                total += (a[d] + b[d]) * np.log2(a[d] + b[d])
            scores[q, j] = total
    return scores


@plain
def plain_nearness(own: np.ndarray, poi: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    features = np.zeros((*poi.shape, 9), F32)
    w0, w1, w2, w3 = ((np.array(WIDTHS_KM) / EARTH_RADIUS_KM) ** 2).astype(F32)
    for q in range(len(poi)):
        x, y, z = xyz[own[q]].T.astype(F32).copy()
        for j in range(poi.shape[1]):
            a, b, c = F32(xyz[poi[q, j], 0]), F32(xyz[poi[q, j], 1]), F32(xyz[poi[q, j], 2])
            p0 = p1 = p2 = p3 = v0 = v1 = v2 = v3 = F32(0)
            least = F32(4)
            for i in range(len(x)):
                square = (x[i] - a) ** 2 + (y[i] - b) ** 2 + (z[i] - c) ** 2
                k0, k1, k2, k3 = (
                    w0 / (w0 + square),
                    w1 / (w1 + square),
                    w2 / (w2 + square),
                    w3 / (w3 + square),
                )
                p0, p1, p2, p3, least = p0 + k0, p1 + k1, p2 + k2, p3 + k3, min(least, square)
                v0, v1, v2, v3 = v0 + k0 * x[i], v1 + k1 * x[i], v2 + k2 * x[i], v3 + k3 * x[i]
            features[q, j] = p0, p1, p2, p3, v0, v1, v2, v3, least
    return features


@njit
def largest(scores: np.ndarray, by_vectors: bool) -> int:
    """List the values of each row that reach a threshold for its top 20."""
    thresholds, count = topk.thresholds_for(scores.shape[1]), 0
    for row in scores:
        if by_vectors:
            topk.set_thresholds(thresholds, row, 20)
            count += topk.find_between(thresholds, row, thresholds.levels[0], F32(np.nan))
        else:
            best = np.full(20, -np.inf, F32)
            for value in row:
                if value > best[-1]:
                    at = 19
                    while at and best[at - 1] < value:
                        best[at], at = best[at - 1], at - 1
                    best[at], count = value, count + 1
    return count


def main() -> None:
    def some(count: int) -> np.ndarray:
        return np.sort([RNG.choice(POIS, count, replace=False) for _ in range(USERS)]).astype(np.int32)

    def rows_of(indices: np.ndarray) -> Rows:
        return Rows(np.arange(USERS + 1) * indices.shape[1], indices.ravel(), np.ones(indices.size, F32))

    left, right = (padded(RNG.dirichlet(np.ones(WIDTH), size)) for size in (USERS, POIS))
    poi, own, scores = some(250), some(60), RNG.standard_normal((USERS, POIS), F32)
    pairs, tokens = Candidates.separate(*rows_of(poi)[:2]), rows_of(poi % 500)
    ratings, solved = Ratings(*rows_of(poi), np.ones(poi.size, F32)), left.copy()
    xyz = unit_vectors(RNG.normal(40, 0.1, POIS), RNG.normal(-74, 0.1, POIS))
    mixtures = Mixtures.of(left), Mixtures.of(right), np.arange(POIS, dtype=np.int32)
    for label, ours, theirs in (
        ("LDA", lambda: lda.fit(tokens, 500, 30, 0.5, 0.1, 20, 0), lambda: plain_lda(tokens, 500, 30, 20)),
        (
            "row solver",
            lambda: solve(ratings, right, solved, WIDTH, 3.0, False),
            lambda: plain_solve(ratings, right, solved),
        ),
        ("interest match", lambda: matches(*mixtures, pairs), lambda: plain_matches(left, right, poi)),
        ("nearness", lambda: nearness(rows_of(own), pairs, xyz), lambda: plain_nearness(own, poi, xyz)),
        ("top 20", lambda: largest(scores, True), lambda: largest(scores, False)),
    ):
        report(label, best_time(ours, 9), "plain Numba", best_time(theirs, 9), 1.5)


if __name__ == "__main__":
    main()
