import json
import threading
from datetime import UTC, datetime

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from poi_assets.serving.http.model_cache import ModelCache
from poi_assets.serving.lists.local_time import local_time
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.store.fits import publication_file
from poi_assets.store.warehouse import mark_forgotten
from tests.serving.helpers import HERE, SECRETS, USER, client_of

LISTS = "/v1/cities/recommendations"


@pytest.fixture(scope="module")
def model_cache(cities):
    return ModelCache(cities.home)


@pytest.fixture(scope="module")
def client(model_cache):
    return client_of(model_cache)


def test_get_post_and_batch_give_what_python_gets(client, recommender):
    query = {"user": USER, "at": "2024-03-01T20:00", "radius_km": 4, "visited": ["a,b"], "model": "tlpmf"}
    expected = recommender.recommend(near=HERE, **query).to_dicts()
    query |= {"lat": HERE[0], "lon": HERE[1]}
    response = client.get(LISTS, params=query)
    assert response.json() == client.post(LISTS, json=query).json() == expected
    assert (response.headers["X-Model"], response.headers["X-Model-Version"]) == ("tlpmf", "1")
    good, unknown = client.post(f"{LISTS}/batch", json=[query, {"user": "stranger"}]).json()
    assert good == {"status": 200, "recommendations": expected} and unknown["status"] == 404
    assert client.get("/v1/cities/similar?poi=script").json() == recommender.similar("script").to_dicts()


def test_blank_parameters_are_not_given_and_a_fallback_gives_a_visitors_list(client):
    visitor = client.get(LISTS).json()
    assert client.get(f"{LISTS}?user=&lat=&lon=&radius_km=&at=&n=").json() == visitor
    assert client.get(f"{LISTS}?user=stranger&fallback=popular").json() == visitor


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        (f"{LISTS}?lat=nan&lon=0", 422, "lat: should be a finite number"),
        (f"{LISTS}?lat=200&lon=0", 422, "lat: should be less than or equal to 90"),
        (f"{LISTS}?lat=1", 422, "both lat and lon"),
        (f"{LISTS}?n=1000000", 422, "n: should be less than or equal to 1000"),
        (f"{LISTS}?n=1&n=2", 422, "n: given twice"),
        (f"{LISTS}?radius=2", 422, "radius: no such parameter"),
        (f"{LISTS}?exclude={'x' * 40_000}", 414, "POST"),
        (f"{LISTS}?user=%ff%00", 404, "no user"),
        (f"{LISTS}?model=oracle", 404, "oracle"),
        ("/v1/elsewhere/recommendations", 404, "No dataset is named 'elsewhere'"),
        ("/v1/cities/history", 422, "user: Field required"),
    ],
    ids=range(11),
)
def test_a_bad_request_names_its_cause(client, path, status, cause):
    response = client.get(path)
    assert response.status_code == status and cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("[" + " " * 2_000_000 + "]", 413, "over 1,048,576 bytes"),
        ("[" * 100_000, 422, "not JSON"),
        ('[{}, {"lat": NaN, "lon": 0}]', 422, "Query 2: lat"),
        ('[{"visited": {"a": 1}}]', 422, "visited"),
        (json.dumps([{"visited": ",".join("a" * 10_001)}]), 422, "at most 10,000 ids, not 10,001"),
        (json.dumps([{"exclude": ",".join("a" * 10_000)}] * 11), 422, "smaller batches"),
        ("[7]", 422, "object"),
        (json.dumps([{}] * 1001), 422, "up to 1,000"),
        (json.dumps([{"n": 1000}] * 101), 422, "smaller batches"),
    ],
    ids=range(9),
)
def test_a_bad_body_names_its_cause(client, body, status, cause):
    response = client.post(f"{LISTS}/batch", content=body)
    assert response.status_code == status and cause in response.json()["detail"]


def test_the_backdrop_and_categories_hold_nothing_private(client):
    places = {place["poi_id"] for place in client.get("/v1/cities/places").json()}
    categories = set(client.get("/v1/cities/summary").json()["categories"])
    assert "script" in places and not places & set(SECRETS)
    assert {"Diner", "Food"} <= categories and not categories & {"Hideout", "Home (private)"}
    assert {place["poi_id"] for place in client.get("/v1/cities/history?user=owner").json()} > set(SECRETS)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8000", 200), ("[::1]:8000", 200), ("proxy.test", 200), ("localhost.test", 400), ("", 400)],
)
def test_only_its_own_host_names_are_answered(model_cache, host, status):
    assert (
        client_of(model_cache, allowed_hosts=("proxy.test",)).get(LISTS, headers={"Host": host}).status_code
        == status
    )


