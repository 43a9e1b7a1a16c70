"""Shapes on which anything quadratic would run out of time or memory."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from poi_assets.models.base import Candidates, Queries
from poi_assets.models.baselines.lbsnrank import LbsnRank, LbsnRankSettings, fit_lbsnrank
from poi_assets.models.baselines.lfbca import Lfbca, LfbcaSettings, fit_lfbca
from poi_assets.models.baselines.usg import Usg, UsgSettings, fit_usg
from poi_assets.models.fused.model import Fused
from poi_assets.models.maps.model import Maps, MapsSettings, fit_maps
from poi_assets.ranking.top import top_n
from tests.frames import dataset_of
from tests.models.fused.fitting import fused_of, sources_of

PILE, OTHERS, USERS = 100_000, 20_000, 10_001
FITS = {
    "maps": lambda data: Maps(data, fit_maps(data, MapsSettings())),
    "usg": lambda data: Usg(data, fit_usg(data, UsgSettings())),
    "lbsnrank": lambda data: LbsnRank(data, fit_lbsnrank(data, LbsnRankSettings())),
    "lfbca": lambda data: Lfbca(data, fit_lfbca(data, LfbcaSettings())),
}


@pytest.fixture(scope="module")
def awkward():
    """100,000 POIs of one category at one coordinate. User 0 has 100,000 check-ins, user 1 10,000 friends."""
    rng = np.random.default_rng(0)
    position = np.vstack([np.tile([40.0, -74.0], (PILE, 1)), rng.normal([40.5, -74], 0.02, (OTHERS, 2))])
    category = np.concatenate([np.zeros(PILE, int), rng.integers(1, 9, OTHERS)])
    user = np.concatenate([np.zeros(100_000, int), np.arange(USERS).repeat(5)])
    names = pl.int_range(PILE + OTHERS, eager=True).cast(pl.String).str.zfill(6)
    checkins = {
        "user_id": names.gather(user),
        "poi_id": names.gather(rng.integers(0, PILE + OTHERS, len(user))),
        "local_time": (rng.integers(0, 10**7, len(user)) * 10**6).astype("M8[us]"),
    }
    pois = {"poi_id": names, "lat": position[:, 0], "lon": position[:, 1], "category": names.gather(category)}
    friends = pl.DataFrame({"user_id": names[1], "friend_id": names[:1].append(names[2:USERS])})
    return dataset_of(pl.DataFrame(checkins), pl.DataFrame(pois), friends)


@pytest.mark.parametrize("name", FITS)
def test_every_model_gives_full_lists(awkward, name):
    poi, score = top_n(FITS[name](awkward), Queries.of(awkward, [0, 1, 2]), 10)
    assert (poi >= 0).all() and np.isfinite(score).all() and (score[:, 0] > 0).all()


@pytest.mark.slow
def test_fused_and_the_models_beneath_it_give_full_lists_on_every_kind_of_query(awkward, city):
    sources = sources_of(awkward)
    models = [*sources.single_models.values(), Fused(awkward, fused_of(city).ranker, sources)]
    assert len(models) == 6
    asked = Queries.of(awkward, [0, 1, 2, -1], np.full(4, 10**7), revisits=True)
    on_the_pile = np.tile(awkward.xyz[awkward.pois["lat"].arg_min()], (4, 1))
    for model in models:
        for queries in (Queries.of(awkward, asked.user), asked, replace(asked, point=on_the_pile)):
            poi, score = top_n(model, queries, 10)
            assert (poi >= 0).all() and np.isfinite(score).all()


def test_a_pile_at_one_coordinate_ranks_as_a_clique(awkward):
    model = FITS["maps"](awkward)
    pile = np.flatnonzero(awkward.pois["lat"] == 40).astype(np.int32)
    # The pile is both a category and a neighbourhood, so the sweeps must reach the closed form.
    assert_allclose(
        model.ranks.spatial_rank[:, pile], model.ranks.category_rank[:, pile], rtol=1e-5, atol=1e-9
    )
    own = awkward.checkins.take(np.zeros(1, np.int32)).poi
    same = np.isin(own, pile).sum()
    term = model.terms(Queries.of(awkward, [0]), Candidates.shared(pile[::1000].copy(), 1))
    assert_allclose(term.categorical(), same**2 / len(own) * np.log1p(awkward.n_pois / PILE), rtol=1e-5)
    assert_allclose(term.spatial(), term.categorical() * np.log(2) / np.log(2.2), rtol=1e-3)
