import numpy as np
import pytest
import pytrec_eval

from poi_assets.evaluation import list_metrics
from poi_assets.evaluation.measures import CUTOFFS
from poi_assets.kernels import Rows
from poi_assets.kernels.sphere import distance_km, unit_vectors


@pytest.fixture(scope="module")
def case():
    """200 lists over 60 places, some cut short, each with 1 to 30 true places."""
    random = np.random.default_rng(0)
    lists = np.array([random.permutation(60)[:20] for _ in range(200)], np.int32)
    lists[np.arange(20) >= random.integers(1, 40, (200, 1))] = -1
    truths = [random.permutation(60)[: random.integers(1, 31)] for _ in lists]
    owner = np.repeat(np.arange(200), list(map(len, truths)))
    return lists, Rows.from_pairs(owner, np.concatenate(truths), 200)


def test_metrics_equal_those_of_trec_eval(case):
    lists, truth = case
    judged = {str(q): {str(poi): 1 for poi in truth.row(q)} for q in range(200)}
    run = {
        str(q): {str(poi): -float(i) for i, poi in enumerate(row) if poi >= 0} for q, row in enumerate(lists)
    }
    names = {"precision": "P", "recall": "recall", "ndcg": "ndcg_cut", "map": "map_cut"}
    theirs = pytrec_eval.RelevanceEvaluator(judged, {*names.values(), "recip_rank"}).evaluate(run)

    hits = list_metrics.hits_in(lists, truth)
    for (metric, k), ours in list_metrics.set_metrics(hits, truth.sizes, CUTOFFS).items():
        expected = np.array([theirs[str(q)][f"{names[metric]}_{k}"] for q in range(200)])
        if metric == "map":  # trec_eval divides by all the true places, so its perfect list can score under 1
            expected *= truth.sizes / np.minimum(truth.sizes, k)
        np.testing.assert_allclose(ours, expected, err_msg=f"{metric}@{k}")
    np.testing.assert_allclose(
        list_metrics.reciprocal_rank(hits), [theirs[str(q)]["recip_rank"] for q in range(200)]
    )


def test_a_perfect_list_scores_1_however_many_places_are_true():
    values = list_metrics.set_metrics(np.ones((1, 20), bool), np.array([100]), (10,))
    assert values["ndcg", 10] == pytest.approx(1)
    assert values["map", 10] == pytest.approx(1)
    assert values["recall", 10] == pytest.approx(0.1)


def test_coverage_shares_average_to_the_share_of_the_catalogue_listed(case):
    lists = case[0][:3]
    assert list_metrics.coverage_shares(lists, 60).mean() == pytest.approx(len(set(lists[lists >= 0])) / 60)


def test_distance_is_the_median_over_a_list_of_the_way_to_the_nearest_known_place(case):
    lists, known = case
    random = np.random.default_rng(1)
    xyz = unit_vectors(random.uniform(40, 41, 60), random.uniform(179, 181, 60))
    xyz[7] = np.nan
    found = list_metrics.median_distance_km(lists, known, xyz)
    for q, row in enumerate(lists):
        listed, own = row[(row >= 0) & (row != 7)], known.row(q)[known.row(q) != 7]
        if len(listed) and len(own):
            assert found[q] == pytest.approx(np.median(distance_km(xyz[listed, None], xyz[own]).min(axis=1)))
        else:
            assert np.isnan(found[q])


def test_novelty_diversity_and_concentration_match_their_definitions():
    lists, visitors = np.array([[0, 1], [0, 2], [0, 1]], np.int32), np.array([7, 3, 1, 0], np.float32)
    assert list_metrics.novelty(lists, visitors, 7).tolist() == [0.5, 1, 0.5]
    assert list_metrics.distinct_categories(lists, np.array([4, 4, 2, -1])).tolist() == [1, 2, 1]
    exposure = np.array([3, 2, 1, 0])
    gini = np.abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean())
    assert list_metrics.gini_shares(lists, 4).mean() == pytest.approx(gini)
