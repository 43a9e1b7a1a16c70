"""One loaded model answering checked queries with plain rows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

import numpy as np

from poi_assets.data.times import NO_TIME
from poi_assets.errors import NotFound, UserError
from poi_assets.kernels import Bools, Doubles, Ints, listed_in
from poi_assets.kernels.sphere import chord_to_km
from poi_assets.models.base import Model, Queries
from poi_assets.models.baselines.hourly import HourlyPopularity
from poi_assets.ranking.catalogue import Catalogue
from poi_assets.ranking.suggestions import DISCOVERY, UNVARIED, Selection, Variety
from poi_assets.serving.lists.catalogue_index import CatalogueIndex, no_place
from poi_assets.serving.lists.reasons import Reasons
from poi_assets.serving.lists.recent import DISLIKE, NOTHING, Recent, RecentEvents
from poi_assets.serving.lists.request import Request, one_row, opinions, request_of
from poi_assets.serving.lists.restrictions import LiveRestrictions, Restrictions
from poi_assets.serving.lists.session import session
from poi_assets.serving.lists.similar import SimilarPlaces
from poi_assets.serving.query import Listing, Query, SimilarQuery
from poi_assets.store.fits import Fit

RINGS_KM = (1, 5, 25, 125, 625)
"""Without a radius, every place in a ring ranks ahead of those beyond it."""
DAY_TRIP_RINGS_KM = (125, 625)
"""For a model that has learned how far people go next, rings only keep a traveller's home town out."""

Row = dict[str, Any]


def _intersection(left: Ints | None, right: Ints | None) -> Ints | None:
    """The POIs in two ascending lists, where None stands for all."""
    if left is None or right is None:
        return right if left is None else left
    short, long = sorted((left, right), key=len)
    return short[listed_in(long, short)]


def _areas(
    catalogue: Catalogue, chosen: Ints | None, point: Doubles | None, km: float | None, rings: tuple[int, ...]
) -> Iterator[Ints | None]:
    if point is not None:
        yield from (
            _intersection(catalogue.within(point, radius), chosen) for radius in ((km,) if km else rings)
        )
    if not km:
        yield chosen


def _variety(query: Query) -> Variety:
    if query.candidates is not None:
        return UNVARIED
    variety = UNVARIED if query.revisits else DISCOVERY
    if query.category or query.tag:
        variety = variety._replace(per_category=0)
    return variety if query.max_per_brand is None else variety._replace(per_brand=query.max_per_brand)


