"""One loaded model answering checked queries with plain rows."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np

from poi_assets.data.times import NO_TIME
from poi_assets.errors import NotFound, UserError
from poi_assets.kernels import Bools, Doubles, Ints, listed_in
from poi_assets.kernels.sparse import stacked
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
from poi_assets.threads import in_threads

RINGS_KM: tuple[int, ...] = (1, 5, 25, 125, 625)
"""Without a radius, every place in a ring ranks ahead of those beyond it."""
DAY_TRIP_RINGS_KM = (125, 625)
"""For a model that has learned how far people go next, rings only keep a traveller's home town out."""
BATCH_SHARE = 50
"""How many queries of a batch one thread ranks together."""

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


def _rows(
    request: Request,
    query: Listing,
    rules: Restrictions,
    poi: Ints,
    scores: list[float],
    reasons: list[list[str]],
) -> list[Row]:
    places, point, minute = rules.descriptions, request.asked.point, request.minute
    here = None if point is None else tuple(point[0].tolist())
    rows: list[Row] = []
    chords = []
    for rank, (place, score, why) in enumerate(
        zip(poi.tolist(), scores, reasons, strict=False), query.offset + 1
    ):
        row, there = places.place_row(place)
        chords.append(math.dist(here, there) if here and there else math.nan)
        until = minute and places.timetable.open_until(place, minute)
        rows.append(
            {"rank": rank, **row, "distance_km": None, "score": score, "reasons": why, "open_until": until}
        )
    for row, km in zip(rows, chord_to_km(np.array(chords)).tolist() if here else (), strict=False):
        row["distance_km"] = None if math.isnan(km) else km
    return rows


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
        return self._answers(query, [self.request(query, rules)], rules)[0]

    def recommend_each(self, queries: list[Query]) -> list[list[Row] | UserError]:
        """Each query's list, or its fault. Those that differ only in who and when are ranked together."""
        rules, found = self.restrictions.now(), dict[int, list[Row] | UserError]()
        groups: dict[Hashable, dict[int, Request]] = defaultdict(dict)
        for number, query in enumerate(queries):
            try:
                request = self.request(query, rules)
            except UserError as error:
                found[number] = error
                continue
            alone = request.asked.point is not None or request.private is not rules.private
            options = query.model_dump_json(exclude={"user", "visited", "at", "fallback"})
            minute = rules.descriptions.timetable.any and request.minute
            groups[number if alone else (options, minute, self._is_modelled(request))][number] = request

        def answer(group: dict[int, Request]) -> Mapping[int, list[Row] | UserError]:
            try:
                lists = self._answers(queries[min(group)], [*group.values()], rules)
            except UserError as error:
                return dict.fromkeys(group, error)
            return dict(zip(group, lists, strict=True))

        shares = [
            dict(islice(group.items(), first, first + BATCH_SHARE))
            for group in groups.values()
            for first in range(0, len(group), BATCH_SHARE)
        ]
        for answers in in_threads(answer, shares):
            found.update(answers)
        return [found[number] for number in range(len(queries))]

    def _is_modelled(self, request: Request) -> bool:
        """A visitor gets what is popular, unless the model has learned better."""
        return self.model.knows_context or len(request.asked.taste.indices) > 0

    def _answers(self, query: Query, requests: list[Request], rules: Restrictions) -> list[list[Row]]:
        """For requests that have the query's options in common."""
        first, catalogue = requests[0], rules.descriptions.catalogue
        chosen = self._chosen(query, rules)
        rings = DAY_TRIP_RINGS_KM if self.model.knows_context and query.revisits else RINGS_KM
        if query.candidates is not None:
            chosen, rings = _intersection(chosen, one_row(self._places(query.candidates, rules)).indices), ()
        point = None if first.asked.point is None else first.asked.point[0]
        areas = partial(_areas, catalogue, chosen, point, query.radius_km, rings)
        closed = self._unavailable(query, rules, first.minute)
        selection = Selection(catalogue, first.private, closed, _variety(query), areas)
        model = self.model if self._is_modelled(first) else HourlyPopularity(self.data)
        return [
            _rows(request, query, rules, poi, scores, Reasons(request.asked, rules).of(poi))
            for request, (poi, scores) in zip(
                requests, self._pages(selection, model, requests, query, rules), strict=True
            )
        ]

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
        request = Request(asked, None, rules.private, disliked)
        [(poi, scores)] = self._pages(selection, alike, [request], query, rules)
        return _rows(request, query, rules, poi, scores, alike.reasons(poi))

    def person(self, user_id: str | None, rules: Restrictions, fallback: bool = False) -> tuple[int, Recent]:
        """The user's index, or -1, and what they did since the fit. An erased user is unknown."""
        if user_id is None:
            return -1, NOTHING
        user, recent = self.index.users.get(user_id, -1), self.recent.of(user_id)
        if (
            user >= 0 and not (rules.forgotten.digests and rules.forgotten(user_id))
        ) or recent is not NOTHING:
            return -1 if user_id in rules.doubted else user, recent
        if fallback:
            return -1, NOTHING
        raise NotFound(
            f"{self.fit.dataset.name} has no user {user_id[:100]!r}. "
            "For someone new, leave the user out and give the places they visited, if any."
        )

    def request(self, query: Query, rules: Restrictions) -> Request:
        return request_of(query, *self.person(query.user, rules, query.fallback), self.index, rules)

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

    def _pages(
        self, selection: Selection, model: Model, requests: list[Request], query: Listing, rules: Restrictions
    ) -> Iterator[tuple[Ints, list[float]]]:
        """For each request, the places that the query's `offset` and `n` ask for, and their scores."""
        excluded, banned = self._places(query.exclude, rules) if query.exclude else [], None
        if excluded or any(request.banned for request in requests):
            banned = stacked([one_row(excluded + request.banned) for request in requests])
        asked = requests[0].asked if len(requests) == 1 else Queries.stacked([one.asked for one in requests])
        best, scores = selection.lists(model, asked, query.offset + query.n, banned)
        for poi, own in zip(best[:, query.offset :], scores[:, query.offset :].tolist(), strict=True):
            yield poi[poi >= 0], own
