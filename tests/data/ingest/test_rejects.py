import gzip

import pytest

from poi_assets.data.ingest.formats import packing
from poi_assets.errors import UserError

GOOD = "".join(f"u{number},p,2012-04-13 12:00:00\n" for number in range(20))


def test_each_row_is_kept_or_set_aside_with_its_line_and_reason(desk):
    bad = {
        "u,p": "too few fields",
        "u,p,2012-04-13 12:00:00,more": "too many fields",
        'u,"p,2012-04-13 12:00:00': "unclosed quote",
        ",p,2012-04-13 12:00:00": "no user",
        "u,,2012-04-13 12:00:00": "no POI",
        "u,p,": "no time",
        "u,p,2012-02-30 12:00:00": "unreadable time",
        "u,p,1970-01-01 00:00:00": "unreadable time",
        "user,poi,time": "repeats the header",
        "u3,p,2012-04-13 12:00:00": "repeats an earlier row",
        "u,p,2012-04-13 12:00": "cut off",
    }
    [file] = desk.add("Title\nuser,poi,time\n" + GOOD + "\n" + "\n".join(bad)).files
    expected = [("checkins.csv", line, reason, row) for line, (row, reason) in enumerate(bad.items(), 24)]
    assert desk.rows("FROM rejected_rows") == expected
    assert (file.rows, file.kept, len(desk.visits())) == (31, 20, 20)


def test_an_unclosed_quote_swallows_no_other_row(desk):
    desk.add('user,poi,name\nu,a,"Cut\nu,b,Whole\nu,c,"Also, whole"\nu,d,12" pizza\nu,e,"Cut\n')
    assert desk.column("SELECT name FROM pois") == ["Whole", "Also, whole", '12" pizza']
    assert desk.column("SELECT line FROM rejected_rows") == [2, 6]


def test_a_broken_json_line_is_set_aside(desk):
    desk.add(
        {"a.jsonl": '{"user": 1, "poi": 2}\n\n{"user": 12345678901234567890, "poi": 2}\n{"user": 1, "po'}
    )
    assert [user for user, *_ in desk.visits()] == ["1", "12345678901234567890"]
    assert desk.rows("SELECT line, reason FROM rejected_rows") == [(4, "not valid JSON")]


def test_without_times_a_repeated_row_is_another_visit(desk):
    assert desk.add("user,poi\nu,p\nu,p\n").facts.checkins == 2


def test_a_file_that_is_largely_unreadable_is_refused_with_the_cause(desk):
    with pytest.raises(UserError, match=r"11 of 31 rows.*“unreadable time”, as on line 22 \(soon\)"):
        desk.add("user,poi,time\n" + GOOD + "u,p,soon\n" * 11)


def test_a_place_with_bad_coordinates_keeps_its_check_ins(desk):
    positions = ["40.7,-74", "40.7° N,74° W", "0,0", ",", "400,-74", "n/a,-74", "nan,inf"]
    summary = desk.add("user,poi,lat,lon\n" + "".join(f"u,{n},{at}\n" for n, at in enumerate(positions)))
    assert desk.rows("SELECT lat, lon FROM pois") == [(40.7, -74)] * 2 + [(None, None)] * 5
    assert summary.facts.checkins == 7
    assert summary.warnings[0].startswith("5 POIs have missing")


@pytest.mark.parametrize("position", ["-73.99,40.75", "139.76,35.68", "2.35,48.86"])
def test_swapped_coordinates_are_refused_with_the_way_out(desk, position):
    export = f"user,poi,lat,lon\nu,p,{position}\n"
    with pytest.raises(UserError, match=r"look swapped.*--column lat=lon --column lon=lat"):
        desk.add(export)
    desk.add(export, columns=["lat=lon", "lon=lat"])
    assert desk.rows("SELECT lon, lat FROM pois") == [tuple(map(float, position.split(",")))]


def test_each_field_of_a_place_goes_to_its_commonest_value_and_a_poi_table_beats_check_ins(desk):
    rows = ["p,40.1,Bar,A", "p,40.2,Pub,B", "p,40.2,Bar,C", "p,,,", "q,40.3,Gym,D", "q,40.31,Spa,D"]
    summary = desk.add(
        {
            "a.csv": "user,lon,poi,lat,category,name\n" + "".join(f"u,-74,{row}\n" for row in rows),
            "b.csv": "poi,name\nq,Listed\n",
        }
    )
    assert desk.rows("SELECT lat, category, name FROM pois") == [(40.2, "Bar", "A"), (40.3, "Gym", "Listed")]
    assert "1 POI ids have three or more names" in summary.warnings[0]


def test_files_past_a_limit_or_cut_off_are_refused(desk, monkeypatch):
    with pytest.raises(UserError, match="line longer than 4 MiB"):
        desk.add("user,poi\nu," + "p" * (5 << 20))
    with pytest.raises(UserError, match="cut-off or damaged gzip"):
        desk.add(gzip.compress(("user,poi,time\n" + GOOD).encode())[:-20])
    monkeypatch.setattr(packing, "ANY_PACKING_BYTES", 1 << 16)
    with pytest.raises(UserError, match="300 times its size"):
        desk.add(gzip.compress(b"user,poi\n" + b"u,p\n" * 10**6))


def test_a_poi_table_may_leave_out_empty_cells_but_its_totals_are_no_place(desk):
    places = "poi,lat,lon,name,tags\np,40.7,-74,Bar\nq,40.8,-74\nTotal,81.5,-148\n"
    desk.add({"checkins.csv": "user,poi\nu,p\n", "places.csv": places})
    assert desk.rows("SELECT poi_id, name FROM pois") == [("p", "Bar"), ("q", None)]
    assert desk.column("SELECT reason FROM rejected_rows") == ["a row of totals"]


def test_lines_are_right_in_files_without_an_empty_one_too(desk):
    rows = 'u,p\n"u",p,2098-05-16 12:00:00\nu,p,2012-04-13 12:00:00,,x\n'
    rows += "u3,p,2012-04-13 12:00:00\nu,p,2012-04-13 12:0"
    desk.add(
        {
            "a.csv": "Title\nuser,poi,time\n" + GOOD + rows,
            "b.csv": "user,poi,time\n" + GOOD.replace("u", "v") + ",,\n,p,\n",
        }
    )
    assert desk.rows("FROM rejected_rows") == [
        ("a.csv", 23, "too few fields", "u,p"),
        ("a.csv", 24, "in the future", "u,p,2098-05-16 12:00:00"),
        ("a.csv", 25, "too many fields", "u,p,2012-04-13 12:00:00,,x"),
        ("a.csv", 26, "repeats an earlier row", "u3,p,2012-04-13 12:00:00"),
        ("a.csv", 27, "cut off", "u,p,2012-04-13 12:0"),
        ("b.csv", 23, "no user", ",p,"),
    ]


def test_the_limit_on_title_rows_is_exact(desk):
    assert desk.add("A title\n" * 50 + "user,poi\nu,p\n").added == 1
    with pytest.raises(UserError, match="more than 50 title rows"):
        desk.add("A title\n" * 51 + "user,poi\nu,p\n")


def test_the_limit_on_a_line_is_exact_for_a_very_wide_header_too(desk):
    header = "".join(f"{'x' * 2000}{number}," for number in range(2000)) + "user,poi"
    longest = "x" * ((4 << 20) - len(header)) + header
    assert desk.add(f"{longest}\n{',' * 2000}u,p\n").added == 1
    with pytest.raises(UserError, match="line longer than 4 MiB"):
        desk.add(f"x{longest}\n{',' * 2000}u,p\n")
