"""The two ways to a dataset."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from poi_assets.api.damage import naming_damage
from poi_assets.api.dataset import Dataset
from poi_assets.errors import UserError
from poi_assets.store.home import Home


def open(name: str, home: str | Path | None = None, *, quiet: bool = False) -> Dataset:
    """A dataset that has been added to `home`, or else to `$POI_HOME`. `quiet` turns progress off."""
    return Dataset(Home.locate(home).dataset(name), quiet)


def add(
    name: str,
    checkins: Any = None,
    pois: Any = None,
    friends: Any = None,
    append: bool = False,
    home: str | Path | None = None,
    *,
    sources: Any = None,
    replace: bool = False,
    query: str | None = None,
    columns: Mapping[str, str | int] | Sequence[str] = (),
    date_order: Literal["dmy", "mdy"] | None = None,
    naive_times: Literal["local", "utc"] | None = None,
    encoding: str | None = None,
    rating_scale: str | None = None,
    quiet: bool = False,
    summarize: Callable[[str], None] | None = None,
) -> Dataset:
    """Import check-ins, places and friendships, as `poi add` does. The dataset's `summary` says how it went.

    Each is a Polars, pandas or Arrow frame, a path or a URL, or a list of those. What `sources` hold is told
    from them. `columns` maps roles to headers, such as `{"user": "customer"}`. `summarize` takes
    the summary's text in place of stderr.
    """
    if append and replace:
        raise UserError("Pass --append or --replace, not both.")
    located = Home.locate(home)
    with naming_damage(located, name):
        folder = located.dataset(name) if append else located.slot(name)  # a typo must not start a dataset

        from poi_assets.console.bars import bars
        from poi_assets.data import ingest
        from poi_assets.pipeline.upkeep import erasure, inbox

        if isinstance(columns, Mapping):
            columns = [f"{role}={header}" for role, header in columns.items()]
        if sources is None and _is_path(checkins):  # as on the command line, it may hold every table
            sources, checkins = checkins, None
        dataset = Dataset(folder, quiet)
        erasure.keep_pending(folder)
        with bars(name, quiet):
            dataset.summary = ingest.add(
                folder,
                sources,
                checkins=checkins,
                pois=pois,
                friends=friends,
                query=query,
                columns=columns,
                date_order=date_order,
                naive_times=naive_times,
                encoding=encoding,
                rating_scale=rating_scale,
                mode="append" if append else "replace" if replace else "new",
            )
        (summarize or dataset.say)(str(dataset.summary))
        dataset.recover()  # after the import, which may have replaced a damaged warehouse
        inbox.make_folders(folder)
    return dataset


def _is_path(given: Any) -> bool:
    several = given if isinstance(given, list | tuple) else [given]
    return all(isinstance(one, str | Path) for one in several)
