"""The web application: the API's routes, the map page, and what operators watch."""

import threading
from collections.abc import Iterator
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import InfoMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.requests import ClientDisconnect

from poi_assets.errors import UserError
from poi_assets.serving.http.middleware import AccessControl, problem
from poi_assets.serving.http.model_cache import ModelCache, Unavailable
from poi_assets.serving.http.options import ServerOptions
from poi_assets.serving.http.page import add_pages
from poi_assets.serving.http.routes import TOKEN, add_routes, status_of

BUCKETS_S = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class LiveModels(Collector):
    def __init__(self, models: ModelCache) -> None:
        self.models = models

    def collect(self) -> Iterator[InfoMetricFamily]:
        family = InfoMetricFamily("poi_model", "The model that answers for each dataset.")
        for name, entry in self.models.entries.copy().items():
            if served := entry.recommender.loaded():
                family.add_metric(
                    [], {"dataset": name, "model": served.fit.model, "version": served.fit.version}
                )
        yield family


def application(models: ModelCache, options: ServerOptions, ready: threading.Event) -> FastAPI:
    app = FastAPIOffline(
        title="poi-assets",
        summary="Point-of-interest recommendations from location check-ins.",
        version=version("poi-assets"),
        servers=[{"url": "."}],  # beside openapi.json, under a proxy's prefix too
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # OpenTelemetry's spans and logs would hold the query string, with its user and position.
        telemetry={"tracing": False, "operation_spans": False, "logs": False, "auto_configure": False},
    )
    registry = CollectorRegistry()
    if models.workers:
        MultiProcessCollector(registry)
    else:
        ProcessCollector(registry=registry)
    registry.register(LiveModels(models))
    latency = Histogram(
        "poi_request_duration_seconds",
        "Time to answer.",
        ["route", "status"],
        buckets=BUCKETS_S,
        registry=None if models.workers else registry,
    )
    app.add_middleware(AccessControl, options=options, latency=latency)

    @app.exception_handler(UserError)
    @app.exception_handler(Unavailable)
    async def refuse(request: Request, error: Exception) -> Response:
        return problem(status_of(error), str(error))

    @app.exception_handler(ClientDisconnect)
    async def abandon(request: Request, error: Exception) -> Response:
        return problem(400, "The body was cut off.")

    @app.get("/health", tags=["operations"])
    async def health() -> dict[str, str]:
        """The process is answering."""
        return {"status": "ok"}

    add_routes(app, models, options)

    @app.get("/ready", tags=["operations"], responses={503: {"description": "Still loading"}})
    async def readiness(response: Response) -> dict[str, str]:
        """The published models are loaded and warm."""
        response.status_code = 200 if (warm := ready.is_set()) else 503
        return {"status": "ready" if warm else "loading"}

    @app.get("/metrics", tags=["operations"], response_class=Response, dependencies=TOKEN)
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    add_pages(app, models, options)
    return app
