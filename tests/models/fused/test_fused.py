from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import NO_TIME
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.list_metrics import reciprocal_rank
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.kernels import Rows
from poi_assets.kernels.sphere import distance_km
from poi_assets.models.base import Candidates, Exclusions, Queries
from poi_assets.models.base import queries as asking
from poi_assets.models.base.labelled import label_queries
from poi_assets.models.baselines.markov import Markov, fit_markov
from poi_assets.models.fused.ensemble import Ensemble
from poi_assets.models.fused.features import FEATURES
from poi_assets.pipeline.stages.fused import describe_ranker, first_pool
from poi_assets.ranking.top import top_n
from poi_assets.store import artifacts
from tests.frames import split_of
from tests.models.fused.fitting import QUICK, fused_of

SOME = np.arange(0, 200, 10, dtype=np.int32)


def hit_rate(model, labelled):
    best, _ = top_n(model, labelled.queries, 10)
    query, position = np.nonzero(best >= 0)
    return labelled.truth.holds(query, best[query, position]).sum() / len(labelled.truth.indices)


@pytest.mark.parametrize("revisits", [False, True])
def test_it_beats_every_single_model_on_the_test_part(fused, city, revisits):
    labelled = label_queries(city.data, city.test.checkins, revisits=revisits, timed=(True,))
    singles = [hit_rate(model, labelled) for model in fused.sources.single_models.values()]
    assert len(singles) == 5
    assert hit_rate(fused, labelled) > max(singles)


def test_a_shortlist_scores_as_its_places_do_among_all_and_alone(fused, city):
    data = fused.data
    queries = Queries.of(data, SOME, data.checkins.time[SOME])
    pool, exclusions = first_pool(queries)
    shortlist = fused.shortlist(queries, pool, exclusions)
    scores = fused.score(queries, shortlist)
    among_all = fused.score(queries, pool).reshape(len(SOME), -1)
    np.testing.assert_array_equal(scores, among_all[shortlist.query, shortlist.poi])
    alone = fused.score(queries.take(np.array([5], np.int32)), Candidates.shared(np.array([9], np.int32), 1))
    assert alone[0] == among_all[5, 9]


def test_a_shortlist_is_full_and_holds_only_what_the_pool_and_the_gate_allow(fused):
    data, place = fused.data, np.arange(fused.data.n_pois, dtype=np.int32)
    queries = Queries.of(data, [*SOME, -1])
    exclusions = Exclusions(queries.visits, Rows.empty(len(queries)), place % 3 == 0, place % 5 == 0)
    shortlist = fused.shortlist(queries, Candidates.shared(place[::2].copy(), len(queries)), exclusions)
    assert (np.diff(shortlist.offset) == QUICK.candidates).all()
    assert (shortlist.poi % 2 == 0).all() and (shortlist.poi % 3).all() and (shortlist.poi % 5).all()
    assert not queries.visits.holds(shortlist.query, shortlist.poi).any()


def test_fresh_visits_give_a_stranger_the_taste_of_whoever_made_them(fused):
    data, nobody = fused.data, np.full(len(SOME), -1)
    known, _ = top_n(fused, Queries.of(data, SOME), 10)
    stranger, _ = top_n(fused, Queries.of(data, nobody), 10)
    folded, _ = top_n(fused, replace(Queries.of(data, nobody), session=data.checkins.take(SOME)), 10)

    def overlap(lists):
        return (lists[:, :, None] == known[:, None]).any(axis=2).mean()

    assert overlap(folded) > 1.5 * overlap(stranger)
    assert np.median(data.visitor_counts[stranger[0]]) > np.quantile(data.visitor_counts, 0.9)


def test_a_position_draws_the_list_towards_it_even_without_times_to_learn_from(fused, town):
    timeless = fused_of(split_of(town.checkins.select("user_id", "poi_id"), town.pois))
    assert fused.knows_context and not timeless.knows_context
    for model in (fused, timeless):
        data, queries = model.data, Queries.of(model.data, SOME)
        point = data.xyz[np.nanargmax(distance_km(data.xyz, np.nanmean(data.xyz, axis=0)))]
        there, km = replace(queries, point=np.tile(point, (len(SOME), 1))), distance_km(data.xyz, point)
        near, anywhere = (np.nanmedian(km[top_n(model, asked, 10)[0]]) for asked in (there, queries))
        assert near < anywhere


def test_a_query_scores_the_same_beside_queries_of_other_kinds(fused):
    data = fused.data
    point = np.where((SOME % 20 == 0)[:, None], data.xyz[data.spatial_index.most_visited[0]], np.nan)
    mixed = replace(Queries.of(data, np.where(SOME % 30, SOME, -1)), point=point)
    alone = [top_n(fused, mixed.take(np.array([q], np.int32)), 10) for q in range(len(SOME))]
    np.testing.assert_array_equal(top_n(fused, mixed, 10), np.concatenate(alone, axis=1))


