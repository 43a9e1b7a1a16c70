"""From a model's order to a varied list. A cap only demotes, and a long list begins with the short one."""

import numpy as np

from poi_assets.kernels import Floats, Ints, helper, kernel

PAGE = 10
"""Categories are capped within each run of so many ranks."""
CATEGORY_REACH, BRAND_REACH = 20, 400
"""How far past the end of a page to look for another category, and for another brand."""
FIRST_NEW_SLOT, NEW_SLOT_EVERY = 10, 20
"""The ranks that go to new places: 10, 30, 50 and so on."""
NEW = -1
"""The tier of the places for those ranks."""
FREE, TAKEN, SURPLUS = range(3)


@helper
def _count(keys: np.ndarray, chosen: Ints, key: int) -> int:
    found = 0
    for column in chosen:
        found += keys[column] == key
    return found


@helper
def _is_free(column: int, state: Ints, chosen: Ints, poi: Ints, brand: np.ndarray, per_brand: int) -> bool:
    """Whether a place is still to be listed, and its brand has room. Once it has not, it never will."""
    if state[column] == FREE and _count(poi, chosen, poi[column]):
        state[column] = TAKEN
    if state[column] == FREE and brand[column] and 0 < per_brand <= _count(brand, chosen, brand[column]):
        state[column] = SURPLUS
    return state[column] == FREE


@kernel
def arrange(
    poi: Ints,
    brand: np.ndarray,
    category: np.ndarray,
    tier: Ints,
    per_brand: int,
    per_category: int,
    n: int,
    whole: bool,
) -> Ints:
    """The columns that make each row's list of n. -1 pads the rows, and ends a short list.

    No place is preferred to one of an earlier tier for its category's sake. A cap of 0 is none. A brand's
    surplus is listed only if the rows are `whole`: nothing that could come before it is missing.
    """
    lists = np.full((len(poi), n), -1, np.int32)
    state = np.empty(poi.shape[1], np.int32)
    for q in range(len(poi)):
        state[:] = FREE
        listed = poi[q] >= 0
        ranked, new, first = np.flatnonzero(listed & (tier != NEW)), np.flatnonzero(listed & (tier == NEW)), 0
        for rank in range(n):
            chosen, page_end, pick = lists[q, :rank], (rank // PAGE + 1) * PAGE, -1
            while first < len(ranked) and state[ranked[first]] != FREE:
                first += 1
            for column in new[: len(new) * ((rank + 1) % NEW_SLOT_EVERY == FIRST_NEW_SLOT)]:
                if _is_free(column, state, chosen, poi[q], brand[q], per_brand):
                    pick = column
                    break
            for at in range(first, min(len(ranked), page_end + BRAND_REACH) if pick < 0 else 0):
                column = ranked[at]
                if pick >= 0 and (at >= page_end + CATEGORY_REACH or tier[column] != tier[pick]):
                    break
                if _is_free(column, state, chosen, poi[q], brand[q], per_brand):
                    kind = category[q, column]
                    if not (
                        kind and 0 < per_category <= _count(category[q], chosen[page_end - PAGE :], kind)
                    ):
                        pick = column
                        break
                    pick = column if pick < 0 else pick
            for column in ranked[: len(ranked) * (pick < 0 and whole)]:
                if state[column] == SURPLUS:
                    pick = column
                    break
            if pick < 0:
                break
            lists[q, rank], state[pick] = pick, TAKEN
    return lists


@kernel
def falling(scores: Floats) -> Floats:
    """A score that is missing, or above the one before it, becomes just below that one."""
    shown = scores.copy()
    for row in shown:
        row[0], is_own = 0 if np.isnan(row[0]) else row[0], True
        for rank in range(1, len(row)):
            is_own = row[rank] < row[rank - 1] or (is_own and row[rank] == row[rank - 1])
            if not is_own:
                row[rank] = np.nextafter(row[rank - 1], np.float32(-np.inf))
    return shown
