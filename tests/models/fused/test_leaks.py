import numpy as np
import polars as pl
import pytest

from poi_assets.models.base import Candidates, Queries
from poi_assets.models.base.labelled import label_queries
from poi_assets.models.fused.model import Fused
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
        pairs = sources_of(data).walk(queries, Candidates.separate(*truth[:2]), None, data.n_pois)
        return pairs.features()

    np.testing.assert_array_equal(
        features_of_the_true_pairs(noisy.data), features_of_the_true_pairs(clean.data)
    )


def test_the_ranker_learns_from_validation_but_not_from_the_tuning_users(town, checkins, clean, expected):
    tuning = pl.col("user_id").is_in(clean.validation.checkins.filter("tuning")["user_id"].implode())
    validation = pl.col("part") == "validation"
    np.testing.assert_array_equal(lists(fused_of(with_noise(town, checkins, validation & tuning))), expected)
    assert (lists(fused_of(with_noise(town, checkins, validation & ~tuning))) != expected).any()
