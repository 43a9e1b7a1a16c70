"""Reading sources into the table `staged`, and refusing those that cannot be trusted."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import mode

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.events import CLOCK_LEAD, EVENTS
from poi_assets.data.ingest.formats.header import plain
from poi_assets.data.ingest.formats.table import Reader, reading
from poi_assets.data.ingest.roles import ATTRIBUTES, NEEDS, SPELLINGS, mostly
from poi_assets.data.ingest.sources import Source
from poi_assets.errors import UserError
from poi_assets.progress import track
from poi_assets.store.forgotten import Forgotten
from poi_assets.store.sql import bind, statement

MAX_UNREADABLE_SHARE = 0.1
FEW_ROWS = 10  # so many bad rows are let through, if they are not most of the file
FIELDS = (*SPELLINGS, "date", "local", "open", "description")
FIELD_AT_FAULT = {
    "unreadable time": "time",
    "in the future": "time",
    "unreadable offset": "utc_offset",
    "visits is not a positive number": "visits",
    "rating is not a number": "rating",
    "part is not train, validation or test": "part",
}
OF_PLACES = {*ATTRIBUTES, "open", "description"}
MAY_BE_EMPTY = OF_PLACES - {"lat", "lon"} | {"event", "rating", "text", "trajectory"}


def _fewest_cells(source: Source) -> int:
    """A shorter row is cut off, unless the file's writer leaves out empty cells at the end of a row."""
    table = source.table
    if table.form != "csv":
        return 0
    named = max(index for index in range(table.width) if not table.header or table.header[index]) + 1
    short = sum(len(row) < named for row in table.sample)
    padded = any(len(row) >= named and not row[named - 1] for row in table.sample)
    if padded or short < (3 if source.kind == "checkins" else 1):
        return named
    needed = set(source.roles) - MAY_BE_EMPTY if source.kind == "checkins" else NEEDS[source.kind]
    return max(2, *(source.roles[role] + 1 for role in needed))


def _shortest_ending(source: Source) -> int:
    """The length of the last column, if it is fixed. Nothing else shows that a file was cut inside it."""
    table, last = source.table, source.table.width - 1
    lengths = [len(value) for value in table.values(last)[:-1]] or [0]
    even = len(set(lengths)) == 1
    if last == source.roles.get("time") and mostly(table, last, r"\d{4}-\d\d-\d\d.*"):
        return lengths[0] if even else min(mode(lengths), len("2012-04-13 15:05:00"))
    is_id = last in (source.roles.get("user"), source.roles.get("poi"))
    return lengths[0] if is_id and even and lengths[0] >= 16 and len(lengths) >= 10 else 0


def _show_fields(connection: Connection, source: Source) -> int | None:
    """Define the views `fields` and, as the layout repairs them, `mended`. Gives what `Table.show` does."""
    first_line = source.table.show(connection)
    place = {role: source.roles[role] + 1 if role in source.roles else None for role in FIELDS}
    types = ", ".join(f'"{role}" INTEGER' for role in FIELDS)
    connection.execute(f"SET VARIABLE place = ?::STRUCT({types})", [place])
    bind(connection, fewest=_fewest_cells(source), most=source.table.width)
    connection.execute(statement("readers/fields"))
    connection.execute(f"CREATE OR REPLACE TEMP VIEW mended AS {source.layout.reader or 'FROM fields'}")
    return None if source.layout.reshapes else first_line


def _shown_order(connection: Connection, source: Source) -> tuple[str | None, str | None]:
    """The date order that a file's rows prove, and the question to ask if it needs one."""
    columns = [source.roles[role] for role in ("date", "time") if role in source.roles]
    if not any(re.match(r"\d\d?[-/.] ?\d\d?[-/.]", v) for at in columns for v in source.table.values(at)):
        return None, None
    _show_fields(connection, source)
    with reading(source.table.label):
        [(dmy, mdy, either)] = connection.execute(statement("readers/date_order")).fetchall()
    advice = "Pass --date-order dmy or mdy."
    if dmy and mdy:
        raise UserError(
            f"{source.table.label}: line {dmy[0]} has the day first ({dmy[1]}), but line {mdy[0]} has the "
            f"month first ({mdy[1]}). {advice}"
        )
    question = either and (
        f"{source.table.label}, line {either[0]}: {either[1]} could be {either[2].day} {either[2]:%B} or "
        f"{either[3].day} {either[3]:%B}, and no row settles it. {advice}"
    )
    return "dmy" if dmy else "mdy" if mdy else None, question


