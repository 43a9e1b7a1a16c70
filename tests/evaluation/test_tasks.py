from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from poi_assets.data.recommendable import ListSettings
from poi_assets.evaluation.evaluate import evaluate
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.ratings import NegativeSampler
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.evaluation.submission import queries_of, score_submission, trails_of
from poi_assets.models.base import Model
from tests.frames import split_of

PLACES = "abcdefgh"


@dataclass(frozen=True)
class Alphabetical(Model):
    """Ranks a, b, c and so on for everyone, and predicts a rating of 0.25."""

    def score(self, queries, candidates):
        return candidates.spread(-self.data.pois["poi_id"].rank().to_numpy().astype(np.float32))

    def predict(self, queries, candidates):
        return np.full(candidates.offset[-1], 0.25, np.float32)


@dataclass(frozen=True)
class Indifferent(Model):
    def score(self, queries, candidates):
        return np.zeros(candidates.offset[-1], np.float32)


def given(**users):
    """Each user's train, validation and test visits, one letter a check-in."""
    rows = [
        (user, poi, part)
        for user, parts in users.items()
        for part, visits in zip(("train", "validation", "test"), parts, strict=True)
        for poi in visits
    ]
    times = pl.Series([datetime(2020, 1, 1) + timedelta(hours=i) for i in range(len(rows))])
    checkins = pl.DataFrame(rows, ["user_id", "poi_id", "part"], orient="row").with_columns(local_time=times)
    return split_of(checkins, pl.DataFrame({"poi_id": list(PLACES), "category": "Bar"}), part="trainval")


def scored(split, *tasks, model=Alphabetical, part="trainval", **settings):
    settings = EvaluationSettings(tasks=tasks, **{"min_checkins": 1} | settings)
    return evaluate(model(split.data), split, part, settings)


@pytest.fixture(scope="module")
def split():
    return given(ann=("aaab", "c", "achh"), bob=("c", "d", "c"), cy=("", "", "b"))


def test_discover_masks_training_places_and_averages_over_users_with_a_new_place(split):
    # ann's list is c d e f g h, against c and h. cy is unknown to the fit, and b is second for her.
    result = scored(split, "discover")
    assert result.users["user_id"].to_list() == ["ann", "cy"]
    assert result.value(Measure("discover", "recall", 5)) == pytest.approx((1 / 2 + 1) / 2)
    assert result.value(Measure("discover", "precision", 10)) == pytest.approx((0.2 + 0.1) / 2)
    assert result.value(Measure("discover", "map", 10)) == pytest.approx(((1 + 2 / 6) / 2 + 1 / 2) / 2)
    assert result.value(Measure("discover", "f1", 5)) == pytest.approx(2 * 0.2 * 0.75 / 0.95)


def test_next_allows_revisits_and_averages_over_check_ins(split):
    result = scored(split, "next")
    assert result.queries == {"next": 6}
    assert result.value(Measure("next", "hit", 1)) == pytest.approx(1 / 6)
    assert result.value(Measure("next", "mrr", 20)) == pytest.approx(
        np.mean(1 / np.array([1, 3, 8, 8, 3, 2]))
    )


def test_first_visits_mask_validation_history_that_the_fit_has_not_seen(split):
    # ann's c is in her validation part, so only h, h and cy's b count. Without a, b and c, h is fifth.
    result = scored(split, "next")
    assert result.users["first_visit_next_queries"].sum() == 3
    assert result.value(Measure("next", "first_visit_hit", 5)) == 1
    assert result.value(Measure("next", "first_visit_hit", 1)) == 0


def test_any_place_counts_revisits_and_cold_start_only_unvisited_places(split):
    result = scored(split, "any_place", "cold_start")
    assert result.value(Measure("any_place", "recall", 5)) == pytest.approx((2 / 3 + 1 + 1) / 3)
    assert result.queries["cold_start"] == 1
    assert result.value(Measure("cold_start", "map", 5)) == pytest.approx(1 / 5)  # d e f g h


