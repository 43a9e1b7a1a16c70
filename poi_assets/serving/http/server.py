"""Running the API on uvicorn, with a thread that keeps its models current."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from poi_assets.serving.http.app import application
from poi_assets.serving.http.model_cache import POLL_S, ModelCache
from poi_assets.serving.http.options import ServerOptions
from poi_assets.store.home import Home

log = logging.getLogger(__name__)


def run(home: Home, options: ServerOptions, once_warm: Callable[[], None]) -> None:
    """Serve until interrupted. The server listens at once, and is ready when every model is warm."""
    models, ready = ModelCache(home), threading.Event()
    serving = logging.getLogger("poi_assets.serving")
    serving.addHandler(logging.StreamHandler())
    serving.setLevel(logging.INFO)
    serving.propagate = False

    def keep_current() -> None:
        models.sync()
        try:
            once_warm()
        except Exception:
            log.exception("Moving the champion alias will have no effect on this server.")
        ready.set()
        log.info("Ready at %s (API docs at /docs). Ctrl-C stops it.", options.url)
        while True:
            time.sleep(POLL_S)
            with suppress(OSError):  # the home folder may be briefly out of reach
                models.sync()

    log.info("Loading the published models of %s...", ", ".join(home.names()) or "no dataset yet")
    threading.Thread(target=keep_current, daemon=True).start()
    uvicorn.run(
        application(models, options, ready),
        host=options.host,
        port=options.port,
        access_log=False,  # its lines would hold user ids and coordinates
        log_level="warning",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
