"""From a checked query to what a model is asked: who, where, when, and what they did since the fit."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from poi_assets.data.settings import EventSettings
from poi_assets.data.times import NO_TIME
from poi_assets.errors import UserError
from poi_assets.kernels import Bools, Rows
from poi_assets.models.base import Queries
from poi_assets.serving.lists.catalogue_index import CatalogueIndex
from poi_assets.serving.lists.descriptions import unit_vector
from poi_assets.serving.lists.local_time import EPOCH, local_time
from poi_assets.serving.lists.recent import DISLIKE, SAVE, VISIT, Recent
from poi_assets.serving.lists.restrictions import Restrictions
from poi_assets.serving.lists.session import parsed, session, stays
from poi_assets.serving.query import Query

SAVE_WEIGHT = EventSettings().save


class Request(NamedTuple):
    asked: Queries
    minute: datetime | None
    """The local time, which opening hours need even where check-ins have none."""
    private: Bools
    """Less the places that have become the person's own since the fit."""
    banned: list[int]
    """What the fit cannot know to leave out: places disliked since, and visited ones that it lacks."""


def one_row(poi: list[int], value: float = 1) -> Rows:
    distinct = np.array(sorted(set(poi)), np.int32)
    return Rows(np.array([0, len(distinct)]), distinct, np.full(len(distinct), value, np.float32))


def opinions(recent: Recent, kind: int) -> list[int]:
    """The places whose latest save or dislike is of this kind."""
    pairs = zip(recent.poi.tolist(), recent.kind.tolist(), strict=True)
    return [poi for poi, last in {poi: own for poi, own in pairs if own != VISIT}.items() if last == kind]


def _unwanted(events: list[tuple[str, int]], revisits: bool, rules: Restrictions) -> list[int]:
    """Of the places that were added since the fit, those that these events rule out."""
    disliked = {poi_id: kind == DISLIKE for poi_id, kind in events if kind != VISIT}
    unwanted = (poi_id for poi_id, kind in events if disliked.get(poi_id) or (kind == VISIT and not revisits))
    return [rules.descriptions.added[poi_id] for poi_id in unwanted if poi_id in rules.descriptions.added]


def request_of(
    query: Query, user: int, recent: Recent, index: CatalogueIndex, rules: Restrictions
) -> Request:
    data, private, given = index.data, rules.private, list(parsed(query.visited or [], index))
    visits = stays(given, index)
    asked, disliked = Queries.of(data, np.array([user]), revisits=query.revisits), []
    if len(recent.poi):
        went = recent.kind == VISIT
        visits = [*zip(recent.poi[went].tolist(), recent.time[went].tolist(), strict=True), *visits]
        saved, disliked = opinions(recent, SAVE), opinions(recent, DISLIKE)
        asked = replace(asked, saved=one_row(saved, SAVE_WEIGHT) if saved else None)
        if private[recent.poi].any():
            private = private.copy()
            private[recent.poi[went]] = False
    unfitted = [*recent.unfitted, *((poi_id, VISIT) for poi_id, _ in given if poi_id not in index.pois)]
    banned = disliked + _unwanted(unfitted, query.revisits, rules)
    if visits:
        asked = asked.after(session(asked, visits), private)
    if query.lat is not None and query.lon is not None:
        if not data.has_positions:
            raise UserError("This dataset has no coordinates. Leave the position out.")
        asked = replace(asked, point=np.array([unit_vector(query.lat, query.lon)]))
        time = local_time(query.at, index, (query.lat, query.lon))
    else:
        time = local_time(query.at, index, int(asked.last_place()[0]) if query.at and query.at.tzinfo else -1)
    if time == NO_TIME:
        return Request(asked, None, private, banned)
    asked = replace(asked, time=np.array([time])) if data.has_times else asked
    return Request(asked, EPOCH + timedelta(minutes=time // 60), private, banned)
