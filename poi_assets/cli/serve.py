"""Getting recommendations out: one list, every list, or a server."""

from pathlib import Path
from typing import Annotated, Any

import typer

import poi_assets
from poi_assets.cli.output import say, table
from poi_assets.cli.run import Name

ModelName = Annotated[str | None, typer.Option(help="A fitted model. By default the published one.")]
Count = Annotated[int, typer.Option("-n", help="How many places.")]


def _text(metavar: str, description: str) -> object:
    return typer.Option(metavar=metavar, help=description)


def recommend(
    name: Name,
    like: Annotated[str | None, _text("POI", "List the places most like this one instead.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    **options: Any,
) -> None:
    """Recommend places, with reasons."""
    import json

    import polars as pl

    from poi_assets.serving.query import Query, SimilarQuery
    from poi_assets.serving.recommender import RECOMMENDATION, Recommender

    query = Query.of(options) if like is None else SimilarQuery.of(options | {"poi": like})
    served = Recommender.load(name, query.model).served()
    rows = served.recommend(query) if isinstance(query, Query) else served.similar(query)
    if as_json:
        print(json.dumps(rows, indent=1, default=lambda time: time.isoformat()))
    elif rows:
        frame = pl.DataFrame(rows, RECOMMENDATION)
        table(frame.select(column for column in frame if column.null_count() < len(frame)))
    else:
        say("No place qualifies. Widen the radius, drop the category, or allow --revisits.")


def declare_query_options() -> None:
    """Give `recommend` an option for each parameter of a query, which then checks the values."""
    from poi_assets.serving.query import Query, takes_options

    def option(name: str) -> tuple[Any, Any]:
        field = Query.model_fields[name]
        kind = bool if field.annotation is bool else list[str] if Query.takes_several(name) else str
        flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        flag += f"/--no-{flag[2:]}" if field.default is True else ""
        ids = name in ("visited", "exclude", "candidates")
        metavar = None if kind is bool else "POI,POI..." if ids else name.upper()
        return kind | None, typer.Option(None, flag, metavar=metavar, help=field.description)

    takes_options(Query, option)(recommend)


def export(
    name: Name,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .csv, .parquet or .geojson file.")],
    model: ModelName = None,
    split: Annotated[str, typer.Option(help="Another split gives the lists that were tested.")] = "full",
    n: Count = 10,
) -> None:
    """Write every user's best new places to a file."""
    poi_assets.open(name).export(out, model=model, split=split, n=n)


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs POI_API_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes that answer: one a core.")] = 1,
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
    from poi_assets.serving.http.options import ServerOptions
    from poi_assets.store.home import Home

    token = os.environ.get("POI_API_TOKEN", "").strip()
    options = ServerOptions(host, port, token, tuple(allow_host or ()), tile_url, tile_credit, workers)
    require_free(host, port)

    from poi_assets.serving.http.server import run

    home = Home.locate()

    def follow_registry() -> None:
        from poi_assets.pipeline.mlflow.registry import follow_aliases

        threading.Thread(target=follow_aliases, args=[home], daemon=True).start()

    run(home, options, follow_registry)


COMMANDS = [recommend, export, serve]
