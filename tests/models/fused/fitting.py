"""The fused recommender fitted outside the pipeline, with settings that are quick."""

from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.popularity import score_popularity
from poi_assets.errors import Unsupported
from poi_assets.models.baselines.als import Als, AlsSettings, fit_als
from poi_assets.models.baselines.counting import History, Popularity, Visitors
from poi_assets.models.fused.features import Sources
from poi_assets.models.fused.model import Fused
from poi_assets.models.fused.settings import FusedSettings, SignalSettings
from poi_assets.models.fused.signals import fit_signals
from poi_assets.models.maps.model import Maps, MapsSettings, fit_maps
from poi_assets.models.tlpmf.factors import TlPmfSettings
from poi_assets.models.tlpmf.model import TlPmf, fit_tlpmf
from poi_assets.models.topics.model import TopicSettings, fit_topics
from poi_assets.pipeline.stages.fused import fused_ranker

QUICK = FusedSettings(
    candidates=60, trees=10, networks=1, hidden=8, queries=600, next_trees=100, replayed=3000
)


def sources_of(data):
    popularity, visitors = score_popularity(data), Visitors(data.visitor_counts)
    try:
        maps = Maps(data, fit_maps(data, MapsSettings()))
        documents = describe_pois(data)
        topics = fit_topics(TopicSettings(k=8, sweeps=20), documents, describe_users(data, documents))
        tlpmf = TlPmf(data, fit_tlpmf(TlPmfSettings(), data, popularity, topics), popularity, topics)
    except Unsupported:
        maps = tlpmf = None
    counting = Popularity(data, visitors), History(data, visitors)
    als = Als(data, fit_als(data, AlsSettings(factors=8, sweeps=3)))
    return Sources(data, fit_signals(data, SignalSettings()), popularity, *counting, als, tlpmf, maps)


def fused_of(split):
    sources = sources_of(split.data)
    return Fused(split.data, fused_ranker(QUICK, sources, split.validation), sources)
