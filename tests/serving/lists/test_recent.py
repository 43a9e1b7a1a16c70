"""What a user has done since the fit."""

from datetime import datetime, timedelta

import pytest

from poi_assets import Recommender
from poi_assets.data import ingest
from poi_assets.serving.http.model_cache import ModelCache
from poi_assets.serving.lists.recent import DISLIKE, SAVE, VISIT, RecentEvents
from poi_assets.store.events import EventStore
from poi_assets.store.warehouse import mark_forgotten
from tests.serving.helpers import FRIDAY_EVENING, SECRETS, client_of, fit_and_publish

EVENTS = "/v1/cities/events"
NOON = datetime(2024, 7, 1, 12)


def reader():
    served = Recommender.load("cities").served()
    recent = RecentEvents(served.index, served.restrictions)
    ids, epoch = served.data.pois["poi_id"], datetime(1970, 1, 1)
    return lambda user: [
        (ids[poi], epoch + timedelta(seconds=time), kind)
        for poi, time, kind in zip(*(array.tolist() for array in recent.of(user)[:3]), strict=True)
    ]


def test_an_event_counts_once_from_its_receipt_through_its_import_until_a_fit_has_it(own_cities):
    recent, recommender = reader(), Recommender.load("cities")
    assert recent("new") == []
    recommender.record(
        [
            {"user": "new", "poi": "script", "at": "2024-07-01T13:00+09:00", "rating": 1},
            {"user": "new", "poi": "a,b", "at": NOON},
            {"user": "new", "poi": "=1+1", "at": "2024-07-02T12:00Z", "event": "like"},
            {"user": "new", "poi": "nowhere", "at": NOON},
            {"user": "new", "poi": "studio", "at": NOON, "event": "view"},
        ]
    )
    live = recent("new")
    assert live[:2] == [("a,b", NOON, VISIT), ("script", NOON.replace(hour=13), DISLIKE)]
    assert [(poi, kind) for poi, _, kind in live[2:]] == [("=1+1", SAVE)]
    assert (
        ingest.import_events(own_cities) == 4 and recent("new") == live
    )  # the import finds the same local time
    recommender.record([{"user": "new", "poi": "a,b", "at": NOON}])
    assert recent("new") == live
    fit_and_publish(own_cities, "2")
    assert reader()("new") == [] and recent("new") == live


def test_an_appended_row_counts_at_once_and_an_undone_or_erased_one_does_not(own_cities, tmp_path):
    recent = reader()
    rows = f"user,poi,time\nowner,=1+1,{FRIDAY_EVENING}\nowner,script,{NOON}\nnew,script,{NOON}\n"
    (tmp_path / "day.csv").write_text(rows)
    ingest.add(own_cities, tmp_path / "day.csv", mode="append")
    assert recent("owner") == recent("new") == [("script", NOON, VISIT)]
    ingest.undo(own_cities, 1)  # which leaves a row that the fit has seen in a later import
    assert recent("owner") == [("script", NOON, VISIT)]
    mark_forgotten(own_cities, ["new"])
    assert recent("new") == []
    ingest.undo(own_cities, 2)
    assert recent("owner") == []


def test_a_place_added_since_the_fit_is_not_offered_to_whoever_went_there_or_disliked_it(
    own_cities, update_place
):
    recommender = Recommender.load("cities")
    update_place("kiosk", "category", "Bakery")

    def offered(user, **asked):
        return len(recommender.recommend(user, candidates=["kiosk"], **asked)) == 1

    assert offered("owner") and not offered("owner", visited=["kiosk"])
    recommender.record([{"user": "owner", "poi": "kiosk", "at": NOON}])
    recommender.record([{"user": "critic", "poi": "kiosk", "at": NOON, "event": "dislike"}])
    for imported in (2, 0):
        assert not offered("owner") and offered("owner", revisits=True) and offered(None)
        assert not offered("critic", revisits=True)
        assert ingest.import_events(own_cities) == imported


def test_only_its_own_visitors_events_at_a_private_place_count(own_cities):
    sent = [{"user": user, "poi": poi, "at": NOON} for user in ("owner", "nosy") for poi in SECRETS]
    Recommender.load("cities").record(sent)
    for _ in range(2):
        assert len(reader()("owner")) == len(SECRETS) and reader()("nosy") == []
        ingest.import_events(own_cities)


@pytest.mark.parametrize("fitted", [False, True])
def test_a_place_that_turns_private_closes_at_once_to_those_who_only_claimed_it(
    own_cities, update_place, fitted
):
    claims = [{"user": "nosy", "poi": poi, "at": NOON} for poi in ("script", "a,b")]
    Recommender.load("cities").record(claims)
    ingest.import_events(own_cities)
    if fitted:
        fit_and_publish(own_cities, "2")
    recommender = Recommender.load("cities")
    recommender.record([claims[0] | {"at": NOON + timedelta(days=1)}])
    assert len(recommender.recommend("nosy", candidates=["script"], revisits=True)) == 1
    update_place("script", "private", "yes")
    assert recommender.recommend("nosy", candidates=["script"], revisits=True).is_empty()


def test_a_query_during_an_import_misses_nothing(own_cities, monkeypatch):
    def overtaken(store, user_id):
        ingest.import_events(own_cities)
        return of_user(store, user_id)

    recent, of_user = reader(), EventStore.of_user
    Recommender.load("cities").record([{"user": "new", "poi": "script", "at": NOON}])
    monkeypatch.setattr(EventStore, "of_user", overtaken)
    assert recent("new") == [("script", NOON, VISIT)]


def test_a_damaged_store_is_logged_once_and_stops_no_query(own_cities, caplog):
    (own_cities.root / "events.sqlite").write_text("not a database" * 100)
    recent = reader()
    assert recent("owner") == recent("new") == [] and caplog.text.count("events.sqlite is damaged") == 1


def test_http_takes_events_under_the_token_and_the_limits(own_cities, monkeypatch):
    client, sent = (
        client_of(ModelCache(own_cities.home), token="secret"),
        [{"user": 7, "poi": "script", "at": str(NOON)}],
    )
    assert client.post(EVENTS, json=sent).status_code == 401
    client.headers["Authorization"] = "Bearer secret"
    assert client.post(EVENTS, json=sent * 2).json() == {"stored": 1, "repeated": 1, "warnings": []}
    assert reader()("7") == [("script", NOON, VISIT)]
    refused = [
        client.post(EVENTS, json=body).status_code for body in (sent[0], [{}], sent * 10_001, sent * 30_000)
    ]
    assert refused == [422, 422, 422, 413] and client.post("/v1/nowhere/events", json=sent).status_code == 404
    assert "rating" in str(client.get("/openapi.json").json()["paths"]["/v1/{dataset}/events"])
    monkeypatch.setattr("poi_assets.store.events.writable", lambda _: False)
    response = client.post(EVENTS, json=sent)
    assert response.status_code == 503 and "read-only" in response.text


@pytest.mark.parametrize(
    ("origin", "status"), [("http://127.0.0.1", 200), ("https://other.test", 403), ("null", 403)]
)
def test_a_page_of_another_site_cannot_send_events(own_cities, origin, status):
    client = client_of(ModelCache(own_cities.home))
    assert client.post(EVENTS, json=[], headers={"Origin": origin}).status_code == status
