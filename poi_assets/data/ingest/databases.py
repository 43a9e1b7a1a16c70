"""The result of a query on the user's database, as a file. SQLAlchemy and its drivers do the talking."""

import json
import os
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from poi_assets.errors import UserError

if TYPE_CHECKING:
    from sqlalchemy import URL

PASSWORD_VARIABLE = "POI_DATABASE_PASSWORD"
SECRET_OPTION = re.compile("pass|pwd|secret|token|odbc_connect", re.IGNORECASE)
SINCE = re.compile(r"(?<![:\w]):since\b")
BEGINNING = datetime(1970, 1, 2)
OVERLAP = timedelta(days=1)  # more than any zone's offset, so the column may be in UTC or in local time
BATCH_ROWS = 50_000
CONNECT_SECONDS = 20


def _parsed(address: str) -> URL:
    from sqlalchemy import exc, make_url

    try:
        url = make_url(re.sub("^postgres(?=[:+])", "postgresql", address))
        if "@" in f"{url.host}{url.database}" and url.get_backend_name() != "sqlite":
            raise ValueError("part of the password would pass for the host")
    except exc.ArgumentError, ValueError:
        raise UserError(
            "The database URL is not like postgresql://USER@HOST:PORT/NAME. "
            f"Put the password in {PASSWORD_VARIABLE}."
        ) from None
    if url.get_backend_name() == "sqlite":  # so that the nightly refresh finds it from any folder
        return url.set(database=str(Path(url.database or "").expanduser().absolute()))
    return url


def without_password(address: str) -> str:
    from sqlalchemy import URL

    url = _parsed(address)
    options = {key: value for key, value in url.query.items() if not SECRET_OPTION.search(key)}
    return URL.create(
        url.drivername, url.username, None, url.host, url.port, url.database, options
    ).render_as_string()


def _for_reading(url: URL) -> URL:
    if url.get_backend_name() == "sqlite":
        return url.set(database=f"file:{quote(url.database or '')}", query={"mode": "ro", "uri": "true"})
    if url.drivername == "postgresql":
        url = url.set(
            drivername="postgresql+psycopg2", query={"connect_timeout": str(CONNECT_SECONDS), **url.query}
        )
    return url.set(password=url.password or os.environ.get(PASSWORD_VARIABLE))


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, bytes | memoryview):
        return value.hex()
    return str(value).removesuffix(".0")


def fetch(address: str, query: str, since: datetime, copy: Path) -> int:
    """Write the query's rows as Parquet, all as text, and count them. Nothing is ever committed."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from sqlalchemy import NullPool, create_engine, exc, text

    url, rows = _for_reading(_parsed(address)), 0
    # Only :since is a parameter. The brackets let a cast follow it.
    select = text("(:since)".join(piece.replace(":", r"\:") for piece in SINCE.split(query)))
    try:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            connection.execution_options(postgresql_readonly=True, yield_per=BATCH_ROWS)
            result = connection.execute(select, {"since": f"{since:%Y-%m-%d %H:%M:%S}"})
            schema = pa.schema([(name, pa.string()) for name in result.keys()])  # noqa: SIM118 - no mapping
            with pq.ParquetWriter(copy, schema) as writer:
                for batch in result.partitions(BATCH_ROWS):
                    columns = [list(map(_text, column)) for column in zip(*batch, strict=True)]
                    writer.write_table(pa.table(columns, schema=schema))
                    rows += len(batch)
    except ImportError, exc.NoSuchModuleError:
        raise UserError(
            f"There is no driver for {url.get_backend_name()}:// URLs. "
            "`pip install 'poi-assets[database]'` installs PostgreSQL's, "
            "and SQLAlchemy's documentation lists the others."
        ) from None
    except exc.SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
        for secret in (
            url.password,
            *(value for key, value in url.query.items() if SECRET_OPTION.search(key)),
        ):
            cause = cause.replace(str(secret), "***") if secret else cause
        hint = f" The password is taken from {PASSWORD_VARIABLE}." if "password" in cause else ""
        raise UserError(f"{without_password(address)} did not answer the query: {cause}.{hint}") from None
    return rows
