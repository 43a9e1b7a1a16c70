import numpy as np

from poi_assets.models.base import Candidates, Queries
from poi_assets.models.baselines.itemknn import ItemKnn, ItemKnnSettings, fit_itemknn


def test_scores_are_sums_of_cosines(city):
    data = city.data
    model = ItemKnn(data, fit_itemknn(data, ItemKnnSettings(neighbours=data.n_pois, weighting="cosine")))
    visited = data.shared_visits.to_scipy(data.n_pois).toarray() > 0
    unit = visited / np.sqrt(np.maximum(visited.sum(axis=0), 1))
    everywhere = Candidates.shared(np.arange(data.n_pois, dtype=np.int32), 5)
    scores = model.score(Queries.of(data, np.arange(5)), everywhere).reshape(5, -1)
    np.testing.assert_allclose(scores, visited[:5] @ unit.T @ unit, atol=1e-4)
