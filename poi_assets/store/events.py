"""`events.sqlite`: the live events that are in no import yet. Threads and processes share it."""

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from poi_assets.errors import Damaged, NotFound, Unwritable
from poi_assets.store.files import flush, remove, replacing, stamp, writable
from poi_assets.store.forgotten import Forgotten, forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement

MICROSECONDS = 1_000_000
BUSY_SECONDS = 60


class Event(NamedTuple):
    """Its first five fields identify it."""

    user_id: str
    poi_id: str
    time: int  # microseconds since 1970
    is_utc: bool  # or else on the local clock
    event: str
    offset_seconds: int | None  # of the local clock from UTC, where the event tells both
    rating: float | None


COLUMNS = ", ".join(Event._fields)
EXPIRED = f"FROM events WHERE time + coalesce(offset_seconds, 0) * {MICROSECONDS} < ?"


def day_start(day: date) -> int:
    return (day - date(1970, 1, 1)).days * 86400 * MICROSECONDS


class _Connection:
    """One connection for one thread at a time, opened on first use and again if the file is replaced."""

    def __init__(self, file: Path) -> None:
        self._file, self._path = file, str(file)
        self._lock = threading.Lock()
        self._open: sqlite3.Connection | None = None
        self._identity: Hashable = None
        self._read_only = False
        self.openings = 0
        _connections.append(self)

    def _connect(self) -> sqlite3.Connection:
        self._read_only = not writable(self._file.parent)
        # Without a log there is no writer, and SQLite would want to make one even to read.
        mode = "rw" if not self._read_only else "ro" if stamp(f"{self._path}-wal") else "ro&immutable=1"
        uri = f"{self._file.absolute().as_uri()}?mode={mode}"
        connection = sqlite3.connect(
            uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
        )
        self.openings += 1
        return connection

    def _identify(self) -> Hashable:
        found = stamp(self._path)
        return found and ((found, stamp(f"{self._path}-wal")) if self._read_only else found[:1])

    def run(self, work: Callable[[sqlite3.Connection], Any]) -> Any:
        """What the work gives, or None while there is no file."""
        with self._lock:
            try:
                if (identity := self._identify()) != self._identity:
                    self._close()
                    self._open, self._identity = self._connect() if identity else None, identity
                return work(self._open) if self._open else None
            except sqlite3.OperationalError as error:  # a full disk, say
                raise Unwritable(f"{self._file} cannot be used: {error}.") from error
            except sqlite3.DatabaseError as error:
                self._close()
                raise Damaged(
                    self._file, "Restore it from a backup, or delete it and lose its events."
                ) from error

    def _close(self) -> None:
        if self._open:
            self._open.close()
        self._open = self._identity = None

    def close(self) -> None:
        with self._lock:
            self._close()


def _close_all() -> None:
    for connection in list(_connections):
        connection.close()


_connections: list[_Connection] = []
os.register_at_fork(before=_close_all)  # SQLite's locks do not survive a fork


class EventStore:
    def __init__(self, dataset: DatasetHome) -> None:
        self.dataset, self.file = dataset, dataset.root / "events.sqlite"
        # Two, so that no query waits for the disk.
        self._reader, self._writer = _Connection(self.file), _Connection(self.file)

    def version(self) -> Hashable:
        """Changes with every write, by whichever process."""
        reader = self._reader
        return reader.run(lambda db: (reader.openings, db.execute("PRAGMA data_version").fetchall()[0]))

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self._reader.run(lambda db: db.execute(query, parameters).fetchall()) or []

    def of_user(self, user_id: str) -> list[Event]:
        return list(map(Event._make, self._rows(f"SELECT {COLUMNS} FROM events WHERE user_id = ?", user_id)))

    def users(self) -> set[str]:
        return {user_id for (user_id,) in self._rows("SELECT DISTINCT user_id FROM events")}

    def count(self) -> int:
        return sum(rows for (rows,) in self._rows("SELECT count(*) FROM events"))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Writers queue for this lock, where SQLite would have them sleep and try again."""
        if not self.dataset.exists():
            raise NotFound(f"No dataset is named {self.dataset.name!r}.")
        if not writable(self.dataset.root):
            raise Unwritable(f"The folder of {self.dataset.name} is read-only, so it takes no events.")
        with self.dataset.lock("events", quiet=True):
            yield

    def _change(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        """Run a statement for each row, all or nothing, and count the rows changed."""

        def transaction(db: sqlite3.Connection) -> int:
            with db:
                db.execute("BEGIN IMMEDIATE")
                return db.executemany(sql, rows).rowcount

        return self._writer.run(transaction) or 0

    def _create(self) -> None:
        for suffix in ("-wal", "-shm"):  # of a file that was deleted
            remove(Path(f"{self.file}{suffix}"))
        with replacing(self.file) as draft, closing(sqlite3.connect(draft)) as db:
            db.executescript(statement("events/table"))
        flush(self.dataset.root)

    def add(self, events: Sequence[Sequence[object]], check: Callable[[Forgotten], None]) -> int:
        """Put events on the disk, and count those that are new.

        `check` may refuse them. It sees every erasure that will not see them.
        """
        with self._turn():
            check(forgotten(self.dataset))
            if not self.file.exists():
                self._create()
            return self._change(statement("events/insert"), events)

    def claim(self, batch: str) -> list[tuple[Any, ...]]:
        """Mark all events as those of an import that is about to be made, and give them."""
        with self._turn():
            self._change("UPDATE events SET batch = ?", [(batch,)])
        return self._rows(f"SELECT {COLUMNS} FROM events WHERE batch = ?", batch)

    def hold_back(self, pairs: Iterable[Sequence[str]]) -> None:
        """Take the events of some users at some places out of their batch again."""
        with self._turn():
            self._change("UPDATE events SET batch = NULL WHERE user_id = ? AND poi_id = ?", pairs)

    def drop(self, batch: str) -> None:
        """Delete the events that an import now holds."""
        with self._turn():
            self._change("DELETE FROM events WHERE batch = ?", [(batch,)])

    def holds(self, erased: Forgotten) -> bool:
        """Whether any event is a forgotten user's, or past the retention limit."""
        expired = erased.before and self._rows(f"SELECT 1 {EXPIRED} LIMIT 1", day_start(erased.before))
        return bool(expired or (erased.digests and any(map(erased, self.users()))))

    def erase(self, erased: Forgotten) -> None:
        """Delete those, and leave no byte of any deleted event in the file or its log."""
        with self._turn():
            self._change(
                "DELETE FROM events WHERE user_id = ?", [(one,) for one in self.users() if erased(one)]
            )
            if erased.before:
                self._change(f"DELETE {EXPIRED}", [(day_start(erased.before),)])
            self._writer.run(lambda db: db.execute("VACUUM"))
            if self._writer.run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]):
                raise OSError(
                    f"Another program keeps reading {self.file}. Close it, and run the command again."
                )


@cache
def event_store(dataset: DatasetHome) -> EventStore:
    """The dataset's store, which a process shares."""
    return EventStore(dataset)
