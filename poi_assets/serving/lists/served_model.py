"""One loaded model answering checked queries with plain rows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import NO_TIME
from poi_assets.errors import NotFound, UserError
from poi_assets.kernels import Doubles, Ints, Rows, listed_in
from poi_assets.kernels.sphere import chord_to_km
from poi_assets.models.base import Model, Queries
from poi_assets.models.baselines.hourly import HourlyPopularity
from poi_assets.ranking.pool import within
from poi_assets.ranking.top import top_n
from poi_assets.serving.lists.catalogue_index import CatalogueIndex, no_place, unit_vector
from poi_assets.serving.lists.local_time import local_time
from poi_assets.serving.lists.reasons import reasons
from poi_assets.serving.lists.restrictions import LiveRestrictions, Restrictions
from poi_assets.serving.lists.session import session, stays
from poi_assets.serving.lists.similar import SimilarPlaces
from poi_assets.serving.query import Listing, Query, SimilarQuery
from poi_assets.store.fits import Fit

RINGS_KM = (5, 25, 125, 625)
"""Without a radius, every place in a ring ranks ahead of those beyond it."""
DAY_TRIP_RINGS_KM = (125, 625)
"""For a model that has learned how far people go next, rings only keep a traveller's home town out."""

Row = dict[str, Any]


def _one_row(poi: Ints) -> Rows:
    return Rows(np.array([0, len(poi)]), poi, np.ones(len(poi), np.float32))


def _visits(poi: list[int], time: int) -> Checkins:
    size = len(poi)
    return Checkins(np.array([0, size]), np.array(poi, np.int32), np.full(size, time), np.ones(size, "f4"))


def _intersection(left: Ints | None, right: Ints | None) -> Ints | None:
    """The POIs in two ascending lists, where None stands for all."""
    if left is None or right is None:
        return right if left is None else left
    short, long = sorted((left, right), key=len)
    return short[listed_in(long, short)]


