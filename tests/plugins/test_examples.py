"""The example plug-ins keep the contract, and compute what they say."""

from pathlib import Path

import numpy as np
import pytest

from poi_assets.models.base import Candidates, Queries
from poi_assets.plugins.adapter import PluginModel, fit_plugin
from poi_assets.plugins.contract import Contract
from poi_assets.plugins.settings import settings_of
from poi_assets.store.user_class import UserClass

EXAMPLES = Path(__file__).parents[2] / "examples"


class TestEase(Contract):
    model, folder = "poi_ease:Ease", EXAMPLES / "ease"


class TestSequential(Contract):
    model, folder = "sequential:Sequential", EXAMPLES


def test_ease_is_a_ridge_regression_of_each_kept_place_on_the_others(city):
    data = city.data
    fit = fit_plugin(data, settings_of(UserClass.find("poi_ease:Ease", EXAMPLES / "ease"))(l2=30, places=50))
    kept, visited = fit.outputs["kept"], data.shared_taste.to_scipy(data.n_pois).toarray() > 0
    assert fit.outputs["weights"].shape == (50, 50)
    assert visited.sum(axis=0)[kept].min() >= np.delete(visited.sum(axis=0), kept).max()
    others = visited[:, np.delete(kept, 7)].astype(float)
    weights = np.linalg.solve(others.T @ others + 30 * np.eye(49), others.T @ visited[:, kept[7]])
    queries = Queries.of(data, np.arange(data.n_users))
    scores = PluginModel(data, fit).score(
        queries, Candidates.shared(kept[7:8].astype(np.int32), len(queries))
    )
    np.testing.assert_allclose(scores, others @ weights, atol=1e-4)


BREACHES = {
    "test_a_score_owes_nothing_to_its_batch": ("1", "np.tile(np.arange(len(pois)), (len(queries), 1))"),
    "test_a_second_fit_scores_the_same": (
        "np.random.rand()",
        "np.full((len(queries), len(pois)), fitted['x'])",
    ),
    "test_it_finds_test_places_more_often_than_chance": (
        "data.interactions.sum(axis=0)",
        "np.tile(-fitted['x'][pois], (len(queries), 1))",
    ),
}


@pytest.mark.parametrize("test", BREACHES)
def test_the_contract_catches_a_breach(test, tmp_path):
    fitted, scores = BREACHES[test]
    (tmp_path / "breach.py").write_text(
        "import numpy as np\nfrom poi_assets.plugins import Plugin\nclass Breach(Plugin):\n"
        f"  def fit(self, data): return dict(x={fitted})\n"
        f"  def score(self, fitted, queries, pois): return {scores}"
    )
    case = type("Case", (Contract,), {"model": "breach:Breach", "folder": tmp_path})
    with pytest.raises(AssertionError):
        getattr(case(), test)()
