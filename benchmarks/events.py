"""Recording live events beside bare SQLite inserts that are as durable, and reading a user's back."""

import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import added, best_time
from poi_assets.data.events import EPOCH, MICROSECOND, record
from poi_assets.data.prepare import prepare_split
from poi_assets.data.synthetic import generate
from poi_assets.serving.lists.catalogue_index import CatalogueIndex
from poi_assets.serving.lists.recent import RecentEvents
from poi_assets.serving.lists.restrictions import LiveRestrictions
from poi_assets.store.events import event_store
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement

TARGET = 0.5
USERS, ROUNDS, READS = 10_000, 100, 2_000
START = datetime(2024, 6, 1)


def batch(size: int, places: list[str]) -> tuple[list[dict[str, str]], list[tuple[Any, ...]]]:
    """Events as a client sends them, and as the table holds them."""
    drawn = [
        (f"user{random.randrange(USERS)}", random.choice(places), START + timedelta(days=random.random()))
        for _ in range(size)
    ]
    return (
        [{"user": user, "poi": poi, "at": at.isoformat()} for user, poi, at in drawn],
        [(user, poi, (at - EPOCH) // MICROSECOND, 0, "visit", None, None) for user, poi, at in drawn],
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def writes(dataset: DatasetHome, places: list[str], size: int) -> None:
    """Each way writes every other batch, into a table that starts empty. The median batch is reported."""

    def bare(rows: list[tuple[Any, ...]]) -> None:
        with db:
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", rows)

    with closing(sqlite3.connect(dataset.root / "bare.sqlite")) as db:
        db.executescript(f"{statement('events/table')} PRAGMA synchronous = FULL")
        batches = (batch(size, places) for _ in range(ROUNDS))
        pairs = [
            (seconds(partial(record, dataset, sent)), seconds(partial(bare, rows))) for sent, rows in batches
        ]
    assert event_store(dataset).count() == size * ROUNDS
    ours_s, bare_s = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"record batches of {size:,}, checks included: ours {size / ours_s:,.0f} events/s, bare inserts "
        f"{size / bare_s:,.0f}, ratio {bare_s / ours_s:.2f}" + (f" target {TARGET}" if size > 1 else "")
    )


def reads(dataset: DatasetHome) -> None:
    index = CatalogueIndex(prepare_split(dataset, part="full").data)
    restrictions = LiveRestrictions(dataset, index.data, datetime.now().astimezone())
    users = [f"user{number}" for number in range(READS)]

    def ask(recent: RecentEvents) -> None:
        assert sum(len(recent.of(user).poi) for user in users)

    first_s = best_time(lambda: ask(RecentEvents(index, restrictions)))
    again_s = best_time(partial(ask, RecentEvents(index, restrictions)))
    print(
        f"read one user's of {event_store(dataset).count():,} events: {first_s / READS * 1e6:.0f} µs after a "
        f"write, {again_s / READS * 1e6:.0f} µs again"
    )


def main() -> None:
    random.seed(0)
    town = generate(users=300, pois=400, checkins=15_000)
    with tempfile.TemporaryDirectory() as folder:
        town.write(Path(folder))
        for size in (1, 100, 1_000):
            with added(Path(folder)) as dataset:
                writes(dataset, town.pois["poi_id"].to_list(), size)
                if size == 1_000:
                    reads(dataset)


if __name__ == "__main__":
    main()
