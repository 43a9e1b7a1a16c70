"""A first-order Markov chain over places: where people went straight from the person's last place."""

from dataclasses import dataclass

from poi_assets.data.dataset import Dataset
from poi_assets.data.transitions import count_transitions, steps
from poi_assets.errors import Unsupported
from poi_assets.kernels import Floats, Rows
from poi_assets.kernels.sparse import normalised
from poi_assets.models.base import Candidates, Queries, Timeless
from poi_assets.models.base.scoring import lookup


@dataclass(frozen=True)
class Transitions:
    onward: Rows
    """POI × POI: the people who went from one straight to the other."""


def fit_markov(data: Dataset) -> Transitions:
    if not data.has_times:
        raise Unsupported("the check-ins have no times, so they have no order")
    return Transitions(count_transitions(data.shared_checkins, data.n_pois))


@dataclass(frozen=True)
class Markov(Timeless):
    """Own moves from the last place, plus the place's shares of everyone's moves and of own visits."""

    transitions: Transitions

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        checkins, last = queries.checkins, queries.last_place()
        owner, at = checkins.owners, steps(checkins)
        at = at[checkins.poi[at] == last[owner[at]]]
        own = Rows.from_pairs(owner[at], checkins.poi[at + 1], len(queries))
        everyone = normalised(self.transitions.onward.take(last))
        return lookup(own.plus(everyone).plus(normalised(queries.visits)), candidates)
