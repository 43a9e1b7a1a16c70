"""Telling which layout each file of a download has, by its content, its name and its neighbours."""

from collections.abc import Collection
from dataclasses import replace

from duckdb import DuckDBPyConnection as Connection

from poi_assets.data.ingest.formats.table import Table
from poi_assets.data.ingest.layouts import LAYOUTS, Layout
from poi_assets.data.ingest.roles import NEEDS, fitting
from poi_assets.errors import UserError
from poi_assets.store.sql import statement


def recognise(
    connection: Connection, tables: list[tuple[Table, str | None]], remembered: Collection[str]
) -> dict[str, Layout]:
    """The layout of each table that has one, by label. A table may come with the kind the user gave it."""
    options = {table.label: _options(table, kind) for table, kind in tables}
    families = {fits[0].family for fits in options.values() if fits and fits[0].telling} or set(remembered)
    families |= {fit.family for fits in options.values() if len(fits) == 1 for fit in fits if fit.part}
    found, unsettled = {}, []
    for table, kind in tables:
        fits = options[table.label]
        sure = [fit for fit in fits if fit.telling or fit.named(table)]
        fits = sure or [fit for fit in fits if fit.family in families] or (fits[:1] if kind else [])
        fits = [fit for fit in fits if fit.family in families] or fits
        if len(fits) == 1 or (fits and (fits[0].forms or kind)):
            found[table.label] = fits[0] if len(fits) == 1 else replace(fits[0], part=None)
        elif fits and len(table.sample) > 1:  # one row of numbers is a note of the data's size
            unsettled.append((table, fits))
    found |= _by_content(connection, unsettled, found)
    if any(layout.part for layout in found.values()):
        for label, layout in found.items():
            if layout.in_split:
                found[label] = replace(layout, kind="the split's files hold the same visits")
    return found


def _options(table: Table, kind: str | None) -> list[Layout]:
    fits = [layout for layout in LAYOUTS if layout.fits(table) and kind in (None, layout.kind)]
    if fitting(table, "user") and fitting(table, "poi"):  # check-ins, whatever other keys they have
        fits = [fit for fit in fits if fit.kind == "checkins"]
    if {len(row) for row in table.sample} == {3} and not all(
        fit.lists for fit in fits
    ):  # three columns, not lists
        fits = [fit for fit in fits if not fit.lists or fit.named(table)]
    return [fit for fit in fits if fit.named(table)] or fits


def _by_content(
    connection: Connection, unsettled: list[tuple[Table, list[Layout]]], found: dict[str, Layout]
) -> dict[str, Layout]:
    """Layouts for renamed files that look alike: the parts of a split, and tables of number pairs."""
    measured = []
    for table, fits in unsettled:
        table.show(connection)
        [(size, left, right)] = connection.execute(statement("readers/measure")).fetchall()
        measured.append((size, left, right, table, fits))
    measured.sort(key=lambda entry: -entry[0])
    settled = {}
    # Splits are published as 70/20/10 or 80/20, so the largest is train and the next is test.
    parts = [part for part in ("train", "test", "validation") if all(f.part != part for f in found.values())]
    split = [(table, fits) for *_, table, fits in measured if fits[0].part]
    if len(split) > len(parts):
        raise UserError(
            f"{', '.join(table.label for table, _ in split)} look like parts of a split, but are too many. "
            "Put train, tune or test in each name."
        )
    for (table, fits), part in zip(split, parts, strict=False):
        settled[table.label] = replace(fits[0], part=part if len(split) + 3 - len(parts) > 1 else None)
    pairs = [entry for entry in measured if not entry[-1][0].part]
    for _, left, right, table, fits in pairs:
        if fits[0].by_range:  # friends' ids span one range; places far outnumber categories
            kind = "friends" if right > left / 2 else "pois"
        elif len(pairs) == 1:
            kind = next(fit.kind for fit in fits if fit.kind in NEEDS)
        else:
            raise UserError(
                f"{' and '.join(entry[3].label for entry in pairs)} could each be the friendships. Pass the "
                "one from before the check-ins with --friends, since later ones would leak the future."
            )
        settled[table.label] = next(fit for fit in fits if fit.kind == kind)
    return settled
