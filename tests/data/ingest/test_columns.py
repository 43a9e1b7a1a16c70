import pytest

from poi_assets.data import ingest
from poi_assets.errors import UserError

NOON = "2012-04-13 12:00:00"


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("user_id,customer_id,poi\n1,2,p\n", [], "user_id and customer_id could each be the user"),
        (f"user,poi,created_at,timestamp\n1,p,{NOON},{NOON}\n", [], "could each be the time"),
        (f"who,poi,time\n1,p,{NOON}\n", [], r"no column for the user\. It has: who, poi, time"),
        (f"user,poi,stamp\n1,p,{NOON}\n", [], "stamp seems to hold times"),
        ("user,poi,lat\n1,p,40.7\n", [], "no column for the lon"),
        ("user,poi\n1,p\n", ["time=when"], "no table has that column"),
        ("user,poi\n1,p\n", ["colour=poi"], "The roles are"),
        ("user,poi\n", [], "no check-ins in checkins.csv"),
        ("", [], "is empty"),
        (b"PK\x03\x04", [], "workbook or an archive"),
        (b"PAR1 cut off", [], "damaged or cut off"),
        ('[{"user": 1, "poi": 2}, {"us', [], "damaged or cut off"),
        ("[]", [], "holds no records"),
        ("1\t2\n3\t4\n", [], "--column"),
    ],
)
def test_what_is_unclear_is_a_question_and_leaves_nothing_behind(desk, text, columns, message):
    folder = desk.write({"checkins.csv" if "\t" not in str(text) else "x.txt": text})
    for path in (folder, *folder.iterdir()):
        with pytest.raises(UserError, match=message):
            ingest.add(desk.dataset, [path], columns=columns)
    assert not desk.dataset.root.exists()


def test_columns_are_chosen_by_name_position_or_not_at_all_and_remembered_by_name(desk):
    summary = desk.add(
        f"who,where,stamp,name\nann,p1,{NOON},Ann\n", columns=["user=WHO", "poi=2", "time=3", "name=none"]
    )
    desk.append(f"name,stamp,where,who\nBob,{NOON},p2,bob\n")
    assert desk.visits() == [("ann", "p1", NOON), ("bob", "p2", NOON)]
    assert desk.column("SELECT count(name) FROM pois") == [0]
    assert "user = who, poi = where, time = stamp\n  columns not used: name" in str(summary)


def test_files_without_headers_take_positions(desk):
    folder = desk.write({"a.txt": f"{NOON}|p1|u1\n", "b.txt": "p1,40.7,-74.0,Bar\n", "c.txt": "u1,u2\n"})
    files = {"checkins": folder / "a.txt", "pois": folder / "b.txt", "friends": folder / "c.txt"}
    ingest.add(desk.dataset, **files, columns=["time=1", "poi=2", "user=3", "lat=2", "lon=3", "name=4"])
    desk.append({"d.txt": f"{NOON}|p1|u2\n"})
    assert desk.visits() == [("u1", "p1", NOON), ("u2", "p1", NOON)]
    assert desk.rows("SELECT name, lat, lon FROM pois") == [("Bar", 40.7, -74.0)]
    assert desk.rows("FROM friendships") == [("u1", "u2")]


def test_separate_tables_are_told_apart_and_other_files_are_listed(desk):
    summary = desk.add(
        {
            "a.csv": "id,user_id,venue_id,count,split\n1,u,p,3,Train\n2,u,q,1,val\n",
            "b.csv": 'id,name,categories,tags,is_open\np,One,"Food > Bar, Pub",cosy;Pub,0\nr,Two,17,,1\n',
            "c.csv": "user_id,friend_id\nv,u\nu,v\n",
            "users.csv": "id,name,lat,lon\nu,Ann,40.1,-74.2\n",
            "README.md": "Our export, with user, poi and time",
        }
    )
    assert desk.rows("SELECT poi_id, visits, part FROM checkins") == [
        ("p", 3, "train"),
        ("q", 1, "validation"),
    ]
    assert desk.rows("SELECT poi_id, category, category_path, tags, closed FROM pois") == [
        ("p", "Bar", "Food>Bar", ["cosy", "Pub"], True),
        ("q", None, None, [], False),
        ("r", "17", None, ["category17"], False),
    ]
    assert desk.rows("FROM friendships") == [("u", "v")]
    assert sorted(summary.unused_files) == ["README.md", "users.csv"]
    assert summary.facts.parts == ("train", "validation")


def test_files_named_train_and_test_are_a_split_but_a_lone_test_file_is_not(desk):
    assert desk.add({"test.csv": "user,poi\nu,p\n"}).facts.parts == ()
    desk.add({"test.csv": "user,poi\nu,p\n", "train.csv": "user,poi\nu,q\n"})
    assert desk.rows("SELECT poi_id, part FROM checkins ORDER BY 1") == [("p", "test"), ("q", "train")]


def test_the_command_prints_a_summary_and_refuses_mistakes(desk, poi):
    folder = desk.write(f"user,poi,time\nu,p,{NOON}\n")
    assert "1 check-ins, 1 users, 1 POIs" in poi("add", "d", folder).out
    assert "unchanged" in poi("add", "d", folder, "--append").out
    for arguments, message in [
        (["d", folder], "--replace"),
        (["d", folder, "--append", "--replace"], "not both"),
        (["e", folder, "--append"], "No dataset is named 'e'"),
        (["../e", folder], "cannot name a dataset"),
        (["e", folder / "gone"], "no file or folder"),
        (["e"], "Give the files"),
    ]:
        outcome = poi("add", *arguments)
        assert (outcome.code, outcome.out) == (2, "")
        assert message in outcome.err


def test_a_users_own_name_and_a_places_total_are_not_taken_for_fields_of_the_check_in(desk):
    rows = [("1", "Ann", "p"), ("1", "Ann", "q"), ("2", "Bob", "p")]
    text = "user,name,poi,time,checkins\n" + "".join(f"{','.join(row)},{NOON},950\n" for row in rows)
    assert desk.add(text).files[0].unused_columns == ["name", "checkins"]
    assert desk.rows("SELECT DISTINCT name, visits FROM checkins, pois") == [(None, 1)]


def test_values_that_read_like_headers_do_not_make_a_header(desk):
    text = f"u1,p1,{NOON},Bar,quiet\nu2,p2,{NOON},Restaurant,shop\n"
    assert desk.add(text, columns=["user=1", "poi=2", "time=3"]).added == 2


@pytest.mark.parametrize("header", ["who,poi,time\n", ""])
def test_one_file_of_a_series_is_not_passed_over_for_its_header(desk, header):
    with pytest.raises(UserError, match=r"day2\.csv looks like day1\.csv"):
        desk.add({"day1.csv": f"user,poi,time\nu,p,{NOON}\n", "day2.csv": f"{header}v,p,{NOON}\n"})
