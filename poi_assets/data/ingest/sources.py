"""From the paths a user gives to the tables in them, each with its kind and the roles of its columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest import roles
from poi_assets.data.ingest.layouts import PARTS, Layout
from poi_assets.data.ingest.recognise import recognise
from poi_assets.data.ingest.roles import ATTRIBUTES, NEEDS, TAKES, Choice, Roles
from poi_assets.data.ingest.tables import NotATable, Table, open_tables
from poi_assets.errors import UserError

MAX_FILES = 20_000
DATA_FILE = re.compile(r"\.(csv|tsv|jsonl|ndjson|parquet|duckdb|gz)$", re.IGNORECASE)
NOTES = re.compile(
    r"(^|_)(readme|licen[cs]e|^source|datasize|user_list|item_list)(\.txt)?$|^gowalla_userinfo"
    r"|\.(md|pdf|html?|py|wal)$",
    re.IGNORECASE,
)
OWN = Layout("", "", "")


@dataclass
class Habits:
    """A dataset's import choices, which later appends repeat."""

    columns: list[str] = field(default_factory=list)
    date_order: str | None = None
    naive_times: str | None = None
    families: list[str] = field(default_factory=list)
    headerless: dict[str, list[str]] = field(default_factory=dict)  # choices, by the number of columns


@dataclass(frozen=True)
class Source:
    table: Table
    kind: str
    roles: Roles
    layout: Layout = OWN
    part: str | None = None


@dataclass(frozen=True)
class Found:
    """A table, and what the user said of it: its kind, and whether they named it or only its folder."""

    table: Table
    kind: str | None
    named: bool


def _natural(path: Path) -> list[str]:
    """Sorts day2 before day10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _files(path: Path, home: Path) -> Iterator[tuple[Path, str]]:
    """Each file at or under a path, with its label. Hidden files and our own state are not data."""
    if not path.is_dir():
        if not path.is_file():
            raise UserError(f"There is no file or folder {path}.")
        yield path, path.name
        return
    files = []
    for file in path.rglob("*"):
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(path).parts)
        if file.is_file() and not hidden and not file.resolve().is_relative_to(home / "datasets"):
            files.append(file)
        if len(files) > MAX_FILES:
            raise UserError(f"{path} holds more than {MAX_FILES:,} files. Give the folder of one export.")
    for file in sorted(files, key=_natural):
        yield file, file.relative_to(path).as_posix()


def find_tables(
    connection: Connection,
    given: Sequence[tuple[Path, str | None]],
    choices: Sequence[Choice],
    home: Path,
    scratch: Path,
) -> tuple[list[Found], dict[str, str]]:
    """The tables at the given paths, and why each other file is of no use."""
    found: list[Found] = []
    unused: dict[str, str] = {}
    labels: dict[Path, str] = {}
    headers = roles.Headers(choices)
    for path, kind in sorted(given, key=lambda entry: entry[1] is None):
        for file, label in _files(path, home):
            if file.resolve() in labels:
                continue
            label = str(file) if label in labels.values() else label
            label = labels[file.resolve()] = label.encode(errors="replace").decode()
            named = file == path
            if NOTES.search(file.name) and not (named and len(given) == 1):
                unused[label] = "it holds nothing to import"
                continue
            try:
                tables = open_tables(connection, file, label, headers, scratch)
            except UserError as error:
                if named or (DATA_FILE.search(file.name) and not isinstance(error, NotATable)):
                    raise
                unused[label] = str(error).removeprefix(f"{label} ").rstrip(".")
            else:
                found += [Found(table, kind, named and len(tables) == 1) for table in tables]
    return found, unused


def understand(
    connection: Connection, found: list[Found], choices: Sequence[Choice], habits: Habits
) -> tuple[list[Source], dict[str, str]]:
    """What each table holds, and why the others are of no use. `habits` learns the choices made."""
    layouts = recognise(connection, [(entry.table, entry.kind) for entry in found], habits.families)
    catalogue = any(_evident_kind(entry, layouts, choices) == "pois" for entry in found)
    sources, unused, applied = [], {}, set()
    for entry in found:
        table, layout = entry.table, layouts.get(entry.table.label, OWN)
        if layout.kind and layout.kind not in NEEDS:
            unused[table.label] = layout.kind
            continue
        mine = _meant_for(_evident_kind(entry, layouts, choices), choices, catalogue)
        if {"user", "poi"} <= {choice.role for choice in mine} and not layout.forms:
            layout = OWN  # the user has described the file themselves
        recalled = habits.columns if table.header else habits.headerless.get(str(table.width), [])
        fresh = {choice.role for choice in mine if choice.declines or choice.find(table) is not None}
        every = [choice for choice in map(Choice.parse, recalled) if choice.role not in fresh] + mine
        if source := _source(entry, OWN if recalled and not table.header else layout, every):
            sources.append(source)
            applied |= {c for c in mine if c.role in TAKES[source.kind] and c.find(table) is not None}
            _remember(habits, source, mine)
        else:
            header = ", ".join(table.header[:12]) if table.header else ""
            unused[table.label] = f"nothing known has the columns {header}" if header else "it has no header"
    for choice in choices:
        if choice not in applied and not choice.declines:
            raise UserError(f"--column {choice}: no table has that column. {_columns(found)}")
    _refuse_strays([entry.table for entry in found if entry.table.label in unused.keys() - layouts], sources)
    named_parts = {source.part for source in sources if source.kind == "checkins"}
    if None in named_parts or not {"train", "test"} <= named_parts:  # a lone test.csv is no split
        sources = [replace(source, part=source.layout.part) for source in sources]
    return sources, unused


def _refuse_strays(tables: list[Table], sources: list[Source]) -> None:
    """Refuse to pass over a file that is one of a series of check-in files, but for its header."""
    series = {
        tuple(source.table.header or ()): source.table for source in sources if source.kind == "checkins"
    }
    for table, sibling in product(tables, series.values()):
        alike = table.width == sibling.width and table.path.suffixes == sibling.path.suffixes
        shared = set(table.header or ()) & set(sibling.header or ())
        if alike and sibling.header and (not table.header or len(shared) > table.width / 2):
            raise UserError(
                f"{table.label} looks like {sibling.label}, but lacks its header "
                f"({', '.join(sibling.header)}). Give it that header, or name its columns with --column."
            )


def _columns(found: list[Found]) -> str:
    tables = [entry.table for entry in found[:5]]
    return " ".join(f"{t.label} has {', '.join(map(t.title, range(t.width)))}." for t in tables)


def _evident_kind(entry: Found, layouts: dict[str, Layout], choices: Sequence[Choice]) -> str | None:
    """A table's kind, before any choice by position."""
    by_name = [choice for choice in choices if not choice.column.isdecimal()]
    kind = entry.kind or layouts.get(entry.table.label, OWN).kind
    return kind or roles.kind_of(entry.table, roles.candidates(entry.table, by_name))


