"""Reading an experiment's results, and adding those of a model built elsewhere."""

import html
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from poi_assets.cli.output import say, table
from poi_assets.cli.run import Name, recovered, run_experiment
from poi_assets.errors import UserError

if TYPE_CHECKING:
    import polars as pl

    from poi_assets.store.artifacts import Document

Experiment = Annotated[str | None, typer.Option(metavar="E", help="By default the one that is served.")]
Split = Annotated[
    str | None, typer.Option(metavar="S", help="By default standard, or the experiment's first.")
]


def _results(name: str, experiment: str | None) -> tuple[Path, str, list[str]]:
    """The folder of the latest report, its experiment, and its caveats, which are said too."""
    from poi_assets.pipeline.publishing.caveats import of_results
    from poi_assets.store import artifacts, current
    from poi_assets.store.home import Home

    dataset = Home.locate().dataset(name)
    latest = current.report(dataset, experiment)
    for caveat in (caveats := of_results(dataset, experiment)):
        say(caveat)
    folder = dataset.artifacts / latest.artifact
    if not artifacts.intact(folder):
        raise UserError(f"The report's files are missing or damaged. `poi run {name}` rebuilds them.")
    return folder, latest.key, caveats


def leaderboard(
    name: Name,
    experiment: Experiment = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Compare the models on the test part, with 95% intervals."""
    import json

    from poi_assets.store import artifacts

    folder, experiment, _ = _results(name, experiment)
    rows = artifacts.load(folder, "leaderboard")
    if as_json:
        print(json.dumps(rows.to_dicts(), indent=1))
    else:
        print(f"{name}, experiment {experiment}\n")
        for standings in rows.partition_by("board", "task", maintain_order=True):
            _print_standings(standings)
    for note in artifacts.load(folder, "notes"):
        say(note)


def _print_standings(rows: "pl.DataFrame") -> None:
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


def _headed(page: "Document", caveats: list[str]) -> "Document":
    """The page with its caveats under the title, since it is read far from the terminal."""
    notes = "".join(f'<p role="alert"><strong>{html.escape(caveat)}</strong></p>' for caveat in caveats)
    return replace(page, text=re.sub("</h1>", lambda title: title[0] + notes, page.text, count=1))


def report(
    name: Name,
    experiment: Experiment = None,
    out: Annotated[Path | None, typer.Option(metavar="F.html", help="By default NAME-E.html, here.")] = None,
    tables: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write each table as CSV and LaTeX.")
    ] = None,
) -> None:
    """Write the HTML report, which opens offline, and print its path."""
    from poi_assets.store import artifacts
    from poi_assets.store.files import replacing

    folder, experiment, caveats = _results(name, experiment)
    stem = f"{name}-{experiment}"
    out = out or Path(f"{stem}.html")
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir() or not out.parent.is_dir():
        raise UserError(f"{out} cannot be written. Name an .html file in a folder that exists.")
    files = {out: _headed(artifacts.load(folder, "page"), caveats)}
    if tables:
        if tables.is_file():
            raise UserError(f"{tables} is a file. Give --tables a folder.")
        tables.mkdir(parents=True, exist_ok=True)
        files |= {
            tables / f"{stem}-{document.name}": document for document in artifacts.load(folder, "tables")
        }
    for path, document in files.items():
        with replacing(path) as draft:
            draft.write_bytes(document.text.encode())
    if tables:
        say(f"Wrote {len(files) // 2} tables to {tables}, each as .csv and .tex.")
    print(out.resolve())


def splits(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write the files.")],
    experiment: Experiment = None,
    split: Split = None,
) -> None:
    """Write the training parts and the queries, for a model built elsewhere."""
    from poi_assets.pipeline.experiments.external_splits import ExternalSplit

    written = ExternalSplit.of(recovered(name), experiment, split).write(folder)
    for file, rows in written.items():
        print(f"{folder / file}: {rows:,} rows")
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
    from poi_assets.store.home import valid_name

    dataset = recovered(name)
    if remove == (file is not None):
        raise UserError("Give either a FILE of ranked lists, or --remove.")

    from poi_assets.pipeline.experiments import external_scores
    from poi_assets.pipeline.experiments.external_splits import ExternalSplit

    external_split = ExternalSplit.of(dataset, experiment, split)
    if file:
        external_split.score(file, model)
    else:
        external_scores.discard(dataset, valid_name(model, "model"))
    run_experiment(dataset, external_split.experiment)
    leaderboard(name, external_split.experiment)


COMMANDS = [leaderboard, report, splits, evaluate]
