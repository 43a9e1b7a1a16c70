"""The two tasks of the TL-PMF paper, which score given pairs instead of asking for lists."""

from typing import Protocol, runtime_checkable

import numpy as np

from poi_assets.data.dataset import Dataset
from poi_assets.errors import Unsupported
from poi_assets.evaluation.evaluation_set import EvaluationSet
from poi_assets.evaluation.lists import QueryMetrics
from poi_assets.evaluation.measures import PERCENTILES, Measure
from poi_assets.kernels import Doubles, Floats, Ints, pointers
from poi_assets.models.base import Candidates, Model, Queries
from poi_assets.progress import track

PAIRS_PER_BLOCK = 1 << 18


@runtime_checkable
class Rater(Protocol):
    def predict(self, queries: Queries, candidates: Candidates) -> Floats:
        """The expected rating of each pair, from 0 to 1. Unsupported if it was fitted to binary ones."""


def score_rating(eval_set: EvaluationSet, model: Model) -> QueryMetrics:
    """Squared errors on ratings from 0 to 1, beside those of the training mean.

    They are the real ratings where there are some, or else visit counts scaled by (x − 1)/(max − 1).
    """
    data = eval_set.data
    pairs, trained, low, span = eval_set.ratings, data.ratings.values.astype(np.float64), 0, 1.0
    if not data.has_ratings:
        pairs, trained, low = eval_set.visited, data.visits.values.astype(np.float64), 1
        span = trained.max(initial=1) - 1
    if not span:
        raise Unsupported("every visit count is 1")
    if not isinstance(model, Rater):
        raise Unsupported("the model ranks places, and predicts no rating")
    asked = eval_set.sample(len(pairs.indices), "a rating" if data.has_ratings else "a check-in")
    person, rating = pairs.owners[asked], (pairs.values[asked] - low) / span
    persons, sizes = np.unique(person, return_counts=True)
    candidates = Candidates.separate(pointers(sizes), pairs.indices[asked])
    predicted = model.predict(Queries.of(eval_set.data, eval_set.user[persons], revisits=True), candidates)
    errors = {"rmse": predicted - rating, "mean_rmse": (trained.mean() - low) / span - rating}
    return QueryMetrics(
        person, {Measure("rating", name): e**2 for name, e in errors.items()}, len(pairs.indices)
    )


def score_relative_rank(eval_set: EvaluationSet, model: Model) -> QueryMetrics:
    """Where each top-rated held-out POI ranks among random POIs of its region."""
    data, pairs = eval_set.data, eval_set.visited
    top_rated = np.quantile(pairs.values, 1 - eval_set.settings.probe_share) if len(pairs.values) else 0
    has_rivals = np.diff(data.region_start)[data.region[pairs.indices]] > 1
    probes = pairs.keep((pairs.values >= top_rated) & has_rivals)
    asked = eval_set.sample(len(probes.indices), "a check-in")
    person, poi = probes.owners[asked], probes.indices[asked]

    random = np.random.default_rng(eval_set.settings.sample_seed)
    sampler = NegativeSampler(data, random)
    step = PAIRS_PER_BLOCK // eval_set.settings.negatives
    starts = range(0, len(poi), step)
    ahead = []
    for start in track(starts, "relative rank", len(starts)):
        block = slice(start, start + step)
        queries = Queries.of(data, eval_set.user[person[block]], revisits=True)
        candidates = sampler.sample(poi[block], eval_set.settings.negatives, random)
        ahead.append(share_ahead(model.score(queries, candidates), candidates, poi[block]))
    percent = 100 * np.concatenate(ahead)
    values = {Measure("relative_rank", "hit", k): (percent <= k).astype(float) for k in PERCENTILES}
    return QueryMetrics(person, values, len(probes.indices))


class NegativeSampler:
    """Each region's POIs in a random cyclic order, of which any stretch is a uniform sample."""

    def __init__(self, data: Dataset, random: np.random.Generator) -> None:
        self.data = data
        self.order = np.argsort(data.region + random.random(data.n_pois))
        self.position = np.argsort(self.order)

    def sample(self, probe: Ints, negatives: int, random: np.random.Generator) -> Candidates:
        """Each probe, with distinct other POIs of its region: all of them, where it has too few."""
        region = self.data.region[probe]
        start, size = self.data.region_start[region, None], np.diff(self.data.region_start)[region, None]
        steps = 1 + (random.integers(size - 1) + np.arange(negatives)) % (size - 1)
        rivals = self.order[start + (self.position[probe, None] - start + steps) % size]
        drawn = np.column_stack([probe, np.where(np.arange(negatives) < size - 1, rivals, -1)])
        drawn = np.sort(drawn.astype(np.int32), axis=1)
        return Candidates.separate(pointers((drawn >= 0).sum(axis=1)), drawn[drawn >= 0])


def share_ahead(scores: Floats, candidates: Candidates, probe: Ints) -> Doubles:
    """The share of each probe's rivals that it does not beat outright."""
    query = candidates.query
    own = scores[candidates.poi == probe[query]]
    return (np.bincount(query, ~(scores < own[query])) - 1) / (np.diff(candidates.offset) - 1)
