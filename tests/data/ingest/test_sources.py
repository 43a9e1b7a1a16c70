"""Data that is not a folder of text files."""

import io
import json
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, time

import fsspec
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from poi_assets.data import ingest
from poi_assets.data.ingest.formats import packing
from poi_assets.errors import UserError

NOON = "2012-04-13 12:00:00"
EXPORT = f"user,poi,time\n007,p,{NOON}\n"
COLUMNS = {"user": ["007"], "poi": ["p"], "time": [datetime(2012, 4, 13, 16, tzinfo=UTC)]}
PLACES = {"poi": ["p"], "lat": [40.7], "lon": [-74.0]}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("frame", [pl.LazyFrame, pa.table, lambda data: pd.DataFrame(data).set_index("poi")])
def test_frames_are_tables(desk, frame):
    ingest.add(desk.dataset, frame(COLUMNS), pois=frame(PLACES))
    assert desk.visits() == [("007", "p", NOON)]


def test_what_is_no_frame_is_refused(desk):
    with pytest.raises(UserError, match="Give a path, a URL, or a Polars"):
        ingest.add(desk.dataset, 7)


def test_standard_input(desk, poi, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EXPORT.encode())))
    assert poi("add", "d", "-").code == 0
    assert desk.rows("SELECT user_id, source FROM checkins, imports") == [("007", "standard input")]


def test_sparks_times_are_utc(desk):
    pq.write_table(pa.table(COLUMNS | PLACES), file := io.BytesIO(), use_deprecated_int96_timestamps=True)
    desk.add({"part-0.parquet": file.getvalue(), "_SUCCESS": ""})
    assert desk.visits() == [("007", "p", NOON)]


def test_a_zip_is_a_folder_and_is_not_read_twice_beside_its_contents(desk, tmp_path):
    parts = {f"NYC_{part}.csv": f"user,poi\nu,{part}\n" for part in ("train", "val", "test")}
    archive = zipped(
        {f"set/{name}": text for name, text in parts.items()} | {"__MACOSX/._x": "x", "../out.txt": "x"}
    )
    for files in ({"set.zip": archive}, {"set.zip": archive} | parts):
        assert len(desk.add(files).files) == 3
        assert desk.rows("SELECT poi_id, part FROM checkins ORDER BY 1") == [
            ("test", "test"),
            ("train", "train"),
            ("val", "validation"),
        ]
    assert not list(tmp_path.rglob("out.txt"))


@pytest.mark.parametrize("member", ["a.csv", "xl/workbook.xml"])
def test_a_zip_bomb_is_refused_by_its_stated_size(desk, monkeypatch, member):
    monkeypatch.setattr(packing, "ANY_PACKING_BYTES", 1 << 16)
    with pytest.raises(UserError, match="300 times its size"):
        ingest.add(desk.dataset, desk.write({"bomb": zipped({member: bytes(1 << 22)})}) / "bomb")


def test_a_workbook_gives_each_sheet_with_its_row_numbers(desk):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        visits, places, _ = (book.add_worksheet(name) for name in ("Visits", "Venues", "Empty"))
        visits.write("A2", "April's export")
        visits.write_row("A4", ["User", "Venue ID", "Date", "Time"])
        visits.write_row("A5", ["007", 12345678901, date(2012, 4, 13)])
        visits.write("D5", time(12), book.add_format({"num_format": "hh:mm"}))
        visits.write_row("A6", [8, 12345678901, date(2012, 4, 13), "12:00"])
        visits.write_row("A7", [9, 12345678901])
        places.write_row("B1", ["id", "name", "lat", "lon", "closed"])
        places.write_row("B2", [12345678901, 'Joe\'s, "Café"', 40.7, -74, True])
    desk.add({"export.xlsx": file.getvalue()})
    assert desk.visits() == [(user, "12345678901", NOON) for user in ("007", "8")]
    assert desk.rows("SELECT name, lat, closed FROM pois") == [('Joe\'s, "Café"', 40.7, True)]
    assert desk.rows("SELECT file, line, reason FROM rejected_rows") == [("export.xlsx:Visits", 7, "no time")]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_numbers_its_records(desk, indent):
    records = [
        {"user": 12345678901234567890123, "venue": {"id": "p"}},
        {"venue": {"id": "p"}},
        {"user": "é", "venue": {"id": 7}},
    ]
    desk.add({"a.json": json.dumps(records, indent=indent)})
    assert desk.visits() == [("12345678901234567890123", "p", None), ("é", "7", None)]
    assert desk.rows("SELECT line, reason FROM rejected_rows") == [(2, "no user")]


