"""The time of every Python call, endpoint and command, on a small and a large dataset.

python -m benchmarks.breadth [NAME...] [--home FOLDER]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks.harness import arguments, best_time, poi
from benchmarks.serving import SETTLE_S, Queries, drawn, only, server, timed
from benchmarks.sizes import train
from poi_assets import Recommender
from poi_assets.store.home import Home

CALLS = 200
BATCH = 100
BOX_DEGREES = 0.05


def show(label: str, seconds: list[float]) -> None:
    middle, slow = np.quantile(seconds, [0.5, 0.99]) * 1e3
    print(f"{label}: median {middle:.2f} ms, p99 {slow:.2f} ms", flush=True)


def clocked(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def python(name: str, visits: Queries) -> None:
    print(f"{name}, Recommender.load: {best_time(partial(Recommender.load, name)) * 1e3:.0f} ms")
    recommender = Recommender.load(name)
    visits = [
        visit | {"near": (visit["lat"], visit["lon"]), "visited": [visit["poi"]], "revisits": True}
        for visit in visits
    ]
    calls = [
        (recommender.recommend, ("user",)),
        (recommender.recommend, ("user", "near", "at")),
        (recommender.recommend, ("user", "category")),
        (recommender.recommend, ("user", "visited")),
        (recommender.recommend, ("user", "visited", "at", "revisits")),
        (recommender.recommend, ("visited",)),
        (recommender.recommend, ("near", "at")),
        (recommender.similar, ("poi",)),
        (recommender.history, ("user",)),
    ]
    for call, keys in calls:
        asked = only(visits, *keys)
        call(**asked.pop())
        show(f"{name}, {call.__name__}({', '.join(keys)})", [clocked(partial(call, **one)) for one in asked])


def endpoints(name: str, visits: Queries) -> None:
    users, whole = only(visits, "user"), only(visits, "user", "lat", "lon", "at")
    boxes = [
        {
            "south": lat - BOX_DEGREES,
            "north": lat + BOX_DEGREES,
            "west": lon - BOX_DEGREES,
            "east": lon + BOX_DEGREES,
        }
        for lat, lon in (place.values() for place in only(visits, "lat", "lon"))
    ]
    routes = {
        "recommendations": whole,
        "similar": only(visits, "poi"),
        "history": users,
        "topics": users,
        "users": [{"prefix": str(visit["user"])[:-2]} for visit in visits],
        "places": boxes,
        "summary": [{}] * 20,
    }
    start = time.perf_counter()
    with server() as (connection, _):
        print(f"{name}, poi serve, until ready: {time.perf_counter() - start:.1f} s")
        time.sleep(SETTLE_S)
        for route, asked in routes.items():
            paths = (f"/v1/{name}/{route}?{urlencode(query)}" for query in asked)
            show(f"{name}, GET {route}", [timed(connection, path) for path in paths])
        post = partial(timed, connection, f"/v1/{name}/recommendations")
        show(f"{name}, POST recommendations", [post(query) for query in whole])
        batch = partial(timed, connection, f"/v1/{name}/recommendations/batch", whole[:BATCH])
        show(f"{name}, POST recommendations/batch of {BATCH}", [batch() for _ in range(5)])
        for path in ("/health", "/ready", "/metrics", "/v1/datasets", "/openapi.json", "/"):
            show(f"{name}, GET {path}", [timed(connection, path) for _ in range(50)])


def events(name: str, visits: Queries) -> None:
    """Each event is followed by its user's query, which must read it."""
    recommender = Recommender.load(name)
    sent = [[one | {"at": "2025-01-01 12:00"}] for one in only(visits, "user", "poi")]
    half = len(sent) // 2
    show(f"{name}, record", [clocked(partial(recommender.record, one)) for one in sent[:half]])
    with server() as (connection, _):
        time.sleep(SETTLE_S)
        post, ask = (
            partial(timed, connection, f"/v1/{name}/{route}") for route in ("events", "recommendations")
        )
        seconds = [(post(one), ask({"user": one[0]["user"], "revisits": True})) for one in sent[half:]]
    show(f"{name}, POST events", [posting for posting, _ in seconds])
    show(f"{name}, where next, after an event", [asking for _, asking in seconds])


def commands(name: str, visit: dict[str, object], out: Path) -> None:
    """Quick ones are given their best of three. The last ones change the dataset."""
    who = f"--user={visit['user']}", f"--near={visit['lat']},{visit['lon']}", f"--at={visit['at']}"
    (out / "more.csv").write_text(f"user,poi,time\n{visit['user']},{visit['poi']},2025-01-01 12:00\n")
    quick = {
        "--help": (),
        "list": (),
        "status": (name,),
        "run": (name,),
        "leaderboard": (name,),
        "report": (name, "--out", out / "report.html"),
        "sql": (name, "SELECT count(*) FROM checkins"),
        "recommend": (name, *who),
    }
    slow = {
        "export": (name, out / "lists.parquet"),
        "splits": (name, out / "splits"),
        "evaluate": (name, out / "tested.parquet", "--as=outside"),
        "tune": (name, "--model=maps", "--trials=2"),
        "gc": (),
        "export-user": (name, who[0], out / "user.json"),
        "add": (name, out / "more.csv", "--append"),
        "imports": (name, "--undo=2"),
        "forget": (name, who[0]),
        "remove": (name, "--yes"),
    }
    importing = best_time(partial(subprocess.run, [sys.executable, "-c", "import dagster"], check=True))
    print(f"{name}, importing Dagster: {importing:.2f} s")
    poi("run", name)
    poi("export", name, out / "tested.parquet", "--model=als", "--split=standard")
    for command, given in (quick | slow).items():
        seconds = min(poi(command, *given).seconds for _ in range(3 if command in quick else 1))
        print(f"{name}, poi {command}: {seconds:.2f} s", flush=True)


def measure(name: str) -> None:
    train(name)
    visits, home = drawn(name)[:CALLS], Home.locate().root
    python(name, visits)
    endpoints(name, visits)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POI_HOME"] = str(shutil.copytree(home, Path(folder) / "home"))
        commands(name, visits[0], Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POI_HOME"] = str(shutil.copytree(home, Path(folder) / "home"))
        events(name, visits)
    os.environ["POI_HOME"] = str(home)


def main() -> None:
    with arguments(__doc__, ["nyc", "weeplaces"]) as given:
        for name in given.names:
            measure(name)


if __name__ == "__main__":
    main()
