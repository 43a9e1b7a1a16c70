"""Commands that look at datasets, and that delete from them."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

import poi_assets
from poi_assets.cli.output import printable, say, table
from poi_assets.cli.run import Name
from poi_assets.errors import UserError
from poi_assets.store.home import Home


def list_() -> None:
    """List the datasets, and the model that each serves."""
    import polars as pl

    from poi_assets.store import fits, warehouse

    home, rows = Home.locate(), []
    for dataset in map(home.slot, home.names()):
        try:
            facts, live = warehouse.facts(dataset), fits.published(dataset)
        except UserError as problem:
            say(str(problem))
            continue
        serving = f"{live.answering(dataset)} (version {live.version})" if live else "nothing yet"
        rows.append(
            {
                "dataset": dataset.name,
                "users": facts.users,
                "pois": facts.pois,
                "checkins": facts.checkins,
                "serving": serving,
            }
        )
    if rows:
        table(pl.DataFrame(rows))
    else:
        say(f"There are no datasets in {home.root}. Add one with `poi add NAME PATH`, or try `poi demo`.")


def sql(name: Name, select: Annotated[str, typer.Argument(help="One SELECT statement.")]) -> None:
    """Query a dataset and its results. Prints CSV with a header."""
    import csv

    dataset = poi_assets.open(name)

    from poi_assets.api.query import result_of

    with result_of(dataset, select) as result:
        header, rows = result.columns, result.select("COLUMNS(*)::VARCHAR").to_arrow_table()
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(header)
    for batch in rows.to_batches(100_000):
        out.writerows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def remove(name: Name, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Delete a dataset and everything derived from it."""
    dataset = poi_assets.open(name)
    if not yes:
        print(
            f"Delete {name} with its models, reports and MLflow runs? [y/N] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError("Nothing was deleted. Answer y, or pass --yes.")
    dataset.remove()
    say(f"Removed {name}. Your own files were left alone.")


def _listed_users(file: Path) -> list[str]:
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise UserError(f"{file} cannot be read as UTF-8 text, with one user on each line: {error}") from None
    return [line.strip() for line in lines if line.strip()]


def forget(
    name: Name,
    user: Annotated[list[str] | None, typer.Option(metavar="U", help="A user to erase. Repeat it.")] = None,
    users_from: Annotated[Path | None, typer.Option(metavar="FILE", help="One user on each line.")] = None,
    before: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Erase the check-ins of earlier days."),
    ] = None,
) -> None:
    """Erase users, or old check-ins, for good: from the data, and from every model and report."""
    dataset = poi_assets.open(name)
    ids = {*(user or ()), *(_listed_users(users_from) if users_from else ())}
    if not ids and not before:
        raise UserError("Name users with --user U or --users-from FILE, or a day with --before YYYY-MM-DD.")

    count, limit, unknown, inputs = dataset.forget(ids, before=before, missing_ok=True)
    erased = [f"Check-ins from before {limit} are"] if limit else []
    for stranger in unknown:
        say(f"Dataset {name!r} has no user {stranger!r}.")
    if count:
        erased.append("1 user is" if count == 1 else f"{count:,} users are")
    for what in erased:
        say(f"{what} erased, and no later import brings them back.")
    if erased and inputs:
        say("Your own input files were left alone:")
        print(printable("\n".join(sorted(map(str, inputs)))))
    if unknown:
        raise typer.Exit(2)


def gc() -> None:
    """Delete artifacts that no current partition or retained model version uses."""
    from poi_assets.assets.cleanup import collect_garbage
    from poi_assets.console.steps import Steps

    home, problems = Home.locate(), []
    for name in home.names():
        try:
            print(f"{name}: freed {collect_garbage(home.slot(name), Steps()) / 1e6:,.1f} MB")
        except UserError as problem:
            problems.append(f"{name}: {problem}")
    if problems:
        raise UserError("\n".join(problems))


COMMANDS = [list_, sql, remove, forget, gc]