def test_geojson_is_a_catalogue_keyed_by_id_or_else_by_name_and_position(desk):
    square = {"type": "Polygon", "coordinates": [[[12, 55], [13, 55], [13, 56], [12, 55]]]}
    features = [
        {"id": "p", "properties": {"name": "Park", "leisure": "park"}, "geometry": square},
        {
            "properties": {"name": "Brød", "shop": "bakery", "opening_hours": "24/7"},
            "geometry": {"type": "Point", "coordinates": [12.5, 55.25, 3]},
        },
        {"id": 3, "properties": None, "geometry": None},
    ]
    collection = {"type": "FeatureCollection", "features": [{"type": "Feature"} | one for one in features]}
    desk.add({"a.csv": EXPORT, "osm.geojson": json.dumps(collection, indent=1)})
    assert desk.rows("SELECT poi_id, lat, lon, category, hours FROM pois ORDER BY 1") == [
        ("3", None, None, None, None),
        ("Brød@55.250000,12.500000", 55.25, 12.5, "bakery", "24/7"),
        ("p", 55.5, 12.5, "park", None),
    ]


def test_recboles_atomic_files(desk):
    desk.add(
        {
            "fs.inter": "user_id:token\titem_id:token\trating:float\ttimestamp:float\n"
            "1\t2\t4.0\t1334332800.0\n",
            "fs.item": "item_id:token\tvenue_category_name:token_seq\tlatitude:float\tlongitude:float\n"
            "2\tWine Bar\t40.7\t-74\n",
            "fs.user": "user_id:token\tage:float\n1\t30\n",
        }
    )
    query = "SELECT user_id, local_time::VARCHAR, rating, category FROM checkins JOIN pois USING (poi_id)"
    assert desk.rows(query) == [("1", NOON, 4, "Wine Bar")]


def test_two_columns_given_as_friends_need_no_known_header(desk):
    folder = desk.write({"a.csv": EXPORT, "pairs.tsv": "uid\tfid\na\tb\nb\ta\n"})
    ingest.add(desk.dataset, folder / "a.csv", friends=folder / "pairs.tsv")
    assert desk.rows("FROM friendships") == [("a", "b")]


def test_any_file_system_of_fsspec_gives_files_and_folders(desk, tmp_path):
    url = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe(
        {f"{url}/day1.csv": EXPORT.encode(), f"{url}/more/places.csv": b"poi,name\np,Bar\n"}
    )
    assert [file.label for file in ingest.add(desk.dataset, url).files] == ["day1.csv", "more/places.csv"]
    assert desk.rows("SELECT user_id, name FROM checkins JOIN pois USING (poi_id)") == [("007", "Bar")]
    with pytest.raises(UserError, match="There is no file at"):
        ingest.add(desk.dataset, f"{url}/gone.csv", mode="append")


def test_a_query_with_since_is_remembered_and_run_from_before_its_latest_row(desk, poi, tmp_path):
    def insert(*rows):
        with closing(sqlite3.connect(tmp_path / "app.db")) as app, app:
            app.execute("CREATE TABLE IF NOT EXISTS visits (who, poi, at)")
            app.executemany("INSERT INTO visits VALUES (?, 'p', ?)", rows)

    url, query = (
        f"sqlite:///{tmp_path}/app.db",
        "SELECT who, poi, at AS time FROM visits WHERE at >= :since AND who <> ' :x'",
    )
    insert((1, "2012-04-01 12:00"), (2, "2012-04-10 12:00"))
    assert "runs this query again" in poi("add", "d", url, "--query", query, "--column", "user=who").out
    desk.append("user,poi,time\n3,p,2012-05-01 12:00\n")  # a later row from elsewhere must not open a gap
    assert ingest.run_queries(desk.dataset) == []
    insert(("too late", "2012-04-02 12:00"), (4, "2012-04-10 11:00"), (5, "2012-04-11 12:00"))
    [summary] = ingest.run_queries(desk.dataset)
    assert (summary.import_id, summary.files[0].set_aside) == (3, {"already in the dataset": 1})
    assert desk.column("SELECT user_id FROM checkins ORDER BY seq") == list("12345")
    assert not ingest.add(desk.dataset, url, query=f"{query} AND 0", mode="append").changed
    assert query in poi("imports", "d").out
    (tmp_path / "app.db").unlink()
    with pytest.raises(UserError, match="did not answer"):
        ingest.run_queries(desk.dataset)
    assert not (tmp_path / "app.db").exists()
    poi("imports", "d", "--drop-queries")
    assert ingest.run_queries(desk.dataset) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["postgresql://ann:hunter2@127.0.0.1/app"], "go together"),
        (["nosuchdb://ann:hunter2@127.0.0.1/app", "--query", "SELECT 1"], "no driver"),
        (["postgresql://ann:x@hunter2@127.0.0.1/app", "--query", "SELECT 1"], "is not like"),
        (["sqlite:///:memory:", "--query", "SELECT 1", "--encoding", "base64"], "not a known encoding"),
    ],
)
def test_mistakes_with_a_database_are_told_without_its_password(home, poi, arguments, message):
    outcome = poi("add", "d", *arguments)
    assert outcome.code == 2 and message in outcome.err and "hunter2" not in outcome.err
