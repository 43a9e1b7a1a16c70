import pytest

from poi_assets.store.home import Home
from tests.pipeline_tools import LIGHT, copy_home, write_experiment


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
