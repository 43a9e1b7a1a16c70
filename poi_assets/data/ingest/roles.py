"""Which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from poi_assets.data.events import EVENTS
from poi_assets.data.ingest.formats.header import plain
from poi_assets.data.ingest.formats.table import Table
from poi_assets.errors import UserError

PEOPLE = "user|customer|member|visitor|person|account"
PLACES = "poi|venue|place|location|loc|spot|business|item|store|shop|restaurant"
OF_PLACE = f"({PLACES})?"
MOMENT = "time|timestamp|datetime|date|ts|epoch|unixtime|when|(created|visited|checkedin|occurred)(at|on)"
CLOCK = "local|utc|gmt"

# Patterns of plain headers. A later one counts only where no header fits the earlier.
SPELLINGS: dict[str, tuple[str, ...]] = {
    "user": (f"({PEOPLE})(id|key|uuid)|user|uid", f"{PEOPLE}|username|userid[1a]|user[1a](id)?"),
    "poi": (f"({PLACES})(id|key|uuid)|poi|fsq(place)?id", f"{PLACES}|pid|vid|iid"),
    "time": (
        f"({CLOCK})?(checkin|visit|event|unix)?({MOMENT})({CLOCK}|s|ms|seconds|millis)?|(checkin|visit)at",
        f"{CLOCK}|created|day",
    ),
    "offset": ("(timezone|tz|utc|time)?offset(in)?(min|mins|minutes|hours|seconds)?", "timezone|tz"),
    "visits": ("(n|num)?(visits|checkins)|(visit|checkin)?count|freq|frequency|clicktimes",),
    "part": ("part|split",),
    "event": ("(event|action|interaction)(type|kind)|event", "action|interaction|eventname|feedback(type)?"),
    "rating": ("(user|review)?(rating|stars|starrating)",),
    "text": ("(review|tip)?text|review|tip", f"review(body|content)|{OF_PLACE}description", "comments?"),
    "trajectory": ("(trajectory|trail)(id)?", "(session|trip)id|session"),
    "lat": (f"{OF_PLACE}(location|geo|coordinates|position)?(lat|latitude)(deg|degrees)?",),
    "lon": (f"{OF_PLACE}(location|geo|coordinates|position)?(lon|lng|long|longitude)(deg|degrees)?",),
    "name": (f"({PLACES})name", "name|title"),
    "category": (f"{OF_PLACE}(category|categories|cat)(name)?", f"{OF_PLACE}(type|categoryid|catid)"),
    "category_path": (f"{OF_PLACE}category(path|hierarchy)",),
    "tags": (f"{OF_PLACE}(tags?|keywords)",),
    "region": (f"{OF_PLACE}region", f"{OF_PLACE}(city|town|metro)"),
    "closed": ("(is|permanently)?closed", "(is)?open"),
    "private": ("(is)?private",),
    "hours": (f"{OF_PLACE}(opening|open|working)?hours|openingtimes|workingdays",),
    "brand": (f"{OF_PLACE}brand(name)?", "chain(name)?"),
    "recommendable": ("(is)?recommendable",),
    "friend": ("friend(user)?(id)?|userid[2b]|user[2b](id)?", "friends"),
}
ATTRIBUTES = (
    *("lat", "lon", "name", "category", "category_path", "tags", "region", "closed", "private"),
    *("hours", "brand", "recommendable"),
)
NEEDS = {
    "checkins": ("user", "poi"),
    "friends": ("user", "friend"),
    "pois": ("poi",),
    "paths": ("category", "category_path"),
}
TAKES = NEEDS | {
    "checkins": (
        "user",
        "poi",
        "time",
        "offset",
        "visits",
        "part",
        "event",
        "rating",
        "text",
        "trajectory",
        *ATTRIBUTES,
    ),
    "pois": ("poi", "text", *ATTRIBUTES),
}
# Values that rule a column out for a role, whatever its header. For zone names, the place's own zone serves.
UNLIKE = {"offset": r"\D+", "text": r"[-$€£\d., ]+", "event": r"[\d.]+", "hours": r"[\d.,]+"}
FIRST_WILL_DO = ("text", "trajectory", "hours", "brand")  # too slight to stop an import with a question
VAGUE = ("type", "kind", "status", "activity", "activitytype", "reaction")
TIME_OF_DAY = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AaPp][Mm])?"
A_TIME = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b.*|.*\b\d\d?:\d\d:\d\d\b.*\d{4}|1\d{9}(\d{3})?"

Roles = dict[str, int]
"""Column indices. Beside the roles above: `date` and `local`, which complete `time`; `open`, the opposite
of `closed`; and `description`, which is a place's `text`."""


