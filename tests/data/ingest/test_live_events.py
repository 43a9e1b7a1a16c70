"""Recording live events, and making an import of them."""

import json
import multiprocessing
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import polars as pl
import pytest

from poi_assets.data import ingest
from poi_assets.data.events import MAX_EVENTS, MAX_ID_LENGTH, record
from poi_assets.data.prepare import prepare_split
from poi_assets.errors import Damaged, Unwritable, UserError
from poi_assets.store import manifest, warehouse
from poi_assets.store.events import EventStore, event_store
from tests.pipeline_tools import files_holding

PLACES = """poi,category,lat,lon
cafe,Cafe,40.7,-74.0
park,Park,40.7,-74.0
flat,Home (private),40.7,-74.0
blank,,40.7,-74.0
"""
LATER = "FROM checkins WHERE import_id > 1 ORDER BY ALL"
STORED = f"SELECT user_id, poi_id, utc_time, local_time, event, rating {LATER}"
SENDERS = f"SELECT user_id {LATER}"


def event(user="new", poi="cafe", at="2024-05-02 12:00", **more):
    return {"user": user, "poi": poi, "at": at, **more}


@pytest.fixture
def shop(desk):
    rows = "".join(f"owner,{poi},2024-05-01 12:00\n" for poi in ("cafe", "flat", "blank"))
    desk.add({"checkins.csv": f"user,poi,time\n{rows}", "pois.csv": PLACES})
    return desk.dataset


def test_events_come_to_what_a_file_of_the_same_rows_does(desk, shop):
    times = [
        "2024-05-02 12:00",
        "2024-05-02T12:00:01Z",
        "2024-05-02T12:00:02+09:00",
        "1714651203",
        "2024-05-03",
    ]
    sent = [event(f" u{i} ", at=at, event=None, rating=None) for i, at in enumerate(times)]
    kinds = ["Check-In", "saved", "Thumbs Down", "HIDE", "like", "Order", ""]
    sent += [event(7, at=f"2024-05-04 0{i}:00", event=kind, rating=None) for i, kind in enumerate(kinds)]
    sent += [event("r", at=f"2024-05-05 0{stars}:00", event=None, rating=stars) for stars in (1, 3, 5)]
    receipt = record(shop, sent)
    assert receipt.stored == len(sent) and ["'order'" in warning for warning in receipt.warnings] == [True]
    assert ingest.import_events(shop) == len(sent) and not event_store(shop).count()
    live = desk.rows(STORED)
    ingest.undo(shop, 2)
    lines = (",".join(str(value or "") for value in one.values()) for one in sent)
    desk.append("\n".join(["user,poi,time,event,rating", *lines, ""]))
    assert desk.rows(STORED) == live and len(live) == len(sent)


def test_a_repeat_is_stored_once_however_it_is_written_and_whenever_it_comes(desk, shop):
    same = [event(at="2024-05-02T12:00-04:00"), event(at="2024-05-02T16:00Z", event="checkin")]
    assert (record(shop, same).stored, record(shop, same).repeated) == (1, 2)
    assert record(shop, [event(at="2024-05-02 12:00"), event(event="save")]).stored == 2
    for _ in range(2):
        ingest.import_events(shop)
        assert [row[4:] for row in desk.rows(STORED)] == [("save", None), ("visit", None)]
        record(shop, same)
    record(shop, [same[0] | {"rating": 1}])
    ingest.import_events(shop)
    assert [row[4:] for row in desk.rows(STORED)] == [("dislike", 1), ("save", None)]


