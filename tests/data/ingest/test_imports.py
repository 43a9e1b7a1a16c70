"""A dataset is what its imports add up to."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from poi_assets.data import ingest
from poi_assets.errors import UserError
from poi_assets.store import warehouse
from poi_assets.store.home import Home
from tests.data.ingest.conftest import Desk

NOON = "2012-04-13 12:00:00"


def test_a_row_sent_again_corrects_the_stored_one_until_that_is_undone(desk, poi):
    desk.add(f"user,poi,time,rating,text\nu,p,{NOON},1,Cold\nv,p,{NOON},5,Fine\n")
    before = desk.content(), warehouse.facts(desk.dataset)
    summary = desk.append(f"user,poi,time,rating\nu,p,{NOON},4\nv,p,{NOON},\nw,p,{NOON},3\n")
    [file] = summary.files
    assert (file.kept, file.corrected, file.set_aside) == (1, 1, {"already in the dataset": 1})
    assert desk.rows("SELECT user_id, event, rating, text, import_id FROM checkins ORDER BY seq") == [
        ("u", "visit", 4, "Cold", 2),
        ("v", "visit", 5, "Fine", 1),
        ("w", "visit", 3, None, 2),
    ]
    listed = poi("sql", "d", "SELECT import_id, kept, corrected, set_aside FROM imports").out
    assert listed.split() == ["import_id,kept,corrected,set_aside", "1,2,0,0", "2,1,1,1"]
    assert "export1" in poi("imports", "d").out
    assert poi("imports", "d", "--undo", 2).code == 0
    assert (desk.content(), warehouse.facts(desk.dataset)) == before
    outcome = poi("imports", "d", "--undo", 2)
    assert outcome.code == 2 and "no import 2" in outcome.err
    assert desk.append(f"user,poi,time\nx,p,{NOON}\n").import_id == 3


def test_newer_check_ins_describe_a_place_but_override_a_poi_table_only_to_hide_it(desk):
    def wide(day, *cells):
        return f"user,poi,time,lon,name,category,lat,closed\nu,p,2012-04-{day} 12:00,-74,{','.join(cells)}\n"

    query = "SELECT name, category, lat, closed FROM pois"
    desk.add(wide(11, "Old", "Cafe", "40.7", ""))
    desk.append(wide(12, "", "Bar", "40.8", ""))
    assert desk.rows(query) == [("Old", "Bar", 40.8, False)]
    assert warehouse.facts(desk.dataset).extent == (40.8, -74, 40.8, -74)
    desk.append({"pois.csv": "poi,name,closed\np,Listed,no\n"})
    desk.append(wide(13, "New", "Pub", "40.9", "yes"))
    assert desk.rows(query) == [("Listed", "Pub", 40.9, True)]
    ingest.undo(desk.dataset, 3)
    assert desk.rows(query) == [("New", "Pub", 40.9, True)]


def test_an_append_leaves_every_stored_file_alone_and_an_undo_every_other_import(desk):
    desk.add(f"user,poi,time\nu,p,{NOON}\n")
    first = desk.files()
    desk.append(f"user,poi,time\nu,p,{NOON}\nv,p,{NOON}\n")
    second = desk.files()
    assert {path.name for path in first if first[path] != second[path]} == {"warehouse.json", "inputs.json"}
    ingest.undo(desk.dataset, 1)
    kept = {path: data for path, data in second.items() if path not in first and "imports" in path.parts[-3]}
    assert {path: data for path, data in desk.files().items() if "imports" in path.parts[-3]} == kept
    assert desk.column("SELECT user_id FROM checkins ORDER BY seq") == ["u", "v"]


def test_an_undone_import_takes_its_choices_with_it_and_the_last_may_go_too(desk):
    desk.add("user,poi,time\nu,p,1334343900\n")
    desk.append(f"user,poi,time\nv,p,{NOON}\n", columns=["user=poi", "poi=user"], naive_times="utc")
    ingest.undo(desk.dataset, 2)
    assert ingest.undo(desk.dataset, 1).checkins == 0
    assert desk.content() == [[], [], []] and ingest.known_users(desk.dataset, ["u"]) == set()
    desk.append(f"user,poi,time\nv,p,{NOON}\n")
    assert desk.visits() == [("v", "p", NOON)]


def test_a_reader_keeps_its_version_while_the_dataset_is_replaced(desk):
    desk.add(f"user,poi,time\nu,p,{NOON}\n")
    with warehouse.read(desk.dataset) as connection:
        desk.add(f"user,poi,time\nv,q,{NOON}\nw,q,{NOON}\n")
        assert connection.execute("SELECT user_id FROM checkins JOIN pois USING (poi_id)").fetchall() == [
            ("u",)
        ]
        assert warehouse.facts_of(connection).checkins == 1
    desk.append(f"user,poi,time\nx,q,{NOON}\n")
    assert len(list(desk.dataset.root.glob("imports/*"))) == 2


def test_damaged_files_are_named_and_those_that_are_derived_can_be_rebuilt(desk, poi):
    desk.add(f"user,poi,time\nu,p,{NOON}\n")
    content = desk.content()
    [derived] = desk.dataset.root.glob("changes/*/checkins.parquet")
    derived.write_bytes(derived.read_bytes().replace(b"u", b"v", 1))
    with pytest.raises(UserError, match=r"checkins\.parquet is damaged.*--rebuild"):
        desk.content()
    assert poi("imports", "d", "--rebuild").code == 0
    assert desk.content() == content
    next(desk.dataset.root.glob("imports/*/checkins.parquet")).unlink()
    with pytest.raises(UserError, match=r"checkins\.parquet is damaged.*backup"):
        warehouse.facts(desk.dataset)


def test_a_home_with_wildcards_and_quotes_in_its_path_works(tmp_path):
    desk = Desk(Home(tmp_path / "it's [a]*=b"), tmp_path)
    desk.add(f"user,poi,time\r\nu,p,{NOON}\r\n")
    assert desk.visits() == [("u", "p", NOON)]


def table(header, *cells):
    rows = st.lists(st.tuples(*map(st.sampled_from, cells)), min_size=1, max_size=5)
    return rows.map(lambda rows: "".join(",".join(row) + "\n" for row in [header.split(), *rows]))


USERS, PLACES, POSITIONS = "uv", "pq", ["40.7,-74.0", "35.7,139.7", ","]
TIMES = [NOON, "2012-04-13T16:00:00Z", "2012-04-20 09:00:00"]  # in New York, the first two are one
EXPORTS = st.one_of(
    table("user poi time", USERS, PLACES, TIMES),
    table("user poi time rating event", USERS, PLACES, TIMES, ["", "2", "4"], ["", "save"]),
    table(
        "user poi time lat lon category private",
        USERS,
        PLACES,
        TIMES,
        POSITIONS,
        ["Bar", "Home", ""],
        ["", "yes", "no"],
    ),
    table("poi lat lon category closed", "pqr", POSITIONS, ["Gym", "Bar", ""], ["", "yes", "no"]),
    table("category category_path", ["Bar", "Gym"], ["A>B", "C>D"]),
    table("user friend", USERS, "xy"),
)
RECOUNTED = """SELECT count(*), count(DISTINCT user_id), coalesce(max(seq) + 1, 0), count(DISTINCT seq),
    min(coalesce(local_time, utc_time)), max(coalesce(local_time, utc_time)),
    (SELECT [count(*), count(DISTINCT poi_id), min(lat), max(lon)] FROM pois) FROM checkins"""


def check_undos(folder, exports, random):
    """Append the exports, undoing an import now and then, and compare with appending those that remain."""
    (folder / "a").mkdir(), (folder / "b").mkdir()
    desk, fresh = (Desk(Home(folder / name / "home"), folder / name) for name in "ab")
    first = f"user,poi,time\nw,p,{NOON}\n"
    desk.add(first)
    remaining = {}
    for number, export in enumerate(exports, 1):
        remaining[desk.append(export).import_id] = export
        if random.random() < 0.25 or number == len(exports):
            del remaining[undone := random.choice(list(remaining))]
            ingest.undo(desk.dataset, undone)
    for export in (first, *remaining.values()):
        fresh.append(export)
    facts, expected = warehouse.facts(desk.dataset), warehouse.facts(fresh.dataset)
    assert desk.content() == fresh.content()
    assert desk.rows("FROM rejected_rows ORDER BY ALL") == fresh.rows("FROM rejected_rows ORDER BY ALL")
    assert replace(facts, imports=()) == replace(expected, imports=())
    box = [facts.extent.south, facts.extent.east] if facts.extent else [None, None]
    counts = facts.checkins, facts.users, facts.checkins, facts.checkins
    assert desk.rows(RECOUNTED) == [
        (*counts, facts.first_time, facts.last_time, [facts.pois, facts.pois, *box])
    ]


SEQUENCES = given(st.lists(EXPORTS, min_size=3, max_size=5), st.randoms(use_true_random=False))
PATIENT = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


@settings(PATIENT, max_examples=2)
@SEQUENCES
def test_appends_and_undos_equal_appending_what_remains(tmp_path_factory, exports, random):
    check_undos(tmp_path_factory.mktemp("undos"), exports, random)


@pytest.mark.slow
@settings(PATIENT, max_examples=40)
@SEQUENCES
def test_many_more_sequences_of_appends_and_undos(tmp_path_factory, exports, random):
    check_undos(tmp_path_factory.mktemp("undos"), exports, random)
