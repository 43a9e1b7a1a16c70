"""Queries from HTTP requests, and answers as responses."""

from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Any, get_type_hints

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from poi_assets.errors import UserError
from poi_assets.serving.query import Parameters
from poi_assets.store.fits import Fit

MAX_BODY_BYTES = 1 << 20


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
    open_until: datetime | None


class Outcome(BaseModel):
    """One query of a batch: its list, or with another status than 200, the cause."""

    status: int
    recommendations: list[Recommendation] | None = None
    detail: str | None = None


class Problem(BaseModel):
    detail: str


class QueryRoute(APIRoute):
    """Calls a coroutine that takes `dataset` and `query`, from whose types FastAPI writes the OpenAPI schema.

    FastAPI's own reading of a query takes 0.3 ms, which is as long as ranking does.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        kind = get_type_hints(self.endpoint)["query"]

        async def handle(request: Request) -> Response:
            values = await json_body(request) if request.method == "POST" else _query_string(request, kind)
            return await self.endpoint(request.path_params["dataset"], kind.of(values))

        return handle


def _query_string(request: Request, kind: type[Parameters]) -> dict[str, Any]:
    """A blank value, as a form sends it, is not given; a blank list is empty."""
    values: dict[str, Any] = {}
    for key, value in request.query_params.multi_items():
        if kind.takes_several(key):
            values.setdefault(key, []).append(value)
        elif key in values:
            raise UserError(f"{key[:40]}: given twice.")
        else:
            values[key] = value or None
    return values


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