class ServedModel:
    def __init__(self, fit: Fit, model: Model, index: CatalogueIndex, restrictions: LiveRestrictions) -> None:
        self.fit, self.model, self.index, self.restrictions = fit, model, index, restrictions
        self.data = model.data
        self.topics: Any = getattr(model, "topics", None)
        self.top_terms = lru_cache(1)(lambda rules: self.topics.top_terms(~rules.private))
        """Each topic's heaviest terms, among those of the places that are public now."""

    def recommend(self, query: Query, rules: Restrictions | None = None) -> list[Row]:
        """`rules` are the present restrictions, if the caller has just checked them."""
        rules = rules or self.restrictions.now()
        asked = self.model_query(query, rules)
        chosen = self._category(query, rules)
        if query.candidates is not None:
            chosen = _intersection(chosen, np.unique(np.array(self._places(query.candidates), np.int32)))
        point = None if asked.point is None else asked.point[0]
        model = (
            self.model
            if self.model.knows_context or len(asked.taste.indices)
            else HourlyPopularity(self.data)
        )
        rings = DAY_TRIP_RINGS_KM if model.knows_context and query.revisits else RINGS_KM
        areas = self._areas(point, query.radius_km, rings if query.candidates is None else ())
        poi, scores = self._top(model, asked, query, rules, (_intersection(area, chosen) for area in areas))
        rows = self._rows(poi, scores, query.offset, point)
        why = reasons(asked, poi, [row["category"] for row in rows], rules.private, self.index.has_tags)
        for row, found in zip(rows, why, strict=True):
            row["reasons"] = found
        return rows

    def similar(self, query: SimilarQuery) -> list[Row]:
        """The places most like one place. Distances are from that place."""
        rules = self.restrictions.now()
        place = self.index.place(query.poi)
        user = self.user(query.user, rules)
        if not self._may_see([place], user, rules):
            raise no_place(query.poi)
        point = None if np.isnan(self.data.xyz[place, 0]) else self.data.xyz[place]
        if point is None and query.radius_km:
            raise UserError(f"{query.poi!r} has no position to measure a radius from.")
        # Asked as a visitor who has been just there, which draws the pool around it and leaves it out.
        # The user's dislikes are left out in the same way.
        asked = Queries(
            self.data,
            np.array([-1], np.int32),
            np.array([NO_TIME]),
            False,
            None if point is None else point[None],
            _visits([place, *(self.data.dislikes.row(user) if user >= 0 else ())], NO_TIME),
        )
        alike, chosen = SimilarPlaces(self.data, place), self._category(query, rules)
        areas = (_intersection(area, chosen) for area in self._areas(point, query.radius_km, ()))
        poi, scores = self._top(alike, asked, query, rules, areas)
        rows = self._rows(poi, scores, query.offset, point)
        return [row | {"reasons": found} for row, found in zip(rows, alike.reasons(poi), strict=True)]

    def user(self, user_id: str | None, rules: Restrictions, fallback: bool = False) -> int:
        """The user's index, or -1 for a visitor. An erased user is as unknown as one who never was."""
        if user_id is None:
            return -1
        if user_id in self.index.users and not (rules.forgotten.digests and rules.forgotten(user_id)):
            return self.index.users[user_id]
        if fallback:
            return -1
        raise NotFound(
            f"{self.fit.dataset.name} has no user {user_id[:100]!r}. "
            "For someone new, leave the user out and give the places they visited, if any."
        )

    def model_query(self, query: Query, rules: Restrictions) -> Queries:
        """The user, position, time and visits of a query, as models take them."""
        user = self.user(query.user, rules, query.fallback)
        asked = Queries.of(self.data, np.array([user]), revisits=query.revisits)
        if query.visited:
            asked = asked.after(session(asked, stays(query.visited, self.index)), rules.private)
        if query.lat is not None and query.lon is not None:
            if not self.data.has_positions:
                raise UserError(f"{self.fit.dataset.name} has no coordinates. Leave the position out.")
            time = local_time(query.at, self.index, (query.lat, query.lon))
            return replace(asked, point=np.array([unit_vector(query.lat, query.lon)]), time=np.array([time]))
        if query.at is None:
            return asked
        last = int(asked.last_place()[0]) if query.at.tzinfo else -1
        return replace(asked, time=np.array([local_time(query.at, self.index, last)]))

    def _places(self, ids: list[str]) -> list[int]:
        """The places that the catalogue has."""
        return [self.index.pois[poi_id] for poi_id in self.index.ids(ids) if poi_id in self.index.pois]

    def _may_see(self, places: list[int], user: int, rules: Restrictions) -> list[int]:
        own = set(self.data.visits.row(user).tolist()) if user >= 0 else ()
        return [place for place in places if not rules.private[place] or place in own]

    def _category(self, query: Listing, rules: Restrictions) -> Ints | None:
        return None if query.category is None else self.index.in_category(query.category, rules.private)

    def _areas(
        self, point: Doubles | None, km: float | None, rings: tuple[int, ...]
    ) -> Iterator[Ints | None]:
        """Where to look, and where next if the list is still short. None is everywhere."""
        if point is not None:
            yield from (within(self.data, point, radius) for radius in ((km,) if km else rings))
        if not km:
            yield None

    def _top(
        self, model: Model, asked: Queries, query: Listing, rules: Restrictions, areas: Iterator[Ints | None]
    ) -> tuple[Ints, list[float]]:
        banned = self._places(query.exclude or [])
        poi: list[int] = []
        scores: list[float] = []
        for among in areas:
            if among is not None and not len(among):
                continue
            best, best_scores = top_n(
                model,
                asked,
                query.offset + query.n - len(poi),
                among=among,
                banned=_one_row(np.unique(np.array(banned + poi, np.int32))) if banned or poi else None,
                private=rules.private,
                closed=rules.closed,
            )
            found = [place for place in best[0].tolist() if place >= 0]
            poi += found
            scores += best_scores[0].tolist()[: len(found)]
            if len(poi) == query.offset + query.n:
                break
        return np.array(poi[query.offset :], np.int32), scores[query.offset :]

    def _rows(self, poi: Ints, scores: list[float], skipped: int, point: Doubles | None) -> list[Row]:
        here = None if point is None else tuple(point.tolist())
        rows, chords = [], []
        for rank, (place, score) in enumerate(zip(poi.tolist(), scores, strict=True), skipped + 1):
            place_row, there = self.index.place_row(place)
            chords.append(math.dist(here, there) if here and there else math.nan)
            rows.append({"rank": rank, **place_row, "distance_km": None, "score": score})
        for row, km in zip(rows, chord_to_km(np.array(chords)).tolist() if here else (), strict=False):
            row["distance_km"] = None if math.isnan(km) else km
        return rows
