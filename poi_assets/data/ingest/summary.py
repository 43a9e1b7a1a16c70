"""What an import understood, for the user to check."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from poi_assets.data.events import EVENT_SPELLINGS
from poi_assets.data.ingest.roles import mostly
from poi_assets.data.ingest.sources import Source
from poi_assets.store.manifest import Query
from poi_assets.store.warehouse import Facts

KINDS = {"checkins": "check-ins", "pois": "places", "friends": "friendships", "paths": "category paths"}
LISTED_FILES = 12
LISTED_COLUMNS = 40
LISTED_EVENTS = 10


@dataclass(frozen=True)
class FileReport:
    label: str
    holds: str
    columns: dict[str, str]  # by role
    unused_columns: list[str]
    kept: int
    corrected: int  # rows that changed a stored check-in
    set_aside: dict[str, int]  # by reason

    @property
    def rows(self) -> int:
        return self.kept + self.corrected + sum(self.set_aside.values())


def report(source: Source, order: str | None, utc: bool, fates: dict[str | None, int]) -> FileReport:
    table, times = source.table, "time" in source.roles
    zoneless = times and not mostly(table, source.roles["time"], r".*(Z|:.*[+-]\d\d.*)|\d{9,}(\.\d+)?")
    notes = [
        KINDS[source.kind],
        source.layout.family and f"{source.layout.family} layout",
        source.part and f"the {source.part} part",
        table.encoding != "utf-8" and f"encoding {table.encoding}",
        times and order and f"date order {order}",
        zoneless and f"times without a zone are {'UTC' if utc else 'local'}",
    ]
    unused = [] if source.layout.lists else sorted(set(range(table.width)) - set(source.roles.values()))
    return FileReport(
        table.label,
        ", ".join(note for note in notes if isinstance(note, str) and note),
        {role: table.title(index) for role, index in source.roles.items()},
        [table.title(index) for index in unused if not table.header or table.header[index]],
        fates.get(None, 0),
        fates.get("corrected", 0),
        {reason: rows for reason, rows in fates.items() if reason and reason != "corrected"},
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


def _event_warning(by_event: Counter[str]) -> str | None:
    unknown = Counter({word: rows for word, rows in by_event.items() if word not in EVENT_SPELLINGS})
    if not unknown:
        return None
    words = ", ".join(f"{word[:40]} ({rows:,})" for word, rows in unknown.most_common(LISTED_EVENTS))
    return (
        f"{unknown.total():,} rows have an event that is none of {', '.join(EVENT_SPELLINGS)}: {words}. "
        "They are stored, but are no visits unless an experiment gives the word a weight. If that column is "
        "not the kind of event, undo the import and add it with --column event=none."
    )


def warnings(arrivals: dict[str, Any], doubts: dict[str, Any], facts: Facts) -> list[str]:
    """What looks wrong, from the rows of `imports/arrivals` and `imports/doubts`."""
    found = [
        _night_warning(Counter(dict(arrivals["zoneless_by_hour"] or []))),
        _event_warning(Counter(dict(arrivals["by_event"] or []))),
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
        doubts["unclear_recommendable"]
        and f"{doubts['unclear_recommendable']:,} POIs have a recommendable flag "
        "that is neither yes nor no: ignored.",
        doubts["unparsed_hours"]
        and f"{doubts['unparsed_hours']:,} POIs have opening hours that cannot be parsed, such as "
        f"{doubts['unparsed_example'][:60]!r}. Their hours are unknown.",
        doubts["garbled"]
        and f"{doubts['garbled']:,} POIs have garbled characters: the file is damaged, or mixes encodings.",
    ]
    return [warning for warning in found if warning]


@dataclass(frozen=True)
class Summary:
    """Print it. It names no user."""

    name: str
    import_id: int
    changed: bool  # whether the check-ins, places or friendships differ from before
    added: int  # check-in rows
    facts: Facts
    files: list[FileReport]
    unused_files: dict[str, str]  # with the reason
    warnings: list[str]
    remembered: Query | None = None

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
                more = ", ..." if len(first.unused_columns) > LISTED_COLUMNS else ""
                lines.append(f"  columns not used: {', '.join(first.unused_columns[:LISTED_COLUMNS])}{more}")
            if rows_read := sum(file.rows for file in files):
                corrected = sum(file.corrected for file in files)
                corrections = f", {corrected:,} corrected a stored check-in" if corrected else ""
                reasons = "".join(f", {rows:,} set aside ({reason})" for reason, rows in aside.most_common())
                lines.append(f"  {rows_read:,} rows: {kept:,} kept{corrections}{reasons}")
        return lines + [f"{label}: not used ({reason})" for label, reason in self.unused_files.items()]

    def __str__(self) -> str:
        facts = self.facts
        news = f"{self.added:,} check-ins added" if self.changed else "nothing new, so it is unchanged"
        lines = [
            *self._file_lines(),
            "",
            f"Dataset {self.name}: {news}. This is import {self.import_id}.",
            f"  {facts.checkins:,} check-ins, {facts.users:,} users, {facts.pois:,} POIs, "
            f"{facts.friendships:,} friendships",
        ]
        if facts.first_time and facts.last_time:
            lines.append(f"  from {facts.first_time:%Y-%m-%d %H:%M} to {facts.last_time:%Y-%m-%d %H:%M}")
        if box := facts.extent:
            lines.append(
                f"  latitude {box.south:.3f} to {box.north:.3f}, longitude {box.west:.3f} to {box.east:.3f}"
            )
        if facts.rating_scale:
            low, high = facts.rating_scale
            lines.append(f"  ratings from {low:g} to {high:g}: below {(low + high) / 2:g} is a dislike")
        if self.remembered:
            lines.append("  the nightly refresh runs this query again, from a day before its latest row")
        if facts.parts:
            lines.append(f"  its own split: {', '.join(facts.parts)}")
        if facts.rejected:
            lines.append(
                f'  {facts.rejected:,} rejected rows: poi sql {self.name} "SELECT * FROM rejected_rows"'
            )
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])
