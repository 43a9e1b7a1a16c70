"""`poi export-user`: all that a dataset holds about one person."""

from datetime import timedelta, timezone
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.events import MICROSECOND, UTC_EPOCH
from poi_assets.data.ingest.erasing import known_users
from poi_assets.errors import NotFound
from poi_assets.store import views, warehouse
from poi_assets.store.events import Event, event_store
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement
from poi_assets.store.tables import show_imports

RESULTS = ("recommendations", "user_metrics")


def _records(connection: Connection, query: str, user_id: str) -> list[dict[str, Any]]:
    rows = connection.execute(query, {"user": user_id}).fetchall()
    return [dict(zip((column[0] for column in connection.description), row, strict=True)) for row in rows]


def _live(event: Event) -> dict[str, Any]:
    zone = timezone(timedelta(seconds=event.offset_seconds or 0))
    at = (UTC_EPOCH + event.time * MICROSECOND).astimezone(zone)
    at = at if event.is_utc else at.replace(tzinfo=None)
    return {"poi_id": event.poi_id, "at": at, "event": event.event, "rating": event.rating}


def export_user(dataset: DatasetHome, user_id: str) -> dict[str, Any]:
    """Their check-ins as they stand and as each import gave them, their friends, and their results."""
    if not known_users(dataset, [user_id]):
        raise NotFound(f"Dataset {dataset.name!r} has no user {user_id!r}.")
    live = list(
        map(_live, event_store(dataset).of_user(user_id))
    )  # first, as a refresh may be importing them
    with warehouse.read(dataset) as connection:
        held = {
            "checkins": _records(connection, statement("personal/checkins"), user_id),
            "live_events": live,
            "places": _records(connection, statement("personal/places"), user_id),
            "friends": [
                one["friend_id"] for one in _records(connection, statement("personal/friends"), user_id)
            ],
            "rejected_rows": _records(connection, statement("personal/rejected_rows"), user_id),
            "imported_rows": [],
        }
        for entry in warehouse.manifest_of(connection).entries:
            show_imports(connection, dataset, [entry.record.rows])
            rows = _records(connection, statement("personal/imported_rows"), user_id)
            held["imported_rows"] += [{"import_id": entry.record.import_id} | row for row in rows]
        for name in RESULTS:
            views.define(connection, dataset, name)
            held[name] = _records(
                connection, f"SELECT * EXCLUDE (user_id) FROM {name} WHERE user_id = $user", user_id
            )
    return {"dataset": dataset.name, "user_id": user_id} | held
