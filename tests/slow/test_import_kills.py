"""A process that changes a warehouse is killed before each of its steps on the disk in turn."""

import itertools
import shutil
import signal
import subprocess
import sys

import pytest

from poi_assets.data import ingest
from poi_assets.data.events import record
from poi_assets.store import manifest, warehouse
from poi_assets.store.home import Home
from tests.data.ingest.conftest import Desk

pytestmark = pytest.mark.slow

KILLED = """
import itertools, os, signal, sys
from poi_assets.data import ingest
from poi_assets.store.home import Home

dataset, steps = Home.locate().dataset("d"), itertools.count()

def die_in_turn(event, arguments):
    if event in ("os.mkdir", "os.rename", "os.rmdir") and next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die_in_turn)
eval(sys.argv[1])
"""
CHANGES = {
    "append": "ingest.add(dataset, 'export2', mode='append')",
    "replace": "ingest.add(dataset, 'export2', mode='replace')",
    "undo": "ingest.undo(dataset, 1)",
    "events": "ingest.import_events(dataset)",
    "erase": "ingest.erase_forgotten(dataset)",
}


def rows(*users):
    return "user,poi,time,name,category\n" + "".join(
        f"{user},p,2012-04-13 12:00,{users[0]},Cafe\n" for user in users
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_leaves_the_old_dataset_or_the_new_and_the_next_change_clears_up(home, tmp_path, change):
    desk = Desk(home, tmp_path)
    desk.add(rows("a", "b"))
    desk.append(rows("c", "b"))
    desk.write(rows("d", "c"))
    if change == "erase":
        warehouse.mark_forgotten(desk.dataset, ["b"])
    if change == "events":
        record(desk.dataset, [{"user": "e", "poi": "p", "at": "2012-04-14 12:00"}])
    old, seen = desk.content(), []
    shutil.copytree(home.root, tmp_path / "start")
    for step in itertools.count():
        ended = subprocess.run([sys.executable, "-c", KILLED, CHANGES[change], str(step)], cwd=tmp_path)
        seen.append(desk.content())
        if ended.returncode != -signal.SIGKILL:
            break
        folders = {f"{path.parent.name}/{path.name}" for path in desk.dataset.root.glob("[ic]*/*")}
        if change == "erase" and not ingest.holds_forgotten(desk.dataset):
            assert seen[-1] != old and folders == manifest.load(desk.dataset).folders
        ingest.rebuild(desk.dataset)
        assert desk.content() == seen[-1] and not list(desk.dataset.root.glob(".partial-*"))
        assert len(list(desk.dataset.root.glob("[ic]*/*"))) == len(manifest.load(desk.dataset).folders)
        if change == "events":
            ingest.import_events(desk.dataset)
            assert desk.rows("SELECT kept, set_aside FROM imports WHERE import_id > 2") == [(1, 0)]
        shutil.rmtree(home.root)
        shutil.copytree(tmp_path / "start", Home.locate().root)
    assert ended.returncode == 0
    assert [content for content, _ in itertools.groupby(seen)] == [old, seen[-1]] and seen[-2] == seen[-1]
