"""HTTP latency of recommendations beside an empty endpoint, in batches, and under load on two workers.

python -m benchmarks.serving [NAME...] [--home FOLDER] [--seconds 60]
"""

import asyncio
import itertools
import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from statistics import median
from urllib.parse import urlencode

import aiohttp
import numpy as np
import polars as pl
import psutil

from benchmarks.harness import POI, arguments
from benchmarks.sizes import train
from poi_assets import Recommender
from poi_assets.store.fits import fits
from poi_assets.store.home import Home

LIMITS = {"maps": 3, "tlpmf": 3, "fused": 4}
LARGE_LIMITS = LIMITS | {"fused": 6}
"""For the size with 971,000 places."""
REQUESTS = 1_000
CLIENTS = 32
SETTLE_S = 3
"""A server that is ready is still opening MLflow, in the background."""

Queries = list[dict[str, object]]


def drawn(name: str) -> Queries:
    """Check-ins at public places, so that active users and dense areas are asked about most."""
    data = Recommender.load(name).served().data
    checkins, fit = data.checkins, np.isfinite(data.xyz[:, 0]) & ~data.private
    chosen = np.random.default_rng(0).choice(np.flatnonzero(fit[checkins.poi]), REQUESTS)
    return (
        data.pois[checkins.poi[chosen]]
        .select(
            *("lat", "lon", "category"),
            poi="poi_id",
            user=data.users["user_id"].gather(checkins.owners[chosen]),
            at=pl.Series(checkins.time[chosen].astype("M8[s]").astype(str)),
        )
        .to_dicts()
    )


def only(asked: Queries, *keys: str) -> Queries:
    return [{key: query[key] for key in keys} for query in asked]


@contextmanager
def server(*options: str) -> Iterator[tuple[HTTPConnection, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with subprocess.Popen([*POI, "serve", f"--port={port}", *options]) as process:
        try:
            while process.poll() is None:
                time.sleep(0.5)
                with suppress(ConnectionError, RuntimeError):
                    timed(connection := HTTPConnection("127.0.0.1", port), "/ready")
                    break
            yield connection, psutil.Process(process.pid)
        finally:
            process.terminate()


def timed(connection: HTTPConnection, path: str, sent: object = None) -> float:
    """The seconds of a GET, or of a POST of what is sent."""
    request = ("GET", path) if sent is None else ("POST", path, json.dumps(sent).encode())
    start = time.perf_counter()
    connection.request(*request)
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


def batches(connection: HTTPConnection, name: str, kind: str, asked: Queries) -> None:
    """With the published model."""
    route, alone, together = f"/v1/{name}/recommendations", [], []
    for first in range(0, len(asked), 100):
        alone.append(sum(timed(connection, route, query) for query in asked[first : first + 100]))
        together.append(timed(connection, f"{route}/batch", asked[first : first + 100]))
    print(
        f"{name}, {kind}: a query in a batch of 100 takes {median(together) / median(alone):.2f} of one alone"
    )


def throughput(path: str, workers: int, seconds: float) -> tuple[float, int]:
    """Answers a second under `wrk`, and the proportional set size of all the server's processes."""
    with server(f"--workers={workers}") as (connection, process):
        time.sleep(3 * SETTLE_S)
        command = [
            "wrk",
            "-t1",
            f"-c{CLIENTS}",
            f"-d{seconds:.0f}s",
            f"http://127.0.0.1:{connection.port}{path}",
        ]
        rate = re.findall(r"Requests/sec: +(\S+)", subprocess.check_output(command, text=True))[0]
        return float(rate), sum(one.memory_full_info().pss for one in (process, *process.children()))


def measure(name: str, seconds: float) -> None:
    train(name)
    visits = drawn(name)
    kinds = {"user": only(visits, "user"), "user, place and time": only(visits, "user", "lat", "lon", "at")}
    later = {"at": "2031-01-01T20:00", "revisits": True}
    kinds["where next"] = [
        {"user": one["user"], "visited": f"{one['poi']}@2031-01-01T19:00"} | later for one in visits
    ]
    models = [model for model in LIMITS if model in fits(Home.locate().dataset(name))]
    with server() as (connection, process):
        time.sleep(SETTLE_S)
        mixed = []
        for model, (kind, asked) in itertools.product(models, kinds.items()):
            mixed += (some := paths(name, model, asked))
            latency(
                connection,
                f"{name}, {model}, {kind}",
                some,
                (LARGE_LIMITS if name == "weeplaces" else LIMITS)[model],
            )
        for kind, asked in kinds.items():
            batches(connection, name, kind, asked)
        np.random.default_rng(0).shuffle(mixed)
        before = process.memory_info().rss >> 20
        statuses = asyncio.run(load(connection.port, mixed, seconds))
        print(
            f"{name}, {CLIENTS} clients for {seconds:g} s: {len(statuses) / seconds:,.0f} answers a second, "
            f"{len(statuses) - statuses.count(200)} errors, "
            f"memory {before} MiB before and {process.memory_info().rss >> 20} MiB after"
        )
    if shutil.which("wrk"):
        (one, memory), (two, more) = (
            throughput(paths(name, "fused", kinds["user"])[0], n, seconds) for n in (1, 2)
        )
        print(
            f"{name}, two workers against one: {two / one:.2f} times the {one:,.0f} answers a second",
            end=", ",
        )
        print(f"{more / memory:.2f} times the {memory >> 20} MiB")


def main() -> None:
    with arguments(__doc__, ["nyc"], seconds=60) as given:
        for name in given.names:
            measure(name, given.seconds)


if __name__ == "__main__":
    main()
