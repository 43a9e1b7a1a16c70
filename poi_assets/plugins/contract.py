"""What a plug-in must do, as tests for pytest. They fit it on a small synthetic city.

from poi_assets.plugins.contract import Contract

class TestEase(Contract):
    model = "mypkg.ease:Ease"
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from poi_assets.data.dataset import Checkins, Split
from poi_assets.data.ingest import add
from poi_assets.data.prepare import prepare_split
from poi_assets.data.synthetic import generate
from poi_assets.data.times import NO_TIME
from poi_assets.kernels import Floats
from poi_assets.models.base import Candidates, Queries
from poi_assets.plugins.adapter import PluginFit, PluginModel, fit_plugin
from poi_assets.plugins.settings import settings_of
from poi_assets.ranking.top import top_n
from poi_assets.store import artifacts
from poi_assets.store.home import Home
from poi_assets.store.user_class import UserClass

EVENING = 1_718_391_600
LIST_LENGTH = 20


@cache
def _city() -> Split:
    city = generate(users=300, pois=400, checkins=15_000, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        dataset = Home(Path(folder)).slot("city")
        add(dataset, checkins=city.checkins, pois=city.pois, friends=city.friendships)
        return prepare_split(dataset, part="trainval")


def _fit(case: type[Contract]) -> PluginModel:
    folder = Path(case.folder).resolve() if case.folder else None
    settings: Any = settings_of(UserClass.find(case.model, folder))(**case.settings)
    return PluginModel(_city().data, fit_plugin(_city().data, settings))


_fitted: Callable[..., PluginModel] = cache(_fit)


def _queries(time: int = NO_TIME) -> Queries:
    """A stranger, and 19 users."""
    return Queries.of(_city().data, np.arange(-1, 19, dtype=np.int32), np.full(20, time))


def _scores(model: PluginModel, queries: Queries, step: int = 1) -> Floats:
    pois = np.arange(0, model.data.n_pois, step, dtype=np.int32)
    return model.score(queries, Candidates.shared(pois, len(queries))).reshape(len(queries), -1)


def _require_same(left: Floats, right: Floats, rule: str) -> None:
    np.testing.assert_allclose(left, right, rtol=1e-3, atol=1e-4 * np.abs(right).max(), err_msg=rule)


class Contract:
    """Derive a class whose name begins with `Test`."""

    model: ClassVar[str]
    """As in an experiment file."""
    settings: ClassVar[dict[str, Any]] = {}
    folder: ClassVar[str | Path | None] = None
    """Where its module is, if that cannot be imported."""

    def test_a_score_owes_nothing_to_its_batch(self) -> None:
        model = _fitted(type(self))
        for queries in (_queries(), _queries(EVENING)):
            together = _scores(model, queries)
            for row in (0, 7, 19):
                alone = _scores(model, queries.take(np.array([row], np.int32)), step=3)
                _require_same(alone[0], together[row, ::3], "A score depends on the other queries or places.")

    def test_a_newcomer_gets_a_full_list(self) -> None:
        model = _fitted(type(self))
        pois = model.data.spatial_index.most_visited[:3].copy()
        for times in (np.full(3, NO_TIME), EVENING + np.arange(3) * 3600):
            visits = Checkins(np.array([0, 3]), pois, times, np.ones(3, np.float32))
            listed, _ = top_n(model, _queries().take(np.zeros(1, np.int32)).after(visits), LIST_LENGTH)
            assert (listed >= 0).all(), "The list is short."

    def test_a_stored_fit_scores_the_same(self) -> None:
        model = _fitted(type(self))
        with tempfile.TemporaryDirectory() as folder:
            artifacts.save(stored := Path(folder) / "fit", model.fit.outputs)
            fit = PluginFit(model.fit.code, model.fit.settings, artifacts.load(stored))
            again = _scores(replace(model, fit=fit), _queries())
        _require_same(again, _scores(model, _queries()), "It needs more than `fit` returned.")

    def test_a_second_fit_scores_the_same(self) -> None:
        first, second = (_scores(fit(type(self)), _queries()) for fit in (_fitted, _fit))
        _require_same(second, first, "Draw random numbers from a setting named `seed`.")

    def test_it_finds_test_places_more_often_than_chance(self) -> None:
        model, test = _fitted(type(self)), _city().test.checkins
        queries = Queries.of(model.data, test["user"].to_numpy(), test["time"].to_numpy(), revisits=True)
        truth, random = test["poi"].to_numpy(), np.random.default_rng(0)
        scores = _scores(model, queries)
        rivals = scores[np.arange(len(truth)), random.integers(0, model.data.n_pois, len(truth))]
        wins = np.sign(scores[np.arange(len(truth)), truth] - rivals).mean() / 2 + 0.5
        assert wins > 0.55, (
            f"A visited place outscores a random one {wins:.0%} of the time. Is higher better?"
        )
