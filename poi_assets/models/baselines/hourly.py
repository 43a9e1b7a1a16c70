"""What is popular at this hour: the list for a visitor, of whom nothing is known."""

from dataclasses import dataclass

import numpy as np

from poi_assets.data.times import HOURS_IN_WEEK
from poi_assets.kernels import Floats, Ints, Rows, kernel
from poi_assets.models.base import Candidates, Model, Queries

HOURS_WIDE = 1.25
"""The standard deviation of the window around the query's time of day."""
OTHER_DAYS, ANY_TIME = 0.2, 0.01
"""What a visit counts at that time on another weekday, and at any time."""


def _weights() -> Floats:
    """How much a visit counts, by how many hours of the week after the query's it falls."""
    later = np.arange(HOURS_IN_WEEK)
    of_week, of_day = np.minimum(later, HOURS_IN_WEEK - later), np.minimum(later % 24, -later % 24)
    return (np.exp(-0.5 * (of_day / HOURS_WIDE) ** 2) * np.where(of_week < 12, 1, OTHER_DAYS)).astype("f4")


WEIGHTS = _weights()


@dataclass(frozen=True)
class HourlyPopularity(Model):
    """Visitors around this hour, most of all on this weekday. Without a time, all visitors."""

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return _presence(self.data.hours, self.data.visitor_counts, queries.hour, candidates, WEIGHTS)


@kernel
def _presence(hours: Rows, people: Floats, hour: Ints, candidates: Candidates, weights: Floats) -> Floats:
    start, offset, poi = candidates
    scores = np.empty(offset[-1], np.float32)
    for q in range(len(start)):
        weight = np.roll(weights, hour[q])
        for j in range(offset[q + 1] - offset[q]):
            place = poi[start[q] + j]
            total = people[place]
            if hour[q] >= 0:
                total *= np.float32(ANY_TIME)
                for entry in range(hours.indptr[place], hours.indptr[place + 1]):
                    total += weight[hours.indices[entry]] * hours.values[entry]
            scores[offset[q] + j] = total
    return scores
