import polars as pl
import pytest

from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.popularity import score_popularity
from poi_assets.data.privacy import PrivacySettings
from poi_assets.data.synthetic import generate
from poi_assets.models.tlpmf.factors import TlPmfSettings
from poi_assets.models.tlpmf.model import TlPmf, fit_tlpmf
from poi_assets.models.topics.model import TopicSettings, fit_topics
from tests.frames import split_of


@pytest.fixture(scope="session")
def cities():
    """Two synthetic cities, where a tenth of the places have no visit. As in the paper, all visits count."""
    world = generate(users=400, pois=600, checkins=20_000, cities=2, seed=3)
    unvisited = world.pois["poi_id"].gather_every(10).implode()
    pois = world.pois.with_columns(region=(pl.col("lon") > pl.col("lon").mean()).cast(pl.String))
    return split_of(
        world.checkins.filter(~pl.col("poi_id").is_in(unvisited)), pois, privacy=PrivacySettings(strict=False)
    )


@pytest.fixture(scope="session")
def train():
    """Fits TL-PMF to a dataset, with these factor settings."""

    def fit(data, **settings):
        documents, popularity = describe_pois(data), score_popularity(data)
        topics = fit_topics(TopicSettings(k=10, sweeps=40), documents, describe_users(data, documents))
        return TlPmf(data, fit_tlpmf(TlPmfSettings(**settings), data, popularity, topics), popularity, topics)

    return fit


@pytest.fixture(scope="session")
def model(cities, train):
    return train(cities.data, d=12, regularization=1)
