"""Running the API on uvicorn, with a thread that keeps its models current."""

import json
import logging
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import uvicorn

from poi_assets.serving.http.options import ServerOptions
from poi_assets.serving.http.workers import Workers
from poi_assets.store.home import Home

if TYPE_CHECKING:
    from fastapi import FastAPI

OPTIONS, SHARED_FOLDER = "POI_WORKER_OPTIONS", "PROMETHEUS_MULTIPROC_DIR"
"""The variables that tell a worker how to serve, and where the workers keep their metrics."""
UVICORN: dict[str, Any] = {
    "access_log": False,  # its lines would hold user ids and coordinates
    "log_level": "warning",
    "ws": "none",
    "proxy_headers": False,
    "server_header": False,
    "timeout_graceful_shutdown": 3,
    "timeout_worker_healthcheck": 120,  # loading a large model holds the interpreter
}

log = logging.getLogger(__name__)


def _show_log() -> None:
    serving = logging.getLogger("poi_assets.serving")
    serving.addHandler(logging.StreamHandler())
    serving.setLevel(logging.INFO)
    serving.propagate = False


def _guarded(follow_registry: Callable[[], None]) -> None:
    try:
        follow_registry()
    except Exception:
        log.exception("Moving the champion alias will have no effect on this server.")


def _application(
    home: Home, options: ServerOptions, workers: Workers | None, once_warm: Callable[[], None]
) -> tuple[FastAPI, threading.Event]:
    """The application, whose models a thread keeps current, and the event of their being warm."""
    from poi_assets.serving.http.app import application  # a supervisor of workers loads none of this
    from poi_assets.serving.http.model_cache import POLL_S, ModelCache

    models, ready, supervisor = ModelCache(home, workers), threading.Event(), os.getppid()

    def keep_current() -> None:
        models.sync()
        once_warm()
        ready.set()
        if not workers or workers.reach("ready") == workers.count:
            log.info("Ready at %s (API docs at /docs). Ctrl-C stops it.", options.url)
        while not workers or os.getppid() == supervisor:
            time.sleep(POLL_S)
            with suppress(OSError):  # the home folder may be briefly out of reach
                models.sync()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=keep_current, daemon=True).start()
    return application(models, options, ready), ready


def worker() -> FastAPI:
    """One worker's application. It returns once warm, so that until then the others take every request."""
    _show_log()
    options = ServerOptions(**json.loads(os.environ[OPTIONS]))
    workers = Workers(Path(os.environ[SHARED_FOLDER]), options.workers)
    app, ready = _application(Home.locate(), options, workers, lambda: None)
    ready.wait()
    return app


def run(home: Home, options: ServerOptions, follow_registry: Callable[[], None]) -> None:
    """Serve until interrupted. A single worker answers at once, and is ready when every model is warm."""
    _show_log()
    log.info("Loading the published models of %s...", ", ".join(home.names()) or "no dataset yet")
    settings: dict[str, Any] = UVICORN | {
        "host": options.host,
        "port": options.port,
        "workers": options.workers,
    }
    if options.workers == 1:
        uvicorn.run(_application(home, options, None, lambda: _guarded(follow_registry))[0], **settings)
        return
    with tempfile.TemporaryDirectory(prefix="poi-serve-") as shared:
        os.environ.update(
            {OPTIONS: json.dumps(asdict(options)), SHARED_FOLDER: shared, "POI_HOME": str(home.root)}
        )
        _guarded(follow_registry)
        uvicorn.run(f"{__name__}:worker", factory=True, **settings)
