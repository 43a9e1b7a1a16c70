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
