"""Full-catalogue ranking metrics for a factor model, beside `implicit.evaluation`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.harness import SHARED, added, best_time, report
from poi_assets.data.prepare import prepare_split
from poi_assets.data.privacy import PrivacySettings
from poi_assets.data.recommendable import ListSettings
from poi_assets.data.synthetic import generate
from poi_assets.environment import threads
from poi_assets.evaluation.evaluate import evaluate
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.measures import DEPTH, Measure
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.kernels import Rows
from poi_assets.models.baselines.als import Als, AlsSettings, fit_als

EVERYONE = EvaluationSettings(tasks=("discover",), min_checkins=1, max_queries=10**9)
# The peer knows neither private places nor the rules of a list.
NOTHING_PRIVATE = PrivacySettings(home_categories=(), min_visitors=0)
NO_RULES = ListSettings(in_evaluation=False)


def race(name: str, folder: Path) -> None:
    with added(folder) as dataset:
        split = prepare_split(dataset, part="trainval", privacy=NOTHING_PRIVATE)
    split = replace(split, data=(data := replace(split.data, lists=NO_RULES)))
    model = Als(data, fit_als(data, AlsSettings()))

    questions, truth, _ = EvaluationSet(split, "trainval", EVERYONE).place_queries("discover")
    new_places = Rows.from_pairs(questions.queries.user[truth.owners], truth.indices, data.n_users)
    train, test = (csr_matrix(rows.to_scipy(data.n_pois)) for rows in (data.visits, new_places))
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(model.factors.settings.factors, num_threads=threads())
    peer.user_factors, peer.item_factors = model.factors.users, model.factors.pois

    def ours() -> list[float]:
        result = evaluate(model, split, "trainval", EVERYONE)
        return [result.value(Measure("discover", metric, DEPTH)) for metric in ("ndcg", "map")]

    def theirs() -> list[float]:
        result = ranking_metrics_at_k(peer, train, test, DEPTH, show_progress=False, num_threads=threads())
        return [result["ndcg"], result["map"]]

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-3)
    report(f"ranking metrics, {name}", best_time(ours), "implicit.evaluation", best_time(theirs), 2.5)


def main() -> None:
    for name in ("capri_yelp", "capri_gowalla", "lightgcn_gowalla"):
        if (SHARED / name).is_dir():
            race(name, SHARED / name)
    with tempfile.TemporaryDirectory() as folder:
        generate(users=10_000, pois=30_000, checkins=500_000, cities=2).write(Path(folder))
        race("synthetic", Path(folder))


if __name__ == "__main__":
    main()
