"""`poi add`."""

from typing import Annotated, Literal

import typer

from poi_assets.api import adding
from poi_assets.cli.imports import export_user, imports
from poi_assets.cli.output import printable


def _files(holding: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="SOURCE", help=f"A source of {holding}, where that cannot be told from it.")


def add(
    name: Annotated[str, typer.Argument(help="What to call the dataset.")],
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="Files, folders, s3://..., a database URL, or - for standard input. They are only read.",
        ),
    ] = None,
    checkins: Annotated[list[str] | None, _files("check-ins")] = None,
    pois: Annotated[list[str] | None, _files("places")] = None,
    friends: Annotated[list[str] | None, _files("friendships")] = None,
    query: Annotated[
        str | None,
        typer.Option(
            metavar="SQL", help="What to ask the database. With :since in it, the nightly refresh asks again."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=HEADER|POSITION|none",
            help="The column for a role: user, poi, time, offset, visits, part, event, rating, text, "
            "trajectory, lat, lon, name, category, category_path, tags, region, closed, private, hours, "
            "brand, recommendable or friend. Positions count from 1.",
        ),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 03/04/2012, where no row settles it.")
    ] = None,
    naive_times: Annotated[
        Literal["local", "utc"] | None,
        typer.Option(help="What times without a zone are. Local, unless the layout or header says UTC."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="E", help="That of the text files that are not UTF-8, such as cp1251."),
    ] = None,
    rating_scale: Annotated[
        str | None,
        typer.Option(metavar="LOW-HIGH", help="Such as 1-10, where the first ratings do not show it."),
    ] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Add to the dataset; nothing comes twice.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Start the dataset afresh.")] = False,
) -> None:
    """Add check-ins from a public download or your own export, and show what was understood."""
    adding.add(
        name,
        checkins,
        pois,
        friends,
        append,
        sources=paths or [],
        replace=replace,
        query=query,
        columns=column or (),
        date_order=date_order,
        naive_times=naive_times,
        encoding=encoding,
        rating_scale=rating_scale,
        summarize=lambda text: print(printable(text)),
    )


COMMANDS = [add, imports, export_user]
