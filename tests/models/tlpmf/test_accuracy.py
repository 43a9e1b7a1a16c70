import numpy as np
import pytest

from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.ingest import add
from poi_assets.data.popularity import score_popularity
from poi_assets.data.prepare import prepare_split
from poi_assets.kernels import Rows
from poi_assets.models.base import Queries
from poi_assets.models.baselines.counting import Popularity, Visitors
from poi_assets.models.tlpmf.factors import TlPmfSettings
from poi_assets.models.tlpmf.model import TlPmf, fit_tlpmf
from poi_assets.models.topics.model import TopicSettings, fit_topics
from poi_assets.ranking.top import top_n


@pytest.mark.slow
def test_default_tlpmf_beats_regional_popularity_on_yelp(shared_data, home):
    dataset = home.slot("yelp")
    add(dataset, [shared_data / "capri_yelp"])
    split = prepare_split(dataset, part="trainval")
    data, test = split.data, split.test.checkins
    truth = Rows.from_pairs(test["user"], test["poi"], data.n_users)
    users = np.flatnonzero(truth.sizes).astype(np.int32)

    def recall(model):
        top, _ = top_n(model, Queries.of(data, users), 10)
        return (
            truth.holds(users.repeat(10), top.ravel()).reshape(-1, 10).sum(axis=1) / truth.sizes[users]
        ).mean()

    documents, popularity = describe_pois(data), score_popularity(data)
    topics = fit_topics(TopicSettings(), documents, describe_users(data, documents))
    model = TlPmf(data, fit_tlpmf(TlPmfSettings(), data, popularity, topics), popularity, topics)
    assert recall(model) >= 0.043 > recall(Popularity(data, Visitors(data.visitor_counts)))
