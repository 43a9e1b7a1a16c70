"""History replayed in time order: any past check-in as a query, with only what was known just before it.

As in serving, other people's check-ins stop at the moment of a fit, here a snapshot of the data. The person's
own later visits come with the query, or do not.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poi_assets.data.assemble import snapshot
from poi_assets.data.dataset import Checkins, Dataset
from poi_assets.data.times import NO_TIME, TRAJECTORY_GAP
from poi_assets.kernels import Longs, Rows
from poi_assets.models.base import Queries
from poi_assets.models.base.labelled import LabelledQueries
from poi_assets.models.base.queries import MAX_CHECKINS

SNAPSHOTS = (0.8, 0.6, 0.4)
"""The share of the check-ins before each snapshot. Earlier ones are taken while labels are short."""
STRANGERS = 10
"""One user in so many is left out of each snapshot, to stand for new users and visitors."""
FRESH, UNTIMED_VISITS, LOCATED = 0.75, 0.15, 0.3
"""The shares of queries that bring the visits since the snapshot, bring them as bare ids, give a position."""
TARGET_TIME, LAST_TIME = 0.5, 0.1
"""The shares of queries that are asked for the target's time, and at the time of the last check-in."""


class Window(NamedTuple):
    """A snapshot, and the check-ins that are replayed against it."""

    history: Checkins
    known: Dataset
    targets: Longs
    """Positions in `history`, in random order."""

    def queries(self, targets: Longs, rng: np.random.Generator) -> LabelledQueries:
        """A query for each target, of a kind drawn at random."""
        history, known = self.history, self.known
        user = np.searchsorted(history.indptr, targets, "right") - 1
        first, seen = history.indptr[user], known.checkins.indptr[user + 1] - known.checkins.indptr[user]
        fresh, bare, located, told = rng.random((4, len(targets)))

        most = np.where(seen, MAX_CHECKINS, rng.geometric(0.1, len(targets)))  # a stranger brings only a few
        visits = history.between(np.maximum(first + seen, targets - most * (fresh < FRESH)), targets)
        visits = visits._replace(time=np.where((bare < UNTIMED_VISITS)[visits.owners], NO_TIME, visits.time))

        now, then = history.time[targets], history.time[targets - 1]
        under_way = (targets > first) & (then >= now - TRAJECTORY_GAP)
        asked_at = np.where(told < TARGET_TIME + LAST_TIME, then, NO_TIME)
        time = np.where(under_way & (told >= TARGET_TIME), asked_at, now)
        here = np.where(
            (under_way & (located < LOCATED))[:, None], known.xyz[history.poi[targets - 1]], np.nan
        )

        queries = Queries.of(known, np.where(seen, user, -1), time, revisits=True)
        truth = Rows.from_pairs(np.arange(len(targets)), history.poi[targets], len(targets))
        return LabelledQueries(replace(queries, point=here).after(visits), truth)


def windows(data: Dataset, wanted: int, seed: int) -> Iterator[Window]:
    """The latest stretches of history, until they hold so many targets."""
    history, rng = data.checkins, np.random.default_rng(seed)
    owner, timed = history.owners, history.time[history.time != NO_TIME]
    until = timed.max() + 1
    for number, since in enumerate(np.quantile(timed, SNAPSHOTS, method="higher")):
        targets = rng.permutation(np.flatnonzero((history.time >= since) & (history.time < until)))[:wanted]
        # Each user's known check-ins are the first of their row, even where local time ran backwards.
        first_unknown = np.full(data.n_users, len(owner))
        unknown = np.flatnonzero((history.time >= since) | (owner % STRANGERS == number))
        np.minimum.at(first_unknown, owner[unknown], unknown)
        known = np.arange(len(owner)) < first_unknown[owner]
        if len(targets) and known.any():
            yield Window(history, snapshot(data, known), targets)
        wanted, until = wanted - len(targets), since
