"""The `poi` command. Each module imports heavy libraries inside its commands, so that help is instant."""

import atexit
import gc
import io
import os
import shutil
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from poi_assets.api.damage import naming_damage
from poi_assets.cli import add, datasets, demo, results, run, serve, status, ui
from poi_assets.cli.output import say
from poi_assets.errors import UserError
from poi_assets.store.home import Home

FULL_BYTES = 16 << 20


class Command(TyperCommand):
    """What holds for every command."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise UserError(f"{option.opts[0]} takes one value, but is given {times} times.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        with naming_damage(Home.locate(), ctx.params.get("name")):
            super().invoke(ctx)


def application(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="Turn location check-ins into point-of-interest recommendations. Start with `poi demo`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    if "recommend" in arguments:  # its options need pydantic, which would double the time of `poi --help`
        serve.declare_query_options()
    for module in (demo, add, run, results, serve, ui, status, datasets):
        for command in module.COMMANDS:
            app.command(command.__name__.rstrip("_"), cls=Command)(command)
    return app


def _use_unicode() -> None:
    """An ASCII locale, as under cron, is taken for UTF-8. What another cannot print is escaped."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:  # fixed at startup
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        _use_unicode()
    # Imports make objects that live for good. Searching them for cycles, as they load and again at exit,
    # is a quarter of a short command's time.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    try:
        application(sys.argv if arguments is None else arguments)(arguments, prog_name="poi")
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
