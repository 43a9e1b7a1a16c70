"""Reading sources into the table `staged`, and refusing those that cannot be trusted."""

import json
import re
from collections.abc import Iterator, Sequence
from statistics import mode
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.dialect import plain
from poi_assets.data.ingest.roles import ATTRIBUTES, NEEDS, SPELLINGS, mostly
from poi_assets.data.ingest.sources import Habits, Source
from poi_assets.data.ingest.tables import bind, reading
from poi_assets.data.ingest.text import blocks
from poi_assets.errors import UserError
from poi_assets.progress import track
from poi_assets.store.sql import statement

MAX_UNREADABLE_SHARE = 0.1
FEW_ROWS = 10  # so many bad rows are let through, if they are not most of the file
FIELDS = (*SPELLINGS, "date", "local", "open")
FIELD_AT_FAULT = {
    "unreadable time": "time",
    "unreadable offset": "utc_offset",
    "visits is not a positive number": "visits",
    "part is not train, validation or test": "part",
}
FREE_TEXT = ("name", "category", "category_path", "tags", "region", "closed", "open", "private")


def _fewest_cells(source: Source) -> int:
    """A shorter row is cut off, unless the file's writer leaves out empty cells at the end of a row."""
    table = source.table
    named = max(index for index in range(table.width) if not table.header or table.header[index]) + 1
    short = sum(len(row) < named for row in table.sample)
    padded = any(len(row) >= named and not row[named - 1] for row in table.sample)
    if padded or short < (3 if source.kind == "checkins" else 1):
        return named
    needed = set(source.roles) - set(FREE_TEXT) if source.kind == "checkins" else NEEDS[source.kind]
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


def _show_fields(connection: Connection, source: Source) -> None:
    """Make the source's rows visible as the views `fields` and, as its layout repairs them, `mended`."""
    source.table.show(connection)
    place = {role: source.roles[role] + 1 if role in source.roles else None for role in FIELDS}
    types = ", ".join(f'"{role}" INTEGER' for role in FIELDS)
    connection.execute(f"SET VARIABLE place = ?::STRUCT({types})", [place])
    bind(connection, fewest=_fewest_cells(source), most=source.table.width)
    bind(connection, shortest_ending=_shortest_ending(source))
    connection.execute(statement("readers/fields"))
    connection.execute(f"CREATE OR REPLACE TEMP VIEW mended AS {source.layout.reader or 'FROM fields'}")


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


def date_orders(
    connection: Connection, sources: Sequence[Source], given: str | None, habits: Habits
) -> list[str | None]:
    """Each source's date order: the one given, else its own, else its neighbours', else the dataset's."""
    if given:
        habits.date_order = given
        return [given] * len(sources)
    shown = [_shown_order(connection, source) for source in sources]
    proven = {order for order, _ in shown if order}
    if proven:
        habits.date_order = min(proven) if len(proven) == 1 else None
    for order, question in shown:
        if question and not order and not habits.date_order:
            raise UserError(question)
    return [order or habits.date_order for order, _ in shown]


def is_utc(source: Source, given: str | None, habits: Habits) -> bool:
    """Whether the source's times without a zone are UTC."""
    if "time" not in source.roles:
        return False
    title = plain(source.table.title(source.roles["time"]))
    stated = "utc" if re.search("utc|gmt", title) else "local" if "local" in title else None
    usual = "utc" if source.layout.utc else "local"
    return "local" in source.roles or (given or stated or habits.naive_times or usual) == "utc"


def stage(
    connection: Connection, sources: Sequence[Source], orders: list[str | None], utc: list[bool]
) -> None:
    for file, source in enumerate(track(sources, "files", len(sources))):
        table, roles = source.table, source.roles
        if source.kind == "paths":
            _stage_paths(connection, source)
            continue
        _show_fields(connection, source)
        header = {role: table.header and table.header[index] for role, index in roles.items()}
        parameters = {
            "file": file,
            "kind": source.kind,
            "date_order": orders[file],
            "utc": utc[file],
            "part": source.part,
            "has_time": "time" in roles,
            "has_visits": "visits" in roles,
            "describes": bool(set(roles) & {*ATTRIBUTES, "open"}),
            "thousands": "." if table.delimiter == ";" else ",",
            "header_user": header.get("user"),
            "header_poi": header.get("poi"),
        }
        with reading(table.label):
            connection.execute(statement("readers/stage"), parameters)
        _refuse_if_unreadable(connection, file, source)
        lists = "category" in roles and (
            "categories" in plain(header["category"] or "") or mostly(table, roles["category"], r"\[.*")
        )
        entry = [file, table.label, source.kind, lists, _digest(connection, file, source)]
        connection.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", entry)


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


def _branches(node: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each category in Gowalla's tree, with its path."""
    for child in node.get("spot_categories") or []:
        path = (*above, child["name"])
        yield child["name"], ">".join(path)
        yield from _branches(child, path)


def _stage_paths(connection: Connection, source: Source) -> None:
    table = source.table
    if table.form != "tree":
        _show_fields(connection, source)
        connection.execute(statement("readers/category_paths"))
        return
    try:
        paths = list(_branches(json.loads(b"".join(blocks(table.path)).decode(table.encoding))))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{table.label} is not a whole tree of categories: {error}.") from error
    connection.execute(
        "INSERT INTO new_paths SELECT pair[1], pair[2] FROM unnest(?::VARCHAR[][]) t(pair)", [paths]
    )
