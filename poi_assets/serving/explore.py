"""What the map page shows around a list: a dataset's outline, its places, a user's history and topics."""

from typing import Any

import numpy as np
import polars as pl

from poi_assets.arrays import Bools
from poi_assets.errors import NotFound
from poi_assets.serving.query import Box, Parameters, UserQuery, UserSearch
from poi_assets.serving.ranker import Ranker, Row

BACKDROP = 4_000
USERS = 20
TOPICS = 5


def _hidden(ranker: Ranker) -> Bools:
    rules = ranker.catalogue.now()
    return rules.private | rules.closed


def summary(ranker: Ranker, _: Parameters) -> dict[str, Any]:
    """What the dataset holds. `view` is [south, west, north, east] around most of its busiest region."""
    data, hidden = ranker.data, _hidden(ranker)
    shown = np.isfinite(data.xyz[:, 0]) & ~hidden
    view = None
    if shown.any():
        region = np.bincount(data.region, (data.people + 1) * shown).argmax()
        spots = data.pois.select("lat", "lon").filter(shown & (data.region == region)).to_numpy()
        view = np.quantile(spots, [0.03, 0.97], axis=0).ravel().tolist()
    return {
        "users": data.n_users,
        "places": int((~hidden).sum()),
        "has_times": data.has_times,
        "has_positions": data.has_positions,
        "view": view,
        "categories": ranker.directory.categories(hidden),
    }


def places(ranker: Ranker, box: Box) -> list[Row]:
    """The 4,000 most visited open, public places in an area."""
    east, west = pl.col("lon") >= box.west, pl.col("lon") <= box.east
    inside = pl.col("lat").is_between(box.south, box.north) & (
        east & west if box.west <= box.east else east | west
    )
    found = ranker.directory.cards.with_columns(people=ranker.data.people).filter(inside, ~_hidden(ranker))
    return (
        found.top_k(BACKDROP, by=["people", "poi_id"])
        .sort("people", descending=True)
        .drop("people")
        .to_dicts()
    )


def users(ranker: Ranker, search: UserSearch) -> list[Row]:
    """The 20 users with the most places among those whose ids begin with the prefix."""
    erased = ranker.catalogue.now().forgotten
    found = ranker.data.users.select("user_id", places=ranker.data.visits.sizes)
    found = found.filter(pl.col("user_id").str.starts_with(search.prefix))
    found = found.sort("places", descending=True, maintain_order=True).head(USERS + len(erased.digests))
    return [row for row in found.to_dicts() if not erased(row["user_id"])][:USERS]


def history(ranker: Ranker, query: UserQuery) -> list[Row]:
    """The places a user has been, most visited first. Their own private places are among them."""
    own = ranker.data.visits.take(np.array([ranker.user(query.user, ranker.catalogue.now())], np.int32))
    found = ranker.directory.cards[own.indices].with_columns(visits=own.values)
    return found.sort("visits", descending=True, maintain_order=True).to_dicts()


def topics(ranker: Ranker, query: UserQuery) -> list[Row]:
    """The user's five strongest topics, each with its share of their interests and its heaviest terms."""
    rules = ranker.catalogue.now()
    user = ranker.user(query.user, rules)
    if (fitted := ranker.topics) is None:
        raise NotFound(f"The {ranker.fit.model} model of {ranker.fit.dataset.name} has no topics.")
    theta, terms = fitted.theta[user], ranker.top_terms(rules)
    return [
        {"topic": topic, "weight": float(theta[topic]), "terms": terms[topic].split()}
        for topic in np.argsort(-theta, kind="stable")[:TOPICS].tolist()
    ]
