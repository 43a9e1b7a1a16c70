"""What can be asked. The command line, Python, HTTP and the registered model take their options from here."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from functools import lru_cache
from inspect import Parameter, signature
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    RootModel,
    ValidationError,
    model_validator,
)

from poi_assets.errors import UserError

MAX_N = 1_000
MAX_OFFSET = 10_000
MAX_IDS = 10_000
MAX_WORDS = 200
MAX_BATCH = 1_000
MAX_BATCH_SIZE = 100_000

# An unescaped + in a URL arrives as a space.
LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$")


def moment(value: Any) -> datetime:
    text = str(value).strip()
    if text == "now":
        return datetime.now(UTC)
    with suppress(ValueError):
        found = datetime.fromisoformat(LOST_PLUS.sub(r"\1+\2", text))
        # A date alone would pass for midnight, and the calendar's ends overflow in another zone.
        if len(text) > len("2013-06-07") and MINYEAR < found.year < MAXYEAR:
            return found
    raise ValueError(f"{text[:40]!r} is not a time. Write 2013-06-07 19:00, 2013-06-07T23:00Z or now")


def _id(value: Any) -> Any:
    return str(value) if hasattr(value, "__index__") and not isinstance(value, bool) else value


def _count(ids: list[Any] | None) -> int:
    """How many ids a list holds, when each item may hold several that are joined by commas."""
    return sum(item.count(",") + 1 if isinstance(item, str) else 1 for item in ids or ())


def _within_limit(ids: list[Any]) -> list[Any]:
    if _count(ids) > MAX_IDS:
        raise ValueError(f"should have at most {MAX_IDS:,} ids, not {_count(ids):,}")
    return ids


def _ids(value: Any) -> Any:
    many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return [_id(item) for item in (value if many else [value])]


def _words(value: Any) -> Any:
    """A blank one, as a form sends it, is not given."""
    return [word for word in _ids(value) if word != ""]


Id = Annotated[str, BeforeValidator(_id)]
Ids = Annotated[list[str], BeforeValidator(_ids), AfterValidator(_within_limit)]
Words = Annotated[list[str], BeforeValidator(_words), Field(max_length=MAX_WORDS)]
Moment = Annotated[datetime, BeforeValidator(moment)]


class Visit(BaseModel):
    """A place, and when it was visited."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    poi: Id
    at: Moment | None = None


def _visits(value: Any) -> Any:
    """Each item as text or as a Visit, which may be given as a pair or a mapping."""
    items = _ids(value)
    if len(items) > MAX_IDS:  # before any is parsed
        raise ValueError(f"should have at most {MAX_IDS:,} ids, not {len(items):,}")
    for at, item in enumerate(items):
        if isinstance(item, tuple | list):
            if len(item) != 2:
                raise ValueError("a visit is an id, or an id and a time")
            items[at] = Visit(poi=item[0], at=item[1])
        elif isinstance(item, Mapping):
            items[at] = Visit.model_validate(item)
    return items


Visits = Annotated[list[str | Visit], BeforeValidator(_visits), AfterValidator(_within_limit)]


