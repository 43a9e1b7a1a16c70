"""Paying a model's first-use costs before any request does."""

import mmap
from contextlib import suppress
from dataclasses import fields, is_dataclass

import numpy as np

from poi_assets.errors import NotFound
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.serving.query import Query, SimilarQuery


def _page_in(value: object) -> None:
    """Read one value from every page of the memory-mapped arrays in a model."""
    if isinstance(value, np.ndarray):
        value.ravel("K")[:: mmap.PAGESIZE // value.itemsize].copy()
    elif is_dataclass(value):
        _page_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, tuple | list):
        for part in value:
            _page_in(part)


def warm(served: ServedModel) -> None:
    """Build the indexes and run each kind of query once, so that no request compiles or imports anything."""
    _page_in(served.model)
    served.index.warm()
    data, rules = served.data, served.restrictions.now()
    rules.descriptions.warm()
    user = next((user for user in served.index.users if not rules.forgotten(user)), None)
    located = np.isfinite(data.xyz[:, 0]) | (not data.has_positions)
    place = int(
        np.argmax(np.where(rules.private[: data.n_pois], -2, np.where(located, data.visitor_counts, -1)))
    )
    poi, _, _, lat, lon = rules.descriptions.places.row(place)
    for who in ({"user": user}, {"user": user, "visited": [poi]}, {"visited": [poi]}, {}):
        for how in ({}, {"lat": lat, "lon": lon, "at": "now", "revisits": True}, {"candidates": [poi]}):
            served.recommend(Query.of(who | how))
    with suppress(NotFound):  # every place may be private
        served.similar(SimilarQuery.of({"poi": poi}))
