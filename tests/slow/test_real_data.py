"""The default experiment on every real set, against the reference figures of the models it holds."""

import io
import json

import polars as pl
import pytest

pytestmark = pytest.mark.slow

# (model, task, metric, k): the least that a faithful implementation reaches; for fused, a little under the
# figures in docs/results.md.
FLOORS = {
    "nyc": {
        ("history", "next", "hit", 1): 0.9 * 0.175,
        ("history", "next", "hit", 10): 0.9 * 0.460,
        ("maps", "next", "hit", 1): 0.9 * 0.163,
        ("maps", "next", "hit", 10): 0.9 * 0.273,
        ("fused", "next", "hit", 1): 0.98 * 0.255,
        ("fused", "next", "hit", 10): 0.98 * 0.550,
        ("fused", "next", "first_visit_hit", 10): 0.98 * 0.124,
        ("fused", "trail", "mrr", 100): 0.98 * 0.343,
    },
    "capri_gowalla": {
        ("als", "discover", "precision", 10): 0.9 * 0.0560,
        ("als", "discover", "recall", 20): 0.9 * 0.0859,
        ("fused", "discover", "precision", 10): 0.98 * 0.0716,
        ("fused", "discover", "recall", 20): 0.98 * 0.1140,
    },
    "capri_yelp": {
        ("als", "discover", "precision", 10): 0.9 * 0.0331,
        ("als", "discover", "recall", 20): 0.9 * 0.0814,
        ("tlpmf", "discover", "recall", 10): 0.043,
        ("fused", "discover", "precision", 10): 0.98 * 0.0402,
        ("fused", "discover", "recall", 20): 0.98 * 0.0982,
    },
    "lightgcn_gowalla": {("fused", "discover", "recall", 20): 0.98 * 0.1998},
    "foursquare_nyc_tsmc2014": {},
    "foursquare_nyc_ubicomp2013": {},
    "foursquare_nyc_www2019": {},
    "weeplaces_head": {},
}


@pytest.mark.parametrize("name", FLOORS)
def test_the_default_experiment_completes_and_reaches_its_figures(name, shared_data, home, poi):
    for command in (("add", name, shared_data / name), ("run", name), ("recommend", name)):
        outcome = poi(*command)
        assert outcome.code == 0, outcome.err
    rows = pl.read_csv(io.StringIO(poi("sql", name, "SELECT model, task, metric, k, value FROM metrics").out))
    measured = {row[:4]: row[4] for row in rows.iter_rows()}
    assert ("fused", "discover", "precision", 10) in measured
    assert {key: measured[key] for key, floor in FLOORS[name].items() if measured[key] < floor} == {}


def test_the_next_place_protocol_beats_the_best_published_figures(shared_data, home, poi):
    assert poi("add", "nyc", shared_data / "getnext_nyc").code == 0
    assert poi("run", "nyc", "--experiment", "next-poi").code == 0
    rows = json.loads(poi("leaderboard", "nyc", "--experiment", "next-poi", "--json").out)
    fused = {row["task"]: (row["hit@1"], row["value"]) for row in rows if row["model"] == "fused"}
    for task, published in (("trail", (0.292, 0.392)), ("trail_timed", (0.392, 0.466))):
        assert all(ours > theirs for ours, theirs in zip(fused[task], published, strict=True))
