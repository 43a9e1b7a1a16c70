from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from poi_assets.data.settings import FilterSettings, SplitSettings
from poi_assets.errors import Unsupported
from tests.frames import dataset_of, split_of

START = datetime(2024, 1, 1)


def diary(count, user="u"):
    """One visit a day, each to a new place, written newest first."""
    days = range(count - 1, -1, -1)
    times = [START + timedelta(days=day) for day in days]
    return pl.DataFrame({"user_id": user, "poi_id": [f"p{day:02}" for day in days], "local_time": times})


def visible(split):
    data = split.data
    return list(
        zip(
            data.users["user_id"].gather(data.checkins.owners),
            data.pois["poi_id"].gather(data.checkins.poi),
            strict=True,
        )
    )


def held(split, part):
    rows = getattr(split, part).checkins
    return list(zip(rows["user_id"], split.data.pois["poi_id"].gather(rows["poi"]), strict=True))


@pytest.mark.parametrize(
    ("count", "sizes"), [(1, (1, 0, 0)), (4, (3, 1, 0)), (6, (5, 0, 1)), (10, (7, 1, 2)), (30, (21, 3, 6))]
)
def test_temporal_cuts_each_history_in_time_order_rounding_up(count, sizes):
    split = split_of(diary(count))
    parts = visible(split), held(split, "validation"), held(split, "test")
    assert tuple(map(len, parts)) == sizes
    assert [poi for part in parts for _, poi in part] == [f"p{day:02}" for day in range(count)]


def test_equal_times_keep_the_files_order():
    split = split_of(diary(10).with_columns(local_time=START))
    assert [poi for _, poi in held(split, "test")] == ["p01", "p00"]


def test_a_traveller_is_ordered_by_utc_not_by_the_wall_clock():
    rows = diary(10).with_columns(utc_time=pl.col("local_time"), local_time=pl.col("local_time").reverse())
    assert [poi for _, poi in held(split_of(rows), "test")] == ["p08", "p09"]


def test_trainval_sees_validation_and_full_sees_everything():
    trainval, full = (split_of(diary(10), part=part) for part in ("trainval", "full"))
    assert (len(visible(trainval)), len(held(trainval, "validation")), len(held(trainval, "test"))) == (
        8,
        0,
        2,
    )
    assert (len(visible(full)), len(held(full, "test"))) == (10, 0)


@pytest.mark.parametrize("rule", ["standard", "random"])
def test_splits_over_pairs_keep_a_pair_in_one_part_and_follow_the_seed(town, rule):
    rows = town.checkins.drop("local_time")
    split, again, other = (
        split_of(rows, split=rule, splitting=SplitSettings(seed=seed)) for seed in (0, 0, 1)
    )
    train, validation, test = set(visible(split)), set(held(split, "validation")), set(held(split, "test"))
    assert not (train & test or train & validation or validation & test)
    assert len(test) / len(train | validation | test) == pytest.approx(0.19, abs=0.03)
    assert held(again, "test") == held(split, "test") != held(other, "test")


def test_the_five_folds_test_every_checkin_once(town):
    tests = [held(split_of(town.checkins, split=f"fold{k}"), "test") for k in range(1, 6)]
    assert sorted(pair for test in tests for pair in test) == sorted(
        town.checkins["user_id", "poi_id"].rows()
    )
    assert max(map(len, tests)) < 1.1 * min(map(len, tests))


def test_cutoff_shows_nothing_from_anyones_future(town):
    split = split_of(town.checkins, split="cutoff")
    validation, test = split.validation.checkins["time"], split.test.checkins["time"]
    assert split.data.checkins.time.max() < validation.min() <= validation.max() < test.min()
    assert len(test) / len(town.checkins) == pytest.approx(0.2, abs=0.01)
    dated = split_of(diary(10), split="cutoff", splitting=SplitSettings(cutoff=date(2024, 1, 8)))
    assert [poi for _, poi in held(dated, "test")] == ["p07", "p08", "p09"]


def test_a_given_split_with_a_tune_part_is_tested_on_a_fit_of_train_alone():
    rows = diary(10).with_columns(part=pl.Series(["test"] * 3 + ["validation"] * 2 + ["train"] * 5))
    split = split_of(rows, part="trainval", filters=FilterSettings(min_user_checkins=99))
    assert split.rule == "given"
    assert (len(visible(split)), len(held(split, "validation")), len(held(split, "test"))) == (5, 2, 3)


def test_a_given_split_without_one_holds_out_a_tenth_of_train(town):
    rows = town.checkins.unique(["user_id", "poi_id"], maintain_order=True)
    rows = rows.with_columns(
        part=pl.when(pl.int_range(pl.len()) < 500).then(pl.lit("test")).otherwise(pl.lit("train"))
    )
    assert len(held(split_of(rows), "validation")) / (len(rows) - 500) == pytest.approx(0.1, abs=0.02)
    assert len(visible(split_of(rows, part="trainval"))) == len(rows) - 500


@pytest.mark.parametrize(("rule", "reason"), [("cutoff", "needs times"), ("given", "needs a test part")])
def test_a_split_that_the_data_cannot_give_says_why(rule, reason):
    with pytest.raises(Unsupported, match=reason):
        split_of(diary(5).drop("local_time"), split=rule)


def test_withheld_places_are_seen_only_in_test(town):
    split = split_of(town.checkins, town.pois, filters=FilterSettings(withhold_pois=0.2))
    cold = split.data.visitor_counts == 0
    assert cold.mean() == pytest.approx(0.2, abs=0.07)
    assert cold[split.test.checkins["poi"].to_numpy()].mean() > 0.2


