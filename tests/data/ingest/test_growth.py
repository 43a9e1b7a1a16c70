import json
import resource
import subprocess
import sys

import pytest

from poi_assets.errors import UserError
from poi_assets.store import warehouse


def days(*numbers):
    return "user,poi,time,lat,lon\n" + "".join(f"u,p,2012-04-{day:02} 12:00,40.7,-74\n" for day in numbers)


def test_overlapping_appends_give_what_one_file_would(desk):
    whole = desk.add(days(1, 2, 3, 4)).facts.fingerprint
    content = desk.content()
    assert desk.add(days(1, 2, 3)).facts.fingerprint != whole
    summary = desk.append(days(2, 4) + "u,p,2012-04-03T16:00:00Z,40.7,-74\n")
    assert summary.files[0].set_aside == {"already in the dataset": 2}
    facts = warehouse.facts(desk.dataset)
    assert (desk.content(), facts.fingerprint, facts) == (content, whole, summary.facts)
    assert [(entry.kept, entry.first_time.day) for entry in facts.imports] == [(3, 1), (1, 4)]


@pytest.mark.parametrize("export", [days(1, 2, 2, 3) + "u,p\n", "user,poi\nu,p\nu,p\n"])
def test_the_same_file_again_changes_nothing(desk, export):
    facts, content = desk.add(export).facts, desk.content()
    summary = desk.append({"copy.csv": export.replace("\n", "\r\n")})
    assert (summary.changed, summary.facts, desk.content()) == (False, facts, content)


def test_a_poi_table_alone_updates_the_catalogue_and_an_old_export_does_not_undo_it(desk):
    first = "user,poi,time,name,lat,lon,category,tags\nu,p,2012-04-01 12:00,Old,40.7,-74,Food>Bar,cosy\n"
    desk.add(first)
    desk.append({"p.csv": "poi,name,lat,lon,category,closed,private\np,New,40.8,-74,Gym,yes,true\n"})
    assert not desk.append(first).changed
    query = "SELECT name, lat, category, category_path, tags, closed, private FROM pois"
    assert desk.rows(query) == [("New", 40.8, "Gym", None, ["cosy"], True, True)]
    desk.append({"p.csv": "poi,closed\np,no\n"})
    assert desk.rows(query) == [("New", 40.8, "Gym", None, ["cosy"], False, True)]


def test_a_refused_append_changes_nothing(desk):
    desk.add(days(1))
    before = desk.files()
    with pytest.raises(UserError, match="have none"):
        desk.append("user,poi\nu,p\n")
    with pytest.raises(UserError, match="cannot be read"):
        desk.append({"a.csv": days(2), "b.csv": "user,poi,time\nu,p,x\n"})
    assert desk.files() == before


def test_a_newer_or_damaged_warehouse_is_refused_and_can_be_replaced(desk):
    desk.add(days(1))
    desk.dataset.warehouse.write_text(
        json.dumps(json.loads(desk.dataset.warehouse.read_text()) | {"format": 3})
    )
    with pytest.raises(UserError, match="newer poi-assets"):
        desk.append(days(2))
    desk.dataset.warehouse.write_bytes(b"damaged")
    with pytest.raises(UserError, match="--replace"):
        warehouse.facts(desk.dataset)
    assert desk.add(days(2)).facts.checkins == 1


def appending(desk):
    rows = "".join(f"u{n},p{n},{1334000000 + n}\n" for n in range(200_000))
    folder = desk.write("user,poi,time\n" + rows)
    return [sys.executable, "-c", "from poi_assets.cli import main; main()", "add", "d", folder, "--append"]


@pytest.mark.slow
def test_a_full_disk_leaves_the_dataset_as_it_was(desk):
    desk.add(days(1))
    before = desk.files()
    ended = subprocess.run(
        appending(desk),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert "is as it was" in ended.stderr
    assert desk.files() == before