def date_orders(reader: Reader, sources: Sequence[Source]) -> list[str | None]:
    """Each source's date order: the one given, else its own, else its neighbours', else the dataset's."""
    chosen = reader.chosen
    if chosen.date_order:
        return [chosen.date_order] * len(sources)
    shown = [_shown_order(reader.connection, source) for source in sources]
    if proven := {order for order, _ in shown if order}:
        chosen.date_order = min(proven) if len(proven) == 1 else ""
    usual = reader.remembered.then(chosen).date_order or None
    for order, question in shown:
        if question and not order and not usual:
            raise UserError(question)
    return [order or usual for order, _ in shown]


def is_utc(reader: Reader, source: Source) -> bool:
    """Whether the source's times without a zone are UTC."""
    if "time" not in source.roles:
        return False
    title = source.table.title(source.roles["time"])
    stated = "utc" if re.search("utc|gmt", plain(title)) else "local" if "local" in plain(title) else None
    known = "utc" if source.layout.utc or title.rpartition(".")[2] in source.table.utc_columns else None
    zone = reader.chosen.naive_times or stated or known or reader.remembered.naive_times
    return "local" in source.roles or zone == "utc"


def stage(
    connection: Connection,
    sources: Sequence[Source],
    orders: list[str | None],
    utc: list[bool],
    erased: Forgotten,
) -> None:
    connection.execute("SET VARIABLE events = map(?, ?)", [list(EVENTS), list(EVENTS.values())])
    staged, line_shifts = 0, [0] * len(sources)
    for file, source in enumerate(track(sources, "files", len(sources))):
        table, roles = source.table, source.roles
        first_line = _show_fields(connection, source)
        if source.kind == "paths":
            connection.execute(statement("readers/category_paths"))
            continue
        header = {role: table.header and table.header[index] for role, index in roles.items()}
        parameters = {
            "file": file,
            "kind": source.kind,
            "consecutive": first_line is not None,
            "date_order": orders[file],
            "utc": utc[file],
            "horizon": datetime.now(UTC).replace(tzinfo=None) + CLOCK_LEAD,
            "part": source.part,
            "has_time": "time" in roles,
            "has_visits": "visits" in roles,
            "describes": bool(set(roles) & OF_PLACES),
            "delimiter": table.delimiter or ",",
            "thousands": "." if table.delimiter == ";" else ",",
            "header_user": header.get("user"),
            "header_poi": header.get("poi"),
        }
        with reading(table.label):
            [(rows,)] = connection.execute(statement("readers/stage"), parameters).fetchall()
        line_shifts[file] = (first_line or 0) - staged
        bind(connection, line_shifts=line_shifts)
        staged += rows
        last = table.unended_row
        if rows and last and len(last) == table.width and len(last[-1]) < _shortest_ending(source):
            connection.execute(statement("readers/cut_off"), [table.delimiter.join(last), staged - 1])
        _refuse_if_unreadable(connection, file, source)
        lists = "category" in roles and (
            "categories" in plain(header["category"] or "") or mostly(table, roles["category"], r"\[.*")
        )
        entry = [file, erased.masked(table.label), lists, _digest(connection, file, source)]
        connection.execute("INSERT INTO files VALUES (?, ?, ?, ?)", entry)


def _digest(connection: Connection, file: int, source: Source) -> str | None:
    """What recognises a file of check-ins without times when it comes again, however it is saved."""
    if source.kind != "checkins" or "time" in source.roles:
        return None
    [(digest,)] = connection.execute(statement("readers/digest"), [file]).fetchall()
    return str(digest)


def _refuse_if_unreadable(connection: Connection, file: int, source: Source) -> None:
    [(rows, bad, reason, line)] = connection.execute(statement("readers/unreadable"), [file]).fetchall()
    if bad <= rows / 2 and (bad <= FEW_ROWS or bad <= MAX_UNREADABLE_SHARE * rows):
        return
    example = ""  # the cell and not its row, since the message may be logged and must name no user
    if field := FIELD_AT_FAULT.get(reason):
        [(cell,)] = connection.execute(f"SELECT {field} FROM fields WHERE line + 0 = ?", [line]).fetchall()
        example = f" ({(cell or 'empty')[:60]})"
    table = source.table
    columns = ", ".join(f"{role}={table.title(index)}" for role, index in source.roles.items())
    raise UserError(
        f"{table.label}: {bad:,} of {rows:,} rows cannot be read, which is more than "
        f"{MAX_UNREADABLE_SHARE:.0%}. The commonest cause is “{reason}”, as on line {line}{example}. "
        f"The columns were taken as {columns}. Mend the file, or choose others with --column ROLE=HEADER "
        "or ROLE=none."
    )
