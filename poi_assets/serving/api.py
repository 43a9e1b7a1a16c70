"""The routes under /v1."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from poi_assets.errors import NotFound, UserError
from poi_assets.serving import explore
from poi_assets.serving.options import ServerOptions
from poi_assets.serving.query import Box, Parameters, Query, SimilarQuery, TopicsQuery, UserQuery, UserSearch
from poi_assets.serving.ranker import Ranker
from poi_assets.serving.shelf import Shelf, Unavailable, available
from poi_assets.serving.wire import Outcome, Recommendation, described, from_address, json_body, respond
from poi_assets.store.fits import fits

MAX_BATCH = 1_000
MAX_BATCH_PLACES = 100_000
INLINE_PLACES = 100
"""A query up to this size takes less time than handing it to a thread would add."""


def status_of(error: Exception) -> int:
    return 503 if isinstance(error, Unavailable) else 404 if isinstance(error, NotFound) else 422


def _batch(body: Any) -> list[Query]:
    if not isinstance(body, list) or len(body) > MAX_BATCH:
        raise UserError(f"A batch is a JSON list of up to {MAX_BATCH:,} queries.")
    queries = []
    for number, values in enumerate(body, 1):
        try:
            queries.append(Query.of(values))
        except UserError as error:
            raise UserError(f"Query {number}: {error}") from None
    if sum(query.size for query in queries) > MAX_BATCH_PLACES:
        raise UserError(
            f"A batch's n, offset and ids may add up to {MAX_BATCH_PLACES:,}. Send smaller batches."
        )
    return queries


def add_routes(app: FastAPI, shelf: Shelf, options: ServerOptions) -> None:
    def answer(dataset: str, query: Parameters, work: Callable[[Ranker, Any], Any]) -> Response:
        ranker = shelf.ranker(dataset, query.model)
        return respond(work(ranker, query), ranker.fit)

    async def recommend(dataset: str, query: Query) -> Response:
        ranker = shelf.at_hand(dataset, query.model)
        if ranker and query.size <= INLINE_PLACES and (rules := ranker.catalogue.unchanged()):
            return respond(ranker.recommend(query, rules), ranker.fit)
        return await run_in_threadpool(answer, dataset, query, Ranker.recommend)

    def outcomes(dataset: str, body: Any) -> Response:
        queries = _batch(body)
        recommender = shelf.recommender(dataset)  # one version answers the whole batch
        results, first = [], None
        for query in queries:
            try:
                ranker = available(recommender, query.model)
                first = first or ranker.fit
                results.append({"status": 200, "recommendations": ranker.recommend(query)})
            except (UserError, Unavailable) as error:
                results.append({"status": status_of(error), "detail": str(error)})
        return respond(results, first)

    async def recommendations(request: Request) -> Response:
        """The best places for a user, a newcomer's visits, or a visitor."""
        return await recommend(request.path_params["dataset"], from_address(Query, request))

    async def recommendations_by_body(request: Request) -> Response:
        """The same, for long lists of places, and to keep ids out of a proxy's log."""
        return await recommend(request.path_params["dataset"], Query.of(await json_body(request)))

    async def batch(request: Request) -> Response:
        """Many queries at once. An unknown user or model does not fail the others."""
        return await run_in_threadpool(outcomes, request.path_params["dataset"], await json_body(request))

    def add(path: str, route: Callable[[Request], Any], **about: Any) -> None:
        app.router.add_api_route(f"/v1/{{dataset}}/{path}", route, **about)

    def look_up(name: str, kind: type[Parameters], work: Callable[[Ranker, Any], Any], **about: Any) -> None:
        async def route(request: Request) -> Response:
            query = from_address(kind, request)
            return await run_in_threadpool(answer, request.path_params["dataset"], query, work)

        add(
            name,
            route,
            name=name,
            description=work.__doc__,
            **{"tags": ["explore"], **about},
            **described(kind),
        )

    lists: dict[str, Any] = {"response_model": list[Recommendation], "tags": ["recommend"]}
    add("recommendations", recommendations, **lists, **described(Query))
    add("recommendations", recommendations_by_body, **lists, **described(Query, "object"))
    add(
        "recommendations/batch",
        batch,
        **lists | {"response_model": list[Outcome]},
        **described(Query, "array"),
    )
    look_up("similar", SimilarQuery, Ranker.similar, **lists)
    look_up("summary", Parameters, explore.summary)
    look_up("users", UserSearch, explore.users)
    look_up("history", UserQuery, explore.history)
    look_up("topics", TopicsQuery, explore.topics)
    look_up("places", Box, explore.places)

    @app.get("/v1/datasets", tags=["explore"], openapi_extra={"security": [{}, {"token": []}]})
    def datasets() -> Response:
        """The datasets being served, each with its published model and all that can be asked for."""
        served = []
        for name in shelf.home.names():
            try:
                fit = shelf.ranker(name, None).fit
            except (NotFound, Unavailable):
                continue
            models = list(fits(fit.dataset)) or [fit.model]
            served.append({"name": name, "model": fit.model, "version": fit.version, "models": models})
        return respond(served)

    @app.get("/v1/tiles", include_in_schema=False)
    async def tiles() -> Response:
        return respond({"url": options.tile_url, "credit": options.tile_credit})
