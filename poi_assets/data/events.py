"""What an event may say, in a file or sent live, and the recording of live ones."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple, NotRequired, TypedDict

import polars as pl
from pydantic import BeforeValidator, ConfigDict, StringConstraints, TypeAdapter, ValidationError, with_config

from poi_assets.errors import UserError
from poi_assets.store import manifest
from poi_assets.store.events import MICROSECONDS, day_start, event_store
from poi_assets.store.files import Stamp, stamp
from poi_assets.store.forgotten import Forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import Scale

EVENT_SPELLINGS = {
    "visit": "visit visits visited checkin checkins checkedin review reviews reviewed tip tips rating rated",
    "save": "save saves saved",
    "like": "like likes liked thumbsup",
    "dislike": "dislike dislikes disliked thumbsdown",
    "hide": "hide hides hid hidden",
}
EVENTS = {word: event for event, words in EVENT_SPELLINGS.items() for word in words.split()}
CLOCK_LEAD = timedelta(days=1)  # how far a time may lie ahead: local clocks run up to 14 hours before UTC
FIRST_DAY = date(1971, 1, 1)  # earlier times are some program's zero
STARS: Scale = (1, 5)
"""The scale of live ratings, in a dataset that has none yet."""
MAX_EVENTS = 10_000
MAX_ID_LENGTH = 256

EPOCH, UTC_EPOCH, MICROSECOND = (
    datetime(1970, 1, 1),
    datetime(1970, 1, 1, tzinfo=UTC),
    timedelta(microseconds=1),
)


def _text(value: Any) -> Any:
    return str(value) if hasattr(value, "__index__") and not isinstance(value, bool) else value


Word = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_ID_LENGTH)]
Id = Annotated[Word, StringConstraints(min_length=1, pattern="^[^\x00\ufffd]*$"), BeforeValidator(_text)]


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class LiveEvent(TypedDict):
    """A visit, or the `event` that is named. `at` is an ISO time, local unless it has a zone, or an epoch."""

    user: Id
    poi: Id
    at: datetime
    event: NotRequired[Word | None]
    rating: NotRequired[float | None]


@dataclass(frozen=True)
class Receipt:
    """Every event of the batch is on the disk."""

    stored: int
    repeated: int
    """Those that were waiting for the next refresh already."""
    warnings: list[str]


class Conventions(NamedTuple):
    """What the dataset's imports have settled."""

    scale: Scale
    naive_is_utc: bool


@lru_cache(maxsize=64)
def _conventions(dataset: DatasetHome, _version: Stamp) -> Conventions:
    stored = manifest.load(dataset)
    return Conventions(stored.rating_scale or STARS, stored.options.naive_times == "utc")


def conventions(dataset: DatasetHome) -> Conventions:
    return _conventions(dataset, stamp(dataset.warehouse))


@lru_cache(maxsize=1024)
def event_named(word: str | None) -> str:
    """One of `EVENT_SPELLINGS`, or else the user's own word."""
    word = (word or "visit").lower()
    return EVENTS.get(word.translate(str.maketrans("", "", " _-")), word)


@cache
def _adapter() -> TypeAdapter[list[LiveEvent]]:
    return TypeAdapter(list[LiveEvent])


def _refusal(position: object, cause: str) -> UserError:
    return UserError(f"Event {position}: {cause}. Events count from 0, and none of this batch is stored.")


def _listed(events: Any) -> Sequence[Any]:
    if isinstance(events, pl.LazyFrame):
        events = events.head(MAX_EVENTS + 1).collect()
    if isinstance(events, str | bytes | Mapping) or (
        not isinstance(events, Sequence) and not hasattr(events, "shape")
    ):
        raise UserError('Events are a list of {"user", "poi", "at", "event", "rating"}, or such a frame.')
    if len(events) > MAX_EVENTS:
        raise UserError(f"A batch holds at most {MAX_EVENTS:,} events. Send them in parts.")
    if isinstance(events, Sequence):
        return events
    # As in an import, a frame's zone says how it shows instants, and not where the user was.
    zoned = pl.selectors.datetime(time_zone="*")
    return pl.DataFrame(events).with_columns(zoned.dt.convert_time_zone("UTC")).to_dicts()


def _parsed(events: Any) -> list[LiveEvent]:
    try:
        return _adapter().validate_python(_listed(events))
    except ValidationError as error:
        problem = error.errors()[0]
        position, *field = problem["loc"]
        cause = {
            "extra_forbidden": f"no such field. There are: {', '.join(LiveEvent.__annotations__)}",
            "string_pattern_mismatch": "has garbled characters",
        }.get(problem["type"], problem["msg"].removeprefix("Input "))
        raise _refusal(position, ": ".join([*(str(name)[:40] for name in field), cause])) from None


def _rows(events: Iterable[LiveEvent], settled: Conventions) -> list[tuple[Any, ...]]:
    """The fields of `store.events.Event`, in plain tuples for speed."""
    (low, high), rows = settled.scale, []
    first, last = day_start(FIRST_DAY), (datetime.now(UTC) + CLOCK_LEAD - UTC_EPOCH) // MICROSECOND
    for position, event in enumerate(events):
        at, rating = event["at"], event.get("rating")
        if (offset := at.utcoffset()) is None:
            time, is_utc, east = (at - EPOCH) // MICROSECOND, settled.naive_is_utc, None
        else:  # +00:00 and Z tell the instant, and nothing of where the user was
            time, is_utc, east = (at - UTC_EPOCH) // MICROSECOND, True, int(offset.total_seconds()) or None
        if not first <= time <= last:
            raise _refusal(position, f"at: {at} is {'in the future' if time > last else 'before 1971'}")
        if rating is not None and not low <= rating <= high:
            raise _refusal(position, f"rating: {rating:g} is off the scale of {low:g} to {high:g}")
        rows.append(
            (event["user"], event["poi"], time, +is_utc, event_named(event.get("event")), east, rating)
        )
    return rows


def record(dataset: DatasetHome, events: Any) -> Receipt:
    """Store a list of `LiveEvent`, or a frame of them: all, or else none."""
    rows = _rows(_parsed(events), conventions(dataset))

    def refuse_erased(erased: Forgotten) -> None:
        limit = day_start(erased.before or FIRST_DAY)
        for position, (user_id, _, time, _, _, east, _) in enumerate(rows if erased.anything else ()):
            if erased.digests and erased(user_id):
                raise _refusal(position, "user: has been erased, and nothing more is kept of them")
            if time + (east or 0) * MICROSECONDS < limit:
                raise _refusal(position, f"at: is before the retention limit, {erased.before}")

    stored = event_store(dataset).add(rows, refuse_erased)
    unknown = Counter(row[4] for row in rows if row[4] not in EVENT_SPELLINGS)
    warnings = [
        f"{count:,} of the events are {word[:40]!r}, which counts only once [events] gives it a weight."
        for word, count in unknown.most_common(10)
    ]
    return Receipt(stored, len(rows) - stored, warnings)
