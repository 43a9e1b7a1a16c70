"""Getting recommendations out: one list, every list, or a server."""

from pathlib import Path
from typing import Annotated

import typer

from poi_assets.cli.output import say, table
from poi_assets.cli.run import Name

ModelName = Annotated[str | None, typer.Option(help="A fitted model. By default the published one.")]
Count = Annotated[int, typer.Option("-n", help="How many places.")]


def _text(metavar: str, description: str) -> object:
    return typer.Option(metavar=metavar, help=description)


def recommend(
    name: Name,
    user: Annotated[str | None, _text("U", "Whom for. Without one, a visitor.")] = None,
    visited: Annotated[list[str] | None, _text("POI,POI...", "A new user's places, or today's.")] = None,
    near: Annotated[str | None, _text("LAT,LON", "Where they are.")] = None,
    radius_km: Annotated[float | None, _text("R", "Only places this near.")] = None,
    at: Annotated[str | None, _text("TIME", "Local time such as '2013-06-07 19:00', or now.")] = None,
    category: Annotated[str | None, _text("C", "A category, or any level of its path.")] = None,
    revisits: Annotated[bool, typer.Option("--revisits", help="Allow places already visited.")] = False,
    n: Count = 10,
    offset: Annotated[int, typer.Option(help="How many places to skip, for paging.")] = 0,
    exclude: Annotated[list[str] | None, _text("POI,POI...", "Places to leave out.")] = None,
    candidates: Annotated[list[str] | None, _text("POI,POI...", "Rank only these places.")] = None,
    fallback: Annotated[bool, typer.Option("--fallback", help="Treat an unknown user as a visitor.")] = False,
    like: Annotated[str | None, _text("POI", "List the places most like this one instead.")] = None,
    model: ModelName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Recommend places, with reasons."""
    import json

    import polars as pl

    from poi_assets.serving.query import Query, SimilarQuery, position
    from poi_assets.serving.recommender import RECOMMENDATION, Recommender

    given = {"user": user, "visited": visited, "at": at, "revisits": revisits or None, **position(near)}
    given |= {"radius_km": radius_km, "category": category, "exclude": exclude, "candidates": candidates}
    given |= {"n": n, "offset": offset, "fallback": fallback or None}
    if like is None:
        query = Query.of(given)
        rows = Recommender.load(name, model).ranker().recommend(query)
    else:
        similar = SimilarQuery.of(given | {"poi": like})
        rows = Recommender.load(name, model).ranker().similar(similar)
    if as_json:
        print(json.dumps(rows, indent=1))
    elif rows:
        frame = pl.DataFrame(rows, RECOMMENDATION)
        table(frame.select(column for column in frame if column.null_count() < len(frame)))
    else:
        say("No place qualifies. Widen the radius, drop the category, or allow --revisits.")


def export(
    name: Name,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .csv, .parquet or .geojson file.")],
    model: ModelName = None,
    split: Annotated[str, typer.Option(help="Another split gives the lists that were tested.")] = "full",
    n: Count = 10,
) -> None:
    """Write every user's best new places to a file."""
    from poi_assets.cli.bars import bars
    from poi_assets.serving.export import export as write
    from poi_assets.store.fits import find_fit
    from poi_assets.store.home import Home

    fit = find_fit(Home.locate().dataset(name), model, split)
    with bars(name):
        rows = write(fit, out.expanduser(), n, as_evaluated=split != "full")
    say(f"Wrote {rows:,} recommendations by {fit.model} to {out}.")


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs POI_API_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    allow_host: Annotated[
        list[str] | None, _text("NAME", "A further name to answer to, as behind a proxy.")
    ] = None,
    tile_url: Annotated[
        str | None,
        typer.Option(envvar="POI_TILE_URL", help="Map tiles, with {z}, {x} and {y} in the address."),
    ] = None,
    tile_credit: Annotated[str, typer.Option(envvar="POI_TILE_CREDIT", help="Shown with the tiles.")] = "",
) -> None:
    """Serve the HTTP API and the map page."""
    import os
    import threading

    from poi_assets.cli.ports import require_free
    from poi_assets.serving.options import ServerOptions
    from poi_assets.store.home import Home

    token = os.environ.get("POI_API_TOKEN", "").strip()
    options = ServerOptions(host, port, token, tuple(allow_host or ()), tile_url, tile_credit)
    require_free(host, port)

    from poi_assets.serving.server import run

    home = Home.locate()

    def follow_registry() -> None:
        from poi_assets.pipeline.registry import follow_aliases

        threading.Thread(target=follow_aliases, args=[home], daemon=True).start()

    run(home, options, follow_registry)


COMMANDS = [recommend, export, serve]
