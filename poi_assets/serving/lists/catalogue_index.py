"""Look-ups from the user's own ids to a fit's indices."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.errors import NotFound


def _numbered(ids: pl.Series) -> dict[str, int]:
    return dict(zip(ids.to_list(), range(len(ids)), strict=True))


class CatalogueIndex:
    """Each index is built on first use, so that a one-off query pays only for those it needs."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def warm(self) -> None:
        """Build every index now."""
        _ = self.users, self.pois, self.main_zone

    @cached_property
    def users(self) -> dict[str, int]:
        return _numbered(self.data.users["user_id"])

    @cached_property
    def pois(self) -> dict[str, int]:
        return _numbered(self.data.pois["poi_id"])

    @cached_property
    def main_zone(self) -> str | None:
        zones = self.data.pois["timezone"].drop_nulls()
        return zones.mode().sort()[0] if len(zones) else None

    def place(self, poi_id: str) -> int:
        if poi_id not in self.pois:
            raise no_place(poi_id)
        return self.pois[poi_id]

    def ids(self, items: Iterable[str]) -> Iterator[str]:
        """The ids in a list whose items may each hold several, separated by commas."""
        for item in items:
            yield from [item] if item in self.pois else filter(None, map(str.strip, item.split(",")))


def no_place(poi_id: str) -> NotFound:
    return NotFound(f"No place has the id {poi_id[:100]!r}. A new place is known after the next `poi run`.")
