"""`poi imports` and `poi export-user`."""

from pathlib import Path
from typing import Annotated

import typer

from poi_assets.api.dataset import Dataset
from poi_assets.cli.output import printable, say, table
from poi_assets.errors import UserError
from poi_assets.store.home import DatasetHome, Home

Name = Annotated[str, typer.Argument(help="The dataset.")]


def _list(dataset: DatasetHome) -> None:
    from poi_assets.store import manifest, warehouse
    from poi_assets.store.events import event_store

    table(Dataset(dataset).imports())
    for query in manifest.load(dataset).queries:
        print(printable(f"The nightly refresh asks {query.url}: {query.sql}"))
    if waiting := event_store(dataset).count():
        print(f"{waiting:,} live events are in no import yet.")
    if limit := warehouse.forgotten(dataset).before:
        print(f"Check-ins from before {limit} are erased, and no import brings them back.")


def imports(
    name: Name,
    undo: Annotated[int | None, typer.Option(metavar="ID", help="Take this import back.")] = None,
    drop_queries: Annotated[
        bool, typer.Option("--drop-queries", help="Stop the nightly refresh from asking the database.")
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Work the dataset out again from its imports, after damage.")
    ] = False,
) -> None:
    """List a dataset's imports, or take one back."""
    dataset = Home.locate().dataset(name)
    if undo is None and not drop_queries and not rebuild:
        return _list(dataset)

    from poi_assets.console.bars import bars
    from poi_assets.data import ingest

    with bars(name):
        if rebuild:
            say(f"Rebuilt {name}: {ingest.rebuild(dataset).checkins:,} check-ins.")
        if drop_queries:
            say(f"Dropped {len(ingest.drop_queries(dataset))} remembered queries. Their rows stay.")
    if undo is not None:
        Dataset(dataset).undo(undo)


def export_user(
    name: Name,
    out: Annotated[Path, typer.Argument(metavar="OUT.json", help="The file to write.")],
    user: Annotated[str, typer.Option(metavar="U", help="The person who asks.")],
) -> None:
    """Write all that is held about one person, as JSON."""
    import json

    from poi_assets.store.files import replacing

    dataset = Home.locate().dataset(name)
    if out.is_dir() or not out.absolute().parent.is_dir():
        raise UserError(f"{out} cannot be written. Name a file in a folder that exists.")
    held = Dataset(dataset).export_user(user)
    with replacing(out) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(held, indent=1, ensure_ascii=False, default=str), encoding="utf-8")
    say(f"Wrote {len(held['checkins']):,} check-ins, and all else that is held about this user, to {out}.")


export_user.__name__ = "export-user"  # a command takes its function's name
