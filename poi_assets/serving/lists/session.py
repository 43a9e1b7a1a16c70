"""The visits that come with a query, as models take them."""

import re
from collections.abc import Iterator
from datetime import datetime
from operator import itemgetter

import numpy as np

from poi_assets.data.dataset import Checkins
from poi_assets.data.times import NO_TIME
from poi_assets.errors import UserError
from poi_assets.models.base import Queries
from poi_assets.serving.lists.catalogue_index import CatalogueIndex
from poi_assets.serving.lists.local_time import local_time
from poi_assets.serving.query import Visit, moment

TIMED_ID = re.compile(r"(.*)@\s*(now|\d{4}-?\d.*)", re.DOTALL)

Stay = tuple[int, int]
"""A POI and a local time, or NO_TIME."""


def parsed(visited: list[str | Visit], index: CatalogueIndex) -> Iterator[tuple[str, datetime | None]]:
    """Each visit's id and time, however it was written."""
    for item in visited:
        if isinstance(item, Visit):
            yield item.poi, item.at
            continue
        for text in index.ids([item]):
            timed = None if text in index.pois else TIMED_ID.fullmatch(text)
            try:
                yield (timed[1].strip(), moment(timed[2])) if timed else (text, None)
            except ValueError as error:
                raise UserError(f"visited: {error}.") from None


def stays(visits: list[tuple[str, datetime | None]], index: CatalogueIndex) -> list[Stay]:
    """The visits to places that the fit has, each in the time of its place."""
    known = ((index.pois[poi_id], at) for poi_id, at in visits if poi_id in index.pois)
    return [(poi, local_time(at if index.data.has_times else None, index, poi)) for poi, at in known]


def session(asked: Queries, visits: list[Stay]) -> Checkins:
    """One query's visits by time, less repeats and those the fit saw. Untimed ones keep their turn."""
    seen: set[Stay] = set()
    earliest = min((time for _, time in visits if time != NO_TIME), default=None)
    if earliest is not None and (user := asked.user[0]) >= 0:
        known = asked.data.checkins
        own = slice(known.indptr[user], known.indptr[user + 1])
        late = known.time[own] >= earliest
        seen = set(zip(known.poi[own][late].tolist(), known.time[own][late].tolist(), strict=True))
    new = (visit for visit in dict.fromkeys(visits) if visit[1] != NO_TIME and visit not in seen)
    timed = iter(sorted(new, key=itemgetter(1)))
    ordered = (visit if visit[1] == NO_TIME else next(timed, None) for visit in visits)
    poi, time = np.array(list(filter(None, ordered)), np.int64).reshape(-1, 2).T
    return Checkins(np.array([0, len(poi)]), poi.astype(np.int32), time.copy(), np.ones(len(poi), np.float32))
