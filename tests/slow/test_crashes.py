"""`kill -9` at seeded points of `add`, `run`, `forget` and `gc`."""

import random
import shutil
import signal
import subprocess
import sys

import dagster as dg
import pytest

from poi_assets.assets.instance import UNFINISHED, open_instance
from poi_assets.pipeline.mlflow import registry, tracking
from poi_assets.pipeline.upkeep import erasure
from poi_assets.store import artifacts, current, fits, warehouse
from poi_assets.store.home import Home
from tests.pipeline_tools import copy_home, files_holding, write_experiment
from tests.slow.tools import results

pytestmark = pytest.mark.slow

POINTS = {"add": 4, "append": 6, "run": 14}
EXPERIMENT = 'models = ["popularity", "als"]\n[als]\nfactors = 4'

# Kills itself just before its Nth contact with the home folder; with N = 0, prints how many there are.
VICTIM = """
import atexit, os, sys
limit, seen = int(sys.argv.pop(1)), 0
def count(event, arguments):
    global seen
    touching = event in ("open", "os.rename", "os.remove", "os.mkdir", "sqlite3.connect")
    if touching and os.environ["POI_HOME"] in str(arguments[0]):
        seen += 1
        if seen == limit:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
atexit.register(lambda: print(seen))
from poi_assets.cli import main
main()
"""


def victim(limit, command):
    return subprocess.run(
        [sys.executable, "-c", VICTIM, str(limit), *map(str, command)],
        capture_output=True,
        text=True,
        check=False,
    )


def killed_in(stratum, strata, count, command):
    """Whether it was killed, at a seeded point in that share of its contacts."""
    share = (stratum + random.Random(f"{command[0]}{stratum}").random()) / strata
    return victim(1 + int(share * count), command).returncode == -signal.SIGKILL


@pytest.fixture(scope="module")
def commands(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    town.write(folder / "first")
    town.checkins[:-500].write_csv(folder / "first" / "checkins.csv")
    town.checkins[-500:].write_csv(folder / "later.csv")
    return {
        "add": ("add", "town", folder / "first", "--replace"),
        "append": ("add", "town", folder / "later.csv", "--append"),
        "run": ("run", "town"),
    }


@pytest.fixture(scope="module")
def undisturbed(commands, poi, tmp_path_factory):
    """The results, and how many points each command has."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(tmp_path_factory.mktemp("calm")))
        write_experiment(Home.locate(), "default", EXPERIMENT)
        counts = {name: int(victim(0, command).stdout.split()[-1]) for name, command in commands.items()}
        return results(poi), counts


@pytest.mark.parametrize(
    ("killed", "stratum"), [(name, i) for name, points in POINTS.items() for i in range(points)]
)
def test_a_killed_command_is_finished_by_the_next(home, poi, commands, undisturbed, killed, stratum):
    expected, counts = undisturbed
    write_experiment(home, "default", EXPERIMENT)
    dataset = home.slot("town")
    for name, command in commands.items():
        if name == killed:
            assert killed_in(stratum, POINTS[name], counts[name], command)
            finished = current.pointers(dataset)
            assert all(artifacts.intact(dataset.artifacts / pointer.artifact) for pointer in finished)
        outcome = poi(*command)
        assert outcome.code == 0, outcome.err

    assert results(poi) == expected
    assert all(pointer in current.pointers(dataset) for pointer in finished)
    assert not tracking.runs(dataset, "attributes.status = 'RUNNING'")
    with open_instance(home) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    assert poi("gc").code == 0 and not list(dataset.root.rglob(".partial*"))


def contacts(dataset, command, folder):
    """How many points the command has, counted in a copy of the home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(shutil.copytree(dataset.home.root, folder / "rehearsal")))
        return int(victim(0, command).stdout.split()[-1])


@pytest.fixture(scope="module")
def retrained(commands, poi, tmp_path_factory):
    """A dataset with two versions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(tmp_path_factory.mktemp("retrained")))
        write_experiment(Home.locate(), "default", EXPERIMENT)
        assert not any(poi(*commands[name]).code for name in ("add", "run", "append", "run"))
        return Home.locate().dataset("town")


@pytest.fixture(scope="module")
def forgetting(retrained, town, tmp_path_factory):
    command = "forget", "town", "--user", town.checkins["user_id"][0]
    return command, contacts(retrained, command, tmp_path_factory.mktemp("forget"))


@pytest.mark.parametrize("stratum", [0, 1, 2, 4, 8, 11])
def test_a_killed_erasure_is_finished_by_any_later_command(home, poi, retrained, forgetting, stratum):
    dataset, (command, count) = copy_home(retrained, home), forgetting
    assert killed_in(stratum, 12, count, command)
    if warehouse.forgotten(dataset)(user := command[-1]):
        assert poi("recommend", "town", "--user", user).code == 2
        command = ("gc",) if stratum % 2 else ("run", "town")
    assert poi("recommend", "town").code == poi(*command).code == 0
    assert files_holding(home.root, user) == [] and not erasure.pending(dataset)
    assert list(registry.registered(dataset)) == [fits.published(dataset).version]
    assert "nothing to do" in poi("run", "town").err


@pytest.mark.parametrize("stratum", range(3))
def test_a_killed_gc_loses_nothing_in_use(home, poi, retrained, tmp_path, monkeypatch, stratum):
    monkeypatch.setenv("POI_KEEP_VERSIONS", "1")
    dataset = copy_home(retrained, home)
    expected = results(poi)
    assert killed_in(stratum, 3, contacts(dataset, ["gc"], tmp_path), ["gc"])
    assert results(poi) == expected and poi("recommend", "town").code == poi("gc").code == 0
    assert list(registry.registered(dataset)) == ["2"] and "nothing to do" in poi("run", "town").err
