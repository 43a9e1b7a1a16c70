from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from poi_assets.evaluation.boards import boards_of
from poi_assets.evaluation.evaluate import Evaluation
from poi_assets.evaluation.leaderboard import choices, leaderboard, metric_rows, user_rows
from poi_assets.evaluation.measures import MAIN
from poi_assets.evaluation.study import Result, Study

NOISE = np.random.default_rng(0).random(50) / 10


def evaluation(level):
    if level is None:
        return Evaluation(pl.DataFrame(), {}, {}, {"discover": "nobody"})
    users = pl.DataFrame({"user_id": [f"u{i:02}" for i in range(50)], MAIN["discover"].column: level + NOISE})
    users = users.with_columns(discover_queries=1, checkins=9.0, region=pl.lit("here"))
    return Evaluation(users, {"discover": 50}, {"discover": 50}, {})


def fit(model, validation, test, variant="v", split="standard", study="", **settings):
    named = {key.replace("__", "."): value for key, value in settings.items()}
    return [
        Result(
            *(model, model == "popularity", study, split, part, variant, f"{split}.{part}_{variant}", named),
            *(0, evaluation(level), None, None, None),
        )
        for part, level in (("train", validation), ("trainval", test))
    ]


def boards(*fits):
    return boards_of(Study("data", "experiment", [result for results in fits for result in results], []))


def test_a_models_setting_is_chosen_on_validation_even_if_another_tests_better():
    rows = leaderboard(
        boards(fit("als", 0.1, 0.9, "lucky"), fit("als", 0.2, 0.3, "sound"), fit("popularity", 0, 0.1))
    )
    assert rows["model", "setting", "baseline", "significant"].rows() == [
        ("als", "sound", "popularity", True),
        ("popularity", "v", None, None),
    ]
    assert rows["gap"][0] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("runner_up", "outcome"),
    [
        (0.15, "fused wins: "),
        (0.3, "No clear winner: fused ties with als."),
        (0.2999, "No clear winner: fused is under 0.1% better than als, which is negligible."),
    ],
)
def test_a_winner_must_beat_the_runner_up_and_not_only_the_baseline(runner_up, outcome):
    rows = leaderboard(boards(fit("fused", 0, 0.3), fit("als", 0, runner_up), fit("popularity", 0, 0.1)))
    assert rows["significant"][0]
    assert rows["outcome"][0].startswith(outcome) and "als" in rows["outcome"][0]


def test_a_gap_that_is_significant_alone_is_not_among_many():
    def noisy(model):
        results = fit(model, 0, 0.2)
        column = MAIN["discover"].column
        users = results[1].evaluation.users.with_columns(pl.col(column) + np.tile([0.133, -0.067], 25))
        return [results[0], replace(results[1], evaluation=replace(results[1].evaluation, users=users))]

    alone, among = (
        leaderboard(boards(fit("popularity", 0, 0.2), *map(noisy, models))).row(0, named=True)
        for models in ("a", "abcdef")
    )
    assert alone["significant"] and not among["significant"]
    assert among["p_value"] == pytest.approx(7 * alone["p_value"])  # one is to the runner-up


def test_the_outcome_says_which_variant_it_means():
    variants = [("counts", 10, 0.1), ("counts", 30, 0.1), ("binary", 32, 0.4)]
    fits = [fit("pmf", level, level, str(d), pmf__d=d, pmf__ratings=kind) for kind, d, level in variants]
    assert leaderboard(boards(*fits))["outcome"][0].startswith("pmf (ratings = binary) is")
    assert leaderboard(boards(*fits[:2]))["full_name"][0] == "pmf (d = 10)"


def test_choices_follow_validation_and_name_the_significantly_better_models():
    found = choices(boards(fit("popularity", 0.1, 0.9), fit("als", 0.2, 0.1), fit("maps", 0.2, 0.5))[0])
    assert [(c["model"], c["worse_than"]) for c in found] == [
        ("als", []),
        ("maps", []),
        ("popularity", ["als", "maps"]),
    ]


def test_without_validation_users_popularity_comes_first():
    found = choices(boards(fit("als", None, 0.9), fit("popularity", None, 0.1))[0])
    assert [(c["model"], c["score"]) for c in found] == [("popularity", None), ("als", None)]


def test_results_on_different_data_never_share_a_board():
    found = boards(
        fit("als", 0, 0, "a", split="cutoff", filters__core=False),
        *(fit("als", 0, 0, str(n), filters__core=False, filters__min_poi_checkins=n) for n in (0, 5, 9)),
    )
    assert [len(board.entries) for board in found] == [1, 1, 1, 1]
    assert found[0].split == "standard"


def test_folds_are_pooled_once_however_many_studies_have_them():
    found = boards(*(fit("maps", 0, n / 10, split=f"fold{n}", study=s) for n in (1, 2) for s in "ab"))
    rows = metric_rows("experiment", found, "test")
    assert rows["split"].to_list() == ["fold1", "fold2", "folds"]
    assert (rows["value"] - NOISE.mean()).to_list() == pytest.approx([0.1, 0.2, 0.15])
    per_user = user_rows("experiment", found).collect()
    assert per_user["queries"].to_list() == [2] * 50
    assert per_user["value"].mean() == pytest.approx(rows["value"][2])
