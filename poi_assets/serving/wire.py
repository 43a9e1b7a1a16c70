"""Queries from HTTP requests, answers to responses, and both described for OpenAPI.

FastAPI's own parameter handling costs more than ranking does, so routes take the bare request.
"""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from poi_assets.errors import UserError
from poi_assets.serving.query import Parameters
from poi_assets.store.fits import Fit

MAX_BODY_BYTES = 1 << 20
LISTS = ("visited", "exclude", "candidates")

P = TypeVar("P", bound=Parameters)


class Recommendation(BaseModel):
    rank: int
    poi_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    distance_km: float | None
    score: float
    reasons: list[str]


class Outcome(BaseModel):
    """One query of a batch: its list, or with another status than 200, the cause."""

    status: int
    recommendations: list[Recommendation] | None = None
    detail: str | None = None


class Problem(BaseModel):
    detail: str


class BareRoute(APIRoute):
    """Calls its coroutine with the request and sends what it returns."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


def from_address(kind: type[P], request: Request) -> P:
    """The query string's values. A blank one, as a form sends it, is not given; a blank list is empty."""
    values: dict[str, Any] = {}
    for key, value in parse_qsl(
        request.scope["query_string"].decode(errors="replace"), keep_blank_values=True
    ):
        if key in LISTS:
            values.setdefault(key, []).append(value)
        elif key in values:
            raise UserError(f"{key[:40]}: given twice.")
        else:
            values[key] = value or None
    return kind.of(values)


async def json_body(request: Request) -> Any:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send smaller batches.")
    try:
        return from_json(body)
    except ValueError as error:
        raise UserError(f"The body is not JSON: {error}.") from None


def respond(value: Any, fit: Fit | None = None) -> Response:
    headers = {"X-Model": fit.model, "X-Model-Version": fit.version} if fit else None
    return Response(to_json(value, inf_nan_mode="null"), headers=headers, media_type="application/json")


def _properties(kind: type[Parameters]) -> dict[str, Any]:
    """Each parameter's schema, without the alternative of null."""
    return {
        name: {"description": field["description"], **field.get("anyOf", [field])[0]}
        for name, field in kind.model_json_schema()["properties"].items()
    }


def described(kind: type[Parameters], body: str | None = None) -> dict[str, Any]:
    """A route's options. `body` is "object" or "array" where the parameters come as JSON."""
    parameters: list[Any] = [
        {"name": "dataset", "in": "path", "required": True, "schema": {"type": "string"}}
    ]
    extra: dict[str, Any] = {"parameters": parameters, "security": [{}, {"token": []}]}
    if body:
        one = {"type": "object", "properties": _properties(kind), "example": {"n": 5}}
        schema = one if body == "object" else {"type": "array", "items": one}
        extra["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
    else:
        for name, schema in _properties(kind).items():
            about = {
                "required": kind.model_fields[name].is_required(),
                "description": schema.pop("description"),
            }
            parameters.append({"name": name, "in": "query", "schema": schema, **about})
    causes = {404: "No such dataset, user, place, category or model", 422: "A bad parameter"}
    responses = {status: {"model": Problem, "description": cause} for status, cause in causes.items()}
    return {
        "methods": ["POST" if body else "GET"],
        "route_class_override": BareRoute,
        "openapi_extra": extra,
        "responses": responses,
    }
