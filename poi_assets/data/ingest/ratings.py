"""A dataset's rating scale, whose middle divides likes from dislikes."""

import re
from collections.abc import Mapping

from poi_assets.errors import UserError
from poi_assets.store.manifest import Scale

USUAL_TOPS = (1, 5, 10, 100)
MAX_STRAY_SHARE = 0.1
ADVICE = "Give the scale, as in --rating-scale 1-10, or leave the column out with --column rating=none."

Ratings = Mapping[float, int]
"""How many rows have each rating."""


def parse_scale(given: str | Scale) -> Scale:
    found = re.fullmatch(
        r"(-?\d+(?:\.\d+)?) *(?:-|to|\.\.|[:,]) *(-?\d+(?:\.\d+)?)", str(given).strip("()[] ")
    )
    if not found or float(found[1]) >= float(found[2]):
        raise UserError(f"--rating-scale {given} is not LOWEST-HIGHEST, such as 1-5.")
    return float(found[1]), float(found[2])


def _share_above(ratings: Ratings, top: float) -> float:
    return sum(rows for rating, rows in ratings.items() if rating > top) / sum(ratings.values())


def apparent_scale(ratings: Ratings) -> Scale | None:
    """The smallest usual scale that holds nearly all the ratings.

    Ones alone show none: they may be stars, thumbs or mere marks of a visit.
    """
    if not ratings or set(ratings) == {1}:
        return None
    top = next((top for top in USUAL_TOPS if _share_above(ratings, top) <= MAX_STRAY_SHARE), None)
    if top == 1 and max(ratings) > 1:
        top = 5
    if top is None:
        return None
    if top == 1 and min(ratings) < 0:
        return -1.0, 1.0
    return (0.0 if top == 1 or any(0 <= rating < 1 for rating in ratings) else 1.0), float(top)


def check_ratings(ratings: Ratings, scale: Scale | None, guessed: bool) -> str | None:
    """Refuse ratings that the dataset's scale would misread, and warn of those that it leaves out."""
    if not ratings:
        return None
    if scale is None:
        if set(ratings) == {1}:
            return (
                "Every rating is 1, which shows no scale, so none counts yet. "
                "If they are stars, append them again with --rating-scale 1-5."
            )
        raise UserError(
            f"The ratings run from {min(ratings):g} to {max(ratings):g}, which is no usual scale. {ADVICE}"
        )
    low, high = scale
    if _share_above(ratings, high) > MAX_STRAY_SHARE:
        raise UserError(
            f"The ratings reach {max(ratings):g}, but the dataset's scale is {low:g} to {high:g}. {ADVICE}"
        )
    if guessed and low == 0 and high > 1 and ratings.get(0, 0) > sum(ratings.values()) / 3:
        raise UserError(
            f"Many ratings are 0. Pass --rating-scale 1-{high:g} if that means no rating, "
            f"or 0-{high:g} if it is the worst."
        )
    if strays := sum(rows for rating, rows in ratings.items() if not low <= rating <= high):
        return f"{strays:,} ratings are off the scale of {low:g} to {high:g}, and count as no rating."
    return None
