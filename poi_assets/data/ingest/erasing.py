"""`poi forget`: taking users out of a warehouse for good."""

from collections.abc import Iterable
from pathlib import Path

from poi_assets.data.ingest import build
from poi_assets.data.privacy import PrivacySettings, stored_private_places
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement


def known_users(dataset: DatasetHome, user_ids: Iterable[str]) -> set[str]:
    """Those of the ids that the warehouse holds anything of."""
    with warehouse.read(dataset) as connection:
        connection.execute(statement("warehouse/stored_ids"))
        found = connection.execute(statement("warehouse/known_users"), {"users": list(user_ids)})
        return {user_id for (user_id,) in found.fetchall()}


def holds_forgotten(dataset: DatasetHome) -> bool:
    """Whether the warehouse still holds anything of a forgotten user."""
    with warehouse.read(dataset) as connection:
        connection.execute(statement("warehouse/workspace"))
        build.find_erased(connection, warehouse.forgotten(dataset))
        return bool(connection.execute("FROM erased LIMIT 1").fetchall())


def erase_forgotten(dataset: DatasetHome, privacy: PrivacySettings | None = None) -> list[Path]:
    """Rewrite the warehouse without the forgotten users and their homes.

    Returns the files that were imported, which are the user's own to clean and are left alone.
    """
    with dataset.lock("warehouse"), build.workspace(dataset) as (connection, scratch):
        warehouse.mark_forgotten(dataset, places=_their_private_places(dataset, privacy or PrivacySettings()))
        forgotten = warehouse.forgotten(dataset)
        warehouse.attach(connection, dataset)
        build.set_aside(connection, forgotten)
        build.merge(connection, scratch, forgotten)
        facts = build.facts(connection, warehouse.facts_of(connection).imports)
        build.publish(connection, scratch, dataset, facts, build.habits_of(connection))
        return build.note_inputs(dataset, [])


def _their_private_places(dataset: DatasetHome, privacy: PrivacySettings) -> list[str]:
    """Without its regular a home would pass for public, so these are remembered, as hashes."""
    with warehouse.read(dataset) as connection:
        connection.execute(statement("warehouse/workspace"))
        build.find_erased(connection, warehouse.forgotten(dataset))
        connection.register("hidden", stored_private_places(connection, privacy))
        return connection.sql(statement("warehouse/their_private_places")).pl()["poi_id"].to_list()