class ServedModel:
    def __init__(self, fit: Fit, model: Model, index: CatalogueIndex, restrictions: LiveRestrictions) -> None:
        self.fit, self.model, self.index, self.restrictions = fit, model, index, restrictions
        self.data, self.recent = model.data, RecentEvents(index, restrictions)
        self.topics: Any = getattr(model, "topics", None)
        self.top_terms = lru_cache(1)(lambda rules: self.topics.top_terms(~rules.private[: self.data.n_pois]))
        """Each topic's heaviest terms, among those of the places that are public now."""
        self._shut = lru_cache(16)(lambda timetable, minute: timetable.shut(minute))

    def recommend(self, query: Query, rules: Restrictions | None = None) -> list[Row]:
        """`rules` are the present restrictions, if the caller has just checked them."""
        rules = rules or self.restrictions.now()
        request = self.request(query, rules)
        asked, catalogue = request.asked, rules.descriptions.catalogue
        learned = self.model.knows_context
        model = self.model if learned or len(asked.taste.indices) else HourlyPopularity(self.data)

        chosen, rings = (
            self._chosen(query, rules),
            DAY_TRIP_RINGS_KM if learned and query.revisits else RINGS_KM,
        )
        if query.candidates is not None:
            chosen = _intersection(chosen, one_row(self._places(query.candidates, rules)).indices)
        point = None if asked.point is None else asked.point[0]
        areas = partial(_areas, catalogue, chosen, point, query.radius_km, rings * (query.candidates is None))
        closed = self._unavailable(query, rules, request.minute)
        selection = Selection(catalogue, request.private, closed, _variety(query), areas)

        poi, rows = self._page(selection, model, asked, query, rules, request.disliked, request.minute)
        for row, found in zip(rows, Reasons(asked, rules).of(poi), strict=True):
            row["reasons"] = found
        return rows

    def similar(self, query: SimilarQuery) -> list[Row]:
        """The places most like one place. Distances are from that place."""
        rules = self.restrictions.now()
        place, catalogue = self.index.place(query.poi), rules.descriptions.catalogue
        user, recent = self.person(query.user, rules)
        if rules.private[place] and place not in self.data.visits.take(np.array([user], np.int32)).indices:
            raise no_place(query.poi)
        point = None if np.isnan(catalogue.xyz[place, 0]) else catalogue.xyz[place]
        if point is None and query.radius_km:
            raise UserError(f"{query.poi!r} has no position to measure a radius from.")
        # Asked as a visitor who has been just there, which draws the pool around it and leaves it out.
        asked = Queries.of(self.data, np.array([-1]))
        asked = replace(
            asked, point=None if point is None else point[None], session=session(asked, [(place, NO_TIME)])
        )
        disliked = [
            *self.data.dislikes.take(np.array([user], np.int32)).indices.tolist(),
            *opinions(recent, DISLIKE),
        ]
        areas = partial(_areas, catalogue, self._chosen(query, rules), point, query.radius_km, ())
        selection = Selection(
            catalogue, rules.private, self._left_out(query, rules, rules.closed), areas=areas
        )
        alike = SimilarPlaces(self.data, place, catalogue)
        poi, rows = self._page(selection, alike, asked, query, rules, disliked, None)
        return [row | {"reasons": found} for row, found in zip(rows, alike.reasons(poi), strict=True)]

    def person(self, user_id: str | None, rules: Restrictions, fallback: bool = False) -> tuple[int, Recent]:
        """The user's index, or -1, and what they did since the fit. An erased user is unknown."""
        if user_id is None:
            return -1, NOTHING
        user, recent = self.index.users.get(user_id, -1), self.recent.of(user_id)
        if (
            user >= 0 and not (rules.forgotten.digests and rules.forgotten(user_id))
        ) or recent is not NOTHING:
            return user, recent
        if fallback:
            return -1, NOTHING
        raise NotFound(
            f"{self.fit.dataset.name} has no user {user_id[:100]!r}. "
            "For someone new, leave the user out and give the places they visited, if any."
        )

    def request(self, query: Query, rules: Restrictions) -> Request:
        return request_of(query, *self.person(query.user, rules, query.fallback), self.index, rules.private)

    def _places(self, ids: list[str], rules: Restrictions) -> list[int]:
        """The places that the catalogue has."""
        fitted, added = self.index.pois, rules.descriptions.added
        found = (fitted.get(poi_id, added.get(poi_id)) for poi_id in self.index.ids(ids))
        return [poi for poi in found if poi is not None]

    def _chosen(self, query: Listing, rules: Restrictions) -> Ints | None:
        """The places with one of the query's categories and one of its tags. None is all."""
        places = rules.descriptions
        return _intersection(
            places.in_categories(query.category, rules.private) if query.category else None,
            places.with_tags(query.tag, rules.private) if query.tag else None,
        )

    def _left_out(self, query: Listing, rules: Restrictions, closed: Bools) -> Bools:
        """`closed`, and the places of the categories that the query excludes."""
        if unwanted := list(filter(rules.descriptions.has_category, query.exclude_category or ())):
            closed = closed.copy()
            closed[rules.descriptions.in_categories(unwanted, rules.private)] = True
        return closed

    def _unavailable(self, query: Query, rules: Restrictions, minute: datetime | None) -> Bools:
        any_place = query.all_places or query.category or query.revisits or query.candidates is not None
        closed = rules.closed if any_place else rules.discoveries.closed
        if minute and query.open_only and (timetable := rules.descriptions.timetable).any:
            closed = closed | self._shut(timetable, minute)
        return self._left_out(query, rules, closed)

    def _page(
        self,
        selection: Selection,
        model: Model,
        asked: Queries,
        query: Listing,
        rules: Restrictions,
        disliked: list[int],
        minute: datetime | None,
    ) -> tuple[Ints, list[Row]]:
        """The places that the query's `offset` and `n` ask for, and their rows."""
        banned = [*disliked, *(self._places(query.exclude, rules) if query.exclude else ())]
        best, scores = selection.lists(
            model, asked, query.offset + query.n, one_row(banned) if banned else None
        )
        poi = best[0, query.offset :]
        poi, places = poi[poi >= 0], rules.descriptions
        here = None if asked.point is None else tuple(asked.point[0].tolist())
        rows: list[Row] = []
        chords = []
        for place, score in zip(poi.tolist(), scores[0, query.offset :].tolist(), strict=False):
            row, there = places.place_row(place)
            chords.append(math.dist(here, there) if here and there else math.nan)
            until = minute and places.timetable.open_until(place, minute)
            rank = query.offset + len(rows) + 1
            rows.append(
                {"rank": rank, **row, "distance_km": None, "score": score, "reasons": [], "open_until": until}
            )
        for row, km in zip(rows, chord_to_km(np.array(chords)).tolist() if here else (), strict=False):
            row["distance_km"] = None if math.isnan(km) else km
        return poi, rows