@pytest.mark.parametrize(
    "frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, lambda rows: pl.DataFrame(rows).to_arrow()]
)
def test_a_frame_is_as_good_as_a_list(shop, frame):
    rows = [
        event(1, at=datetime(2024, 5, 2, tzinfo=UTC), rating=4.0),
        event(2, at=datetime(2024, 5, 3, tzinfo=UTC)),
    ]
    assert record(shop, frame(rows)).stored == record(shop, rows).repeated == 2


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (event(at=datetime.now() + timedelta(days=2)), "in the future"),
        (event(at=0), "before 1971"),
        (event(at="03/04/2024"), "at: should be a valid datetime"),
        ({"user": "u", "poi": "cafe"}, "at: Field required"),
        (event(" "), "user: String should have at least 1"),
        (event("In\ufffds"), "user: has garbled"),
        (event(True), "user: should be a valid string"),
        (event(poi="x" * (MAX_ID_LENGTH + 1)), "poi: String should have at most 256"),
        (event(rating=6), "off the scale of 1 to 5"),
        (event(rating=float("nan")), "rating: should be a finite number"),
        (event(kind="dislike"), "kind: no such field"),
        ("cafe", "should be a valid dictionary"),
    ],
)
def test_one_bad_event_refuses_its_batch(shop, bad, cause):
    with pytest.raises(UserError, match=f"Event 1: .*{cause}"):
        record(shop, [event(), bad])
    assert not event_store(shop).count()


def test_the_limits_are_exact(shop):
    most = [event(f"{i:0{MAX_ID_LENGTH}}") for i in range(MAX_EVENTS)]
    for refused in ([*most, event()], event(), None):
        with pytest.raises(UserError, match=r"at most 10,000 events|are a list"):
            record(shop, refused)
    assert (record(shop, most).stored, record(shop, []).stored) == (MAX_EVENTS, 0)


def test_the_datasets_rating_scale_and_zone_hold_for_events(desk):
    rows = "user,poi,time,rating,category,lat,lon\nu,cafe,2024-05-01 12:00,9,Cafe,40.7,-74.0\n"
    desk.add(rows, naive_times="utc")
    record(desk.dataset, [event(rating=5), event("fan", rating=10)])
    ingest.import_events(desk.dataset)
    assert [(row[3].hour, row[4]) for row in desk.rows(STORED)] == [(8, "visit"), (8, "dislike")]


def test_no_event_leads_to_anothers_private_place_or_makes_it_public(desk, shop):
    claims = [event(user, poi) for user in "abc" for poi in ("flat", "blank", "later")]
    record(shop, [*claims, event("owner", "flat")])
    assert ingest.import_events(shop) == 1 and ingest.import_events(shop) == 0
    desk.append({"pois.csv": "poi,category\nlater,Home (private)\n"})
    assert ingest.import_events(shop) == 0 and desk.column(SENDERS) == ["owner"]
    desk.append({"pois.csv": "poi,category\nblank,Bakery\n"})
    assert ingest.import_events(shop) == 3 and event_store(shop).count() == 6


def visitors(dataset, poi):
    """Those to whom a fit would show a private place."""
    data = prepare_split(dataset, part="full").data
    place = data.pois["poi_id"].index_of(poi)
    assert data.private[place]
    return set(data.users["user_id"].gather(data.visits.owners[data.visits.indices == place]))


@pytest.mark.parametrize("change", ["private\ncafe,yes", "category\ncafe,Home (private)"])
def test_an_imported_event_does_not_open_a_place_that_turns_private(desk, shop, change):
    record(shop, [event(user) for user in ("owner", "stranger", "guest")])
    assert ingest.import_events(shop) == 3
    desk.append({"pois.csv": f"poi,{change}\n"})
    assert visitors(shop, "cafe") == {"owner"}
    assert ingest.export_user(shop, "stranger")["places"] == []
    assert "cafe" in [place["poi_id"] for place in ingest.export_user(shop, "owner")["places"]]
    record(shop, [event("stranger", at="2024-05-03 12:00")])
    assert ingest.import_events(shop) == 0
    borne_out = desk.append("user,poi,time\nguest,cafe,2024-05-02 12:00\n")
    assert borne_out.changed and visitors(shop, "cafe") == {"owner", "guest"}
    ingest.undo(shop, borne_out.import_id)
    assert visitors(shop, "cafe") == {"owner"}


