"""From a user's files to the tables in them, each with its kind and the roles of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path, PurePath

from poi_assets.data.ingest import roles
from poi_assets.data.ingest.formats import open_tables
from poi_assets.data.ingest.formats.table import NotATable, Reader, Table
from poi_assets.data.ingest.inputs import InputFile, describe
from poi_assets.data.ingest.layouts import Layout
from poi_assets.data.ingest.recognise import recognise
from poi_assets.data.ingest.roles import ATTRIBUTES, NEEDS, TAKES, Choice, Roles
from poi_assets.errors import UserError
from poi_assets.store.manifest import ImportOptions

DATA_FILE = re.compile(r"\.(csv|tsv|(geo|nd)?jsonl?|parquet|duckdb|gz|xlsx|inter|item)$", re.IGNORECASE)
NOTES = re.compile(
    r"(^|_)(readme|licen[cs]e|^source|datasize|user_list|item_list)(\.txt)?$|^gowalla_userinfo"
    r"|\.(md|pdf|html?|py|wal)$",
    re.IGNORECASE,
)
PART_WORDS = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "tune", "dev"},
    "test": {"test", "testing"},
}
OWN = Layout("", "", "")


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


def find_tables(reader: Reader, files: Sequence[InputFile]) -> tuple[list[Found], dict[str, str]]:
    """The tables in the files, and why each other file is of no use."""
    found: list[Found] = []
    unused: dict[str, str] = {}
    seen: set[Path] = set()
    labels: set[str] = set()
    for file in files:
        if file.path.resolve() in seen:
            continue
        label = f"{len(labels) + 1}/{file.label}" if file.label in labels else file.label
        if label != file.label and file.original and file.original.resolve() == file.path.resolve():
            label = describe(file.path)
        seen.add(file.path.resolve())
        labels.add(label)
        if NOTES.search(PurePath(label).name) and not (file.named and len(files) == 1):
            unused[label] = "it holds nothing to import"
            continue
        try:
            tables = open_tables(reader, file.path, label)
        except UserError as error:
            if file.named or (DATA_FILE.search(label) and not isinstance(error, NotATable)):
                raise
            unused[label] = str(error).removeprefix(f"{label} ").rstrip(".")
        else:
            found += [Found(table, file.kind, file.named and len(tables) == 1) for table in tables]
    return found, unused


def understand(
    reader: Reader, found: list[Found], choices: Sequence[Choice]
) -> tuple[list[Source], dict[str, str]]:
    """What each table holds, and why the others are of no use. `reader.chosen` learns the choices made."""
    remembered = reader.remembered
    layouts = recognise(
        reader.connection, [(entry.table, entry.kind) for entry in found], remembered.families
    )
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
        recalled = remembered.columns if table.header else remembered.headerless.get(str(table.width), [])
        fresh = {choice.role for choice in mine if choice.declines or choice.find(table) is not None}
        earlier = [*map(Choice.parse, recalled), *_known_ratings(table, remembered)]
        every = [choice for choice in earlier if choice.role not in fresh] + mine
        if source := _source(entry, OWN if recalled and not table.header else layout, every):
            if source.layout is OWN:  # the public sets have a few stray bytes, which nobody can vouch for
                table.require_sure_encoding()
            sources.append(source)
            applied |= {c for c in mine if c.role in TAKES[source.kind] and c.find(table) is not None}
            _remember(reader.chosen, source, mine)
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
    return " ".join(f"{t.label} has {t.titles()}." for t in tables)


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
    found = roles.candidates(table, choices)
    if layout is not OWN:
        chosen = {choice.role for choice in choices if choice.declines or choice.find(table) is not None}
        found |= {role: [index] for role, index in layout.roles(table).items() if role not in chosen}
    kind = entry.kind or layout.kind or roles.kind_of(table, found)
    if kind == "friends" and table.width == 2:  # a friendship has no direction
        found = {"user": [0], "friend": [1]}
    elif kind in ("pois", "friends") and not table.header:  # ids come first
        found = {role: [index] for index, role in enumerate(NEEDS[kind])} | found
    visits = "time" in found and bool({"user", "poi"} & set(found)) and DATA_FILE.search(table.path.name)
    if not kind and not entry.named and not (visits and re.search("check|visit", table.label.lower())):
        return None
    kind = kind or "checkins"  # then settling the roles names the column that is missing
    settled = roles.settle(table, kind, found, choices)
    part = layout.part
    if layout is OWN and kind == "checkins" and "part" not in settled:
        stem = re.split(r"[^a-z]+", table.label.lower().rpartition("/")[2].rpartition(":")[2])
        part = next(
            (name for word in stem[::-1] for name, words in PART_WORDS.items() if word in words), None
        )
    return Source(table, kind, settled, layout, part)


def _known_ratings(table: Table, remembered: ImportOptions) -> list[Choice]:
    """A small file may not show whether its stars are ratings or averages. Earlier ones did."""
    if any(text.startswith("rating=") for text in remembered.columns):
        return []
    titles = [table.title(index) for index in roles.fitting(table, "rating")]
    known = [title for title in titles if title in remembered.own_ratings]
    own = [title for title in known if remembered.own_ratings[title]]
    return [Choice("rating", own[0] if own else "none")] if own or (known and known == titles) else []


def _remember(options: ImportOptions, source: Source, choices: list[Choice]) -> None:
    table = source.table
    if source.layout.family and source.layout.family not in options.families:
        options.families.append(source.layout.family)
    if source.kind == "checkins":
        stars = filter(table.values, roles.fitting(table, "rating"))
        options.own_ratings |= {table.title(index): source.roles.get("rating") == index for index in stars}
    kept = options.columns if table.header else options.headerless.setdefault(str(table.width), [])
    for choice in choices:
        if (index := choice.find(table)) is not None or choice.declines:
            # By header, so that a later export may order its columns differently.
            unique = index is not None and table.header and table.header.count(table.header[index]) == 1
            text = f"{choice.role}={table.title(index)}" if unique and index is not None else str(choice)
            kept[:] = [other for other in kept if other != text] + [text]
