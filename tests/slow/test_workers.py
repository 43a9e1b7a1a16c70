"""`poi serve --workers 2`, asked over fresh connections so that both workers answer."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.serving.conftest import cities, own_cities  # noqa: F401
from tests.serving.helpers import USER, fit_and_publish, serving, wait_for

pytestmark = pytest.mark.slow
LISTS = "/v1/cities/recommendations"
CLOSE = {"Connection": "close"}


def workers_of(client):
    children = psutil.Process(client.server.pid).children()
    return [
        child
        for child in children
        if child.status() != "zombie" and "spawn_main" in " ".join(child.cmdline())
    ]


def test_workers_act_as_one_server_and_a_dead_one_is_replaced(own_cities, tmp_path):  # noqa: F811
    with serving(own_cities.home, tmp_path / "log", "--workers=2") as client, ThreadPoolExecutor(8) as pool:

        def ask(_=None, **query):
            return client.get(LISTS, params={"user": USER} | query, headers=CLOSE)

        assert {response.status_code for response in pool.map(ask, range(200))} == {200}
        counted = re.findall(
            r'_count\{route="/v1/\{dataset\}/recommendations",status="200"\} (\S+)',
            client.get("/metrics").text,
        )
        assert counted == ["200.0"]

        event = {"user": "newcomer", "poi": "breakfast", "at": "2024-06-01 08:00"}
        assert client.post("/v1/cities/events", json=[event], headers=CLOSE).is_success
        assert all(response.is_success for response in pool.map(lambda _: ask(user="newcomer"), range(40)))

        stop = threading.Event()

        def versions():
            return [ask().headers["X-Model-Version"] for _ in iter(stop.is_set, True)]

        askers = [pool.submit(versions) for _ in range(4)]
        try:
            fit_and_publish(own_cities, "2", "tlpmf")
            wait_for(lambda: ask().headers["X-Model-Version"] == "2")
            assert {ask().headers["X-Model-Version"] for _ in range(40)} == {"2"}
        finally:
            stop.set()
        assert all(asker.result() == sorted(asker.result()) for asker in askers)

        victim, survivor = workers_of(client)
        victim.kill()
        wait_for(lambda: victim not in workers_of(client))
        assert all(response.is_success for response in pool.map(ask, range(100)))
        wait_for(lambda: len(workers_of(client)) == 2)
        assert survivor in workers_of(client)
    assert "Traceback" not in (tmp_path / "log").read_text()
