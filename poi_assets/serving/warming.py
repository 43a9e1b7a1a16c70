"""Paying a model's first-use costs before any request does."""

import mmap
from contextlib import suppress
from dataclasses import fields, is_dataclass

import numpy as np

from poi_assets.errors import NotFound
from poi_assets.serving.query import Query, SimilarQuery
from poi_assets.serving.ranker import Ranker


def _page_in(value: object) -> None:
    """Read one value from every page of the memory-mapped arrays in a model."""
    if isinstance(value, np.ndarray):
        value.ravel("K")[:: mmap.PAGESIZE // value.itemsize].copy()
    elif is_dataclass(value):
        _page_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, tuple | list):
        for part in value:
            _page_in(part)


def warm(ranker: Ranker) -> None:
    """Build the indexes and run each kind of query once, so that no request compiles or imports anything."""
    _page_in(ranker.model)
    ranker.directory.warm()
    data, rules = ranker.data, ranker.catalogue.now()
    user = next((user for user in ranker.directory.users if not rules.forgotten(user)), None)
    located = np.isfinite(data.xyz[:, 0]) | (not data.has_positions)
    place = int(np.argmax(np.where(rules.private, -2, np.where(located, data.people, -1))))
    poi, _, _, lat, lon = ranker.directory.cards.row(place)
    for who in ({"user": user}, {"user": user, "visited": [poi]}, {"visited": [poi]}, {}):
        for how in ({}, {"lat": lat, "lon": lon, "at": "now", "revisits": True}, {"candidates": [poi]}):
            ranker.recommend(Query.of(who | how))
    with suppress(NotFound):  # every place may be private
        ranker.similar(SimilarQuery.of({"poi": poi}))
