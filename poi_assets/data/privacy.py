"""Which places only their own visitors may be shown."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from pydantic import Field

from poi_assets.settings import Settings
from poi_assets.store.sql import statement

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

CATEGORIES = tomllib.loads(Path(__file__).with_name("categories.toml").read_text(encoding="utf-8"))
REGULAR_DAYS = 5
"""Someone who has come on this many days is a regular. Without times, each visit counts as a day."""


class PrivacySettings(Settings):
    section = "privacy"

    home_categories: tuple[str, ...] = (*CATEGORIES["homes"], *CATEGORIES["residences"])
    """Categories that mark a place as someone's home, in any letter case."""
    public_categories: tuple[str, ...] = ()
    """Further kinds of place that a regular does not make private."""
    min_visitors: int = Field(3, ge=0, le=1000)
    """With fewer visitors, a place could be a home, and the times of its visits stay each visitor's own."""
    strict: bool = True
    """False scores a study by the basic rules alone. The `full` fit, which is served, is always strict."""


def folded(names: Iterable[str]) -> list[str]:
    """A list of categories as `categories/macros.sql` takes it."""
    return [name.strip().lower() for name in names]


def private_places(
    database: DuckDBPyConnection, settings: PrivacySettings, well_visited: pl.Series
) -> pl.DataFrame:
    """poi_id, rule, basic, keeper: the private ones of `judged_places`. See `privacy/rules.sql`."""
    database.register("well_visited", well_visited.to_frame("poi_id"))
    database.execute(statement("categories/macros"))
    parameters = {
        "homes": folded(settings.home_categories),
        "single_homes": folded(CATEGORIES["homes"]),
        "public": folded([*CATEGORIES["public"], *settings.public_categories]),
        "min_visitors": settings.min_visitors,
        "regular_days": REGULAR_DAYS,
    }
    return database.sql(statement("privacy/rules"), params=parameters).pl()


def stored_private_places(
    warehouse: DuckDBPyConnection, settings: PrivacySettings, well_visited: Iterable[str] = ()
) -> pl.DataFrame:
    """`private_places` of a whole warehouse."""
    warehouse.execute(statement("privacy/stored"))
    return private_places(warehouse, settings, pl.Series(well_visited, dtype=pl.String))


def unfounded_visits(database: DuckDBPyConnection, hidden: pl.DataFrame) -> pl.DataFrame:
    """seq, user_id, poi_id: the live visits that must not open the places which `private_places` gave."""
    database.register("hidden", hidden)
    return database.sql(statement("privacy/unfounded")).pl()


def explanations(hidden: dict[str, int], settings: PrivacySettings) -> list[str]:
    """For each rule, how many places it hid and how to make them public."""
    few = f"fewer than {settings.min_visitors} visitors"
    rules = {
        "flagged": ("are flagged private", "append a POI table that says private = no"),
        "home_category": ("have a residential category", "set home_categories under [privacy]"),
        "home_tag": (f"are tagged as a home and have {few}", "append a POI table with other tags"),
        "regular": (
            f"have {few}, one of them a regular",
            "add their category to public_categories under [privacy], or import them with private = no",
        ),
        "undescribed": (f"have no category or tags and {few}", "import a category for them"),
    }

    def places(count: int) -> str:
        return "1 place is among those that are" if count == 1 else f"{count:,} places are"

    return [
        f"{places(hidden[rule])} private because they {cause}; to make them public, {remedy}"
        for rule, (cause, remedy) in rules.items()
        if hidden.get(rule)
    ]
