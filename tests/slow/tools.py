"""Starting the product's own processes on free loopback ports, and waiting for them."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from poi_assets.cli.ui import TRACKING_ONLY

POI = [sys.executable, "-m", "poi_assets"]
RESULTS = (
    "SELECT model, task, metric, k, value, low, high FROM metrics ORDER BY ALL",
    "SELECT * FROM recommendations ORDER BY ALL",
    "SELECT * EXCLUDE (import_id) FROM checkins ORDER BY ALL",  # a repeated import takes a new id
)


def results(poi, name="town"):
    outcomes = [poi("sql", name, query) for query in RESULTS]
    assert all(outcome.code == 0 and outcome.out.count("\n") > 5 for outcome in outcomes)
    return [outcome.out for outcome in outcomes]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=240):
    """The condition's first true value. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.3)
    raise TimeoutError(f"waited {seconds} s")


def get(port, path, **params):
    return httpx.get(f"http://127.0.0.1:{port}{path}", params=params, timeout=60, trust_env=False)


def alive(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if running(process)]


@contextmanager
def started(*command, **options):
    """A process that is gone, with its children, after the block."""
    process = psutil.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            family = [process, *process.children(recursive=True)]
            process.terminate()
            psutil.wait_procs([process], 20)
            for member in alive(family):
                member.kill()


@contextmanager
def mlflow_server(folder):
    """Gives its address. It keeps the runs' files in `served`."""
    port = free_port()
    store = [
        "--backend-store-uri",
        f"sqlite:///{folder}/server.db",
        "--artifacts-destination",
        folder / "served",
    ]
    command = [sys.executable, "-m", "mlflow", "server", *store, "--host", "127.0.0.1", "--port", port]
    with started(*command, "--workers", 1, env=os.environ | TRACKING_ONLY):
        eventually(lambda: get(port, "/health").status_code == 200)
        yield f"http://127.0.0.1:{port}"


def interrupt(process):
    """Ctrl-C. Gives the children that outlive the process."""
    children = process.children(recursive=True)
    os.kill(process.pid, signal.SIGINT)
    process.wait(60)
    return alive(children)
