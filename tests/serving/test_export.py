import csv
import json

import polars as pl
import pytest

from tests.serving.helpers import SECRETS, USER


@pytest.mark.parametrize("model", ["maps", "tlpmf"])
def test_an_export_holds_each_users_own_list(own_cities, recommender, poi, tmp_path, model):
    assert poi("export", "cities", tmp_path / "all.parquet", "--model", model, "-n", 5).code == 0
    lists = pl.read_parquet(tmp_path / "all.parquet")
    assert lists.columns == ["user_id", "rank", "poi_id", "score"]
    assert len(lists) == 5 * recommender.served().data.n_users
    for user in (USER, "owner", "@sum"):
        expected, found = recommender.recommend(user, n=5, model=model), lists.filter(user_id=user)
        assert found.select("rank", "poi_id").rows() == expected.select("rank", "poi_id").rows()
        assert found["score"].to_list() == pytest.approx(expected["score"].to_list(), rel=1e-4)


def test_a_csv_has_no_cell_that_a_spreadsheet_would_run(own_cities, poi, tmp_path):
    assert poi("export", "cities", tmp_path / "all.csv", "-n", 1000).code == 0
    with (tmp_path / "all.csv").open(newline="") as file:
        cells = {row[column] for row in csv.DictReader(file) for column in ("user_id", "poi_id")}
    assert {"'=1+1", "'@sum", "a,b"} <= cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert not cells & set(SECRETS)


def test_geojson_puts_longitude_first(own_cities, recommender, poi, tmp_path):
    assert poi("export", "cities", tmp_path / "all.geojson", "-n", 1).code == 0
    features = json.loads((tmp_path / "all.geojson").read_text())["features"]
    [feature] = [feature for feature in features if feature["properties"]["user_id"] == USER]
    [best] = recommender.recommend(USER, n=1).to_dicts()
    assert feature["geometry"] == {"type": "Point", "coordinates": [best["lon"], best["lat"]]}
    assert feature["properties"]["name"] == best["name"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["all.xlsx"], ".csv, .parquet, .geojson"),
        (["missing/all.csv"], "folder that exists"),
        (["kept.csv", "-n", 0], "from 1 to 1000"),
        (["kept.csv", "--split", "fold9"], "fold9"),
    ],
)
def test_a_refused_export_writes_nothing(own_cities, poi, tmp_path, arguments, cause):
    (out := tmp_path / "out").mkdir()
    (out / "kept.csv").write_text("earlier")
    refused = poi("export", "cities", out / arguments[0], *arguments[1:])
    assert refused.code == 2 and cause in refused.err
    assert [path.read_text() for path in out.iterdir()] == ["earlier"]
