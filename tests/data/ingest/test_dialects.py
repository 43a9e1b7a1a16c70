import csv
import gzip
import io
import json
import unicodedata
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from poi_assets.data import ingest
from poi_assets.data.ingest.formats import encoding
from poi_assets.errors import UserError

HEADER = ["user_id", "poi_id", "time", "lat", "lon", "name"]
ROWS = [
    ["007", "1e5", "2012-04-13 09:30:00", "40.75", "-73.99", "Café “Été”"],
    ["NA", "12345678901234567890", "2012-04-14 21:05:00", "40.5", "-74.25", 'Joe\'s, "the" bar; 2'],
    ["7", "1e5", "2012-12-01 00:00:00", "40.75", "-73.99", "Café “Été”"],
]
READ = """SELECT user_id, poi_id, local_time::VARCHAR, lat::VARCHAR, lon::VARCHAR, name
          FROM checkins JOIN pois USING (poi_id) ORDER BY seq"""


def written(rows=(HEADER, *ROWS), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def with_decimal_commas(row):
    return [*row[:3], row[3].replace(".", ","), row[4].replace(".", ","), row[5]]


def parquet():
    buffer = io.BytesIO()
    frame = pl.DataFrame(ROWS, HEADER, orient="row")
    frame.with_columns(pl.col("time").str.to_datetime(), pl.col("lat", "lon").cast(float)).write_parquet(
        buffer
    )
    return buffer.getvalue()


FORMS = {
    "semicolons and decimal commas": written(map(with_decimal_commas, [HEADER, *ROWS]), delimiter=";"),
    "tabs": written(delimiter="\t"),
    "bom and crlf": written(lineterminator="\r\n").encode("utf-8-sig"),
    "cr": written(lineterminator="\r"),
    "utf-16": written(delimiter="\t").encode("utf-16"),
    "windows-1252": written().encode("cp1252"),
    "title rows": "Check-ins,,,,,\nUser,all\nExported 2012-12-02, 09:00\n\n" + written(),
    "empty rows": written().replace("\n", "\n\n,,,,,\n  \n"),
    "padded cells": "\n".join(
        " , ".join(written([[cell]]).strip() for cell in row) for row in [HEADER, *ROWS]
    ),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "extra and reordered": written([[*row[::-1], "note", ""] for row in [HEADER, *ROWS]]),
    "other spellings": written([["userId", "Venue ID", "TIMESTAMP", "Latitude", "lng", "venue_name"], *ROWS]),
    "decomposed accents": unicodedata.normalize("NFD", written()),
    "no-break spaces": written().replace(" ", "\xa0"),
    "gzip": gzip.compress(written().encode()),
    "json lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "nested json": "\n".join(
        json.dumps(
            {"user": {"id": u}, "time": t, "venue": {"id": p, "name": n, "lat": float(y), "lng": float(x)}}
        )
        for u, p, t, y, x, n in ROWS
    ),
    "parquet": parquet(),
    "gzipped parquet": gzip.compress(parquet()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(desk, form):
    summary = desk.add({"export [1]": FORMS[form]})
    assert [list(row) for row in desk.rows(READ)] == ROWS
    assert summary.facts.rejected == 0


def test_a_duckdb_file_gives_all_its_tables_while_its_owner_has_it_open(desk, tmp_path):
    with duckdb.connect(tmp_path / "app.db") as app:
        app.execute("CREATE TABLE visits AS SELECT 1.0::DOUBLE AS user_id, 'p' AS poi_id")
        app.execute("CREATE TABLE venues AS SELECT 'p' AS id, 'Bar' AS name, ['a, b', 'c'] AS tags")
        app.execute("CREATE TABLE users AS SELECT 1 AS id, 'Ann' AS name, 'Oslo' AS city")
        summary = ingest.add(desk.dataset, [tmp_path / "app.db"])
    assert desk.visits() == [("1", "p", None)]
    assert desk.rows("SELECT poi_id, name, tags FROM pois") == [("p", "Bar", ["a, b", "c"])]
    assert list(summary.unused_files) == ["app.db:users"]


def test_a_json_key_that_first_appears_late_is_read(desk):
    lines = [{"user": number, "poi": "p"} for number in range(400)] + [
        {"user": 1, "poi": "q", "private": True}
    ]
    desk.add({"a.jsonl": "\n".join(map(json.dumps, lines))})
    assert desk.column("SELECT poi_id FROM pois WHERE private") == ["q"]


def test_latin_1_is_found_far_into_a_file_and_cells_span_chunks(desk, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK", 64)
    rows = [[f"u{number}", f"p{number}", "one\n\ntwo"] for number in range(40)] + [["u", "p", "Café"], ["u"]]
    desk.add(written([["user", "poi", "name"], *rows]).encode("latin-1"))
    assert set(desk.column("SELECT name FROM pois")) == {"one\n\ntwo", "Café"}
    assert desk.rows("SELECT line, reason FROM rejected_rows") == [(123, "too few fields")]


def test_many_files_of_one_shape_keep_their_order_at_any_thread_count(desk, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK", 1 << 16)
    monkeypatch.setenv("POI_THREADS", "4")
    days = {
        f"day{day}.csv": "user,poi,time\n" + "".join(f"u,{n},{1334000000 + n}\n" for n in numbers)
        for day, numbers in [(2, range(150_000)), (10, range(149_990, 150_100))]
    }
    desk.add(days)
    assert desk.rows("SELECT count(*), count(*) FILTER (seq <> poi_id::BIGINT) FROM checkins") == [
        (150_100, 0)
    ]


def test_any_table_can_be_read_as_text(tmp_path):
    (tmp_path / "lists.csv").write_text("My model\nUser;Item ID;Score\n007; a ;0,5\n\n8;b;\n")
    spellings = {"user_id": ["user"], "poi_id": ["item_id"], "score": [], "rank": []}
    frame = ingest.read_table(tmp_path / "lists.csv", spellings, tmp_path, optional=["rank"])
    assert frame.rows() == [(3, "007", "a", "0,5"), (5, "8", "b", None)]
    with pytest.raises(UserError, match="exactly one column rank"):
        ingest.read_table(tmp_path / "lists.csv", spellings, tmp_path)


NEW_YORK = ZoneInfo("America/New_York")
CLOCKS = [
    lambda time: f"{time:%Y-%m-%d %H:%M:%S}",
    lambda time: time.isoformat(),
    lambda time: f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
    lambda time: f"{time.astimezone(UTC):%a %b %d %H:%M:%S +0000 %Y}",
    lambda time: f"{time.timestamp():.0f}",
    lambda time: f"{time.timestamp():.0f}000",
    lambda time: f"{time:%d.%m.%Y %H:%M:%S}",
    lambda time: f"{time.month}/{time.day}/{time:%Y %I:%M:%S %p}",
]
words = st.text("ab07é€ ,;|\"'\n.-", min_size=1, max_size=8).map(lambda word: f"x{word}x")
visits = st.lists(
    st.tuples(words, st.integers(0, 3), st.integers(0, 200 * 86400)), min_size=1, max_size=8, unique=True
)


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(visits, st.lists(words, min_size=4, max_size=4), st.randoms(use_true_random=True))
def test_a_dataset_written_in_any_dialect_reads_back(desk, visits, names, random):
    start = datetime(2012, 4, 13, 12, tzinfo=UTC)  # the 13th settles the date order
    times = [(user, poi, (start + timedelta(seconds=s)).astimezone(NEW_YORK)) for user, poi, s in visits]
    times.append(("first", 0, start.astimezone(NEW_YORK)))
    clean = [
        [user, f"0{poi}", f"{time:%Y-%m-%d %H:%M:%S}", f"40.7{poi + 1}", "-73.9", names[poi]]
        for user, poi, time in times
    ]
    clock, delimiter = random.choice(CLOCKS), random.choice(",;\t|")
    rows = [HEADER] + [
        [*row[:2], clock(time), *row[3:]] for row, (*_, time) in zip(clean, times, strict=True)
    ]
    rows = list(map(with_decimal_commas, rows)) if random.random() < 0.5 else rows
    order = random.sample(range(6), 6)
    rows = [[row[index] for index in order] for row in rows]
    rows.insert(random.randint(0, len(rows)), [])
    body = random.choice(["", "Export\n"]) + written(
        rows,
        delimiter=delimiter,
        lineterminator=random.choice(["\n", "\r\n"]),
        quoting=random.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    )
    packed = random.choice([bytes, gzip.compress])
    desk.add(packed(body.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))))
    assert [list(row) for row in desk.rows(READ)] == clean


def named(name, encoding, rows=3):
    return written([["user", "poi", "name"], *([name, f"p{row}", name] for row in range(rows))]).encode(
        encoding
    )


@pytest.mark.parametrize(("name", "code"), [("Кафе Пушкин", "cp1251"), ("東京ラーメン", "shift_jis")])
def test_other_encodings_are_detected(desk, name, code):
    desk.add(named(name, code))
    assert desk.column("SELECT DISTINCT user_id FROM checkins") == [name]


def test_an_encoding_that_is_unsure_is_a_question_whose_answer_is_remembered(desk):
    with pytest.raises(UserError, match="--encoding"):
        desk.add(named("пётр", "cp1251"))
    desk.add({"a.csv": named("пётр", "cp1251"), "b.csv": named("Inés", "utf-8")}, encoding="windows-1251")
    desk.append(named("Ян", "cp1251"))
    assert desk.column("SELECT DISTINCT user_id FROM checkins ORDER BY 1") == ["Inés", "Ян", "пётр"]


def test_a_cut_byte_damages_only_its_own_cell(desk):
    summary = desk.add(
        named("Inés", "utf-8") + "Inés,q,Salón\nIn".encode().replace(b"\xb3", b"") + b"\xc3,p0,Sal\xc3\xb3n\n"
    )
    assert desk.rows("SELECT user_id, count(*) FROM checkins GROUP BY 1") == [("Inés", 4)]
    assert desk.rows("SELECT line, reason FROM rejected_rows") == [(6, "garbled characters in the user id")]
    assert "1 POIs have garbled characters" in str(summary)
