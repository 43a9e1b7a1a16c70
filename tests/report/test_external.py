import json

import polars as pl
import pytest

from poi_assets.pipeline.experiments import external_scores
from poi_assets.pipeline.mlflow import tracking
from tests.pipeline_tools import reported

SMALL = ("--experiment", "small")


def read(path):
    return pl.read_csv(path, infer_schema=False)


def figures(dataset, model):
    rows = reported(dataset, "small", "metrics")
    return rows.filter(model=model).drop("model", "setting")


@pytest.fixture
def exported(twin, poi, tmp_path):
    outcome = poi("export", "twin", tmp_path / "als.csv", "--model", "als", "--split", "standard", "-n", 20)
    assert outcome.code == 0, outcome.err
    return tmp_path / "als.csv"


def test_als_exported_lists_give_als_metrics_and_join_every_view(twin, poi, exported, tmp_path):
    assert "'=top" in read(exported)["poi_id"]
    shuffled = pl.read_csv(exported).drop("rank").sample(fraction=1, shuffle=True, seed=0)
    shuffled.write_csv(exported, separator=";", decimal_comma=True)
    outcome = poi("evaluate", "twin", exported, "--as", "mine", *SMALL)
    assert outcome.code == 0, outcome.err
    assert figures(twin, "mine").equals(figures(twin, "als").filter(task="discover"))
    assert "no lists for this task" in outcome.err

    rows = {r["model"]: r for r in json.loads(poi("leaderboard", "twin", "--json", *SMALL).out)[:3]}
    assert rows["mine"]["value"] == rows["als"]["value"]
    assert rows["mine"]["significant"] is not None
    (run,) = tracking.runs(twin, "params.model = 'mine'")
    assert run.data.metrics["discover.ndcg_at_20"] == pytest.approx(rows["als"]["value"])
    poi("report", "twin", "--out", tmp_path / "r.html", *SMALL)
    assert "<td>mine</td>" in (tmp_path / "r.html").read_text()

    assert "mine" not in poi("evaluate", "twin", "--as", "mine", "--remove", *SMALL).out


def test_a_model_built_from_the_written_split_is_scored_and_missing_queries_are_misses(
    twin, poi, source, tmp_path
):
    assert poi("splits", "twin", tmp_path / "out", *SMALL).code == 0
    train, validation, queries = (read(tmp_path / f"out/{n}.csv") for n in ("train", "validation", "queries"))
    seen = pl.concat([train, validation])
    everything = read(source / "checkins.csv")
    assert seen.height + everything.height // 5 == pytest.approx(everything.height, rel=0.03)
    assert poi("splits", "twin", tmp_path / "out", *SMALL).code == 2
    timed, masked = (queries.filter(task=task)["user_id", "local_time"] for task in ("next", "first_visit"))
    assert timed.equals(masked), "the queries give away which visits are first visits"

    favourite = seen.group_by("user_id").agg(pl.col("poi_id").mode().min())
    lists = queries.filter(task="next").join(favourite, on="user_id").with_columns(score=1.0)
    lists = lists.filter(pl.col("user_id") < pl.col("user_id").sort().get(lists.height // 2))
    lists.select("query_id", "poi_id", "score").write_parquet(tmp_path / "lists.parquet")
    outcome = poi("evaluate", "twin", tmp_path / "lists.parquet", "--as", "favourite", *SMALL)
    assert outcome.code == 0, outcome.err

    def instants(rows):
        return rows.with_columns(
            pl.col("local_time").str.to_datetime(), pl.col("poi_id").str.strip_prefix("'")
        )

    test = (
        instants(everything).join(instants(seen), on=["user_id", "poi_id", "local_time"], how="anti").unique()
    )
    test = test.join(queries, on="user_id", how="semi")
    hits = test.join(instants(lists), on=["user_id", "poi_id", "local_time"]).height
    assert hits > 0
    assert figures(twin, "favourite").filter(metric="hit", k=1)["value"].item() == pytest.approx(
        hits / test.height
    )


def test_faulty_files_are_refused_with_their_cause_and_nothing_is_stored(twin, poi, exported, tmp_path):
    good = read(exported)
    poi("splits", "twin", tmp_path / "out", *SMALL)
    visited = read(tmp_path / "out/train.csv").select("user_id", "poi_id").unique().with_columns(score=1)
    faults = {
        "no poi_id 'elsewhere', so the lists were made for other data": good.head(1).with_columns(
            poi_id=pl.lit("elsewhere")
        ),
        "no user_id 'stranger'": good.head(1).with_columns(user_id=pl.lit("stranger")),
        "no query_id 'discover-0-0123456789'": good.head(1).with_columns(
            query_id=pl.lit("discover-0-0123456789")
        ),
        "do not mask visited places": visited,
        "line 3: its list has poi_id": pl.concat([good.head(1), good.head(1)]),
        "has rank 1 twice": good.with_columns(rank=1),
        "line 2: the rank 'first' is not": good.head(1).with_columns(rank=pl.lit("first")),
        "the score '1,234' is not": good.head(1).drop("rank").with_columns(score=pl.lit("1,234")),
        "needs the columns": good.drop("rank", "score"),
        "one column poi_id": good.drop("poi_id"),
        "answers none of the queries": good.clear(),
    }
    for message, lists in faults.items():
        lists.write_csv(tmp_path / "bad.csv")
        outcome = poi("evaluate", "twin", tmp_path / "bad.csv", "--as", "mine", *SMALL)
        assert (outcome.code, outcome.out) == (2, "")
        assert message in outcome.err
    for name in ("als", "../up"):
        assert poi("evaluate", "twin", exported, "--as", name, *SMALL).code == 2
    assert poi("evaluate", "twin", tmp_path / "absent.csv", "--as", "mine", *SMALL).code == 2
    assert not external_scores.externals(twin)


def test_lists_from_a_fit_that_saw_the_test_part_are_refused(twin, poi, source, exported):
    everywhere = read(source / "checkins.csv").with_columns(pl.col("poi_id").replace("=top", "'=top"))
    read(exported).join(everywhere, on=["user_id", "poi_id"], how="anti").write_csv(exported)
    assert "avoids every test place" in poi("evaluate", "twin", exported, "--as", "mine", *SMALL).err


@pytest.mark.slow
def test_an_external_model_drops_out_with_a_word_when_the_data_changes(twin, poi, source, exported, tmp_path):
    poi("evaluate", "twin", exported, "--as", "mine", *SMALL)
    read(source / "checkins.csv").head(1).with_columns(user_id=pl.lit("newcomer")).write_csv(
        tmp_path / "more.csv"
    )
    assert poi("add", "twin", tmp_path / "more.csv", "--append").code == 0
    poi("run", "twin", *SMALL)
    outcome = poi("leaderboard", "twin", *SMALL)
    assert "mine" not in outcome.out
    assert "No result for mine: its lists were made for other data" in outcome.err
