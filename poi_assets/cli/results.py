"""Reading an experiment's results, and adding those of a model built elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import poi_assets
from poi_assets.cli.output import say, table
from poi_assets.cli.run import Name
from poi_assets.errors import UserError

if TYPE_CHECKING:
    import polars as pl

Experiment = Annotated[str | None, typer.Option(metavar="E", help="By default the one that is served.")]
Split = Annotated[
    str | None, typer.Option(metavar="S", help="By default standard, or the experiment's first.")
]


def leaderboard(
    name: Name,
    experiment: Experiment = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Compare the models on the test part, with 95% intervals."""
    import json

    results = poi_assets.open(name).report(experiment)
    rows = results.leaderboard
    if as_json:
        print(json.dumps(rows.to_dicts(), indent=1))
    else:
        print(f"{name}, experiment {results.experiment}\n")
        for standings in rows.partition_by("board", "task", maintain_order=True):
            _print_standings(standings)
    for note in results.notes:
        say(note)


def _print_standings(rows: pl.DataFrame) -> None:
    import polars as pl

    first = rows.row(0, named=True)
    print(f"{first['task']} ({first['board']}), {first['users']:,} users")
    columns = {
        "model": rows["model"],
        "setting": rows["setting"],
        first["metric"]: rows["value"],
        "95% interval": [f"{low:.4f}-{high:.4f}" for low, high in rows["low", "high"].rows()],
    }
    columns |= {other.name: other for other in rows[:, rows.columns.index("verdict") + 1 :] if other.count()}
    if baselines := rows["baseline"].drop_nulls().to_list():
        columns[f"against {baselines[0]}"] = rows["verdict"].fill_null("the best baseline")
    table(pl.DataFrame(columns))
    if "outcome" in first:  # a stored report may be from before it had one
        if chosen := rows.filter(pl.col("full_name") != pl.col("model"))["full_name"].to_list():
            print(f"Settings: {'; '.join(chosen)}.")
        print(first["outcome"])
    print()


def report(
    name: Name,
    experiment: Experiment = None,
    out: Annotated[Path | None, typer.Option(metavar="F.html", help="By default NAME-E.html, here.")] = None,
    tables: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write each table as CSV and LaTeX.")
    ] = None,
) -> None:
    """Write the HTML report, which opens offline, and print its path."""
    results = poi_assets.open(name).report(experiment)
    if tables and tables.is_file():
        raise UserError(f"{tables} is a file. Give --tables a folder.")
    page = results.save(out)
    if tables:
        say(f"Wrote {len(results.save_tables(tables)) // 2} tables to {tables}, each as .csv and .tex.")
    print(page)


def splits(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write the files.")],
    experiment: Experiment = None,
    split: Split = None,
) -> None:
    """Write the training parts and the queries, for a model built elsewhere."""
    for part, rows in poi_assets.open(name).splits(experiment, split, out=folder).items():
        print(f"{folder / part}.csv: {len(rows):,} rows")
    say(f"{folder / 'README.txt'} says how to answer the queries for `poi evaluate`.")


def evaluate(
    name: Name,
    model: Annotated[str, typer.Option("--as", metavar="M", help="Its name on the leaderboard.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="query_id (or user_id), rank, poi_id.")
    ] = None,
    experiment: Experiment = None,
    split: Split = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take M off the leaderboard instead.")] = False,
) -> None:
    """Score a file of ranked lists into the leaderboard."""
    dataset = poi_assets.open(name)
    if remove == (file is not None):
        raise UserError("Give either a FILE of ranked lists, or --remove.")
    if file:
        dataset.submit(file, model, experiment, split)
    else:
        dataset.withdraw(model, experiment)
    leaderboard(name, experiment)


COMMANDS = [leaderboard, report, splits, evaluate]
