"""Dagster's SQLite event log, written faster. The files are the same, so Dagster's own class reads them."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, NullPool, create_engine

from poi_assets.store.files import replacing


class QuickEventLog(SqliteEventLogStorage):
    """The stock class migrates a new database for each run and compiles its SQL anew for each event.

    That is most of the cost of a small partition, so this copies a blank database and keeps one engine.
    """

    _blank: bytes | None = None
    _wanted = threading.local()

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "QuickEventLog":
        return cls(inst_data=inst_data, **config_value)

    @cached_property
    def _engine(self) -> Engine:
        with super().index_connection():  # finishes a set-up that was cut short
            pass
        return create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(self._wanted.path, timeout=60), poolclass=NullPool
        )

    @contextmanager
    def _begin(self, shard: str) -> Iterator[Connection]:
        self._wanted.path = self.path_for_shard(shard)
        with self._engine.begin() as connection:
            yield connection

    def index_connection(self) -> AbstractContextManager[Connection]:
        return self._begin("index")

    def run_connection(self, run_id: Any = None) -> AbstractContextManager[Connection]:
        path = Path(self.path_for_shard(run_id))
        if not path.exists():
            if self._blank is None:
                with super().run_connection(run_id):
                    pass
                self._blank = path.read_bytes()
            else:
                with replacing(path) as draft:
                    draft.write_bytes(self._blank)
        return self._begin(run_id)
