"""The two pages, and the routes that only the map page needs.

Every address in them is relative, so they work under whatever prefix a proxy gives them.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import FastAPI, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from poi_assets.serving.http.model_cache import ModelCache
from poi_assets.serving.http.options import ServerOptions
from poi_assets.serving.http.schemas import QueryRoute, respond
from poi_assets.serving.lists import explore
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.serving.query import Box, UserQuery

STATIC = Path(__file__).with_name("static")


def add_pages(app: FastAPI, models: ModelCache, options: ServerOptions) -> None:
    def look_up(method: str, kind: Any, work: Callable[[ServedModel, Any], Any]) -> None:
        async def route(dataset: str, query: Annotated[kind, fastapi.Query()]) -> Response:
            return respond(await run_in_threadpool(lambda: work(models.served(dataset, query.model), query)))

        path = f"/v1/{{dataset}}/{work.__name__}"
        app.router.add_api_route(
            path, route, methods=[method], route_class_override=QueryRoute, include_in_schema=False
        )

    look_up("GET", UserQuery, explore.path)
    look_up("GET", Box, explore.towns)
    look_up("POST", explore.PlacesQuery, explore.details)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": options.page_policy})

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=f"{app.title} API",
            swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
            swagger_css_url="static-offline-docs/swagger-ui.css",
            swagger_favicon_url="static-offline-docs/favicon.png",
        )

    app.mount("/static", StaticFiles(directory=STATIC))
