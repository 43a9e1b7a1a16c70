from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from poi_assets.data.times import DAY
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.base.labelled import label_queries
from poi_assets.models.fused import replay
from poi_assets.models.fused.features import FEATURES, NEXT_PLACE_FEATURES
from poi_assets.models.fused.model import Fused
from poi_assets.models.fused.settings import SignalSettings
from poi_assets.models.fused.signals import fit_signals
from poi_assets.ranking.top import top_n
from tests.frames import split_of
from tests.models.fused.fitting import fused_of, sources_of


@pytest.fixture(scope="module")
def checkins(town):
    """The town's check-ins with a split of their own."""
    share = pl.col("local_time").rank("ordinal").over("user_id") / pl.len().over("user_id")
    part = pl.when(share > 0.8).then(pl.lit("test")).when(share > 0.7).then(pl.lit("validation"))
    return town.checkins.with_columns(part=part.otherwise(pl.lit("train")))


def with_noise(town, checkins, where):
    noise = town.pois["poi_id"].sample(checkins.height, with_replacement=True, seed=0)
    noisy = checkins.with_columns(poi_id=pl.when(where).then(noise).otherwise("poi_id"))
    return split_of(noisy, town.pois, town.friendships)


@pytest.fixture(scope="module")
def clean(town, checkins):
    return with_noise(town, checkins, pl.lit(False))


def lists(model):
    data = model.data
    user, time = np.arange(data.n_users), np.full(data.n_users, np.median(data.checkins.time))
    asked = Queries.of(data, user), Queries.of(data, user, time), Queries.of(data, user, time, revisits=True)
    return np.array([top_n(model, queries, 10) for queries in asked])


@pytest.fixture(scope="module")
def expected(clean):
    model = fused_of(clean)
    assert not model.ranker.notices
    return lists(model)


def test_replacing_the_test_part_with_noise_changes_no_recommendation(town):
    def served(checkins):
        train, trainval = (
            split_of(checkins, town.pois, town.friendships, part=p) for p in ("train", "trainval")
        )
        model = Fused(trainval.data, fused_of(train).ranker, sources_of(trainval.data))
        return lists(model), trainval.test.checkins

    before, test = served(town.checkins)
    since = test.group_by("user_id").agg(since=pl.from_epoch(pl.col("time").min()))
    noise = town.pois["poi_id"].sample(town.checkins.height, with_replacement=True, seed=0)
    noisy = town.checkins.join(since, on="user_id", how="left", maintain_order="left").with_columns(
        poi_id=pl.when(pl.col("local_time") > pl.col("since")).then(noise).otherwise("poi_id")
    )
    after, noisy_test = served(noisy.drop("since"))
    assert (noisy_test["poi"] != test["poi"]).mean() > 0.8
    np.testing.assert_array_equal(after, before)


def test_a_label_never_reaches_its_own_features(town, checkins, clean):
    noisy = with_noise(town, checkins, pl.col("part") == "validation")
    assert (noisy.validation.checkins["poi"] != clean.validation.checkins["poi"]).mean() > 0.9

    def features_of_the_true_pairs(data):
        queries, truth = label_queries(data, clean.validation.checkins, revisits=True, timed=(False, True))
        pairs = sources_of(data).walk(
            queries, Candidates.separate(*truth[:2]), None, data.n_pois, queries.time > 0
        )
        return pairs.features(tuple(FEATURES))

    np.testing.assert_array_equal(
        features_of_the_true_pairs(noisy.data), features_of_the_true_pairs(clean.data)
    )


def test_the_ranker_learns_from_validation_but_not_from_the_tuning_users(town, checkins, clean, expected):
    tuning = pl.col("user_id").is_in(clean.validation.checkins.filter("tuning")["user_id"].implode())
    validation = pl.col("part") == "validation"
    np.testing.assert_array_equal(lists(fused_of(with_noise(town, checkins, validation & tuning))), expected)
    assert (lists(fused_of(with_noise(town, checkins, validation & ~tuning))) != expected).any()


def all_features(sources, queries):
    """Of every place, for queries that ask where next."""
    data = queries.data
    sources = replace(sources, data=data, signals=fit_signals(data, SignalSettings(), with_filter=False))
    everywhere = Candidates.shared(np.arange(data.n_pois, dtype=np.int32), len(queries))
    pairs = sources.walk(queries, everywhere, None, data.n_pois, np.ones(len(queries), bool))
    return pairs.features(NEXT_PLACE_FEATURES)


@pytest.mark.parametrize("seed", range(6))
def test_changing_a_replayed_target_or_anything_after_it_changes_no_feature(fused, seed):
    data, rng = fused.data, np.random.default_rng(seed)
    history, number = data.checkins, seed % len(replay.SNAPSHOTS)
    target = list(replay.windows(data, 10**9, seed))[number].targets[0]

    def features(poi):
        window = list(replay.windows(replace(data, checkins=history._replace(poi=poi)), 10**9, seed))[number]
        every_kind = window.queries(np.full(40, target), np.random.default_rng(seed))
        return all_features(fused.sources, every_kind.queries)

    noise, later = rng.permutation(history.poi), history.time >= history.time[target]
    expected = features(history.poi)
    np.testing.assert_array_equal(features(np.where(later, noise, history.poi)), expected)
    assert (features(np.where(later, history.poi, noise)) != expected).any()


def test_replay_asks_every_kind_of_query_from_the_place_before(fused):
    window = next(replay.windows(fused.data, 2000, 0))
    queries, history = window.queries(window.targets, np.random.default_rng(0)).queries, window.history
    located = ~np.isnan(queries.point[:, 0])
    kinds = zip(queries.user >= 0, queries.fresh, queries.hour >= 0, located, strict=True)
    assert len(set(kinds)) == 16
    np.testing.assert_array_equal(
        queries.point[located], fused.data.xyz[history.poi[window.targets - 1]][located]
    )


def test_other_peoples_last_hours_reach_no_window(fused):
    data = fused.data
    now = int(np.median(data.checkins.time))
    queries, timeline = Queries.of(data, [-1], [now], revisits=True), fused.sources.signals.timeline
    everywhere = Candidates.shared(np.arange(data.n_pois, dtype=np.int32), 1)

    def busyness(times):
        signals = replace(fused.sources.signals, timeline=timeline._replace(time=times))
        pairs = replace(fused.sources, signals=signals).walk(
            queries, everywhere, None, data.n_pois, np.ones(1, bool)
        )
        return pairs.features(NEXT_PLACE_FEATURES)

    def without_the_last(days):
        return np.where(timeline.time > now - days * DAY, timeline.time + 1000 * DAY, timeline.time)

    np.testing.assert_array_equal(busyness(without_the_last(1)), busyness(timeline.time))
    assert (busyness(without_the_last(3)) != busyness(timeline.time)).any()
