import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from poi_assets.kernels import Rows
from poi_assets.kernels.sphere import unit_vectors
from poi_assets.ranking import new_places
from poi_assets.ranking.new_places import NewPlaces


@pytest.mark.parametrize("seed", range(5))
def test_matches_are_those_of_a_plain_count_over_the_new_places_of_ones_towns(seed):
    rng, size = np.random.default_rng(seed), 60
    rows = [
        {
            "category": [None, "Bar", "Gym"][rng.integers(3)],
            "category_path": [None, "", "Night>Bar", "Sport>Gym"][rng.integers(4)],
            "tags": rng.choice(["bar", "wifi", "Pool", "quiet"], rng.integers(3), replace=False).tolist(),
        }
        for _ in range(size)
    ]
    town, visited = rng.integers(6, size=size), rng.random(size) < 0.6
    data = SimpleNamespace(visitor_counts=visited.astype(np.float32), n_pois=size)
    places = NewPlaces(data, pl.DataFrame(rows), unit_vectors(10.0 * town, 0.0 * town))
    own = [rng.choice(np.flatnonzero(visited), n, replace=False) for n in (3, 0, 8)]
    taste = Rows.from_pairs(np.repeat(range(3), [3, 0, 8]), np.concatenate(own), 3)
    found = places.around(taste)
    matches = dict(zip(zip(found.query, found.poi, strict=True), places.match(taste, found), strict=True))

    listed = ([row["category"], *(row["category_path"] or "").split(">"), *row["tags"]] for row in rows)
    labels = [{label.lower() for label in some if label} for some in listed]
    counts = Counter(label for some in labels for label in some)
    expected = {
        (person, place): sum(
            math.sqrt(sum(label in labels[mine] for mine in own[person]) / len(labels[place]))
            * math.log1p(size / counts[label]) ** 2
            for label in labels[place]
        )
        for person in range(3)
        for place in np.flatnonzero(~visited & np.isin(town, town[own[person]]))
    }
    assert any(expected.values()) and matches == pytest.approx(expected, rel=1e-5)


def test_in_a_crowded_area_only_the_most_frequented_cells_count(monkeypatch):
    monkeypatch.setattr(new_places, "MOST_CANDIDATES", 2)
    town = np.array([0, 1, 1, 2, 2, 2, 0, 1, 1, 2])
    data = SimpleNamespace(visitor_counts=np.arange(10) < 6, n_pois=10)
    places = NewPlaces(data, pl.DataFrame({"town": town}), unit_vectors(10.0 * town, 0.0 * town))
    found = places.around(Rows.from_pairs([0] * 6 + [1], [*range(6), 0], 2))
    assert list(zip(found.query, found.poi, strict=True)) == [(0, 9), (0, 7), (0, 8), (1, 6)]
