"""Opening hours, which are stored in OpenStreetMap's `opening_hours` notation."""

import ast
import json
import re
from collections.abc import Collection
from typing import Any

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MAX_CHARACTERS = 2000  # OpenStreetMap allows 255
CLOCK = re.compile(r"(\d\d?):(\d\d?)(?::\d\d(?:[+-]\d\d(?!:))?)?")


def is_by_day(keys: Collection[str]) -> bool:
    """Whether an object's keys are days of the week, as in Yelp's hours."""
    return bool(keys) and all(key.lower() in DAYS for key in keys)


def _spans(value: Any) -> str:
    """One day's hours, from "7:0-20:0", ["07:00", "20:00"] or {"open": "07:00", "close": "20:00"}."""
    if isinstance(value, dict):
        value = [value["open"], value["close"]]
    times = [f"{int(hour):02}:{int(minute):02}" for hour, minute in CLOCK.findall(str(value))]
    if not times or re.search("[A-Za-z]", str(value)):  # such as "5:00 PM"
        raise ValueError(value)
    ends = ("24:00" if time == "00:00" else time for time in times[1::2])
    return ",".join(f"{start}-{end}" for start, end in zip(times[::2], ends, strict=True))


def _from_days(text: str) -> str:
    days = json.loads(text) if text.lstrip("{ \n").startswith('"') else ast.literal_eval(text)
    by_day = {DAYS.index(day.lower()): value for day, value in days.items() if value and value != "closed"}
    # After a semicolon, a day's rule would cancel the hours that run into it from the night before.
    return ", ".join(f"{DAYS[day][:2].title()} {_spans(by_day[day])}" for day in sorted(by_day))


def parse_hours(text: str) -> str | None:
    """The hours in OpenStreetMap's notation, or None where they cannot be parsed."""
    from opening_hours import validate

    if len(text) > MAX_CHARACTERS:
        return None
    try:
        hours = _from_days(text) if text.startswith("{") else text
    except ValueError, SyntaxError, LookupError, AttributeError, TypeError, RecursionError:
        return None
    return hours if hours and validate(hours) else None
