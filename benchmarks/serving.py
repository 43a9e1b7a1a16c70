"""HTTP latency beside an empty endpoint, memory under load, and how soon `poi recommend` answers.

python -m benchmarks.serving [nyc | million] [--home FOLDER] [--seconds 60]
"""

import argparse
import asyncio
import itertools
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from os import environ
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import aiohttp
import numpy as np
import psutil

from benchmarks.harness import SHARED, best_time
from poi_assets import Recommender
from poi_assets.data.synthetic import generate
from poi_assets.store.fits import fits
from poi_assets.store.home import Home

LIMITS = {"maps": 3, "tlpmf": 3, "fused": 10}
REQUESTS = 1_000
CLIENTS = 32
POI = [sys.executable, "-c", "from poi_assets.cli import main; main()"]

Queries = list[dict[str, object]]


def poi(*arguments: object) -> None:
    subprocess.run([*POI, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def train(name: str) -> None:
    if name not in Home.locate().names():
        with tempfile.TemporaryDirectory() as folder:
            if name == "million":
                generate(users=15_799, pois=1_000_000, checkins=7_700_000, cities=50).write(folder)
            poi("add", name, folder if name == "million" else SHARED / name)
    if not fits(Home.locate().dataset(name)):
        poi("run", name)


def queries(name: str) -> dict[str, Queries]:
    """Drawn from the check-ins, so that active users and dense areas are asked about most."""
    data = Recommender.load(name).ranker().data
    checkins = data.checkins
    drawn = np.random.default_rng(0).choice(np.flatnonzero(np.isfinite(data.xyz[checkins.poi, 0])), REQUESTS)
    users = data.users["user_id"].gather(checkins.owners[drawn])
    spots = data.pois[checkins.poi[drawn]].select("lat", "lon").to_dicts()
    times = checkins.time[drawn].astype("M8[s]").astype(str)
    return {
        "user": [{"user": user} for user in users],
        "user, place and time": [
            {"user": user, "at": at, **spot} for user, spot, at in zip(users, spots, times, strict=True)
        ],
    }


@contextmanager
def server() -> Iterator[tuple[HTTPConnection, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with subprocess.Popen([*POI, "serve", f"--port={port}"]) as process:
        try:
            while process.poll() is None:
                time.sleep(0.5)
                with suppress(ConnectionError, RuntimeError):
                    timed(connection := HTTPConnection("127.0.0.1", port), "/ready")
                    break
            yield connection, psutil.Process(process.pid)
        finally:
            process.terminate()


def timed(connection: HTTPConnection, path: str) -> float:
    start = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    seconds = time.perf_counter() - start
    if response.status != 200 or body == b"[]":
        raise RuntimeError(f"{path} got {response.status}: {body!r}")
    return seconds


def paths(name: str, model: str, asked: Queries) -> list[str]:
    return [f"/v1/{name}/recommendations?{urlencode(query | {'model': model})}" for query in asked]


def latency(connection: HTTPConnection, label: str, asked: list[str], limit: int) -> None:
    """In alternate runs of 50, so that both endpoints meet the same load on the machine."""
    empty, ours = [], []
    for first in range(0, len(asked), 50):
        empty += [timed(connection, "/health") for _ in range(50)]
        ours += [timed(connection, path) for path in asked[first : first + 50]]
    timings = f"median {median(ours) * 1e3:.2f} ms, p99 {np.quantile(ours, 0.99) * 1e3:.2f} ms"
    ratio = f"ratio {median(ours) / median(empty):.1f} limit {limit}"
    print(f"{label}: {timings}, empty endpoint {median(empty) * 1e3:.2f} ms, {ratio}", flush=True)


async def load(port: int, asked: list[str], seconds: float) -> list[int]:
    """The status of every answer that the clients got."""
    deadline, waiting, statuses = time.monotonic() + seconds, itertools.cycle(asked), []

    async def client() -> None:
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
            while time.monotonic() < deadline:
                async with session.get(next(waiting)) as response:
                    await response.read()
                    statuses.append(response.status)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return statuses


def measure(name: str, seconds: float) -> None:
    train(name)
    kinds = queries(name)
    models = [model for model in LIMITS if model in fits(Home.locate().dataset(name))]
    with server() as (connection, process):
        mixed = []
        for model, (kind, asked) in itertools.product(models, kinds.items()):
            mixed += (some := paths(name, model, asked))
            latency(connection, f"{name}, {model}, {kind}", some, LIMITS[model])
        np.random.default_rng(0).shuffle(mixed)
        before = process.memory_info().rss >> 20
        statuses = asyncio.run(load(connection.port, mixed, seconds))
        print(
            f"{name}, {CLIENTS} clients for {seconds:g} s: {len(statuses) / seconds:,.0f} answers a second, "
            f"{len(statuses) - statuses.count(200)} errors, "
            f"memory {before} MiB before and {process.memory_info().rss >> 20} MiB after"
        )
    query = kinds["user, place and time"][0]
    options = f"--user={query['user']}", f"--near={query['lat']},{query['lon']}", f"--at={query['at']}"
    print(f"{name}, poi recommend: {best_time(lambda: poi('recommend', name, *options)):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="nyc", choices=["nyc", "million"])
    parser.add_argument("--home", type=Path, help="a home folder to keep, or to use again")
    parser.add_argument("--seconds", type=float, default=60, help="how long the load lasts")
    arguments = parser.parse_args()
    if arguments.dataset == "nyc" and not (SHARED / "nyc").is_dir():
        print("nyc skipped: it is not in ../shared/data", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as scratch:
        environ["POI_HOME"] = str(arguments.home or scratch)
        measure(arguments.dataset, arguments.seconds)


if __name__ == "__main__":
    main()
