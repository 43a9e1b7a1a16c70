"""What the map page shows around a list: a dataset's outline, its places and towns, and a user's past."""

from typing import Any

import numpy as np
import polars as pl

from poi_assets.data.regions import towns_of_size
from poi_assets.data.times import NO_TIME
from poi_assets.errors import NotFound
from poi_assets.kernels import Bools
from poi_assets.models.base import Queries
from poi_assets.serving.lists.descriptions import PLACE_COLUMNS, Descriptions
from poi_assets.serving.lists.served_model import Row, ServedModel
from poi_assets.serving.query import Box, Id, Ids, Parameters, Query, UserQuery, UserSearch

BACKDROP = 4_000
USERS = 20
TOPICS = 5
TOWNS = 200
TAGS = 200
PATH = 20


class PlacesQuery(Parameters):
    """A request for what is known of some places."""

    pois: Ids
    """Their ids."""
    user: Id | None = None
    """Whose private places may be among them."""


def _hidden(served: ServedModel) -> Bools:
    """Of the fit's places."""
    rules = served.restrictions.now()
    return (rules.private | rules.closed)[: served.data.n_pois]


def _places(served: ServedModel) -> Descriptions:
    return served.restrictions.now().descriptions


def _person(served: ServedModel, user_id: str | None) -> Queries:
    """With what they have done since the fit."""
    return served.request(Query(user=user_id), served.restrictions.now()).asked


def _inside(box: Box) -> pl.Expr:
    east, west = pl.col("lon") >= box.west, pl.col("lon") <= box.east
    return pl.col("lat").is_between(box.south, box.north) & (
        east & west if box.west <= box.east else east | west
    )


def _common_tags(served: ServedModel) -> list[str]:
    """The tags that most well-known places have, commonest first."""
    tags = served.data.pois["tags"].filter(served.data.well_known & ~_hidden(served))
    counts = tags.explode().drop_nulls().value_counts()
    return counts.sort("count", "tags", descending=True)["tags"].head(TAGS).to_list()


def summary(served: ServedModel, _: Parameters) -> dict[str, Any]:
    """What the dataset holds. `view` is [south, west, north, east] around most of its busiest region."""
    data, hidden, rules = served.data, _hidden(served), served.restrictions.now()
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
        "categories": rules.descriptions.categories(rules.private | rules.closed),
        "tags": sorted(_common_tags(served)),
    }


def places(served: ServedModel, box: Box) -> list[Row]:
    """The 4,000 most visited open, public places in an area."""
    found = (
        _places(served)
        .places[: served.data.n_pois]
        .with_columns(people=served.data.visitor_counts)
        .filter(_inside(box), ~_hidden(served))
    )
    return (
        found.top_k(BACKDROP, by=["people", "poi_id"])
        .sort("people", descending=True)
        .drop("people")
        .to_dicts()
    )


def towns(_: ServedModel, box: Box) -> list[Row]:
    """The 200 largest of GeoNames' towns in an area."""
    known = towns_of_size(15000)[0].sort("population", "name", descending=True)
    return known.select("name", lat="latitude", lon="longitude").filter(_inside(box)).head(TOWNS).to_dicts()


def details(served: ServedModel, query: PlacesQuery) -> list[Row]:
    """Places with their tags, common ones first. Unknown ids and others' private places are skipped."""
    rules, known = served.restrictions.now(), served.index.pois
    asked = np.array([known[poi] for poi in query.pois if poi in known], np.int32)
    own = _person(served, query.user).visits.indices
    shown = asked[~rules.private[asked] | np.isin(asked, own)]
    rows = rules.descriptions.pois[shown].select(*PLACE_COLUMNS, "tags").to_dicts()
    rank = {tag: rank for rank, tag in enumerate(_common_tags(served))}
    return [row | {"tags": sorted(row["tags"], key=lambda tag: rank.get(tag, TAGS))} for row in rows]


def users(served: ServedModel, search: UserSearch) -> list[Row]:
    """The 20 users with the most places among those whose ids begin with the prefix."""
    erased = served.restrictions.now().forgotten
    found = served.data.users.select("user_id", places=served.data.visits.sizes)
    found = found.filter(pl.col("user_id").str.starts_with(search.prefix))
    found = found.sort("places", descending=True, maintain_order=True).head(USERS + len(erased.digests))
    return [row for row in found.to_dicts() if not erased(row["user_id"])][:USERS]


def history(served: ServedModel, query: UserQuery) -> list[Row]:
    """The places a user has been, most visited first. Their own private places are among them."""
    own = _person(served, query.user).visits
    found = _places(served).places[own.indices].with_columns(visits=own.values)
    return found.sort("visits", descending=True, maintain_order=True).to_dicts()


def path(served: ServedModel, query: UserQuery) -> list[Row]:
    """The user's own last 20 visits that have a time, oldest first, each with its local time `at`."""
    own = _person(served, query.user).checkins
    last = np.flatnonzero(own.time != NO_TIME)[-PATH:]
    times = pl.from_epoch(pl.Series(own.time[last]))
    return _places(served).places[own.poi[last]].with_columns(at=times).to_dicts()


def topics(served: ServedModel, query: UserQuery) -> list[Row]:
    """The user's five strongest topics, each with its share of their interests and its heaviest terms."""
    rules, person = served.restrictions.now(), _person(served, query.user)
    if (fitted := served.topics) is None:
        raise NotFound(f"The {served.fit.model} model of {served.fit.dataset.name} has no topics.")
    theta, terms = fitted.interests(person).weights[0, : fitted.settings.k], served.top_terms(rules)
    return [
        {"topic": topic, "weight": float(theta[topic]), "terms": terms[topic].split()}
        for topic in np.argsort(-theta, kind="stable")[:TOPICS].tolist()
    ]
