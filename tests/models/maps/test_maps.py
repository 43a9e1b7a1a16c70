from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from poi_assets.errors import Unsupported
from poi_assets.kernels import pointers, radius
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.base.slots import slot_of_hour
from poi_assets.models.maps import ranks
from poi_assets.models.maps.model import Clm, Maps, MapsSettings, Slm, Terms, fit_maps
from poi_assets.pipeline.stages.maps import describe, ranks_converged
from poi_assets.ranking.top import top_n
from poi_assets.store import artifacts
from tests.models.maps.dense import SPOTS, DenseMaps, all_scores, world

DEFAULTS = MapsSettings()
OTHER = MapsSettings(damping=0.3, tau=0.4, gamma=0.1, xi=0.6, epsilon_km=1.5, rank_times_all=True)


@pytest.mark.parametrize("settings", [DEFAULTS, OTHER])
@pytest.mark.parametrize("spot", SPOTS)
def test_ranks_match_a_dense_solve(spot, settings):
    data = world(1, spot)
    ranks, dense = fit_maps(data, settings), DenseMaps(data, settings)
    assert ranks.slots == ["all", "00-06", "06-12", "12-18", "18-24"]
    assert ranks.neighbour_pairs == (dense.close.sum() - data.n_pois) / 2
    for slot in range(5):
        ours = ranks.category_rank[slot], ranks.spatial_rank[slot], ranks.rank[slot]
        assert_allclose(ours, dense.ranks(slot), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("session", [False, True])
@pytest.mark.parametrize(
    ("spot", "without", "settings"),
    [
        ("city", (), DEFAULTS),
        ("date line", (), OTHER),
        ("pole", ("friends",), DEFAULTS),
        ("city", ("lat", "lon"), DEFAULTS),
        ("city", ("category", "local_time"), DEFAULTS),
    ],
)
def test_scores_match_the_equations(ask, spot, without, settings, session):
    data = world(2, spot, without=without)
    ranks, dense, queries = fit_maps(data, settings), DenseMaps(data, settings), ask(data, session)
    *expected, slots = zip(*(dense.scores(queries, q) for q in range(len(queries))), strict=True)
    for model, needs, scores in zip((Maps, Clm, Slm), (None, "category", "lat"), expected, strict=True):
        if needs in without:
            with pytest.raises(Unsupported):
                model(data, ranks)
        else:
            assert np.any(scores)
            assert_allclose(all_scores(model(data, ranks), queries), scores, rtol=1e-5, atol=1e-7)
            assert_array_equal(model(data, ranks).ties(queries)[1], slots)


def test_a_score_depends_on_no_other_candidate(data, ask):
    model, queries = Maps(data, fit_maps(data, DEFAULTS)), ask(data)
    chosen = (
        np.random.default_rng(0).random((len(queries), data.n_pois)) < np.linspace(0, 1, 28)[:, None] ** 3
    )
    some = Candidates.separate(pointers(chosen.sum(axis=1)), np.nonzero(chosen)[1].astype(np.int32))
    assert_array_equal(model.score(queries, some), all_scores(model, queries)[chosen])


def test_terms_are_the_same_among_few_candidates_of_a_large_catalogue(ask):
    data = world(pois=20_000, checkins=900)
    model, queries = Maps(data, fit_maps(data, DEFAULTS)), ask(data)
    everywhere, some = np.arange(data.n_pois, dtype=np.int32), np.unique(data.visits.indices[::2])
    whole, few = (model.terms(queries, Candidates.shared(poi, len(queries))) for poi in (everywhere, some))
    for term in (Terms.spatial, Terms.categorical, Terms.social):
        assert_array_equal(term(few), term(whole).reshape(len(queries), -1)[:, some].ravel())
    assert few.social().any()


def test_ties_go_to_the_higher_rank(data):
    model = Maps(data, fit_maps(data, DEFAULTS))
    queries = Queries.of(data, [data.n_users - 1], revisits=True)
    poi, score = (row[0] for row in top_n(model, queries, 150))
    tied = score[1:] == score[:-1]
    assert tied.sum() > 10
    assert (np.diff(model.ranks.rank[0, poi])[tied] <= 0).all()


def test_ranks_are_the_same_at_any_thread_count(monkeypatch):
    data = world(pois=3 * radius.CHUNK * radius.LEAF, users=500, checkins=5000)
    fits = []
    for threads in "13":
        monkeypatch.setenv("POI_THREADS", threads)
        fits.append(fit_maps(data, MapsSettings(epsilon_km=0.05)))
    assert_array_equal(fits[0].rank, fits[1].rank)
    assert_array_equal(fits[0].by_slot.weights, fits[1].by_slot.weights)


def test_a_slots_ranks_do_not_depend_on_the_other_slots(data):
    hourly, one = (fit_maps(data, MapsSettings(slots=slots)) for slots in ("hourly", ["17-18"]))
    assert len(hourly.slots) == 25
    assert_allclose(hourly.rank[[0, hourly.slots.index("17-18")]], one.rank, rtol=1e-6, atol=1e-9)


def test_slots_cover_the_hours_they_name():
    slot = slot_of_hour(("weekday 22-02", "weekend 09-12"))
    assert np.flatnonzero(slot == 1).tolist() == [24 * day + h for day in range(5) for h in (22, 23, 24, 25)]
    assert np.flatnonzero(slot == 2).tolist() == [129, 130, 131, 153, 154, 155]
    assert slot[-1] == 0
    assert len(MapsSettings(slots=["weekday hourly", "weekend", "all"]).slots) == 25


@pytest.mark.parametrize(
    ("slots", "message"),
    [(["06-12", "11-13"], "overlap"), (["morning"], "no slot"), (["06-25"], "no slot"), ([" "], "no slot")],
)
def test_bad_slots_are_refused(slots, message):
    with pytest.raises(ValidationError, match=message):
        MapsSettings(slots=slots)


def test_data_with_no_aspect_is_unsupported():
    with pytest.raises(Unsupported, match="coordinates, categories or friendships"):
        fit_maps(world(without=("lat", "lon", "category", "friends")), DEFAULTS)


def test_the_check_fails_when_sweeps_run_out(data, monkeypatch):
    assert ranks_converged(fit_maps(data, DEFAULTS))
    monkeypatch.setattr(ranks, "MAX_SWEEPS", 3)
    assert not ranks_converged(fit_maps(data, DEFAULTS))


def test_a_stored_fit_scores_and_lists_the_same(data, ask, tmp_path):
    model = Maps(data, fit_maps(data, DEFAULTS))
    artifacts.save(tmp_path / "fit", model.ranks)
    stored, queries = artifacts.load(tmp_path / "fit"), ask(data, session=True)
    assert_array_equal(all_scores(replace(model, ranks=stored), queries), all_scores(model, queries))
    table = stored.table.collect()
    assert table.columns == ["slot", "poi_id", "category_rank", "spatial_rank", "rank"]
    noon = table.filter(slot="12-18")
    assert noon["poi_id"].equals(data.pois["poi_id"])
    assert_array_equal(noon["rank"], stored.rank[3])
    visits = describe(stored, data).previews["slots"]["visits"]
    assert visits[0] == visits[1:].sum() == data.checkins.visits.sum()
