"""`poi imports`: taking an import back, and working the dataset out anew from those that it has."""

from dataclasses import replace

from poi_assets.errors import NotFound
from poi_assets.store import manifest
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import Query
from poi_assets.store.merge import replay
from poi_assets.store.transaction import transaction
from poi_assets.store.warehouse import Facts


def undo(dataset: DatasetHome, import_id: int) -> Facts:
    """Make the dataset what it would be had the import never come. Erasures stand."""
    with dataset.lock("warehouse"), transaction(dataset) as work:
        present = manifest.load(dataset)
        records = [entry.record for entry in present.entries]
        ids = [record.import_id for record in records]
        if import_id not in ids:
            raise NotFound(f"There is no import {import_id}. `poi imports {dataset.name}` lists them.")
        del records[at := ids.index(import_id)]
        queries = tuple(query for query in present.queries if any(one.query == query for one in records))
        after = replay(work, replace(present, entries=present.entries[:at], queries=queries), records[at:])
        work.commit(after)
    return Facts.of(after)


def rebuild(dataset: DatasetHome) -> Facts:
    """Write `changes/` again from `imports/`."""
    with dataset.lock("warehouse"), transaction(dataset) as work:
        present = manifest.load(dataset)
        after = replay(work, replace(present, entries=()), [entry.record for entry in present.entries])
        work.commit(after)
    return Facts.of(after)


def drop_queries(dataset: DatasetHome) -> tuple[Query, ...]:
    """Stop the nightly refresh from running the remembered queries, and give them. Their rows stay."""
    with dataset.lock("warehouse"):
        present = manifest.load(dataset)
        manifest.save(dataset, replace(present, queries=()))
    return present.queries