@pytest.mark.parametrize(("days", "theirs"), [(1, {"regular"}), (5, set())])
def test_a_place_that_one_regular_alone_makes_private_stays_theirs(desk, shop, days, theirs):
    desk.append({"pois.csv": "poi,category\nstudio,Building\n"})
    for_days = {"regular": 5, "other": days}
    record(
        shop, [event(u, "studio", f"2024-05-1{day} 12:00") for u in for_days for day in range(for_days[u])]
    )
    ingest.import_events(shop)
    assert visitors(shop, "studio") == theirs
    record(shop, [event(user, "studio") for user in for_days])
    assert ingest.import_events(shop) == len(theirs)
    desk.append({"pois.csv": "poi,private\nstudio,yes\n"})
    assert visitors(shop, "studio") == set()


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("dies_in", ["hold_back", "drop"])
def test_an_import_cut_short_loses_and_doubles_nothing(desk, monkeypatch, timed, dies_in):
    desk.add(
        "user,poi,category,time\nu,cafe,Cafe,2024-05-01 12:00\n"
        if timed
        else "user,poi,category\nu,cafe,Cafe\n"
    )
    record(desk.dataset, [event("a")])

    def die(store, batch):
        if batch:
            record(desk.dataset, [event("b")])
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EventStore, dies_in, die)
        ingest.import_events(desk.dataset)
    ingest.import_events(desk.dataset)
    assert desk.column(SENDERS) == ["a", "b"] and not event_store(desk.dataset).count()
    assert desk.column("SELECT sum(set_aside) FROM imports") == [0]


def test_erasure_retention_and_export_reach_events(desk, shop, poi, tmp_path):
    sent = [
        event("quentin-zz", at="2024-05-09T12:00+02:00", rating=4),
        event("stale-zz", at="2024-04-01 12:00"),
    ]
    record(shop, [event("imported-zz")])
    ingest.import_events(shop)
    record(shop, [*sent, event("stays")])
    assert poi("export-user", "d", "--user", "quentin-zz", tmp_path / "held.json").code == 0
    assert json.loads((tmp_path / "held.json").read_text())["live_events"] == [
        {"poi_id": "cafe", "at": "2024-05-09 12:00:00+02:00", "event": "visit", "rating": 4}
    ]
    assert ingest.known_users(shop, ["quentin-zz", "nobody"]) == {"quentin-zz"}
    warehouse.mark_forgotten(shop, ["quentin-zz", "imported-zz"], before=date(2024, 5, 1))
    for one, cause in zip(sent, ("has been erased", "retention limit"), strict=True):
        with pytest.raises(UserError, match=cause):
            record(shop, [one])
    assert ingest.holds_forgotten(shop)
    ingest.erase_forgotten(shop)
    assert not ingest.holds_forgotten(shop) and event_store(shop).users() == {"stays"}
    assert files_holding(shop.root, "-zz") == []


def test_a_read_only_folder_is_read_and_refuses_events(shop, monkeypatch):
    record(shop, [event()])
    monkeypatch.setattr("poi_assets.store.events.writable", lambda _: False)
    assert EventStore(shop).users() == {"new"}
    with pytest.raises(Unwritable, match="read-only"):
        record(shop, [event("other")])


def test_a_damaged_store_is_named_and_a_deleted_one_starts_again(shop):
    (file := shop.root / "events.sqlite").write_text("not a database" * 100)
    with pytest.raises(Damaged, match=r"events\.sqlite"):
        record(shop, [event()])
    for _ in range(2):
        file.unlink()
        assert record(shop, [event()]).stored == event_store(shop).count() == 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_processes_write_side_by_side_with_an_import(desk, shop):
    def send(client):
        for minute in range(25):
            record(
                shop,
                [
                    event(client, at=f"2024-05-02 12:{minute:02}"),
                    event("all", at=f"2024-05-02 12:{minute:02}"),
                ],
            )

    record(shop, [event("all")])
    clients = [multiprocessing.get_context("fork").Process(target=send, args=[client]) for client in range(4)]
    for client in clients:
        client.start()
    ingest.import_events(shop)
    for client in clients:
        client.join()
    ingest.import_events(shop)
    assert len(desk.rows(STORED)) == 5 * 25 and manifest.load(shop).event_batch
