from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from poi_assets.errors import Unsupported
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.baselines.markov import Markov, fit_markov
from tests.frames import dataset_of


def walks(**users):
    """One letter a check-in, an hour apart; a space is a night and a day away."""
    rows = [
        (user, poi, datetime(2024, 1, 1) + timedelta(hours=at + 30 * letters[:at].count(" ")))
        for user, letters in users.items()
        for at, poi in enumerate(letters)
        if poi != " "
    ]
    return pl.DataFrame(rows, ["user_id", "poi_id", "local_time"], orient="row")


def test_scores_are_own_moves_plus_shares_of_everyones_moves_and_own_visits():
    data = dataset_of(walks(u="aba ca", v="ababac", w="ac b"))
    everywhere = Candidates.shared(np.arange(3, dtype=np.int32), 1)
    scores = Markov(data, fit_markov(data)).score(Queries.of(data, [0], revisits=True), everywhere)
    # From a, u and v went to b, and v and w to c. The long gap before u's c is no move.
    assert dict(zip(data.pois["poi_id"], scores, strict=True)) == pytest.approx(
        {"a": 3 / 5, "b": 1 + 1 / 2 + 1 / 5, "c": 1 / 2 + 1 / 5}
    )


def test_it_needs_times():
    with pytest.raises(Unsupported, match="no times"):
        fit_markov(dataset_of(walks(u="ab").drop("local_time")))
