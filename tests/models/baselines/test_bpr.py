import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix

from poi_assets.models.base import Candidates, Queries
from poi_assets.models.baselines.bpr import Bpr, BprSettings, fit_bpr


def test_scores_are_the_librarys_plus_weighted_log_visitors(city):
    data, visits = city.data, csr_matrix(city.data.shared_taste.to_scipy(city.data.n_pois))
    library = BayesianPersonalizedRanking(8, 0.05, 0.01, iterations=5, num_threads=1, random_state=0)
    library.fit(visits, show_progress=False)
    model = Bpr(data, fit_bpr(data, BprSettings(factors=8, epochs=5, popularity=0.5)))
    everywhere = Candidates.shared(np.arange(data.n_pois, dtype=np.int32), 5)
    scores = model.score(Queries.of(data, np.arange(5)), everywhere).reshape(5, -1)
    expected = library.user_factors[:5] @ library.item_factors.T + 0.5 * np.log(1 + data.visitor_counts)
    np.testing.assert_allclose(scores, expected, atol=1e-4)
