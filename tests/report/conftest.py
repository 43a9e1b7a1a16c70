import shutil

import polars as pl
import pytest

from poi_assets.data.synthetic import generate
from poi_assets.store.home import Home

HOSTILE = r"=1+1 </td><script>alert(1)</script> $\frac{ & 100% 寿司"
SECRET = "hideout"

SMALL = """
models = ["popularity", "als"]
als = { factors = 8, sweeps = 2 }
"""
BOTH_PAPERS = """
models = ["pmf", "tlpmf", "maps", "clm"]
splits = ["random"]
topics = { k = 30, sweeps = 10 }
pmf = { d = 10, ratings = "counts", link = "logistic", regularization = 0.01 }
tlpmf = { d = 10, ratings = "counts", link = "logistic", regularization = 0.01 }
evaluation.tasks = ["rating", "relative_rank", "any_place", "discover"]
"""


@pytest.fixture(scope="package")
def source(tmp_path_factory):
    """Two synthetic cities, with text that looks like code, an id like a formula, and private places."""
    town = generate(users=150, pois=200, checkins=6_000, cities=2, seed=2)
    busiest = town.checkins["poi_id"].value_counts().sort("count", "poi_id", descending=True)["poi_id"]
    hostile, secret = (pl.col("poi_id").is_in(busiest[i:20:2].implode()) for i in (0, 1))
    category = pl.when(hostile).then(pl.lit(HOSTILE)).when(secret).then(pl.lit(SECRET)).otherwise("category")
    region = pl.when(pl.col("lon") < pl.col("lon").mean()).then(pl.lit(HOSTILE)).otherwise(pl.lit("_East"))
    pois = town.pois.select("poi_id", "lat", "lon", category=category, region=region, private=secret)
    renamed = pl.col("poi_id").replace(busiest[0], "=top")
    folder = tmp_path_factory.mktemp("source")
    pois.with_columns(renamed).write_csv(folder / "pois.csv")
    town.checkins.select("user_id", renamed, "local_time").write_csv(folder / "checkins.csv")
    return folder


@pytest.fixture(scope="package")
def added(source, poi, tmp_path_factory):
    """A home that holds them as `twin`, and two experiments, of which `small` has run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POI_HOME", str(tmp_path_factory.mktemp("report") / "home"))
        home = Home.locate()
        home.experiments.mkdir(parents=True)
        (home.experiments / "small.toml").write_text(SMALL)
        (home.experiments / "papers.toml").write_text(BOTH_PAPERS)
        for command in (("add", "twin", source), ("run", "twin", "--experiment", "small")):
            outcome = poi(*command)
            assert outcome.code == 0, outcome.err
    return home


@pytest.fixture
def twin(added, home):
    """A copy of that home, as $POI_HOME."""
    shutil.copytree(added.root, home.root)
    return home.dataset("twin")
