import numpy as np
import polars as pl
import pytest
from scipy import stats

from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.statistics import compare, estimate, holm, intervals, pool

HIT, RMSE = Measure("next", "hit", 1), Measure("rating", "rmse")


def users(values, queries=1, measure=HIT):
    frame = pl.DataFrame({"user_id": [f"{i:05}" for i in range(len(values))], measure.column: values})
    weight = pl.Series(measure.weight, np.broadcast_to(queries, len(values)))
    return frame.with_columns(weight, checkins=1.0, region=pl.lit("here"))


def test_the_interval_matches_scipys_bootstrap_over_users():
    random = np.random.default_rng(0)
    values, queries = random.random(400), random.integers(1, 30, 400)
    theirs = stats.bootstrap(
        (values, queries),
        lambda v, q, axis: (v * q).sum(axis) / q.sum(axis),
        paired=True,
        method="percentile",
        rng=random,
    ).confidence_interval
    ours = intervals(users(values, queries), [HIT])[HIT]
    assert ours.value == pytest.approx(np.average(values, weights=queries))
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=0.004)


def test_the_medians_interval_matches_scipys_bootstrap():
    km, values = Measure("discover", "distance_km", 10), np.random.default_rng(0).exponential(size=2000)
    theirs = stats.bootstrap((values,), np.median, n_resamples=2000, method="percentile", rng=0)
    assert intervals(users(values, measure=km), [km])[km][1:] == pytest.approx(
        theirs.confidence_interval, abs=0.01
    )


def test_pairing_finds_a_small_steady_gap_inside_overlapping_intervals():
    values = np.random.default_rng(0).random(200)
    ours, theirs = users(values + 0.01), users(values)
    assert intervals(ours, [HIT])[HIT].low < intervals(theirs, [HIT])[HIT].value
    assert compare(ours, theirs, [HIT]).wins
    assert compare(ours.reverse(), theirs.head(150), [HIT]).wins
    assert compare(theirs, ours, [HIT]).verdict.endswith("worse, significant")


def test_equal_models_differ_significantly_about_one_time_in_twenty():
    random = np.random.default_rng(0)
    gaps = [compare(users(random.random(100)), users(random.random(100)), [HIT]) for _ in range(200)]
    assert 0.02 <= np.mean([gap.significant for gap in gaps]) <= 0.1


def test_the_p_value_matches_scipys_paired_t_test():
    random = np.random.default_rng(0)
    theirs = random.random(300)
    ours = theirs + random.normal(0.02, 0.2, 300)
    found = compare(users(ours), users(theirs), [HIT]).p
    assert stats.norm.isf(found / 2) == pytest.approx(
        stats.norm.isf(stats.ttest_rel(ours, theirs).pvalue / 2), rel=0.08
    )


def test_holms_correction_matches_a_case_worked_by_hand():
    gap = compare(users([1.0] * 20), users([0.5] * 20), [HIT])
    family = {name: gap._replace(p=p) for name, p in zip("abcd", (0.04, 0.01, 0.03, 0.6), strict=True)}
    assert [one.p for one in holm(family).values()] == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert [one.wins for one in holm(family).values()] == [False, True, False, False]


def test_a_steady_gap_in_the_fourth_decimal_is_no_win():
    gap = compare(users([0.4463] * 50), users([0.4462] * 50), [HIT])
    assert (gap.wins, gap.verdict) == (False, "under 0.1% better, negligible")


def test_a_handful_of_users_proves_nothing():
    assert not compare(users([1.0] * 3), users([0.0] * 3), [HIT]).significant


def test_a_lower_error_is_better():
    gap = compare(users([0.01] * 20, measure=RMSE), users([0.04] * 20, measure=RMSE), [RMSE])
    assert gap.wins
    assert (gap.difference.value, gap.relative) == pytest.approx((0.1, 0.5))


def test_folds_pool_into_one_row_a_user_that_weighs_every_query_alike():
    pooled = pool([users([1.0, 0.0], [3, 1]), users([0.0], [1])])
    assert pooled[HIT.column].to_list() == [0.75, 0]
    assert estimate(pooled, HIT) == pytest.approx(3 / 5)


def test_repeating_a_seed_does_not_narrow_the_interval():
    once = users(np.random.default_rng(0).random(100))
    assert intervals(pool([once] * 5), [HIT])[HIT] == pytest.approx(intervals(once, [HIT])[HIT], abs=1e-6)
