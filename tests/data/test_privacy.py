from datetime import datetime, timedelta

import polars as pl
import pytest
from pydantic import ValidationError

from poi_assets.data.privacy import PrivacySettings, explanations
from poi_assets.pipeline.planning.graph import sections
from tests.frames import split_of

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def split_with(place, visitors=1, visits=1, apart=DAY, **options):
    """One place, whose first visitor comes several times. Without `apart`, the visits have no times."""
    start = datetime(2024, 5, 1, 8)
    rows = [("first", start + i * apart if apart else None) for i in range(visits)]
    rows += [(f"other{i}", start if apart else None) for i in range(1, visitors)]
    checkins = pl.DataFrame(rows, {"user_id": pl.String, "local_time": pl.Datetime("us")}, orient="row")
    pois = pl.DataFrame([{"poi_id": "p"} | place])
    return split_of(checkins.with_columns(poi_id=pl.lit("p")), pois, **{"part": "full"} | options)


@pytest.mark.parametrize(
    ("place", "attendance", "rule"),
    [
        ({"category": "Bar", "private": True}, (9, 1), "flagged"),
        ({"category": "Residential Building (Apartment / Condo)"}, (9, 1), "home_category"),
        ({"category": "college residence hall"}, (9, 1), "home_category"),
        ({"category": "Loft", "category_path": "Residence>Loft"}, (9, 1), "home_category"),
        ({"category": "Cafe", "labels": ["Cafe", "Home"]}, (9, 1), "home_category"),
        ({"category": "Home", "declared_public": True}, (9, 1), "home_category"),
        ({"category": "Office", "category_path": "Home / Work / Other>Office"}, (1, 1), None),
        ({"category": "Furniture / Home Store"}, (1, 9), None),
        ({"category": "Bar", "tags": ["Home"]}, (2, 1), "home_tag"),
        ({"category": "Bar", "tags": ["Home"]}, (3, 1), None),
        ({"category": "Zuhause"}, (2, 5), "regular"),
        ({"category": "Zuhause", "tags": ["pizza"]}, (1, 5), "regular"),
        ({"category": "Zuhause"}, (2, 4), None),
        ({"category": "Zuhause"}, (3, 9), None),
        ({"category": "Zuhause"}, (1, 9, HOUR), None),
        ({"category": "Zuhause"}, (1, 5, None), "regular"),
        ({"category": "Zuhause"}, (1, 4, None), None),
        ({"category": "Zuhause", "declared_public": True}, (1, 9), None),
        ({"category": "Wine Bar"}, (1, 9), None),
        ({"category": "Imbiss", "category_path": "Food>Imbiss"}, (1, 9), None),
        ({}, (2, 1), "undescribed"),
        ({}, (3, 1), None),
    ],
)
def test_each_rule_hides_what_it_should_and_no_more(place, attendance, rule):
    split = split_with(place, *attendance)
    assert split.hidden == ({rule: 1} if rule else {}) and split.data.private.tolist() == [bool(rule)]


def test_an_experiment_extends_the_public_kinds():
    privacy = PrivacySettings(public_categories=("kneipe",))
    for category, hidden in (("Kneipe", {}), ("Bar", {}), ("Zuhause", {"regular": 1})):
        assert split_with({"category": category}, 1, 9, privacy=privacy).hidden == hidden


def test_a_run_says_how_many_places_each_rule_hid_and_how_to_make_them_public():
    [said] = explanations({"regular": 1200}, PrivacySettings())
    assert said.startswith("1,200 places") and "public_categories" in said and "private = no" in said


@pytest.mark.parametrize(("part", "strict"), [("trainval", False), ("full", True)])
def test_a_study_may_be_scored_by_the_basic_rules_but_is_served_by_all(part, strict):
    lenient = {"privacy": PrivacySettings(strict=False), "part": part}
    data = split_with({"category": "Housing Development"}, 2, 9, **lenient).data
    assert data.private[0] == strict and (data.visitors.sizes[0] == 0) == strict and not data.well_known[0]
    assert split_with({"category": "Home"}, 2, 9, **lenient).data.private[0]


@pytest.mark.parametrize("table", sections().values())
def test_every_number_in_an_experiment_has_bounds(table):
    numbers = [name for name, field in table.model_fields.items() if type(field.default) in (int, float)]
    for name in numbers:
        for absurd in (10**39, -(10**39)):
            with pytest.raises(ValidationError):
                table(**{name: absurd})
