"""`poi forget`: taking one user out of a warehouse for good."""

from pathlib import Path

from poi_assets.data.ingest import build
from poi_assets.errors import NotFound
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement


def forget(dataset: DatasetHome, user_id: str) -> list[Path]:
    """Rewrite the warehouse without a user, whom no later import brings back.

    Returns the files that were imported, which are the user's own to clean and are left alone.
    """
    with dataset.lock("warehouse"), build.workspace(dataset) as (connection, scratch):
        warehouse.attach(connection, dataset)
        known = build.row(connection, statement("warehouse/knows_user"), {"user": user_id})["known"]
        if not known and not warehouse.forgotten(dataset)(user_id):
            raise NotFound(f"Dataset {dataset.name!r} has no user {user_id!r}.")
        warehouse.mark_forgotten(dataset, user_id)  # first, so that serving stops even if the rest fails
        forgotten = warehouse.forgotten(dataset)
        connection.execute("INSERT INTO erased VALUES (?)", [user_id])
        build.set_aside(connection, forgotten)
        build.merge(connection, scratch, forgotten)
        facts = build.facts(connection, warehouse.facts_of(connection).imports)
        build.publish(connection, scratch, dataset, facts, build.habits_of(connection))
        return build.note_inputs(dataset, [])
