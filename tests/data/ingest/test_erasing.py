import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from poi_assets.data import ingest
from poi_assets.data.privacy import PrivacySettings, stored_private_places
from poi_assets.errors import UserError
from poi_assets.store import warehouse

HEADER = "user,poi,time\n"
PLACES = """poi,name,category
cafe,Pizza al Taglio,Cafe
park,Central Park,Park
flat,Flat 4,Home (private)
own,Daheim,Zuhause
couple,Bei uns,Zuhause
block,The Towers,Apartment Building
named,Home of al,Home
"""


def forget(desk, *users):
    warehouse.mark_forgotten(desk.dataset, users)
    return ingest.erase_forgotten(desk.dataset)


def stored_bytes(dataset):
    """Every file of the dataset, with Parquet unpacked."""
    files = [path for path in sorted(dataset.root.rglob("*")) if path.is_file()]
    tables = (pl.read_parquet(path).write_json().encode() for path in files if path.suffix == ".parquet")
    return b"".join([*map(Path.read_bytes, files), *tables])


def private(desk):
    with warehouse.read(desk.dataset) as connection:
        return set(stored_private_places(connection, PrivacySettings())["poi_id"])


def visits(user, poi, days=1):
    return "".join(f"{user},{poi},2012-04-{day + 1:02} 12:00\n" for day in range(days))


def test_a_forgotten_user_is_in_no_stored_byte_and_never_returns(desk):
    user = "quentin-zz"
    files = {
        f"{user}.csv": HEADER + visits("u", "p", 3) + visits(user, "p") * 2 + f"{user},p\n"
        f"{user},flat-of-{user},2012-04-02 12:00\n",
        "friends.csv": f"user,friend\nu,{user}\nu,v\n{user},{user}\n",
    }
    desk.add(files)
    assert user.encode() in stored_bytes(desk.dataset)
    assert ingest.known_users(desk.dataset, ["quentin", user, "v", ""]) == {user, "v"}
    warehouse.mark_forgotten(desk.dataset, [user])
    assert ingest.holds_forgotten(desk.dataset)
    assert {path.name for path in ingest.erase_forgotten(desk.dataset)} == set(files)
    assert not ingest.holds_forgotten(desk.dataset)
    content = desk.content()
    assert [len(rows) for rows in content] == [3, 1, 1]
    assert (warehouse.forgotten(desk.dataset)(user), warehouse.forgotten(desk.dataset)("u")) == (True, False)
    for step in (lambda: forget(desk, user), lambda: desk.append(files), lambda: desk.add(files)):
        assert user.encode() not in stored_bytes(desk.dataset)
        step()
        assert desk.content() == content
    assert user.encode() not in stored_bytes(desk.dataset)
    assert desk.rows(f"FROM rejected_rows WHERE contains(concat(file, text), '{user}')") == []


def test_an_erasure_takes_the_users_own_homes_and_no_other_place_and_no_catalogue_brings_them_back(desk):
    rows = [visits("al", poi) for poi in ("cafe", "flat", "block")]
    rows += [visits("al", "own", 5), visits("al", "couple", 5), visits("bo", "couple"), visits("bo", "block")]
    desk.add({"checkins.csv": HEADER + "".join(rows), "pois.csv": PLACES})
    forget(desk, "al")
    for _ in range(2):
        assert desk.column("SELECT poi_id FROM pois ORDER BY 1") == ["block", "cafe", "couple", "park"]
        assert private(desk) == {"block", "couple"}
        desk.append({"pois.csv": PLACES})


def test_several_users_go_at_once_and_only_their_own_rejected_rows_lose_their_text(desk):
    good = "".join(visits(user, "p", 3) for user in ("al", "bo", "sally"))
    desk.add(HEADER + good + "al,p\nsally,p\nghost,p\n")
    forget(desk, "al", "bo", "ghost")
    assert desk.column("SELECT DISTINCT user_id FROM checkins") == ["sally"]
    assert desk.column("SELECT text FROM rejected_rows ORDER BY line") == [None, "sally,p", None]


@pytest.mark.parametrize(
    "text", ["", "{}", "[]", "null", '{"salt": 1, "digests": []}', '{"salt": "", "digests": "ab"}']
)
def test_a_damaged_list_of_erased_users_is_never_taken_for_an_empty_one(desk, text):
    desk.add(HEADER + visits("u", "p"))
    (desk.dataset.root / "forgotten.json").write_text(text)
    with pytest.raises(UserError, match=r"forgotten\.json, the list of erased users, is damaged"):
        warehouse.forgotten(desk.dataset)


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(("column", "value"), [("category", "Home (private)"), ("private", "yes")])
def test_a_newer_check_in_makes_a_place_private_and_a_poi_table_makes_it_public_again(
    desk, listed, column, value
):
    table = {"pois.csv": "poi,category,private\np,Cafe,no\n"}
    first = {"checkins.csv": "user,poi,time,category,private\nu,p,2012-04-01 12:00,Cafe,no\n"}
    desk.add(first | table if listed else first)
    assert private(desk) == set()
    desk.append(f"user,poi,time,{column}\nu,p,2012-04-02 12:00,{value}\n")
    assert private(desk) == {"p"}
    desk.append(table)
    assert private(desk) == set()


