"""`poi add`: from a user's files to a dataset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest import build, staging
from poi_assets.data.ingest.roles import Choice
from poi_assets.data.ingest.sources import Habits, Source, find_tables, understand
from poi_assets.data.ingest.summary import Summary, report, warnings
from poi_assets.data.ingest.zones import refuse_if_swapped
from poi_assets.errors import UserError
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement
from poi_assets.store.warehouse import Facts, Import

Paths = Path | str | Sequence[Path | str] | None


def add(
    dataset: DatasetHome,
    paths: Paths = (),
    *,
    checkins: Paths = None,
    pois: Paths = None,
    friends: Paths = None,
    columns: Sequence[str] = (),
    date_order: str | None = None,
    naive_times: str | None = None,
    mode: Literal["new", "append", "replace"] = "new",
) -> Summary:
    """Import files or folders. Appending to a dataset that does not exist yet starts it.

    The files are only read. Whatever goes wrong, the dataset stays as it was.
    """
    kinds = {None: paths, "checkins": checkins, "pois": pois, "friends": friends}
    given = [(path, kind) for kind, some in kinds.items() for path in _listed(some)]
    if not given:
        raise UserError(f"Give the files or the folder to add, as in `poi add {dataset.name} exports/`.")
    if date_order not in (None, "dmy", "mdy") or naive_times not in (None, "local", "utc"):
        raise UserError("--date-order takes dmy or mdy, and --naive-times takes local or utc.")
    choices = [Choice.parse(text) for text in columns]

    with dataset.lock("warehouse"), build.workspace(dataset) as (connection, scratch):
        before, habits = _open_stored(connection, dataset, mode)
        stored = before if mode == "append" else None
        found, unused = find_tables(connection, given, choices, dataset.home.root, scratch)
        sources, unknown = understand(connection, found, choices, habits)
        unused |= unknown
        _refuse_if_unfit(sources, unused, stored)
        orders = staging.date_orders(connection, sources, date_order, habits)
        utc = [staging.is_utc(source, naive_times, habits) for source in sources]
        habits.naive_times = naive_times or habits.naive_times
        staging.stage(connection, sources, orders, utc)

        forgotten = warehouse.forgotten(dataset)
        build.set_aside(connection, forgotten)
        refuse_if_swapped(connection, sources)
        build.merge(connection, scratch, forgotten)
        facts = build.facts(connection, stored.imports if stored else ())
        if not facts.checkins and not stored:
            raise UserError(f"There are no check-ins in {', '.join(s.table.label for s in sources)}.")

        fates: dict[int, dict[str | None, int]] = defaultdict(dict)
        for file, reason, rows in connection.execute(statement("warehouse/tally")).fetchall():
            fates[file][reason] = rows
        files = [report(source, orders[at], utc[at], fates[at]) for at, source in enumerate(sources)]
        added = sum(
            file.kept for file, source in zip(files, sources, strict=True) if source.kind == "checkins"
        )
        arrivals = build.row(connection, statement("warehouse/arrivals"), {"first": facts.checkins - added})
        doubts = build.row(connection, statement("warehouse/doubts"))

        changed = not before or facts.fingerprint != before.fingerprint
        rejected = facts.rejected - (stored.rejected if stored else 0)
        build.note_inputs(dataset, [entry.table.path.absolute() for entry in found])
        if changed or rejected or not stored:
            span = arrivals["first_time"], arrivals["last_time"], arrivals["extent"]
            facts = replace(
                facts, imports=(*facts.imports, Import(datetime.now(UTC), added, rejected, *span))
            )
            build.publish(connection, scratch, dataset, facts, habits)
    return Summary(dataset.name, changed, added, facts, files, unused, warnings(arrivals, doubts, facts))


def _listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths or [])]


def _open_stored(connection: Connection, dataset: DatasetHome, mode: str) -> tuple[Facts | None, Habits]:
    """Attach what the import builds on as `warehouse`. Returns the dataset's present facts, if any."""
    exists = dataset.exists()
    if exists and mode == "new":
        raise UserError(
            f"Dataset {dataset.name!r} exists. Pass --append to add to it, or --replace to start it afresh."
        )
    if exists and mode == "append":
        warehouse.attach(connection, dataset)
        return warehouse.facts_of(connection), build.habits_of(connection)
    build.create(connection, "warehouse", ":memory:")
    try:
        return warehouse.facts(dataset), Habits()
    except UserError:  # there is none, or a damaged one is being replaced
        return None, Habits()


def _refuse_if_unfit(sources: list[Source], unused: dict[str, str], stored: Facts | None) -> None:
    visits = [source for source in sources if source.kind == "checkins"]
    if not (sources if stored else visits):
        seen = [f"{source.table.label} holds {source.kind}" for source in sources]
        seen += [f"{label}: {reason}" for label, reason in unused.items()]
        raise UserError(
            f"Found no check-ins ({'; '.join(seen[:10]) or 'there are no files'}). Check-ins need "
            "a user and a POI column: name them with --column user=HEADER --column poi=HEADER."
        )
    timed = {"time" in source.roles: source.table.label for source in visits}
    if stored and stored.checkins:
        timed.setdefault(stored.has_times, "the dataset")
    if len(timed) > 1:
        raise UserError(
            f"The check-ins of {timed[True]} have times, and those of {timed[False]} have none. "
            "Name the column with --column time=HEADER, or add them as separate datasets."
        )