def test_where_one_place_leads_to_another_it_learns_the_chain_from_fresh_visits(town):
    ids = town.pois["poi_id"]
    onward = town.checkins.sample(fraction=0.5, seed=0).with_columns(
        pl.col("poi_id").replace(ids, ids.reverse()), pl.col("local_time").dt.offset_by("20m")
    )
    split = split_of(pl.concat([town.checkins, onward]), town.pois)
    asked, truth, _ = EvaluationSet(split, "trainval", EvaluationSettings()).trail_queries("trail_timed")

    def mrr(model, **changes):
        lists, _ = top_n(model, replace(asked.queries, **changes), 20)
        return reciprocal_rank(lists == truth[:, None]).mean()

    fused, markov = fused_of(split), Markov(split.data, fit_markov(split.data))
    assert mrr(fused) > 0.95 * mrr(markov) > 2 * max(mrr(fused, session=None), mrr(fused.sources.history))


def test_years_after_the_data_the_hour_still_counts_and_the_year_does_not(fused):
    def at(weeks, hours):
        time = np.full(len(SOME), fused.data.checkins.time.max() + 3600 * (168 * weeks + hours))
        return top_n(fused, Queries.of(fused.data, SOME, time, revisits=True), 10)[0]

    np.testing.assert_array_equal(at(100, 0), at(900, 0))
    assert (at(100, 0) != at(100, 12)).mean() > 0.3


def test_only_the_end_of_a_long_history_is_read_and_the_session_joins_it_by_time(city, monkeypatch):
    monkeypatch.setattr(asking, "MAX_CHECKINS", 2)
    own = city.data.checkins.take(np.array([0], np.int32))
    times = np.array([own.time[-1] - 1, NO_TIME])
    session = Checkins(np.array([0, 0, 2]), np.array([5, 6], np.int32), times, np.ones(2, np.float32))
    queries = replace(Queries.of(city.data, [-1, 0]), session=session)
    assert queries.checkins.indptr.tolist() == [0, 0, 4]
    assert queries.checkins.poi.tolist() == [own.poi[-2], 5, own.poi[-1], 6]
    assert queries.last_place().tolist() == [-1, 6] and queries.last_place(2).tolist() == [-1, own.poi[-1]]


def test_a_stored_ranker_ranks_the_same(fused, tmp_path):
    artifacts.save(tmp_path / "ranker", fused.ranker)
    queries = Queries.of(fused.data, SOME, revisits=True)
    stored = replace(fused, ranker=artifacts.load(tmp_path / "ranker"))
    np.testing.assert_array_equal(top_n(stored, queries, 10), top_n(fused, queries, 10))


def test_the_ablation_shows_that_time_matters_in_the_synthetic_city(fused):
    value = dict(fused.ranker.ablation.filter(task="first_visit").select("family", "value").rows())
    assert set(value) >= {
        "none",
        "topics",
        "popularity",
        "maps",
        "collaborative",
        "geography",
        "time",
        "friends",
    }
    assert (
        value["time"]
        < value["none"]
        <= fused.ranker.candidate_recall.filter(task="first_visit")["recall"].item()
    )


def test_bare_pairs_use_no_missing_signal_and_put_own_places_first_among_revisits(town):
    model = fused_of(split_of(town.checkins.select("user_id", "poi_id")))
    assert isinstance(model.ranker.discovery, Ensemble)
    assert {FEATURES[name] for name in model.ranker.discovery.features}.isdisjoint(
        {"time", "topics", "maps", "friends", "category", "geography"}
    )
    own = model.data.visits.row(0)
    best, _ = top_n(model, Queries.of(model.data, [0], revisits=True), len(own) + 3)
    assert set(best[0, : len(own)]) == set(own)


@pytest.mark.parametrize("checkins", [2, 80])
def test_with_too_little_data_it_answers_as_a_single_model_and_says_so(town, checkins):
    few = town.checkins.sort("user_id", "local_time").filter(pl.int_range(pl.len()).over("user_id") < 20)
    model = fused_of(split_of(few.head(checkins), town.pois))
    for revisits, name in ((False, model.ranker.discovery), (True, model.ranker.next_place)):
        queries = Queries.of(model.data, np.arange(model.data.n_users), revisits=revisits)
        single = model.sources.single_models[name]
        np.testing.assert_array_equal(top_n(model, queries, 5), top_n(single, queries, 5))
        assert f"answers as `{name}`" in describe_ranker(model.ranker).warnings[revisits]


def test_the_thread_count_changes_nothing(city, monkeypatch):
    def lists(threads):
        monkeypatch.setenv("POI_THREADS", str(threads))
        with threadpool_limits(threads):
            return top_n(fused_of(city), Queries.of(city.data, np.arange(city.data.n_users)), 10)

    np.testing.assert_array_equal(lists(1), lists(3))
