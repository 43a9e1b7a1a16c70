"""`poi forget`: taking users, or check-ins past a retention limit, out of every import for good."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.inputs import note_inputs
from poi_assets.data.privacy import PrivacySettings, stored_private_places
from poi_assets.errors import UserError
from poi_assets.progress import track
from poi_assets.store import fits, manifest, warehouse
from poi_assets.store.events import event_store
from poi_assets.store.forgotten import Forgotten, forgotten, mark_forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import ImportRecord, Manifest, usual_zone
from poi_assets.store.merge import replay
from poi_assets.store.sql import bind, statement
from poi_assets.store.tables import show_imports
from poi_assets.store.transaction import Transaction, transaction


def _show_all(connection: Connection, dataset: DatasetHome, stored: Manifest) -> None:
    show_imports(connection, dataset, [entry.record.rows for entry in stored.entries])
    connection.execute(statement("erasure/stored_ids"))


@contextmanager
def _reading_imports(dataset: DatasetHome) -> Iterator[Connection | None]:
    """`warehouse.read`, with every import's rows as the schema `given`. None where there is no import."""
    with warehouse.read(dataset) as connection:
        if (stored := warehouse.manifest_of(connection)).entries:
            connection.execute(statement("warehouse/macros"))
            _show_all(connection, dataset, stored)
        yield connection if stored.entries else None


def _find_doomed(connection: Connection, erased: Forgotten) -> None:
    bind(connection, before=erased.before, usual_zone=usual_zone(warehouse.manifest_of(connection).zones))
    connection.execute(statement("erasure/erased"), erased.parameters(erased.digests))
    connection.execute(statement("erasure/doomed"))


def _left_behind(dataset: DatasetHome, user_ids: set[str]) -> set[str]:
    """Those of the ids that any stored table names, as a model does those whose import is gone."""
    found: set[str] = set()
    for file in dataset.root.rglob("*.parquet"):
        with suppress(OSError, pl.exceptions.PolarsError):  # being written or deleted just now
            rows = pl.scan_parquet(file, glob=False)
            for column in map(pl.col, {"user_id", "friend_id"} & set(rows.collect_schema())):
                found.update(rows.select(column).filter(column.is_in(user_ids)).unique().collect()[:, 0])
        if found == user_ids:
            break
    return found


def known_users(dataset: DatasetHome, user_ids: Iterable[str]) -> set[str]:
    """Those of the ids that the dataset's folder holds anything of."""
    asked = set(user_ids)
    found = set(filter(event_store(dataset).of_user, asked))
    with _reading_imports(dataset) as connection:
        if connection:
            rows = connection.sql(statement("erasure/known_users"), params={"users": list(asked)})
            found.update(rows.pl()["user_id"])
    return asked if found == asked else found | _left_behind(dataset, asked - found)


def limit_retention(dataset: DatasetHome, before: date) -> date:
    """Begin the erasure of earlier days' check-ins. Gives the limit, which never moves back."""
    if before > date.today() + timedelta(days=1):
        raise UserError(
            f"{before} is in the future. The limit would refuse every check-in until then, for good."
        )
    with dataset.lock("warehouse"):
        facts = warehouse.facts(dataset)
        if facts.checkins and not facts.has_times:
            raise UserError(f"The check-ins of {dataset.name!r} have no times, so none is before {before}.")
        fits.erasure_marker(dataset).touch()
        mark_forgotten(dataset, before=before)
        return forgotten(dataset).before or before


def holds_forgotten(dataset: DatasetHome) -> bool:
    """Whether the warehouse still holds anything of a forgotten user, or from before the retention limit."""
    erased = forgotten(dataset)
    if not erased.anything:
        return False
    stored = manifest.load(dataset)
    if any((dataset.root / path).exists() for path in stored.discarded) or event_store(dataset).holds(erased):
        return True
    if stored.erased == erased.stamp:  # which spares every later command a scan of all the imports
        return False
    with _reading_imports(dataset) as connection:
        return bool(connection and _remains(connection, erased))


def _remains(connection: Connection, erased: Forgotten) -> bool:
    _find_doomed(connection, erased)
    return bool(connection.execute(statement("erasure/remains")).fetchall()[0][0])


def erase_forgotten(dataset: DatasetHome, privacy: PrivacySettings | None = None) -> list[Path]:
    """Rewrite the live events and every import without forgotten users, their homes, and what has expired.

    Returns the files that were imported, which are the user's own to clean and are left alone.
    """
    with dataset.lock("warehouse"), transaction(dataset) as work:
        present = manifest.load(dataset)
        event_store(dataset).erase(forgotten(dataset))
        records = _scrubbed(work, present, privacy or PrivacySettings()) if present.entries else []
        inputs, erased = note_inputs(dataset), forgotten(dataset)
        if records:
            show_imports(work.connection, dataset, [record.rows for record in records])
            if _remains(work.connection, erased):
                raise RuntimeError(f"the rewritten imports of {dataset.name} still hold what is to be erased")
        work.commit(replay(work, replace(present, entries=(), erased=erased.stamp), records), erasing=True)
    return inputs


def _scrubbed(work: Transaction, present: Manifest, privacy: PrivacySettings) -> list[ImportRecord]:
    connection, dataset = work.connection, work.dataset
    warehouse.show(connection, dataset, present)
    _show_all(connection, dataset, present)
    _find_doomed(connection, forgotten(dataset))
    # Without its regular a home would pass for public, so these are remembered, as hashes.
    connection.register("hidden", stored_private_places(connection, privacy))
    mark_forgotten(dataset, places=connection.sql(statement("erasure/their_private_places")).pl()["poi_id"])
    erased = forgotten(dataset)
    connection.execute(statement("erasure/theirs_alone"), erased.parameters(erased.places))
    labels = [
        (label, erased.masked(label))
        for (label,) in connection.execute("SELECT DISTINCT label FROM given.files").fetchall()
    ]
    connection.register("masked_labels", pl.DataFrame(labels, {"label": str, "masked": str}, orient="row"))
    records = []
    for entry in track(present.entries, "erasing", len(present.entries)):
        show_imports(connection, dataset, [entry.record.rows])
        connection.execute(statement("erasure/tables"))
        rows = work.write_import(entry.record.import_id, "scrubbed")
        records.append(replace(entry.record, rows=rows, source=erased.masked(entry.record.source)))
    return records
