"""What the real pipeline publishes."""

import json
import shutil
import threading

import mlflow
import pandas as pd
import polars as pl
import pytest
from fastapi.testclient import TestClient

from poi_assets import Recommender
from poi_assets.pipeline.mlflow.tracking import client
from poi_assets.serving.http.app import application
from poi_assets.serving.http.model_cache import ModelCache
from poi_assets.serving.http.options import ServerOptions
from poi_assets.store.fits import fits


def model_folder(dataset):
    return client(dataset.home).get_model_version_by_alias(dataset.name, "champion").source


def test_every_door_gives_the_same_list(trained, town, poi, monkeypatch):
    monkeypatch.setenv("POI_HOME", str(trained.home.root))
    user, place = town.checkins.select("user_id", "poi_id").row(0)
    lat, lon = town.pois.filter(poi_id=place).select("lat", "lon").row(0)
    queries = [
        {"user": user},
        {"user": user, "lat": lat, "lon": lon, "radius_km": 3, "at": "2024-06-07T23:00Z", "n": 4},
        {"user": user, "model": "fused", "at": "2024-06-07 19:00", "revisits": True},
        {"visited": town.pois["poi_id"][:9].to_list(), "model": "fused", "category": "Food"},
        {"lat": lat, "lon": lon},
    ]
    recommender = Recommender.load("town")
    http = TestClient(
        application(ModelCache(trained.home), ServerOptions(), threading.Event()), "http://localhost"
    )
    registered = mlflow.pyfunc.load_model(model_folder(trained)).predict(pd.DataFrame(queries))
    for number, query in enumerate(queries):
        expected = http.get("/v1/town/recommendations", params=query).json()
        assert len(expected) == query.get("n", 10)
        rows = registered[registered["query"] == number].drop(columns="query")
        assert pl.from_pandas(rows).to_dicts() == expected

        if "lat" in query:
            query["near"] = f"{query.pop('lat')},{query.pop('lon')}"
        assert recommender.recommend(**query).to_dicts() == expected
        options = []
        for name, value in query.items():
            options.append("-n" if name == "n" else f"--{name.replace('_', '-')}")
            options += [] if value is True else [",".join(value) if isinstance(value, list) else value]
        assert json.loads(poi("recommend", "town", *options, "--json").out) == expected


def test_the_registered_model_uses_the_home_it_lies_in(trained, town, tmp_path):
    shutil.copytree(trained.home.root, tmp_path / "copy")
    inside = (
        model_folder(trained).removeprefix("file://").replace(str(trained.home.root), str(tmp_path / "copy"))
    )
    model = mlflow.pyfunc.load_model(inside)
    assert model.unwrap_python_model().recommender.dataset.home.root == tmp_path / "copy"
    assert len(model.predict([{"user": town.checkins["user_id"][0]}])) == 10


def test_every_model_fills_a_list_as_long_as_the_catalogue_allows(trained, town):
    recommender, user = Recommender.load("town", home=trained.home.root), town.checkins["user_id"][0]
    data = recommender.served().data
    allowed = set(data.pois.filter(~data.private, "recommendable")["poi_id"]) - set(
        recommender.history(user)["poi_id"]
    )
    for model in fits(trained):
        found = recommender.recommend(user, n=1000, model=model)
        assert sorted(found["poi_id"]) == sorted(allowed), model
        assert recommender.recommend(user, n=7, offset=290, model=model).equals(found[290:297]), model


def test_an_export_of_a_split_scores_as_the_leaderboard_says(trained, poi, tmp_path, monkeypatch):
    shutil.copytree(trained.home.root, tmp_path / "copy")
    monkeypatch.setenv("POI_HOME", str(tmp_path / "copy"))
    assert (
        poi("export", "town", tmp_path / "lists.csv", "--split", "standard", "--model", "maps", "-n", 20).code
        == 0
    )
    assert poi("evaluate", "town", tmp_path / "lists.csv", "--as", "exported").code == 0
    query = "SELECT model, value FROM metrics WHERE task = 'discover' AND metric = 'ndcg' AND k = 20"
    scores = dict(pl.read_csv(poi("sql", "town", query).out.encode()).rows())
    assert scores["exported"] == pytest.approx(scores["maps"]) and scores["maps"] > 0