def test_with_a_token_every_data_route_needs_it(model_cache):
    client = client_of(model_cache, token="open sesame")
    routes = client.get("/openapi.json").json()["paths"]
    assert len(routes) > 10
    for path in routes.keys() - {"/health", "/ready"}:
        for method in routes[path]:
            for headers in ({}, {"Authorization": "Bearer open"}):
                assert (
                    client.request(method, path.format(dataset="cities"), headers=headers).status_code == 401
                )
    assert client.get(LISTS, headers={"Authorization": "Bearer open sesame"}).is_success
    assert all(client.get(path).is_success for path in ("/", "/static/page.js", "/health", "/docs"))


def test_readiness_and_metrics(model_cache):
    client = client_of(model_cache, ready := threading.Event())
    assert client.get("/ready").status_code == 503
    ready.set()
    assert client.get("/ready").status_code == 200
    client.get(LISTS, params={"user": USER})
    client.get(f"/v1/{USER}/nothing")
    metrics = client.get("/metrics").text
    assert (
        'poi_request_duration_seconds_count{route="/v1/{dataset}/recommendations",status="200"} 1.0'
        in metrics
    )
    assert 'poi_model_info{dataset="cities",model="maps",version="1"} 1.0' in metrics
    assert USER not in metrics


def test_during_an_erasure_everyone_else_is_served(own_cities):
    client = client_of(ModelCache(own_cities.home))
    assert client.get(LISTS, params={"user": USER}).is_success
    mark_forgotten(own_cities, [USER])
    assert client.get(LISTS, params={"user": USER}).status_code == 404
    assert client.get("/v1/cities/users", params={"prefix": USER}).json() == []
    assert client.get(LISTS, params={"user": "owner"}).is_success


def test_a_publication_that_cannot_be_loaded_leaves_the_old_one_serving(own_cities, caplog):
    client = client_of(model_cache := ModelCache(own_cities.home))
    model_cache.sync()
    pointer = publication_file(own_cities)
    pointer.write_text(pointer.read_text().replace('"1', '"22'))
    model_cache.sync()
    assert "missing or damaged" in caplog.text
    assert client.get(LISTS).headers["X-Model-Version"] == "1"
    assert client_of(ModelCache(own_cities.home)).get(LISTS).status_code == 503


def test_an_unknown_model_fails_only_its_own_entry_of_a_batch(client):
    response = client.post(f"{LISTS}/batch", json=[{"model": "oracle"}, {"user": USER}])
    assert [outcome["status"] for outcome in response.json()] == [404, 200]


@pytest.mark.parametrize("name", ["visited", "candidates", "exclude"])
def test_a_query_with_many_ids_is_answered_off_the_event_loop(client, monkeypatch, name):
    on_the_loop, recommend = [], ServedModel.recommend

    def watched(*arguments):
        on_the_loop.append(not threading.current_thread().name.startswith("AnyIO worker"))
        return recommend(*arguments)

    client.get(LISTS)
    monkeypatch.setattr(ServedModel, "recommend", watched)
    for ids in ("script", ",".join(["script"] * 500)):
        assert client.post(LISTS, json={name: ids}).is_success
    assert on_the_loop == [True, False]


def test_no_trace_of_a_request_is_made(model_cache, monkeypatch):
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    assert client_of(model_cache).get(LISTS, params={"user": USER}).is_success
    assert not spans.get_finished_spans()
    TestClient(FastAPI()).get("/")
    assert spans.get_finished_spans(), "FastAPI no longer traces by default, so this test sees nothing"


@pytest.mark.parametrize(("lat", "lon"), [(49.28, -123.12), (43.24, 76.95), (-25.28, -57.63), (27.7, 85.3)])
@pytest.mark.parametrize("month", [1, 7])
def test_a_query_and_an_import_agree_on_the_local_time(home, poi, tmp_path, recommender, lat, lon, month):
    instant = datetime(datetime.now().year - (month > 1), month, 1, 3, 20, tzinfo=UTC)
    (tmp_path / "one.csv").write_text(f"user,poi,time,lat,lon\nu,p,{instant.isoformat()},{lat},{lon}\n")
    poi("add", "one", tmp_path / "one.csv")
    imported = int(poi("sql", "one", "SELECT epoch(local_time)::BIGINT AS t FROM checkins").out.split()[1])
    assert local_time(instant, recommender.served().index, (lat, lon)) == imported
