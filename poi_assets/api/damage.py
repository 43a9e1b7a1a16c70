"""Telling a damaged file from a bug."""

from collections.abc import Iterator
from contextlib import contextmanager

from poi_assets.store.home import Home


@contextmanager
def naming_damage(home: Home, name: str | None) -> Iterator[None]:
    """If a database raises in the block because its file is damaged, raise that instead."""
    try:
        yield
    except Exception as error:
        chain: list[BaseException] = [error]
        while (
            cause := chain[-1].__cause__ or chain[-1].__context__
        ) and cause not in chain:  # Dagster's loop
            chain.append(cause)
        origins = {type(one).__module__.partition(".")[0].lstrip("_") for one in chain}
        if origins & {"duckdb", "sqlite3"}:
            from poi_assets.pipeline.upkeep import integrity

            for damaged in integrity.damaged_records(home) if "sqlite3" in origins else ():
                raise damaged from None
            for suspect in home.names() if "duckdb" in origins else ():
                if name in (None, suspect):
                    integrity.check_warehouse(home.slot(suspect))
        raise
