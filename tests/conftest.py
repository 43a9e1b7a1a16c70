import contextlib
import io
from pathlib import Path
from typing import NamedTuple

import pytest

from poi_assets.cli import main
from poi_assets.data.synthetic import generate
from poi_assets.store.home import Home
from tests.frames import split_of
from tests.pipeline_tools import LIGHT, copy_home, write_experiment

SHARED = Path(__file__).parents[2] / "shared" / "data"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run_poi(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return Outcome(ended.value.code or 0, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def poi():
    """Runs the command in this process, on $POI_HOME, and gives its code, out and err."""
    return run_poi


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(tmp_path_factory.mktemp("unused")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED.is_dir():
        pytest.skip("the real check-in data is not at ../shared/data")
    return SHARED


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder."""
    monkeypatch.setenv("POI_HOME", str(tmp_path / "home"))
    return Home.locate()


@pytest.fixture(scope="session")
def town():
    """The frames of a small synthetic city."""
    return generate(users=300, pois=400, checkins=15_000, seed=1)


@pytest.fixture(scope="session")
def city(town):
    """The town's standard.train split."""
    return split_of(town.checkins, town.pois, town.friendships)


@pytest.fixture(scope="session")
def trained(town, tmp_path_factory):
    """The town as the dataset `town`, with the default experiment run. Copy the home before changing it."""
    root = tmp_path_factory.mktemp("trained")
    town.write(root / "files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(root / "home"))
        for command in (("add", "town", root / "files"), ("run", "town")):
            outcome = run_poi(*command)
            assert outcome.code == 0, outcome.err
        return Home.locate().dataset("town")


@pytest.fixture(scope="session")
def _light(town, poi, tmp_path_factory):
    root = tmp_path_factory.mktemp("light")
    town.write(root / "files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(root / "home"))
        write_experiment(Home.locate(), "default", LIGHT)
        for command in (("add", "town", root / "files"), ("run", "town")):
            outcome = poi(*command)
            assert outcome.code == 0, outcome.err
        return Home.locate().dataset("town")


@pytest.fixture
def light(_light, home):
    """The town in a home of its own, which serves the two counting models."""
    return copy_home(_light, home)


@pytest.fixture
def full(trained, home):
    """The town in a home of its own, with the whole default experiment run."""
    return copy_home(trained, home)


@pytest.fixture
def another_day(town, tmp_path):
    """Writes a file of check-ins that the town does not have yet."""

    def write(day, folder=tmp_path):
        rows = town.checkins.head(60).with_columns(
            town.checkins["local_time"].tail(60).dt.offset_by(f"{day}d")
        )
        folder.mkdir(parents=True, exist_ok=True)
        rows.write_csv(folder / f"day{day}.csv")
        return folder / f"day{day}.csv"

    return write
