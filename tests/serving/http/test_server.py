import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from poi_assets.errors import UserError
from poi_assets.serving.http.options import ServerOptions
from tests.serving.helpers import HERE, USER, fit_and_publish, serving, wait_for

LISTS = "/v1/cities/recommendations"


def test_a_running_server_follows_its_home_and_drops_no_request(own_cities, update_place, tmp_path):
    query = {"user": USER, "lat": HERE[0], "lon": HERE[1]}
    stop = threading.Event()
    with serving(own_cities.home, tmp_path / "log") as client, ThreadPoolExecutor() as pool:

        def keep_asking():
            answers = []
            while not stop.wait(0.005):
                response = client.get(LISTS, params=query)
                answers.append((response.status_code, response.headers.get("X-Model-Version")))
            return answers

        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            best = client.get(LISTS, params=query).json()[0]["poi_id"]
            update_place(best, "closed", "true")
            assert best not in client.get(LISTS, params=query).text
            shutil.rmtree(own_cities.artifacts / "1")
            fit_and_publish(own_cities, "2", "tlpmf")
            wait_for(lambda: client.get(LISTS).headers["X-Model"] == "tlpmf")
        finally:
            stop.set()
        for asker in askers:
            assert asker.result() == sorted(asker.result())
            assert set(asker.result()) <= {(200, "1"), (200, "2")}

        assert client.get(LISTS, params={"user": "stranger"}).status_code == 404
        shutil.rmtree(own_cities.root)
        assert client.get(LISTS).status_code == 404
    log = (tmp_path / "log").read_text()
    assert "version 2" in log
    assert not any(text in log for text in (USER, "stranger", str(HERE[0])[:6], "Traceback"))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.test"])
def test_another_address_needs_a_token(host):
    with pytest.raises(UserError, match="POI_API_TOKEN"):
        ServerOptions(host)
    assert ServerOptions(host, token="secret").host_names is None


def test_the_page_may_load_tiles_from_their_host_alone():
    policy = ServerOptions(tile_url="https://{s}.tiles.test/{z}/{x}/{y}.png").page_policy
    assert "img-src 'self' data: https://*.tiles.test;" in policy
    with pytest.raises(UserError, match="tile URL"):
        ServerOptions(tile_url="https://tiles.test; script-src */{z}/{x}/{y}")


def test_a_busy_port_gets_one_message(poi):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = poi("serve", "--port", taken.getsockname()[1])
    assert (refused.code, refused.err.count("\n")) == (2, 1) and "--port" in refused.err