def test_the_core_filter_repeats_until_both_minimums_hold(town):
    once, core = (
        split_of(
            town.checkins,
            part="full",
            filters=FilterSettings(min_user_checkins=30, min_poi_checkins=20, core=core),
        )
        for core in (False, True)
    )

    def least(rows):
        return np.bincount(rows.owners, rows.values, rows.height).min()

    assert least(once.data.visitors) < 20
    assert least(core.data.visitors) >= 20 and least(core.data.visits) >= 30
    assert sum(core.removed.values()) + core.total == len(town.checkins)


PLACES = pl.DataFrame(
    {
        "poi_id": ["p00", "p01", "p02", "p03", "p04"],
        "lat": [40.73, 40.74, 34.05, -17.0, None],
        "lon": [-73.99, -74.04, -118.24, 179.9, None],
        "tags": [["a", "b"], ["a"], [], [], []],
    }
)


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"region": ["new york city"]}, {"p00", "p01"}),
        ({"regions": "state", "region": ["US-NJ"]}, {"p01"}),
        ({"box": [30, -120, 40.735, -70]}, {"p00", "p02"}),
        ({"box": [-20, 179, 35, -118]}, {"p02", "p03"}),
        ({"since": "2024-01-02", "until": "2024-01-03"}, {"p01", "p02"}),
        ({"min_poi_tags": 2}, {"p00"}),
    ],
)
def test_filters_keep_what_they_say_and_count_the_rest(filters, kept):
    split = split_of(diary(5), PLACES, part="full", filters=FilterSettings(**filters))
    assert {poi for _, poi in visible(split)} == kept
    assert sum(split.removed.values()) == 5 - len(kept)


def test_an_unknown_region_is_answered_with_those_there_are():
    with pytest.raises(Unsupported, match=r"no region is named 'Gotham'.*New York City"):
        split_of(diary(5), PLACES, filters=FilterSettings(region=("Gotham",)))


def test_a_region_of_its_own_wins_over_coordinates():
    data = dataset_of(diary(5), PLACES.with_columns(region=pl.Series(["Mine", None, None, None, None])))
    regions = dict(data.pois["poi_id", "region"].rows())
    assert (regions["p00"], regions["p02"], regions["p04"]) == ("Mine", "Los Angeles", "Unplaced")
    assert [data.region_names[r] for r in data.region] == data.pois["region"].to_list()


def test_flagged_homes_and_little_known_places_are_private():
    places = pl.DataFrame(
        {
            "poi_id": ["flagged", "home", "path", "unknown", "known", "cafe"],
            "category": ["Cafe", "HOME (private)", None, None, None, "Cafe"],
            "category_path": [None, None, "Home / Work / Other>Home", None, None, None],
            "private": [True, False, False, False, False, False],
        }
    )
    rows = pl.DataFrame({"user_id": list("abcab"), "poi_id": ["known"] * 3 + ["unknown"] * 2})
    data = dataset_of(rows, places)
    assert set(data.pois["poi_id"].filter(data.private)) == {"flagged", "home", "path", "unknown"}


def hourly(hours, user="u", **columns):
    times = [START + timedelta(hours=hour) for hour in hours]
    return pl.DataFrame(
        {"user_id": user, "poi_id": [f"p{hour}" for hour in hours], "local_time": times} | columns
    )


def test_trajectories_are_split_by_one_clock_and_lone_checkins_dropped():
    checkins = pl.concat([hourly([*range(15), 100, 200, 224]), hourly([225, 226], "v")])
    for part in ("train", "trainval"):  # the tested fit sees train alone
        split = split_of(checkins, split="trajectories", part=part)
        assert visible(split) == [("u", f"p{hour}") for hour in range(15)]
        assert held(split, "validation") == [("u", "p200"), ("u", "p224")]
        assert held(split, "test") == [("v", "p225"), ("v", "p226")]
        assert split.total == 19


def test_the_datas_own_parts_and_trajectories_come_before_the_clock():
    parts = ["train", "test", "test", "test", "test"]
    checkins = hourly([0, 1, 2, 100, 101], part=parts, trajectory=["a", "a", "b", "b", None])
    test = split_of(checkins, split="trajectories", part="trainval").test.checkins
    assert test["continues"].to_list() == [True, False, True, True]


def test_trajectories_need_times():
    with pytest.raises(Unsupported, match="needs times"):
        split_of(diary(5).drop("local_time"), split="trajectories")


@pytest.mark.parametrize(
    ("rule", "sizes"), [("temporal", (30, 5, 15)), ("cutoff", (30, 4, 16)), ("trajectories", (30, 5, 15))]
)
def test_an_experiment_sets_the_shares(rule, sizes):
    split = split_of(diary(50), split=rule, splitting=SplitSettings(validation=0.1, test=0.3))
    found = len(visible(split)), len(held(split, "validation")), len(held(split, "test"))
    assert found == pytest.approx(sizes, abs=rule == "cutoff") and sum(found) == 50
    with pytest.raises(ValueError, match="nothing to train on"):
        SplitSettings(test=0.9)


@pytest.mark.parametrize("timed", [True, False])
def test_leave_one_out_tests_a_fit_that_sees_everything_but_the_target(timed):
    checkins = pl.concat([diary(6), diary(2, "light")])
    train, tested = (
        split_of(checkins if timed else checkins.drop("local_time"), split="leave_one_out", part=part)
        for part in ("train", "trainval")
    )
    [before], [target] = held(train, "validation"), held(tested, "test")
    assert (
        set(visible(tested))
        == set(checkins["user_id", "poi_id"].rows()) - {target}
        == {*visible(train), before}
    )
    assert not timed or (before, target) == (("u", "p04"), ("u", "p05"))