def _meant_for(kind: str | None, choices: Sequence[Choice], catalogue: bool) -> list[Choice]:
    """The choices that bear on a table. A position means the one table that the role belongs to."""
    own = {"pois": ATTRIBUTES, "friends": ("friend",), "paths": ()}.get(kind or "")
    if own is None:
        own = tuple(role for role in roles.SPELLINGS if not (catalogue and role in ATTRIBUTES))
    elif kind == "pois" and all(choice.role != "user" for choice in choices):
        own += ("poi",)
    return [choice for choice in choices if choice.role in own or not choice.column.isdecimal()]


def _source(entry: Found, layout: Layout, choices: list[Choice]) -> Source | None:
    table = entry.table
    if table.form == "tree":
        return Source(table, "paths", {}, layout)
    found = roles.candidates(table, choices)
    if layout is not OWN:
        chosen = {choice.role for choice in choices if choice.declines or choice.find(table) is not None}
        found |= {role: [index] for role, index in layout.roles(table).items() if role not in chosen}
    kind = entry.kind or layout.kind or roles.kind_of(table, found)
    pair = kind == "friends" and table.width == 2 and not found
    if kind in ("pois", "friends") and (pair or not table.header):  # ids come first
        found = {role: [index] for index, role in enumerate(NEEDS[kind])} | found
    visits = "time" in found and bool({"user", "poi"} & set(found)) and DATA_FILE.search(table.path.name)
    if not kind and not entry.named and not (visits and re.search("check|visit", table.label.lower())):
        return None
    kind = kind or "checkins"  # then settling the roles names the column that is missing
    settled = roles.settle(table, kind, found, choices)
    part = layout.part
    if layout is OWN and kind == "checkins" and "part" not in settled:
        stem = re.split(r"[^a-z]+", table.label.lower().rpartition("/")[2].rpartition(":")[2])
        part = next((p for p, words in PARTS.items() if {p, *words.split("|")} & set(stem)), None)
    return Source(table, kind, settled, layout, part)


def _remember(habits: Habits, source: Source, choices: list[Choice]) -> None:
    table = source.table
    if source.layout.family and source.layout.family not in habits.families:
        habits.families.append(source.layout.family)
    kept = habits.columns if table.header else habits.headerless.setdefault(str(table.width), [])
    for choice in choices:
        if (index := choice.find(table)) is not None or choice.declines:
            # By header, so that a later export may order its columns differently.
            unique = index is not None and table.header and table.header.count(table.header[index]) == 1
            text = f"{choice.role}={table.title(index)}" if unique and index is not None else str(choice)
            kept[:] = [other for other in kept if other != text] + [text]