def test_rmse_is_on_counts_scaled_by_the_training_maximum_beside_the_training_mean(split):
    result, ratings = scored(split, "rating"), np.array([0, 0, 0.5, 0, 0])
    assert result.value(Measure("rating", "rmse")) == pytest.approx(np.mean((ratings - 0.25) ** 2) ** 0.5)
    assert result.value(Measure("rating", "mean_rmse")) == pytest.approx(
        np.mean((ratings - 1 / 3) ** 2) ** 0.5
    )
    assert result.headline == -result.value(Measure("rating", "rmse"))


def test_relative_rank_probes_top_rated_places_and_ties_count_against_them():
    split = given(ann=("h", "g", "bbc"))
    result = scored(split, "relative_rank")
    assert result.queries == {"relative_rank": 1}
    assert [result.value(Measure("relative_rank", "hit", k)) for k in (10, 20)] == [0, 1]  # 1 of 7 is ahead
    assert scored(split, "relative_rank", model=Indifferent).value(Measure("relative_rank", "hit", 90)) == 0


def test_negatives_are_distinct_uniform_and_of_the_probes_region(city):
    data, random = city.data, np.random.default_rng(0)
    region = np.diff(data.region_start).argmax()
    probe = np.full(4000, data.region_start[region], np.int32)
    dealt = NegativeSampler(data, random).sample(probe, 20, random).poi.reshape(4000, 21)
    assert (np.diff(dealt) > 0).all()
    assert (data.region[dealt] == region).all()
    counts = np.bincount(dealt.ravel(), minlength=data.n_pois)[data.region == region]
    assert counts[0] == 4000
    assert abs(counts[1:] / counts[1:].mean() - 1).max() < 0.35


def test_an_unsupported_task_is_named_with_its_reason():
    split = given(ann=("ab", "c", "a"))
    result = scored(replace(split, data=replace(split.data, has_times=False)), "discover", "next", "rating")
    assert result.headline is None
    assert "has a new place" in result.skipped["discover"]
    assert "no times" in result.skipped["next"]
    assert "count is 1" in result.skipped["rating"]


def test_light_users_are_not_scored(split):
    assert scored(split, "next", min_checkins=6).users["user_id"].to_list() == ["ann"]
    assert scored(split, "discover", "next", min_checkins=99).users.is_empty()


def test_validation_scores_only_the_tuning_users_and_reads_no_test_visit(city):
    result = scored(city, "discover", "next", part="train")
    assert set(result.users["user_id"]) == set(city.validation.checkins.filter("tuning")["user_id"])
    blind = scored(replace(city, test=None), "discover", "next", part="train")
    assert blind.users.equals(result.users)


def test_every_model_meets_the_same_sample(city):
    one, other = (
        scored(city, "discover", "next", model=m, max_queries=50) for m in (Alphabetical, Indifferent)
    )
    asked = ["user_id", "discover_queries", "next_queries"]
    assert one.users[asked].equals(other.users[asked])
    assert one.queries == {"discover": 50, "next": 50}
    assert one.available["next"] == city.test.checkins.height


def test_the_digest_follows_the_data_and_the_queries():
    def digest(*parts, **settings):
        return EvaluationSet(
            given(ann=parts), "trainval", EvaluationSettings(min_checkins=1, **settings)
        ).digest

    changed = [digest("ad", "c", "e"), digest("ab", "c", "f"), digest("ab", "c", "e", max_queries=5)]
    assert digest("ab", "c", "e") == digest("ab", "c", "e") not in changed


def test_a_file_that_answers_every_query_as_a_model_would_gets_that_models_results(split):
    eval_set = EvaluationSet(split, "trainval", EvaluationSettings(min_checkins=1))
    masked = {"discover": {"ann": "ab", "bob": "c"}, "first_visit": {"ann": "abc", "bob": "cd"}}
    lines = pl.DataFrame(
        {"query_id": query, "poi_id": poi, "rank": str(rank)}
        for query, task, user in queries_of(eval_set)["query_id", "task", "user_id"].rows()
        for rank, poi in enumerate(PLACES)
        if poi not in masked.get(task, {}).get(user, "")
    )
    result = score_submission(eval_set, lines.reverse().with_row_index("line"), "lists.csv")
    assert result.users.equals(scored(split, "discover", "next", "trail").users)


