import json
import threading

import pytest
from fastapi.testclient import TestClient

from poi_assets.serving.app import application
from poi_assets.serving.options import ServerOptions
from poi_assets.serving.shelf import Shelf
from poi_assets.store.fits import publication_file
from poi_assets.store.warehouse import mark_forgotten
from tests.serving.helpers import HERE, SECRETS, USER

LISTS = "/v1/cities/recommendations"


def client_of(shelf, ready=None, **options):
    app = application(shelf, ServerOptions(**options), ready or threading.Event())
    return TestClient(app, base_url="http://127.0.0.1")


@pytest.fixture(scope="module")
def shelf(cities):
    return Shelf(cities.home)


@pytest.fixture(scope="module")
def client(shelf):
    return client_of(shelf)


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
        ("[7]", 422, "object"),
        (json.dumps([{}] * 1001), 422, "up to 1,000"),
        (json.dumps([{"n": 1000}] * 101), 422, "smaller batches"),
    ],
    ids=range(7),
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
def test_only_its_own_host_names_are_answered(shelf, host, status):
    assert (
        client_of(shelf, allowed_hosts=("proxy.test",)).get(LISTS, headers={"Host": host}).status_code
        == status
    )


def test_with_a_token_every_data_route_needs_it(shelf):
    client = client_of(shelf, token="open sesame")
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


def test_readiness_and_metrics(shelf):
    client = client_of(shelf, ready := threading.Event())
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
    client = client_of(Shelf(own_cities.home))
    assert client.get(LISTS, params={"user": USER}).is_success
    mark_forgotten(own_cities, [USER])
    assert client.get(LISTS, params={"user": USER}).status_code == 404
    assert client.get("/v1/cities/users", params={"prefix": USER}).json() == []
    assert client.get(LISTS, params={"user": "owner"}).is_success


def test_a_publication_that_cannot_be_loaded_leaves_the_old_one_serving(own_cities, caplog):
    client = client_of(shelf := Shelf(own_cities.home))
    shelf.sync()
    pointer = publication_file(own_cities)
    pointer.write_text(pointer.read_text().replace('"1', '"22'))
    shelf.sync()
    assert "missing or damaged" in caplog.text
    assert client.get(LISTS).headers["X-Model-Version"] == "1"
    assert client_of(Shelf(own_cities.home)).get(LISTS).status_code == 503
