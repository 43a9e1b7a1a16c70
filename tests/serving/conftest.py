import shutil

import pytest

from poi_assets import Recommender
from poi_assets.store.home import Home
from tests.serving.helpers import fit_and_publish, write_files


@pytest.fixture(scope="session")
def cities(poi, tmp_path_factory):
    """The dataset `cities`, published. Tests that change it take `own_cities`."""
    root = tmp_path_factory.mktemp("cities")
    write_files(root / "files")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(root / "home"))
        added = poi("add", "cities", root / "files")
        assert added.code == 0, added.err
        dataset = Home.locate().dataset("cities")
    fit_and_publish(dataset)
    return dataset


@pytest.fixture
def own_cities(cities, home):
    """A copy in $POI_HOME."""
    shutil.copytree(cities.home.root, home.root)
    return home.dataset("cities")


@pytest.fixture(scope="session")
def recommender(cities):
    return Recommender.load("cities", home=cities.home.root)


@pytest.fixture
def update_place(own_cities, poi, tmp_path):
    """Appends a POI table that sets one column of one place."""

    def update(poi_id, column, value):
        (table := tmp_path / "update.csv").write_text(f"poi_id,{column}\n{poi_id},{value}\n")
        added = poi("add", "cities", "--pois", table, "--append")
        assert added.code == 0, added.err

    return update