@pytest.mark.parametrize(
    "cell", ['"Cafe, Home (private)"', '"Cafe, Residence>Flat"', "Residence>Loft", "Housing Development"]
)
def test_a_residential_label_counts_wherever_it_stands(desk, cell):
    rows = "".join(visits(user, "p") for user in "abcd")
    desk.add({"checkins.csv": HEADER + rows, "pois.csv": f"poi,categories\np,{cell}\n"})
    assert private(desk) == {"p"}


def test_of_weeplaces_mixed_top_level_only_the_homes_are_private(desk):
    kinds = {"home": "Home / Work / Other:Home", "gym": "Home / Work / Other:Gym / Fitness"}
    rows = (f"u,{poi},2010-10-22T23:44:29,40.7,-74.0,New York,{kind}\n" for poi, kind in kinds.items())
    desk.add("userid,placeid,datetime,lat,lon,city,category\n" + "".join(rows))
    assert private(desk) == {"home"}


def test_an_erasure_reaches_the_copies_in_every_import_and_no_undo_reverses_it(desk):
    rows = "user,poi,time,text\nquentin-zz,p,2012-04-01 12:00,zesty words\nu,p,2012-04-01 12:00,\n"
    desk.add(rows)
    desk.append(rows.replace("zesty", "zippy"))
    desk.append(rows)
    with warehouse.read(desk.dataset):  # a reader keeps the undone import's files from being deleted
        ingest.undo(desk.dataset, 3)
    forget(desk, "quentin-zz")
    ingest.undo(desk.dataset, 1)
    assert desk.rows("SELECT user_id, import_id FROM checkins") == [("u", 2)]
    assert not any(word in stored_bytes(desk.dataset) for word in (b"quentin", b"zesty", b"zippy"))


def test_a_retention_limit_goes_by_local_days_and_no_file_or_undo_reverses_it(desk):
    export = """user,poi,time,lat,lon,text
old,gone,2012-03-01T12:00:00Z,40.7,-74.0,stale
late,york,2012-04-01T02:00:00Z,40.7,-74.0,stale
early,tokyo,2012-03-31T16:00:00Z,35.7,139.7,
new,york,2012-05-01T12:00:00Z,40.7,-74.0,
stale,york
"""
    desk.add(export)
    desk.append(export)
    ingest.limit_retention(desk.dataset, date(2012, 4, 1))
    ingest.limit_retention(desk.dataset, date(2011, 1, 1))
    assert ingest.holds_forgotten(desk.dataset)
    ingest.erase_forgotten(desk.dataset)
    for step in (lambda: ingest.undo(desk.dataset, 1), lambda: desk.append(export), lambda: desk.add(export)):
        outcome = step()
        assert desk.column("SELECT user_id FROM checkins ORDER BY seq") == ["early", "new"]
        assert desk.column("SELECT poi_id FROM pois ORDER BY 1") == ["tokyo", "york"]
        assert b"stale" not in stored_bytes(desk.dataset) and not ingest.holds_forgotten(desk.dataset)
    assert outcome.files[0].set_aside == {"before the retention limit": 2, "too few fields": 1}


def test_a_home_does_not_turn_public_as_its_visits_expire(desk):
    desk.add({"checkins.csv": HEADER + visits("al", "own", 6) + visits("al", "cafe", 6), "pois.csv": PLACES})
    ingest.limit_retention(desk.dataset, date(2012, 4, 5))
    ingest.erase_forgotten(desk.dataset)
    assert {"own", "cafe"} & private(desk) == {"own"}


def test_a_retention_limit_that_cannot_be_meant_is_refused(desk):
    desk.add("user,poi\nu,p\n")
    with pytest.raises(UserError, match="have no times"):
        ingest.limit_retention(desk.dataset, date(2012, 4, 1))
    with pytest.raises(UserError, match="in the future"):
        ingest.limit_retention(desk.dataset, date(2999, 1, 1))
    assert warehouse.forgotten(desk.dataset).before is None


def test_an_export_holds_all_of_one_user_and_nothing_of_another(desk, poi, tmp_path):
    first = "user,poi,time,rating,text\nal,p,2012-04-01 12:00,5,Très bon\n"
    first += "bo,q,2012-04-01 12:00,4,Mine\nal,p\nbo,al\n"
    desk.add({"a.csv": first, "friends.csv": "user,friend\nal,cy\nbo,di\n"})
    desk.append("user,poi,time,rating\nal,p,2012-04-01 12:00,1\n")
    assert poi("export-user", "d", "--user", "al", tmp_path / "al.json").code == 0
    text = (tmp_path / "al.json").read_text(encoding="utf-8")
    held = json.loads(text)
    assert [(one["poi_id"], one["event"], one["text"]) for one in held["checkins"]] == [
        ("p", "dislike", "Très bon")
    ]
    assert [(one["import_id"], one["rating"]) for one in held["imported_rows"]] == [(1, 5), (2, 1)]
    assert (held["friends"], [one["text"] for one in held["rejected_rows"]]) == (["cy"], ["al,p", None])
    assert "Mine" not in text and '"bo' not in text
    assert (tmp_path / "al.json").stat().st_mode & 0o077 == 0
    outcome = poi("export-user", "d", "--user", "nobody", tmp_path / "nobody.json")
    assert outcome.code == 2 and not (tmp_path / "nobody.json").exists()
