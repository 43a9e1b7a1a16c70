"""`kill -9` at seeded points of `add` and `run`."""

import random
import signal
import subprocess
import sys

import dagster as dg
import pytest

from poi_assets.assets.instance import UNFINISHED, open_instance
from poi_assets.pipeline import tracking
from poi_assets.store import artifacts, current
from poi_assets.store.home import Home
from tests.pipeline_tools import write_experiment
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
    share = (stratum + random.Random(f"{killed}{stratum}").random()) / POINTS[killed]
    write_experiment(home, "default", EXPERIMENT)
    dataset = home.slot("town")
    for name, command in commands.items():
        if name == killed:
            assert victim(1 + int(share * counts[name]), command).returncode == -signal.SIGKILL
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
