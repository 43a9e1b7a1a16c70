"""Which places only their own visitors may be shown."""

from collections.abc import Sequence

import polars as pl
from pydantic import Field

from poi_assets.settings import Settings

HOME_CATEGORIES = (
    "Home (private)",
    "Home",
    "Homes",
    "Private home",
    "Private residence",
    "Residence",
    "Apartment",
    "Condo",
    "House",
    # Gowalla files homes under their style of building.
    "Craftsman",
    "Duplex",
    "Modern",
    "Victorian",
    "Ranch",
    "Cottage",
    "Dorm",
    "Other - Home",
)


class PrivacySettings(Settings):
    section = "privacy"

    home_categories: tuple[str, ...] = HOME_CATEGORIES
    """Categories that mark a place as someone's home, in any letter case."""
    min_visitors: int = Field(3, ge=0)
    """A place with no category or tags is private until it has this many visitors."""


def declared_private(home_categories: Sequence[str]) -> pl.Expr:
    """Places flagged private or filed as a home, from the columns private, category and category_path."""
    homes = pl.Series([name.strip().lower() for name in home_categories], dtype=pl.String).implode()
    leaf = pl.col("category_path").str.split(">").list.last()
    names = (name.str.strip_chars().str.to_lowercase() for name in (pl.col("category"), leaf))
    return pl.any_horizontal("private", *(name.is_in(homes).fill_null(False) for name in names))


def undescribed() -> pl.Expr:
    """Places with no category or tags, which could be anyone's home."""
    return pl.col("category").is_null() & pl.col("category_path").is_null() & (pl.col("tags").list.len() == 0)