class Parameters(BaseModel):
    """Named values, which reject unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    model: str | None = None
    """A fitted model. By default the published one."""

    @classmethod
    @lru_cache(maxsize=256)
    def takes_several(cls, name: str) -> bool:
        """Whether a parameter is a list, which a command line or a query string may repeat."""
        return name in cls.model_fields and cls.model_fields[name].annotation in (
            Ids | None,
            Visits | None,
            Words | None,
        )

    @classmethod
    def of(cls, values: Any) -> Self:
        """The checked values. None stands for a value that is not given."""
        if not isinstance(values, Mapping):
            raise UserError("A query is an object of named parameters.")
        try:
            return cls.model_validate({key: value for key, value in values.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name, cause = str(problem["loc"][0])[:40] if problem["loc"] else "", problem["msg"]
            if problem["type"] == "extra_forbidden":
                cause = f"no such parameter. There are: {', '.join(cls.model_fields)}"
            cause = cause.removeprefix("Value error, ").removeprefix("Input ")
            raise UserError(f"{name}: {cause}." if name else f"{cause}.") from None


class Listing(Parameters):
    """What every request for a ranked list may say."""

    user: Id | None = None
    """Whom the list is for. Without one, a visitor."""
    radius_km: float | None = Field(None, gt=0)
    """Only places this near."""
    category: Words | None = None
    """Only places with one of these categories, or levels of a path. Case does not matter."""
    exclude_category: Words | None = None
    """No places with any of these."""
    tag: Words | None = None
    """Only places with one of these tags."""
    n: int = Field(10, ge=1, le=MAX_N)
    """How many places."""
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    """How many places to skip, for paging."""
    exclude: Ids | None = None
    """Places to leave out."""


class Query(Listing):
    """A request for recommendations."""

    near: str | None = None
    """Where they are, as LAT,LON. Without a radius, near places come first."""
    lat: float | None = Field(None, ge=-90, le=90)
    """Where they are, with lon, instead of near."""
    lon: float | None = Field(None, ge=-180, le=180)
    """Where they are, with lat."""
    at: Moment | None = None
    """When they would go: a local time such as '2013-06-07 19:00', or now. An offset or Z is converted."""
    visited: Visits | None = None
    """Visits that the model has not seen, oldest first: each an id, or POI@TIME. Unknown ids are skipped."""
    revisits: bool = False
    """Whether places already visited may be recommended."""
    candidates: Ids | None = None
    """Rank only these places."""
    max_per_brand: int | None = Field(None, ge=0, le=MAX_N)
    """The most places of one brand: by default 2 in a list of new places. 0 is no limit."""
    open_only: bool = True
    """With a time, leave out the places that are known to be shut then."""
    all_places: bool = False
    """Also places that are not worth suggesting, such as stations and offices."""
    fallback: Annotated[bool, BeforeValidator(lambda value: value == "popular" or value)] = False
    """Treat an unknown user as a visitor, who gets what is popular there."""

    @property
    def size(self) -> int:
        """The places that it names or asks for, which the work of answering grows with."""
        return self.offset + self.n + sum(map(_count, (self.visited, self.exclude, self.candidates)))

    @model_validator(mode="before")
    @classmethod
    def _near_as_lat_and_lon(cls, values: dict[str, Any]) -> dict[str, Any]:
        if (near := values.get("near")) is None:
            return values
        if "lat" in values or "lon" in values:
            raise ValueError("Give near, or lat and lon, but not both")
        try:
            lat, lon = near.split(",") if isinstance(near, str) else near
        except TypeError, ValueError:
            raise ValueError(
                f"near: {near!r} is not a position. Write LAT,LON, such as 40.73,-73.99"
            ) from None
        return values | {"near": None, "lat": lat, "lon": lon}

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("A position needs both lat and lon")
        if self.radius_km is not None and self.lat is None:
            raise ValueError("A radius needs a position to measure from: --near, or lat and lon")
        return self


class SimilarQuery(Listing):
    """A request for places like a given one."""

    poi: Id
    """The place to compare with. A private one needs a `user` who has been there."""


class UserQuery(Parameters):
    """A request for what is known of one user."""

    user: Id
    """The user's id."""


class TopicsQuery(UserQuery):
    """A request for one user's topics."""

    model: str | None = "tlpmf"
    """A model that has topics."""


class UserSearch(Parameters):
    """A request for users to choose from."""

    prefix: str = ""
    """How their ids begin."""


class Box(Parameters):
    """A request for the places in an area. With `west` above `east`, it spans the date line."""

    south: float = Field(-90, ge=-90, le=90)
    """Degrees."""
    west: float = Field(-180, ge=-180, le=180)
    """Degrees."""
    north: float = Field(90, ge=-90, le=90)
    """Degrees."""
    east: float = Field(180, ge=-180, le=180)
    """Degrees."""


class Batch(RootModel):
    """Many requests for recommendations."""

    root: list[Query]

    @classmethod
    def of(cls, body: Any) -> Batch:
        if not isinstance(body, list) or len(body) > MAX_BATCH:
            raise UserError(f"A batch is a JSON list of up to {MAX_BATCH:,} queries.")
        queries = []
        for number, values in enumerate(body, 1):
            try:
                queries.append(Query.of(values))
            except UserError as error:
                raise UserError(f"Query {number}: {error}") from None
        if sum(query.size for query in queries) > MAX_BATCH_SIZE:
            raise UserError(
                f"A batch's n, offset and ids may add up to {MAX_BATCH_SIZE:,}. Send smaller batches."
            )
        return cls.model_construct(queries)


def takes_options(
    kind: type[Parameters], declare: Callable[[str], tuple[Any, Any]] | None = None
) -> Callable:
    """Show a function's `**options` as the parameters of `kind`. `declare` gives each a type and default."""

    def decorate(function: Any) -> Any:
        own = [one for one in signature(function).parameters.values() if one.kind != Parameter.VAR_KEYWORD]
        for name, field in kind.model_fields.items():
            if name not in signature(function).parameters:
                annotation, default = declare(name) if declare else (Parameter.empty, field.default)
                own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
        function.__signature__ = signature(function).replace(parameters=own)
        return function

    return decorate
