"""Many clients post events to two servers, through a refresh, a model swap and a kill."""

import itertools
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta

import httpx
import pytest

from poi_assets.data import ingest
from poi_assets.store import warehouse
from poi_assets.store.events import event_store
from tests.serving.helpers import serving, wait_for

pytestmark = pytest.mark.slow

CLIENTS = 32


def test_no_acknowledged_event_is_lost_or_doubled(light, poi, town, tmp_path):
    place, acknowledged, stop = town.checkins["poi_id"].mode()[0], [], threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def post(number, base_url):
        with httpx.Client(base_url=base_url, trust_env=False, timeout=120) as client:
            for second in itertools.takewhile(lambda _: not stop.wait(0.3), itertools.count()):
                user, at = f"client{number}", datetime(2024, 6, 1) + timedelta(seconds=second)
                with suppress(httpx.TransportError):  # from the server that is killed
                    sent = [{"user": user, "poi": place, "at": str(at)}]
                    client.post("/v1/town/events", json=sent).raise_for_status()
                    acknowledged.append((user, at, base_url))
                    client.get("/v1/town/recommendations").raise_for_status()

    def wait_for_more(events):
        goal = len(acknowledged) + events
        wait_for(lambda: len(acknowledged) > goal)

    command = [sys.executable, "-m", "poi_assets", "serve", f"--port={port}"]
    with (
        serving(light.home, tmp_path / "log") as survivor,
        subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as doomed,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        urls = [str(survivor.base_url), f"http://127.0.0.1:{port}"]
        clients = [pool.submit(post, number, urls[number % 2]) for number in range(CLIENTS)]
        try:
            wait_for(lambda: len({url for *_, url in acknowledged}) == 2)
            wait_for_more(200)
            assert poi("run", "town").code == 0
            wait_for(lambda: survivor.get("/v1/town/recommendations").headers["X-Model-Version"] == "2")
            wait_for_more(200)
            doomed.kill()
            wait_for_more(100)
        finally:
            doomed.kill()
            stop.set()
        for client in clients:
            client.result()
    ingest.import_events(light)
    with warehouse.read(light) as connection:
        stored = connection.execute("SELECT user_id, local_time FROM checkins WHERE import_id > 1").fetchall()
        assert connection.execute("SELECT sum(set_aside) FROM imports WHERE import_id > 1").fetchall() == [
            (0,)
        ]
    assert {(user, at) for user, at, _ in acknowledged} <= set(stored) and len(set(stored)) == len(stored)
    assert not event_store(light).count()
