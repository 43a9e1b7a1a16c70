import numpy as np
import pytest

from poi_assets.ranking.variety import CATEGORY_REACH, NEW, arrange, falling


def by_hand(brand, category, per_brand, per_category, n):
    left, listed = list(range(len(brand))), []
    while left and len(listed) < n:
        page = listed[len(listed) // 10 * 10 :]
        reach = (len(listed) // 10 + 1) * 10 + CATEGORY_REACH
        room = [p for p in left if not brand[p] or sum(brand[listed] == brand[p]) < per_brand]
        varied = [
            p
            for p in room
            if p < reach and (not category[p] or sum(category[page] == category[p]) < per_category)
        ]
        listed.append((varied or room or left)[0])
        left.remove(listed[-1])
    return listed


@pytest.mark.parametrize("seed", range(40))
def test_caps_match_an_obvious_reference_and_never_shorten_a_list(seed):
    rng = np.random.default_rng(seed)
    size, n = rng.integers(1, 80), int(rng.integers(1, 90))
    brand, category = (rng.integers(0, rng.integers(1, most), size).astype(np.uint64) for most in (30, 6))
    poi, tier = np.arange(size, dtype=np.int32), np.zeros(size, np.int32)
    [found] = arrange(poi[None], brand[None], category[None], tier, 2, 4, n, True)
    assert found[found >= 0].tolist() == by_hand(brand, category, 2, 4, n)
    assert (found >= 0).sum() == min(size, n)


def arranged(poi, tier, category=0, n=12):
    poi = np.array([poi], np.int32)
    brand, category = (np.broadcast_to(keys, poi.shape).astype(np.uint64) for keys in (0, category))
    return poi[0, arrange(poi, brand, category, np.array(tier, np.int32), 2, 4, n, True)[0]].tolist()


def test_no_farther_place_is_taken_for_its_categorys_sake():
    assert arranged(range(8), [0] * 6 + [1] * 2, [1, 1, 1, 1, 1, 2, 3, 3], n=8) == [0, 1, 2, 3, 5, 4, 6, 7]


def test_the_tenth_rank_goes_to_a_new_place_that_is_not_listed_twice():
    assert arranged([*range(13), 3, 10], [0] * 13 + [NEW] * 2) == [*range(9), 10, 9, 11]


def test_sorting_by_score_keeps_a_rearranged_list_in_order():
    [shown] = falling(np.array([[5, 5, 3, 4, np.nan, 4, 1]], np.float32))
    assert shown[[0, 1, 2, 6]].tolist() == [5, 5, 3, 1] and (np.diff(shown[1:]) < 0).all()
