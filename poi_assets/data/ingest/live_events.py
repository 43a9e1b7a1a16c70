"""Making an import of the live events."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from poi_assets.data.events import STARS
from poi_assets.data.ingest.describing import describe_places
from poi_assets.data.privacy import PrivacySettings, stored_private_places, unfounded_visits
from poi_assets.store import manifest, warehouse
from poi_assets.store.events import Event, EventStore, event_store
from poi_assets.store.forgotten import forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import ImportOptions, ImportRecord, Manifest
from poi_assets.store.merge import append
from poi_assets.store.sql import bind, statement
from poi_assets.store.transaction import Transaction, transaction

SOURCE = "live events"
SCHEMA = dict(zip(Event._fields, (str, str, int, int, str, int, float), strict=True))


def import_events(dataset: DatasetHome, privacy: PrivacySettings | None = None) -> int:
    """Move the events into one import, and count them. Some wait: see `events/admitted.sql`.

    The manifest names the batch that it holds, so after a kill each event is imported or still waits.
    """
    store = event_store(dataset)
    if not store.count():
        return 0
    with dataset.lock("warehouse"), transaction(dataset) as work:
        before, batch = manifest.load(dataset), uuid.uuid4().hex
        store.drop(before.event_batch)
        events = _admitted(dataset, store, batch, privacy or PrivacySettings())
        if len(events):
            work.commit(replace(_merged(work, before, events), event_batch=batch))
            store.drop(batch)
    return len(events)


def _admitted(dataset: DatasetHome, store: EventStore, batch: str, privacy: PrivacySettings) -> pl.DataFrame:
    with warehouse.read(dataset) as connection:
        connection.register("hidden", hidden := stored_private_places(connection, privacy))
        connection.register("unfounded", unfounded_visits(connection, hidden))
        connection.register("live", pl.DataFrame(store.claim(batch), SCHEMA, orient="row"))
        judged = connection.sql(statement("events/admitted")).pl()
    store.hold_back(judged.filter(admitted=False).select("user_id", "poi_id").unique().iter_rows())
    return judged.filter("admitted")


def _merged(work: Transaction, before: Manifest, events: pl.DataFrame) -> Manifest:
    connection = work.connection
    connection.execute(statement("readers/macros"))
    connection.execute(statement("imports/workspace"))
    connection.register("live", events)
    bind(connection, label=SOURCE, timed=bool(before.bounds.first_time or not before.total("checkins")))
    connection.execute(statement("events/stage"))
    left_out = describe_places(work, before, forgotten(work.dataset))
    record = ImportRecord(
        import_id=before.next_id,
        source=SOURCE,
        when=datetime.now(UTC),
        rows=work.write_import(before.next_id, "incoming"),
        options=ImportOptions(),
        apparent_scale=STARS if events["rating"].count() else None,
        left_out=left_out,
        live=True,
    )
    return append(work, before, record)
