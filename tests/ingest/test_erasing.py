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
    return b"".join(path.read_bytes() for path in sorted(dataset.root.rglob("*")) if path.is_file())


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
