"""What the map page shows around a list: a dataset's outline, its places, a user's history and topics."""

from typing import Any

import numpy as np
import polars as pl

from poi_assets.errors import NotFound
from poi_assets.kernels import Bools
from poi_assets.serving.lists.served_model import Row, ServedModel
from poi_assets.serving.query import Box, Parameters, UserQuery, UserSearch

BACKDROP = 4_000
USERS = 20
TOPICS = 5


def _hidden(served: ServedModel) -> Bools:
    rules = served.restrictions.now()
    return rules.private | rules.closed


def summary(served: ServedModel, _: Parameters) -> dict[str, Any]:
    """What the dataset holds. `view` is [south, west, north, east] around most of its busiest region."""
    data, hidden = served.data, _hidden(served)
    shown = np.isfinite(data.xyz[:, 0]) & ~hidden
    view = None
    if shown.any():
        region = np.bincount(data.region, (data.visitor_counts + 1) * shown).argmax()
        spots = data.pois.select("lat", "lon").filter(shown & (data.region == region)).to_numpy()
        view = np.quantile(spots, [0.03, 0.97], axis=0).ravel().tolist()
    return {
        "users": data.n_users,
        "places": int((~hidden).sum()),
        "has_times": data.has_times,
        "has_positions": data.has_positions,
        "view": view,
        "categories": served.index.categories(hidden),
    }


def places(served: ServedModel, box: Box) -> list[Row]:
    """The 4,000 most visited open, public places in an area."""
    east, west = pl.col("lon") >= box.west, pl.col("lon") <= box.east
    inside = pl.col("lat").is_between(box.south, box.north) & (
        east & west if box.west <= box.east else east | west
    )
    found = served.index.places.with_columns(people=served.data.visitor_counts).filter(
        inside, ~_hidden(served)
    )
    return (
        found.top_k(BACKDROP, by=["people", "poi_id"])
        .sort("people", descending=True)
        .drop("people")
        .to_dicts()
    )


def users(served: ServedModel, search: UserSearch) -> list[Row]:
    """The 20 users with the most places among those whose ids begin with the prefix."""
    erased = served.restrictions.now().forgotten
    found = served.data.users.select("user_id", places=served.data.visits.sizes)
    found = found.filter(pl.col("user_id").str.starts_with(search.prefix))
    found = found.sort("places", descending=True, maintain_order=True).head(USERS + len(erased.digests))
    return [row for row in found.to_dicts() if not erased(row["user_id"])][:USERS]


def history(served: ServedModel, query: UserQuery) -> list[Row]:
    """The places a user has been, most visited first. Their own private places are among them."""
    own = served.data.visits.take(np.array([served.user(query.user, served.restrictions.now())], np.int32))
    found = served.index.places[own.indices].with_columns(visits=own.values)
    return found.sort("visits", descending=True, maintain_order=True).to_dicts()


def topics(served: ServedModel, query: UserQuery) -> list[Row]:
    """The user's five strongest topics, each with its share of their interests and its heaviest terms."""
    rules = served.restrictions.now()
    user = served.user(query.user, rules)
    if (fitted := served.topics) is None:
        raise NotFound(f"The {served.fit.model} model of {served.fit.dataset.name} has no topics.")
    theta, terms = fitted.theta[user], served.top_terms(rules)
    return [
        {"topic": topic, "weight": float(theta[topic]), "terms": terms[topic].split()}
        for topic in np.argsort(-theta, kind="stable")[:TOPICS].tolist()
    ]
