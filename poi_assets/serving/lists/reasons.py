"""Why a place suits a person: facts read from the check-ins that every model's signals are made of."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from poi_assets.data.highlights import MIN_PEOPLE, TREND, WINDOW_HOURS
from poi_assets.data.times import NO_TIME, TRIP_GAP
from poi_assets.kernels import Ints
from poi_assets.models.base import Queries
from poi_assets.serving.lists.personal_facts import personal_facts
from poi_assets.serving.lists.restrictions import Restrictions

MAX_REASONS = 3
WALK_M = 1000
NEXT_DOOR_M = 300
OWN_READ = 200
"""How many of the person's places have their tags read."""

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WINDOWS = [
    phrase
    for d, day in enumerate(DAYS)
    for phrase in (
        f"late on {DAYS[d - 1]} nights",
        f"on {day} mornings",
        f"on {day} afternoons",
        f"on {day} evenings",
    )
]
"""The week's spans of six hours, from Monday 00:00."""


def metres(distance: float) -> str:
    return f"{max(10, round(distance / 10) * 10)} m"


class Reasons:
    """For the places in the list of a single query."""

    def __init__(self, query: Queries, rules: Restrictions) -> None:
        self.query, self.rules, self.highlights = query, rules, query.data.highlights
        self.time, self.window = int(query.time[0]), int(query.hour[0]) // WINDOW_HOURS
        self.saved = set(query.saves.indices.tolist())
        self.last, self.next_stops = -1, set[int]()
        if self.highlights and query.fresh[0]:
            self.last, then = int(query.checkins.poi[-1]), int(query.checkins.time[-1])
            if not rules.private[self.last] and (then == NO_TIME or self.time <= then + TRIP_GAP):
                self.next_stops = set(self.highlights.next_stops.row(self.last).tolist())

    def of(self, poi: Ints) -> list[list[str]]:
        """Up to three for each place, the most personal first."""
        query, data, catalogue = self.query, self.query.data, self.rules.descriptions.catalogue
        own = query.user[0], query.visits, query.friends.indices
        places = catalogue.keys[1], catalogue.xyz, catalogue.recommendable, self.rules.private
        facts = personal_facts(poi, *own, data.visits, data.visitors, *places).tolist()
        return [
            list(islice(self._true(place, *found), MAX_REASONS))
            for place, found in zip(poi.tolist(), facts, strict=True)
        ]

    def _true(
        self,
        place: int,
        visits: int,
        alike: int,
        alike_visits: int,
        nearest: int,
        away: int,
        friends: int,
        peers: int,
        people: int,
    ) -> Iterator[str]:
        """Takes a row of `personal_facts`. Every place has at least one reason."""
        if visits:
            yield f"you have been here {visits:,} times" if visits > 1 else "you have been here"
        elif not people:
            yield "new: nobody has checked in here yet"
        if place in self.saved:
            yield "you saved it"
        if place in self.next_stops:
            yield f"a usual next stop after {self._column(self.last, 'name') or 'your last place'}"
        if not visits and (
            likeness := self._like(alike, alike_visits) if alike >= 0 else self._tagged(place)
        ):
            yield likeness
        if friends:
            yield "several of your friends have been here"
        if people >= MIN_PEOPLE and not self.rules.private[place]:
            yield from self._highlights(place)
        if not visits and nearest >= 0 and away < NEXT_DOOR_M and (name := self._column(nearest, "name")):
            yield f"{metres(away)} from {name}, where you have been"
        if peers:
            yield "visited by people who go where you go"
        if people >= MIN_PEOPLE and not self.rules.private[place]:
            yield f"visited by {people:,} people"
        elif people and not visits:
            yield "little known so far"

    def _column(self, place: int, name: str) -> str | None:
        return self.rules.descriptions.place_row(place)[0][name]

    def _like(self, own: int, visits: int) -> str:
        if name := self._column(own, "name"):
            return f"like {name}, which you {'go to' if visits > 1 else 'have been to'}"
        category = self._column(own, "category") or ""
        return (
            "in a category you have visited"
            if category.isdecimal()
            else f"another {category}, like one you have been to"
        )

    @cached_property
    def _own_tags(self) -> Counter[str]:
        own = self.query.visits.indices[:OWN_READ]
        tags = self.rules.descriptions.catalogue.words["tags"].gather(own[~self.rules.private[own]])
        return Counter(tag for listed in tags.to_list() for tag in set(listed))

    def _tagged(self, place: int) -> str | None:
        """For a place without a category, the tag of its own that most of the person's places have."""
        places = self.rules.descriptions
        if self._column(place, "category") or not places.has_tags:
            return None
        best = max(places.catalogue.words["tags"][place], key=self._own_tags.__getitem__, default=None)
        return f"tagged “{best}”, like places you visit" if best and self._own_tags[best] >= 2 else None

    def _highlights(self, place: int) -> Iterator[str]:
        if known := self.highlights:
            if known.trending[place] and (self.time == NO_TIME or abs(self.time - known.as_of) <= TREND):
                yield "trending: twice its usual visits lately"
            if self.window >= 0 and known.busy[place] >> self.window & 1:
                yield f"busy {WINDOWS[self.window]}"
