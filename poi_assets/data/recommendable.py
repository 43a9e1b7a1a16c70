"""Which places are worth suggesting as discoveries. The others are still learned from."""

import tomllib
from pathlib import Path

import polars as pl

from poi_assets.data.privacy import folded
from poi_assets.settings import Settings
from poi_assets.store.sql import connect, statement

DEFAULTS = tomllib.loads(Path(__file__).with_name("not_recommendable.toml").read_text(encoding="utf-8"))


class ListSettings(Settings):
    """The rules of a list of new places."""

    section = "lists"

    exclude: tuple[str, ...] = ()
    """Further categories, levels of a path or tags that are not worth suggesting, in any letter case."""
    include: tuple[str, ...] = ()
    """Those that are worth suggesting, whatever the built-in lists say."""
    built_in: bool = True
    """Whether the lists of `not_recommendable.toml` apply."""
    in_evaluation: bool = True
    """Whether `discover` is scored under the rules. It never is on a dataset's own split."""


def recommendable(places: pl.DataFrame, settings: ListSettings) -> pl.Series:
    """For each row of category, category_path, tags and recommendable: whether it is worth suggesting.

    The first of these to speak decides: the column, the settings, the built-in lists.
    """
    lists = DEFAULTS if settings.built_in else dict.fromkeys(DEFAULTS, ())
    parameters = {
        "own_yes": folded(settings.include),
        "own_no": folded(settings.exclude),
        "yes": folded(lists["exceptions"]),
        "no": folded(lists["categories"]),
        "yes_tags": lists["leisure_branches"],
        "no_tags": lists["other_branches"],
    }
    columns = places.select("category", "category_path", "tags", "recommendable")
    with connect() as database:
        database.register("places", columns.with_row_index("place"))
        database.execute(statement("categories/macros"))
        found = database.sql(statement("categories/recommendable"), params=parameters).pl()
    return found["recommendable"]


def commonest(categories: pl.Series) -> str:
    """The commonest of some places' categories, each with its share."""
    counts = categories.fill_null("no category").value_counts().sort("count", "category", descending=True)
    return ", ".join(f"{name[:40]} {count / len(categories):.0%}" for name, count in counts.head(6).rows())
