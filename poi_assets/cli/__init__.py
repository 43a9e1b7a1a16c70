"""The `poi` command. Each module imports heavy libraries inside its commands, so that help is instant."""

import atexit
import gc
import shutil
import sys

import typer

from poi_assets.cli import add, datasets, demo, results, run, serve, ui
from poi_assets.cli.output import say
from poi_assets.errors import UserError
from poi_assets.store.home import Home

FULL_BYTES = 16 << 20


def application() -> typer.Typer:
    app = typer.Typer(
        help="Turn location check-ins into point-of-interest recommendations. Start with `poi demo`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in (demo, add, run, results, serve, ui, datasets):
        for command in module.COMMANDS:
            app.command(command.__name__.rstrip("_"))(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    # Imports make objects that live for good. Searching them for cycles, as they load and again at exit,
    # is a quarter of a short command's time.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    try:
        application()(arguments, prog_name="poi")
    except UserError as mistake:
        say(str(mistake))
        sys.exit(2)
    except OSError as trouble:  # a full disk, or a folder that may not be written
        say(str(trouble))
        sys.exit(1)
    except Exception:
        root = Home.locate().root
        if not root.exists() or shutil.disk_usage(root).free > FULL_BYTES:
            raise
        # SQLite, under Dagster and MLflow, calls it an I/O error.
        say(f"The disk that holds {root} is full. Free some space, and run the command again.")
        sys.exit(1)
