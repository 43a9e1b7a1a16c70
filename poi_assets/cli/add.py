"""`poi add`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from poi_assets.cli.output import printable
from poi_assets.errors import UserError
from poi_assets.store.home import Home


def _files(holding: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=f"A file of {holding}, where that cannot be told from it.")


def add(
    name: Annotated[str, typer.Argument(help="What to call the dataset.")],
    paths: Annotated[list[Path] | None, typer.Argument(help="Files or folders. They are only read.")] = None,
    checkins: Annotated[list[Path] | None, _files("check-ins")] = None,
    pois: Annotated[list[Path] | None, _files("places")] = None,
    friends: Annotated[list[Path] | None, _files("friendships")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=HEADER|POSITION|none",
            help="The column for a role: user, poi, time, offset, visits, part, lat, lon, name, category, "
            "category_path, tags, region, closed, private or friend. Positions count from 1.",
        ),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 03/04/2012, where no row settles it.")
    ] = None,
    naive_times: Annotated[
        Literal["local", "utc"] | None,
        typer.Option(help="What times without a zone are. Local, unless the layout or header says UTC."),
    ] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Add to the dataset; nothing comes twice.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Start the dataset afresh.")] = False,
) -> None:
    """Add check-ins from a public download or your own export, and show what was understood."""
    if append and replace:
        raise UserError("Pass --append or --replace, not both.")
    home = Home.locate()
    dataset = home.dataset(name) if append else home.slot(name)  # a mistyped name must not start a dataset

    from poi_assets.cli.bars import bars
    from poi_assets.data import ingest

    with bars(name):
        summary = ingest.add(
            dataset,
            paths,
            checkins=checkins,
            pois=pois,
            friends=friends,
            columns=column or (),
            date_order=date_order,
            naive_times=naive_times,
            mode="append" if append else "replace" if replace else "new",
        )
    print(printable(str(summary)))


COMMANDS = [add]
