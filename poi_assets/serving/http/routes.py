"""The routes under /v1."""

from collections.abc import Callable
from typing import Annotated, Any

import fastapi
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer
from pydantic import TypeAdapter

from poi_assets.data.events import MAX_EVENTS, LiveEvent, Receipt, record
from poi_assets.errors import Damaged, NotFound, PluginFailed, Unwritable, UserError
from poi_assets.serving.http.model_cache import ModelCache, Unavailable, available
from poi_assets.serving.http.options import ServerOptions
from poi_assets.serving.http.schemas import Outcome, Problem, QueryRoute, Recommendation, json_body, respond
from poi_assets.serving.lists import explore
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.serving.query import (
    Batch,
    Box,
    Parameters,
    Query,
    SimilarQuery,
    TopicsQuery,
    UserQuery,
    UserSearch,
)
from poi_assets.store.fits import fits

INLINE_SIZE = 100
"""A query up to this size takes less time than handing it to a thread would add."""
TOKEN = [fastapi.Security(HTTPBearer(scheme_name="token", auto_error=False))]
"""Tells OpenAPI of the token, which `AccessControl` checks."""
PROBLEMS: dict[int | str, Any] = {
    404: {"model": Problem, "description": "No such dataset, user, place, category or model"},
    422: {"model": Problem, "description": "A bad parameter"},
}


def status_of(error: Exception) -> int:
    ours = isinstance(error, Unavailable | Unwritable | Damaged | PluginFailed)
    return 503 if ours else 404 if isinstance(error, NotFound) else 422


def _outcome(result: Any) -> dict[str, Any]:
    if isinstance(result, Exception):
        return {"status": status_of(result), "detail": str(result)}
    return {"status": 200, "recommendations": result}


def add_routes(app: FastAPI, models: ModelCache, options: ServerOptions) -> None:
    def answer(dataset: str, query: Parameters, work: Callable[[ServedModel, Any], Any]) -> Response:
        served = models.served(dataset, query.model)
        return respond(work(served, query), served.fit)

    def outcomes(dataset: str, queries: list[Query]) -> Response:
        recommender = models.recommender(dataset)  # one version answers the whole batch
        results, first = dict[int, Any](), None
        for model in dict.fromkeys(query.model for query in queries):
            own = {number: query for number, query in enumerate(queries) if query.model == model}
            try:
                served = available(recommender, model)
                first = first or served.fit
                results |= zip(own, served.recommend_each([*own.values()]), strict=True)
            except (UserError, Unavailable) as error:
                results |= dict.fromkeys(own, error)
        return respond([_outcome(results[number]) for number in range(len(queries))], first)

    async def recommendations(dataset: str, query: Annotated[Query, fastapi.Query()]) -> Response:
        """The best places for a user, a newcomer's visits, or a visitor."""
        served = models.loaded(dataset, query.model)
        if served and query.size <= INLINE_SIZE and (rules := served.restrictions.unchanged()):
            return respond(served.recommend(query, rules), served.fit)
        return await run_in_threadpool(answer, dataset, query, ServedModel.recommend)

    async def recommendations_by_body(
        dataset: str, query: Annotated[Query, fastapi.Body(examples=[{}])]
    ) -> Response:
        """The same, for long lists of places, and to keep ids out of a proxy's log."""
        return await recommendations(dataset, query)

    async def batch(dataset: str, query: Annotated[Batch, fastapi.Body(examples=[[{}]])]) -> Response:
        """Many queries at once. An unknown user or model does not fail the others."""
        return await run_in_threadpool(outcomes, dataset, query.root)

    def add(path: str, route: Callable[..., Any], **about: Any) -> None:
        about.setdefault("tags", ["explore"])
        about |= {"route_class_override": QueryRoute, "dependencies": TOKEN, "responses": PROBLEMS}
        app.router.add_api_route(f"/v1/{{dataset}}/{path}", route, **about)

    def look_up(name: str, kind: Any, work: Callable[[ServedModel, Any], Any], **about: Any) -> None:
        async def route(dataset: str, query: Annotated[kind, fastapi.Query()]) -> Response:
            return await run_in_threadpool(answer, dataset, query, work)

        add(name, route, name=name, description=work.__doc__, **about)

    lists: dict[str, Any] = {"response_model": list[Recommendation], "tags": ["recommend"]}
    add("recommendations", recommendations, **lists)
    add("recommendations", recommendations_by_body, methods=["POST"], **lists)
    add("recommendations/batch", batch, methods=["POST"], response_model=list[Outcome], tags=["recommend"])
    look_up("similar", SimilarQuery, ServedModel.similar, **lists)
    look_up("summary", Parameters, explore.summary)
    look_up("users", UserSearch, explore.users)
    look_up("history", UserQuery, explore.history)
    look_up("topics", TopicsQuery, explore.topics)
    look_up("places", Box, explore.places)

    schema = {"type": "array", "maxItems": MAX_EVENTS, "items": TypeAdapter(LiveEvent).json_schema()}

    @app.post(
        "/v1/{dataset}/events",
        tags=["recommend"],
        dependencies=TOKEN,
        response_model=Receipt,
        responses=PROBLEMS | {503: {"model": Problem, "description": "The folder cannot be written"}},
        openapi_extra={
            "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}
        },
    )
    async def events(dataset: str, request: Request) -> Response:
        """Record visits, saves and dislikes: all of them, or none. It is safe to send them again."""
        sent = await json_body(request)
        return respond(await run_in_threadpool(lambda: record(models.home.dataset(dataset), sent)))

    @app.get("/v1/datasets", tags=["explore"], dependencies=TOKEN)
    def datasets() -> Response:
        """The datasets being served, each with its published model and all that can be asked for."""
        found = []
        for name in models.home.names():
            try:
                fit = models.served(name, None).fit
            except NotFound, Unavailable:
                continue
            names = list(fits(fit.dataset)) or [fit.model]
            found.append({"name": name, "model": fit.model, "version": fit.version, "models": names})
        return respond(found)

    @app.get("/v1/tiles", include_in_schema=False)
    async def tiles() -> Response:
        return respond({"url": options.tile_url, "credit": options.tile_credit})