def test_a_trail_query_is_a_trajectorys_last_checkin_told_all_before_it():
    places, hours = "abcab" + "c" + "abcah", [0, 1, 2, 3, 4, 50, 100, 101, 102, 200, 201]
    checkins = pl.DataFrame(
        {
            "user_id": "u",
            "poi_id": list(places),
            "local_time": [datetime(2020, 1, 1) + timedelta(hours=hour) for hour in hours],
            "part": ["train"] * 5 + ["validation"] + ["test"] * 5,
        }
    )
    split = split_of(checkins, pl.DataFrame({"poi_id": list(PLACES), "category": "Cafe"}), part="trainval")
    settings = EvaluationSettings(tasks=("trail", "trail_timed"))
    eval_set, ids = EvaluationSet(split, "trainval", settings), split.data.pois["poi_id"]
    blind, truth, _ = eval_set.trail_queries("trail")  # nobody went to h in train, so it is not asked about
    assert ids.gather(truth).to_list() == ["c"] and blind.queries.hour.tolist() == [-1]
    assert "".join(ids.gather(blind.queries.checkins.poi)) == "abcab" + "c" + "ab"
    timed = eval_set.trail_queries("trail_timed")[0].queries
    assert (timed.time - timed.checkins.time[-1]).tolist() == [3600]
    result = evaluate(Alphabetical(split.data), split, "trainval", settings)
    assert result.value(Measure("trail", "mrr", 100)) == pytest.approx(1 / 3)
    assert [result.value(Measure("trail_timed", "hit", k)) for k in (1, 5)] == [0, 1]


@pytest.mark.parametrize(
    ("rule", "in_evaluation", "precision"),
    [("temporal", True, 0.2), ("temporal", False, 0.4), ("given", True, 0.4)],
)
def test_discover_counts_only_what_could_be_suggested_except_on_a_benchmark(rule, in_evaluation, precision):
    times = [datetime(2020, 1, 1) + timedelta(hours=hour) for hour in range(10)]
    parts = ["train"] * 8 + ["test"] * 2
    checkins = pl.DataFrame(
        {"user_id": "u", "poi_id": list("hhhhhhhhab"), "local_time": times, "part": parts}
    )
    pois = pl.DataFrame({"poi_id": list(PLACES), "category": ["Airport", *["Bar"] * 7]})
    split = split_of(
        checkins, pois, split=rule, part="trainval", lists=ListSettings(in_evaluation=in_evaluation)
    )
    result = scored(split, "discover")
    assert result.value(Measure("discover", "precision", 5)) == pytest.approx(precision)
    assert result.value(Measure("discover", "ndcg", 5)) == pytest.approx(1)


def test_further_cutoffs_are_measured_and_change_no_other_figure(split):
    usual, more = scored(split, "discover", "next"), scored(split, "discover", "next", k=(2, 50))
    assert more.users.select(usual.users.columns).equals(usual.users)
    assert more.value(Measure("discover", "precision", 50)) == pytest.approx((2 + 1) / 2 / 50)
    assert more.value(Measure("next", "ndcg", 2)) == pytest.approx((1 + 1 / np.log2(3)) / 6)


def test_a_model_built_elsewhere_gets_the_trails_and_scores_as_it_would_inside(city):
    settings = EvaluationSettings(tasks=("trail", "trail_timed"), max_queries=200)
    eval_set, ids = EvaluationSet(city, "trainval", settings), city.data.pois["poi_id"]
    last = trails_of(eval_set).group_by("query_id").last()
    lines = last.select("query_id", "poi_id", rank=pl.lit("1")).with_row_index("line")
    result = score_submission(eval_set, lines, "stay.csv")
    asked, truth, _ = eval_set.trail_queries("trail")
    stayed = ((asked.queries.last_place() == truth) & asked.queries.fresh).mean()
    assert set(last["poi_id"]) <= set(ids) and stayed > 0
    assert [result.value(Measure(task, "mrr", 100)) for task in settings.tasks] == pytest.approx([stayed] * 2)
