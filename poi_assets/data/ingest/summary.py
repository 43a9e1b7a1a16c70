"""What an import understood, for the user to check."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from poi_assets.data.ingest.roles import mostly
from poi_assets.data.ingest.sources import Source
from poi_assets.store.warehouse import Facts

KINDS = {"checkins": "check-ins", "pois": "places", "friends": "friendships", "paths": "category paths"}
NOTED_ENCODINGS = {"cp1252": "Windows-1252", "utf_16": "UTF-16"}
LISTED_FILES = 12


@dataclass(frozen=True)
class FileReport:
    label: str
    holds: str
    columns: dict[str, str]  # by role
    unused_columns: list[str]
    kept: int
    set_aside: dict[str, int]  # by reason

    @property
    def rows(self) -> int:
        return self.kept + sum(self.set_aside.values())


def report(source: Source, order: str | None, utc: bool, fates: dict[str | None, int]) -> FileReport:
    table, times = source.table, "time" in source.roles
    zoneless = times and not mostly(table, source.roles["time"], r".*(Z|:.*[+-]\d\d.*)|\d{9,}(\.\d+)?")
    notes = [
        KINDS[source.kind],
        source.layout.family and f"{source.layout.family} layout",
        source.part and f"the {source.part} part",
        NOTED_ENCODINGS.get(table.encoding),
        times and order and f"date order {order}",
        zoneless and f"times without a zone are {'UTC' if utc else 'local'}",
    ]
    listed = source.layout.family == "LightGCN" or table.form == "tree"
    unused = [index for index in range(0 if listed else table.width) if index not in source.roles.values()]
    return FileReport(
        table.label,
        ", ".join(note for note in notes if isinstance(note, str) and note),
        {role: table.title(index) for role, index in source.roles.items()},
        [table.title(index) for index in unused if not table.header or table.header[index]],
        fates.get(None, 0),
        {reason: rows for reason, rows in fates.items() if reason},
    )


def _night_warning(by_hour: Counter[int]) -> str | None:
    busiest = max(range(24), key=lambda hour: by_hour[hour])
    night, day = sum(by_hour[hour] for hour in range(1, 6)), sum(by_hour[hour] for hour in range(9, 14))
    if night < 10 or not (1 <= busiest <= 5 or night > 1.3 * day):
        return None
    return (
        f"Check-ins are busiest at {busiest:02}:00, and {night / by_hour.total():.0%} fall between 01:00 and "
        "06:00. The times are probably UTC: if so, add them again with --replace --naive-times utc."
    )


def warnings(arrivals: dict[str, Any], doubts: dict[str, Any], facts: Facts) -> list[str]:
    """What looks wrong, from the rows of `warehouse/arrivals` and `warehouse/doubts`."""
    found = [
        _night_warning(Counter(dict(arrivals["zoneless_by_hour"] or []))),
        doubts["scattered"]
        and f"{doubts['scattered']:,} POI ids have three or more names, or positions over 10 km apart "
        f"({doubts['worst']!r} is one). If that column is not the key, choose one with --column poi=HEADER.",
        doubts["listed"]
        and doubts["visited"]
        and not doubts["listed_and_visited"]
        and "No check-in names a POI of the POI table. Check that both use the same ids.",
        doubts["unlocated"]
        and (facts.has_positions or doubts["placed"])
        and f"{doubts['unlocated']:,} POIs have missing, impossible or (0, 0) coordinates. They keep their "
        "check-ins and have no position.",
        arrivals["unplaced"]
        and f"{arrivals['unplaced']:,} check-ins have no local time: they are in UTC, at POIs "
        "without a position. Append a POI table with coordinates to give them one.",
        doubts["unclear_closed"]
        and f"{doubts['unclear_closed']:,} POIs have a closed flag that is neither yes nor no: ignored.",
        doubts["garbled"] and f"{doubts['garbled']:,} POIs have garbled characters. Save the file as UTF-8.",
    ]
    return [warning for warning in found if warning]


@dataclass(frozen=True)
class Summary:
    """Print it. It names no user."""

    name: str
    changed: bool  # whether the check-ins, places or friendships differ from before
    added: int  # check-in rows
    facts: Facts
    files: list[FileReport]
    unused_files: dict[str, str]  # with the reason
    warnings: list[str]

    def _file_lines(self) -> list[str]:
        groups: dict[str, list[FileReport]] = {}
        for file in self.files:
            alike = f"{file.holds}{file.columns}{file.unused_columns}"
            groups.setdefault(alike if len(self.files) > LISTED_FILES else file.label, []).append(file)
        lines = []
        for first, *others in groups.values():
            files = [first, *others]
            aside = sum((Counter(file.set_aside) for file in files), Counter[str]())
            kept = sum(file.kept for file in files)
            lines.append(
                f"{first.label}{f' and {len(others)} more like it' if others else ''}: {first.holds}"
            )
            if first.columns:
                lines.append("  " + ", ".join(f"{role} = {title}" for role, title in first.columns.items()))
            if first.unused_columns:
                lines.append(f"  columns not used: {', '.join(first.unused_columns)}")
            if kept or aside:
                reasons = "".join(f", {rows:,} set aside ({reason})" for reason, rows in aside.most_common())
                lines.append(f"  {kept + aside.total():,} rows: {kept:,} kept{reasons}")
        return lines + [f"{label}: not used ({reason})" for label, reason in self.unused_files.items()]

    def __str__(self) -> str:
        facts = self.facts
        news = f"{self.added:,} check-ins added" if self.changed else "nothing new, so it is unchanged"
        lines = [
            *self._file_lines(),
            "",
            f"Dataset {self.name}: {news}.",
            f"  {facts.checkins:,} check-ins, {facts.users:,} users, {facts.pois:,} POIs, "
            f"{facts.friendships:,} friendships",
        ]
        if facts.first_time and facts.last_time:
            lines.append(f"  from {facts.first_time:%Y-%m-%d %H:%M} to {facts.last_time:%Y-%m-%d %H:%M}")
        if box := facts.extent:
            lines.append(
                f"  latitude {box.south:.3f} to {box.north:.3f}, longitude {box.west:.3f} to {box.east:.3f}"
            )
        if facts.parts:
            lines.append(f"  its own split: {', '.join(facts.parts)}")
        if facts.rejected:
            lines.append(
                f'  {facts.rejected:,} rejected rows: poi sql {self.name} "SELECT * FROM rejected_rows"'
            )
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])
