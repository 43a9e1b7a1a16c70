"""A model's scores for chosen users and places, as a plain matrix."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from poi_assets.errors import UserError
from poi_assets.kernels import Floats
from poi_assets.models.base import Candidates
from poi_assets.ranking.top import exclusions_of
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.serving.query import Query

MAX_SCORES = 50_000_000
PLACES_A_CALL = 1 << 16


def _listed(ids: Iterable[Any], name: str) -> list[str]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise UserError(f"{name} must be a list of ids.")
    return list(map(str, ids))


def score_matrix(served: ServedModel, users: Iterable[Any], pois: Iterable[Any], at: Any) -> Floats:
    """A private place looks like one that does not exist, except to its own visitors."""
    users, pois = _listed(users, "users"), _listed(pois, "pois")
    if len(users) * len(pois) > MAX_SCORES:
        raise UserError(
            f"{len(users):,} users by {len(pois):,} places is over {MAX_SCORES:,} scores. Ask in parts."
        )
    rules = served.restrictions.now()
    wanted = np.array([served.index.pois.get(poi, -1) for poi in pois], np.int32)
    known = np.unique(wanted[wanted >= 0])
    matrix = np.empty((len(users), len(pois)), np.float32)
    by_poi = np.empty(served.data.n_pois + 1, np.float32)  # the last is for places that the fit lacks
    for row, user in zip(matrix, users, strict=True):
        asked, _, private, _ = served.request(Query.of({"user": user, "at": at, "revisits": True}), rules)
        own = exclusions_of(asked, None, private, None).own.indices
        allowed = known[~private[known] | np.isin(known, own)]
        by_poi[wanted] = np.nan
        for start in range(0, len(allowed), PLACES_A_CALL):
            part = allowed[start : start + PLACES_A_CALL]
            by_poi[part] = served.model.score(asked, Candidates.shared(part, 1))
        row[:] = by_poi[wanted]
    return matrix
