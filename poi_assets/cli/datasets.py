"""Commands that look at datasets, and that delete from them."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from poi_assets.cli.output import printable, say, table
from poi_assets.cli.run import Name
from poi_assets.errors import UserError
from poi_assets.store.home import DatasetHome, Home

if TYPE_CHECKING:
    from collections.abc import Iterator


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
        serving = f"{live.champion} (version {live.version})" if live else "nothing yet"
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


def _state(dataset: DatasetHome) -> "Iterator[str]":
    from poi_assets.data.health import data_age
    from poi_assets.pipeline.experiment import load_all
    from poi_assets.pipeline.graph import in_order
    from poi_assets.pipeline.plan import Plan, goal
    from poi_assets.pipeline.targets import Targets
    from poi_assets.store import artifacts, current, fits
    from poi_assets.store.files import read_json

    plan, live, serving = Plan(dataset), fits.published(dataset), current.serving_experiment(dataset)
    facts = plan.facts
    span = f", from {facts.first_time:%Y-%m-%d} to {facts.last_time:%Y-%m-%d}" if facts.has_times else ""
    counts = f"{facts.checkins:,} check-ins by {facts.users:,} users at {facts.pois:,} places"
    yield f"{dataset.name}: {counts}{span}"
    yield (
        f"Serving: {live.champion}, version {live.version}, from {live.experiment}"
        if live
        else "Serving: nothing yet"
    )
    warnings = {"data_is_recent": data_age(facts)}
    for pointer in current.pointers(dataset):
        folder = dataset.artifacts / pointer.artifact
        if pointer.asset == pointer.key and not pointer.skipped and artifacts.intact(folder):
            warnings = artifacts.manifest(folder)["about"]["alerts"] | warnings
            if pointer.asset == "published_model" and (decision := artifacts.load(folder)).accepted:
                rolled_back = live and (live.champion, live.models) != (decision.champion, decision.models)
                yield "  rolled back through the champion alias" if rolled_back else f"  {decision.reason}"
            if pointer.asset == "recommendations":
                yield f"Every user's list: {folder / 'lists.parquet'}"

    experiments, broken = load_all(dataset.home)
    for one in experiments:
        if one.name == serving or (
            one.runs_on(dataset.name) and current.pointer(dataset, "evaluation_report", one.name)
        ):
            nodes = in_order(goal(dataset, Targets(one)))
            stale = len(plan.stale(nodes))
            state = (
                f"{stale} of {len(nodes)} partitions are stale"
                if stale
                else f"all {len(nodes)} partitions are fresh"
            )
            yield f"Experiment {one.name}{' (serving)' * (one.name == serving)}: {state}"
            skipped = (current.pointer(dataset, *node.name) for node in nodes)
            yield from dict.fromkeys(
                f"  skipped {it.asset}: {it.skipped}" for it in skipped if it and it.skipped
            )
    yield from (f"Warning: {message}" for message in warnings.values() if message)
    yield from (f"Broken experiment: {problem}" for problem in broken.values())
    if failure := read_json(current.failure_file(dataset)):
        yield f"Failed at {failure['when'][:16].replace('T', ' ')} UTC: {failure['message']}"
    if fits.erasure_marker(dataset).exists():
        yield "An erasure was cut short. Run `poi forget` again."


def status(name: Name) -> None:
    """Show what a dataset holds and serves, what is stale, and what went wrong."""
    from poi_assets.pipeline import inbox

    home = Home.locate()
    refused = inbox.refused(home.slot(name))
    lines = [] if refused and name not in home.names() else list(_state(home.dataset(name)))
    print(
        printable(
            "\n".join([*lines, *(f"Refused from the inbox, {file}: {why}" for file, why in refused.items())])
        )
    )


def sql(name: Name, select: Annotated[str, typer.Argument(help="One SELECT statement.")]) -> None:
    """Query a dataset and its results. Prints CSV with a header."""
    import csv

    from poi_assets.store.views import query

    with query(Home.locate().dataset(name), select) as result:
        header, rows = result.columns, result.select("COLUMNS(*)::VARCHAR").to_arrow_table()
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(header)
    for batch in rows.to_batches(100_000):
        out.writerows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def remove(name: Name, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Delete a dataset and everything derived from it."""
    dataset = Home.locate().dataset(name)
    if not yes:
        print(
            f"Delete {name} with its models, reports and MLflow runs? [y/N] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError("Nothing was deleted. Answer y, or pass --yes.")

    from poi_assets.assets.cleanup import remove_dataset

    remove_dataset(dataset)
    say(f"Removed {name}. Your own files were left alone.")


def forget(name: Name, user: Annotated[str, typer.Option(metavar="U", help="The user to erase.")]) -> None:
    """Erase a user for good: from the data, and from every model and report."""
    dataset = Home.locate().dataset(name)

    from poi_assets.assets.cleanup import erase
    from poi_assets.cli.watch import Steps

    inputs = {
        *erase(dataset, user, Steps()),
        *(path for path in (dataset.home.inbox / name).rglob("*") if path.is_file()),
    }
    say("The user is erased, and no later import brings them back. Your own input files were left alone:")
    print(printable("\n".join(sorted(map(str, inputs)))))


def gc() -> None:
    """Delete artifacts that no current partition or retained model version uses."""
    from poi_assets.assets.cleanup import collect_garbage

    home, problems = Home.locate(), []
    for name in home.names():
        try:
            print(f"{name}: freed {collect_garbage(home.slot(name)) / 1e6:,.1f} MB")
        except UserError as problem:
            problems.append(str(problem))
    if problems:
        raise UserError("\n".join(problems))


COMMANDS = [list_, status, sql, remove, forget, gc]
