import numpy as np
import pytest

from poi_assets.models.base import Model, Queries
from poi_assets.models.baselines import norm_pruning
from poi_assets.models.baselines.als import Als, AlsSettings, fit_als
from poi_assets.ranking.top import top_n


@pytest.mark.parametrize(("band", "n"), [(64, 10), (64, 70), (8, 20)])
def test_skipping_short_factors_changes_no_list(city, monkeypatch, band, n):
    data = city.data
    model = Als(data, fit_als(data, AlsSettings(factors=8, regularization=1, sweeps=3)))
    queries = Queries.of(data, np.arange(-1, data.n_users))
    closed = np.arange(data.n_pois) % 7 == 0
    monkeypatch.setattr(norm_pruning, "BAND", band)
    poi, score = top_n(model, queries, n, closed=closed)
    monkeypatch.setattr(Als, "shortlist", Model.shortlist)
    expected_poi, expected_score = top_n(model, queries, n, closed=closed)
    np.testing.assert_allclose(score, expected_score, atol=1e-5)
    assert (poi == expected_poi).mean() > 0.999  # rounding may swap two nearly equal scores