@dataclass(frozen=True)
class Choice:
    """One `--column ROLE=HEADER|POSITION|none`."""

    role: str
    column: str

    @staticmethod
    def parse(text: str) -> Choice:
        role, _, column = (part.strip() for part in text.partition("="))
        if role.lower() not in SPELLINGS or not column:
            raise UserError(
                f"--column {text} is not ROLE=HEADER, ROLE=POSITION or ROLE=none. "
                f"The roles are: {', '.join(SPELLINGS)}."
            )
        return Choice(role.lower(), column)

    def __str__(self) -> str:
        return f"{self.role}={self.column}"

    @property
    def declines(self) -> bool:
        return self.column.lower() == "none"

    def find(self, table: Table) -> int | None:
        """The column it names. Positions count from 1."""
        if self.column.isdecimal():
            return int(self.column) - 1 if 0 < int(self.column) <= table.width else None
        header = table.header or []
        exact = [index for index, title in enumerate(header) if title == self.column]
        alike = [index for index, title in enumerate(header) if plain(title) == plain(self.column)]
        return next(iter(exact + alike), None)


class Headers:
    """The headers that have a meaning: every spelling, and those the user has named."""

    def __init__(self, choices: Sequence[Choice]) -> None:
        named = [re.escape(plain(choice.column)) for choice in choices if not choice.column.isdecimal()]
        spelled = [pattern for tiers in SPELLINGS.values() for pattern in tiers]
        self.pattern = re.compile("|".join(filter(None, ["id", *named, *spelled])))

    def __contains__(self, header: object) -> bool:
        return self.pattern.fullmatch(str(header)) is not None


def mostly(table: Table, index: int, pattern: str) -> bool:
    """Whether most of a column's first values fit a pattern."""
    return fmean([re.fullmatch(pattern, value) is not None for value in table.values(index)] or [0]) > 0.5


def fitting(table: Table, role: str) -> list[int]:
    """The columns whose headers suggest a role."""
    header = [plain(title) for title in table.header or []]
    for pattern in SPELLINGS[role]:
        if found := [index for index, title in enumerate(header) if re.fullmatch(pattern, title)]:
            return [index for index in found if not (role in UNLIKE and mostly(table, index, UNLIKE[role]))]
    if role == "event":  # under so vague a header, only the values tell
        return [at for at, title in enumerate(header) if title in VAGUE and _holds_events(table, at)]
    return []


def _holds_events(table: Table, index: int) -> bool:
    return fmean([plain(value) in EVENTS for value in table.values(index)] or [0]) > 0.5


def candidates(table: Table, choices: Sequence[Choice]) -> dict[str, list[int]]:
    """For each role, the column chosen for it, or else the free columns that fit it."""
    chosen = {choice.role: [index] for choice in choices if (index := choice.find(table)) is not None}
    chosen |= {choice.role: [] for choice in choices if choice.declines and choice.role not in chosen}
    taken = {index for indices in chosen.values() for index in indices}
    found = {role: [index for index in fitting(table, role) if index not in taken] for role in SPELLINGS}
    if found["user"] or chosen.get("user"):
        found["category"] = [index for index in found["category"] if index not in found["event"]]
    if "poi" not in chosen and not found["poi"] and not found["user"] and not chosen.get("user"):
        found["poi"] = [index for index, title in enumerate(table.header or []) if plain(title) == "id"]
    return {role: indices for role, indices in (found | chosen).items() if indices}


def kind_of(table: Table, found: dict[str, list[int]]) -> str | None:
    """What a table holds, going by the roles it can fill."""
    kind = next((kind for kind, needs in NEEDS.items() if set(needs) <= set(found)), None)
    if kind != "pois":
        return kind
    if not set(found) & {*ATTRIBUTES, "text"}:
        return None
    name = plain(table.label.rpartition("/")[2])
    if plain(table.title(found["poi"][0])) != "id":  # visits whose user column is unknown are no catalogue
        timed = any("created" not in plain(table.title(index)) for index in found.get("time", []))
        ids = table.values(found["poi"][0])
        repeating = "time" in found and len(set(ids)) < 0.9 * len(ids)
        return None if repeating or (timed and not re.search(PLACES, name)) else kind
    of_places = set(found) & {"lat", "category", "tags", "closed"} and not re.search(PEOPLE, name)
    return kind if of_places or re.search(PLACES, name) else None


