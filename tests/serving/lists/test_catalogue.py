"""A place is served as the catalogue describes it now."""

import numpy as np
import pytest

from poi_assets import Recommender
from poi_assets.data import ingest
from poi_assets.kernels.sphere import distance_km, unit_vectors
from tests.serving.helpers import HERE, THERE


def test_a_renamed_moved_and_recategorised_place_is_served_so_until_that_is_undone(own_cities, tmp_path):
    def shown(recommender):
        return recommender.recommend(near=THERE, candidates=["breakfast"]).drop(
            "score", "reasons", "open_until"
        )

    running = Recommender.load("cities")
    before = shown(running)
    (table := tmp_path / "pois.csv").write_text(
        f"poi,name,category,lat,lon\nbreakfast,Night owl,Speakeasy,{THERE[0]},{THERE[1]}\n"
    )
    ingest.add(own_cities, table, mode="append")
    for recommender in (running, Recommender.load("cities")):
        assert shown(recommender).row(0)[2:] == ("Night owl", "Speakeasy", *THERE, pytest.approx(0, abs=1e-6))
        assert recommender.recommend(category="speakeasy")["poi_id"].to_list() == ["breakfast"]
        assert "breakfast" not in recommender.recommend(category="Diner")["poi_id"]
    index = running.served().restrictions.now().descriptions.catalogue
    now = unit_vectors(index.pois["lat"], index.pois["lon"])
    for point in (unit_vectors(*HERE), unit_vectors(*THERE)):
        assert index.within(point, 2).tolist() == np.flatnonzero(distance_km(now, point) <= 2).tolist()
    ingest.undo(own_cities, 2)
    assert shown(running).equals(before)
