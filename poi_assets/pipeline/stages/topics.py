"""Documents, and the topics learned from them."""

import numpy as np
import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.data.documents import PoiDocuments, UserDocuments, describe_pois, describe_users
from poi_assets.models.topics.model import Topics, TopicSettings, fit_topics
from poi_assets.pipeline.planning.stage import Notes, stage


def note_poi_documents(documents: PoiDocuments) -> Notes:
    terms = documents.vocabulary.with_columns(pois=documents.pois_per_term(documents.well_known))
    shown = terms.filter(pl.col("pois") > 0)
    sizes = documents.counts.sizes[documents.document]
    return Notes(
        metrics={
            "pois": len(sizes),
            "pois_without_text": int((sizes == 0).sum()),
            "distinct_documents": documents.counts.height,
            "terms": terms.height,
        },
        previews={"commonest_terms": shown.sort("pois", descending=True, maintain_order=True).head(20)},
    )


def terms_come_from_visited_pois(documents: PoiDocuments, data: Dataset) -> bool:
    """The vocabulary is exactly the terms of the public POIs that this fit has seen visited."""
    return bool(documents.pois_per_term(data.interested > 0).all())


@stage(group="topics", describe=note_poi_documents, checks=[terms_come_from_visited_pois])
def poi_documents(data: Dataset) -> PoiDocuments:
    """Each POI's words: its tags, every level of its category, and the keywords of its text."""
    return describe_pois(data)


def note_user_documents(documents: UserDocuments) -> Notes:
    counts = documents.counts
    return Notes(
        metrics={
            "users": counts.height,
            "users_without_text": int((counts.sizes == 0).sum()),
            "tokens": counts.values.sum(dtype=float),
        }
    )


def each_visited_poi_counts_once(users: UserDocuments, pois: PoiDocuments, data: Dataset) -> bool:
    """The users' tokens are one copy of a POI's document per visitor."""
    visitors = np.bincount(pois.document, data.interested, pois.counts.height)
    tokens = np.bincount(pois.counts.owners, pois.counts.values, pois.counts.height)
    return bool(users.counts.values.sum(dtype=float) == visitors @ tokens)


@stage(group="topics", describe=note_user_documents, checks=[each_visited_poi_counts_once])
def user_documents(data: Dataset, pois: PoiDocuments) -> UserDocuments:
    """Each user's words: one copy of the document of each public POI they visited."""
    return describe_users(data, pois)


def note_topics(topics: Topics) -> Notes:
    share = topics.theta.mean(axis=0, dtype=float).round(3)
    top_terms = pl.DataFrame({"share": share, "terms": topics.top_terms(topics.documents.well_known)})
    return Notes(
        metrics={
            "topics": topics.settings.k,
            "terms": topics.documents.vocabulary.height,
            "perplexity": np.exp(-topics.log_likelihood[-1]),
        },
        curves={"log_likelihood": topics.log_likelihood},
        previews={"top_terms": top_terms.with_row_index("topic")},
    )


def distributions_sum_to_1(topics: Topics) -> bool:
    """θ, φ and π are distributions."""
    return all(
        rows.min() >= 0 and np.allclose(rows.sum(axis=1, dtype=float), 1, atol=1e-4)
        for rows in (topics.users.weights, topics.phi, topics.places.weights)
    )


@stage(group="topics", describe=note_topics, checks=[distributions_sum_to_1])
def topic_matrices(settings: TopicSettings, pois: PoiDocuments, users: UserDocuments) -> Topics:
    """User interests θ, topic terms φ and POI topics π."""
    return fit_topics(settings, pois, users)