def settle(table: Table, kind: str, found: dict[str, list[int]], choices: Sequence[Choice]) -> Roles:
    """One column for each role that a table of this kind can fill, or a question for the user."""
    found = {role: indices for role, indices in found.items() if role in TAKES[kind]}
    for role in NEEDS[kind] + (("lat", "lon") if {"lat", "lon"} & set(found) else ()):
        if role not in found and not any(c.declines and c.role in ("lat", "lon") for c in choices):
            raise UserError(
                f"{table.label} has no column for the {role}. It has: {table.titles()}. "
                f"Name one with --column {role}=HEADER or {role}=POSITION."
            )
    if "time" in found:
        found |= _paired_times(table, found["time"])
    found |= {role: found[role][:1] for role in FIRST_WILL_DO if role in found}
    for role, indices in found.items():
        if len(indices) > 1:
            titles = [table.title(index) for index in indices]
            pick = titles[0] if len(set(titles)) == len(titles) else indices[0] + 1
            raise UserError(
                f"{table.label}: {' and '.join(titles)} could each be the {role}. "
                f"Choose one, as in --column {role}={pick}."
            )
    roles = {role: index for role, [index] in found.items()}
    if kind == "checkins":
        chosen = {choice.role for choice in choices}
        roles = {
            role: at for role, at in roles.items() if role in chosen or not _misleads(table, roles, role)
        }
    if "closed" in roles and plain(table.title(roles["closed"])) in ("open", "isopen"):
        roles["open"] = roles.pop("closed")
    if "text" in roles and (
        kind == "pois" or re.match(f"({PLACES})description", plain(table.title(roles["text"])))
    ):
        roles["description"] = roles.pop("text")
    if kind == "checkins" and "time" not in roles and not any(c.role == "time" for c in choices):
        for index in set(range(table.width)) - set(roles.values()):
            if mostly(table, index, A_TIME):
                raise UserError(
                    f"{table.label}: {table.title(index)} seems to hold times. Pass --column "
                    f"time={table.header[index] if table.header else index + 1}, or time=none to do without."
                )
    return roles


def _misleads(table: Table, roles: Roles, role: str) -> bool:
    """Whether a column of a check-in table fits a role by its header, but is about something else."""
    if role == "visits":  # beside a time, this is the place's total
        return "time" in roles and "checkin" in plain(table.title(roles[role]))
    if role not in ("name", "region", "rating"):
        return False
    rows = [row for row in table.sample if len(row) > max(roles.values()) and row[roles[role]]]

    def follows(key: int) -> bool:
        return len({(row[key], row[roles[role]]) for row in rows}) == len({row[key] for row in rows})

    def repeats(key: int) -> bool:
        return len({row[key] for row in rows}) < len(rows)

    if role == "rating":  # the place's average, which is the same in all its rows and seldom a whole number
        fractions = {found[1] for row in rows if (found := re.search(r"[.,](\d*[1-9])", row[roles[role]]))}
        counted = any(re.search("(review|rating)s?count", plain(title)) for title in table.header or [])
        telling = repeats(roles["poi"]) or counted or bool(fractions - {"5"})
        return bool(fractions) and follows(roles["poi"]) and telling
    return (
        repeats(roles["user"]) and follows(roles["user"]) and not follows(roles["poi"])
    )  # the user's own name or city


def _paired_times(table: Table, indices: list[int]) -> dict[str, list[int]]:
    """Two columns that make one time: a date and a time of day, or UTC and local time."""
    clocks = [index for index in indices if mostly(table, index, TIME_OF_DAY)]
    dates = [index for index in range(table.width) if mostly(table, index, r"[^:]*\d[-/. ]\w+[-/. ]\d[^:]*")]
    if len(clocks) == 1 and len(days := [index for index in dates if index in indices] or dates) == 1:
        return {"time": [index for index in indices if index not in days], "date": days}
    utc, local = ([i for i in indices if word in plain(table.title(i))] for word in ("utc", "local"))
    if len(indices) == 2 and len(utc) == len(local) == 1:
        return {"time": utc, "local": local}
    return {}
