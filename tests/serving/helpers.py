"""A two-city dataset with awkward places planted in it, published without the pipeline, and a real server."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import datetime

import httpx
import polars as pl
from fastapi.testclient import TestClient

from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.popularity import score_popularity
from poi_assets.data.prepare import prepare_split
from poi_assets.data.synthetic import generate
from poi_assets.models.baselines.counting import Popularity, Visitors
from poi_assets.models.maps.model import Maps, MapsSettings, fit_maps
from poi_assets.models.tlpmf.factors import TlPmfSettings
from poi_assets.models.tlpmf.model import TlPmf, fit_tlpmf
from poi_assets.models.topics.model import TopicSettings, fit_topics
from poi_assets.serving.http.app import application
from poi_assets.serving.http.options import ServerOptions
from poi_assets.store import artifacts, types
from poi_assets.store.fits import Publication, publish

MODELS = ("maps", "tlpmf", "popularity")
SCRIPT = "<script>window.attacked = 1</script><img src=x onerror='window.attacked = 1'>"
SECRETS = ("flagged", "flat", "unlabelled")
"""One private place under each rule. Only `owner` has been to them."""
CITIES = generate(users=200, pois=500, checkins=8_000, cities=2, seed=3)
HERE = CITIES.pois.select("lat", "lon").row(0)
THERE = CITIES.pois.select("lat", "lon").row(-1)
USER = CITIES.checkins["user_id"][0]
"""Lives in the city of HERE."""
FRIDAY_EVENING, TUESDAY_MORNING = datetime(2024, 3, 1, 20), datetime(2024, 3, 5, 8)


def write_files(folder):
    planted = {
        "flagged": ("Secret den", "Hideout"),
        "flat": ("Secret flat", "Home (private)"),
        "unlabelled": ("Secret spot", None),
        "script": (SCRIPT, "<b Club"),
        "=1+1": ("Formula", "Diner"),
        "a,b": ("Comma", "Diner"),
        "unvisited": ("Just opened", "Diner"),
        "studio": ("Atelier", "Werkstatt"),
        "breakfast": ("Early bird", "Diner"),
    }
    extra = pl.DataFrame(
        {
            "poi_id": poi,
            "name": name,
            "lat": HERE[0] + i * 1e-4,
            "lon": HERE[1],
            "category": category,
            "private": poi == "flagged" or None,
        }
        for i, (poi, (name, category)) in enumerate(planted.items(), 1)
    )
    locals_ = CITIES.checkins["user_id"].unique(maintain_order=True)[1:61]
    visits = [("owner", poi, datetime(2024, 2, day, 22)) for poi in SECRETS for day in range(1, 9)]
    visits += [("owner", "=1+1", FRIDAY_EVENING), ("@sum", "a,b", FRIDAY_EVENING)]
    visits += [(user, poi, FRIDAY_EVENING) for user in locals_ for poi in ("script", "=1+1")]
    visits += [(user, "breakfast", TUESDAY_MORNING) for user in locals_[:50]]
    more = pl.DataFrame(visits, CITIES.checkins.schema, orient="row")
    CITIES.write(folder)
    pois = pl.concat([CITIES.pois.with_columns(pl.col("tags").list.join(",")), extra], how="diagonal")
    pois.write_csv(folder / "pois.csv")
    pl.concat([CITIES.checkins, more]).write_csv(folder / "checkins.csv", datetime_format="%Y-%m-%d %H:%M:%S")


def fit_and_publish(dataset, version="1", champion="maps"):
    data = prepare_split(dataset, part="full").data
    documents, popularity = describe_pois(data), score_popularity(data)
    topics = fit_topics(TopicSettings(k=8, sweeps=20), documents, describe_users(data, documents))
    outputs = {
        "data": data,
        "visitors": Visitors(data.visitor_counts),
        "ranks": fit_maps(data, MapsSettings()),
        "popularity": popularity,
        "topics": topics,
        "factors": fit_tlpmf(TlPmfSettings(), data, popularity, topics),
    }
    for name, output in outputs.items():
        artifacts.save(dataset.artifacts / version / name, output)
    recipes = {
        name: {
            "class": types.name_of(model),
            "fields": {
                part: {"artifact": f"{version}/{part}", "field": None} for part in model.__match_args__
            },
        }
        for name, model in zip(MODELS, (Maps, TlPmf, Popularity), strict=True)
    }
    publish(dataset, Publication(version, champion, recipes))


def client_of(model_cache, ready=None, **options):
    app = application(model_cache, ServerOptions(**options), ready or threading.Event())
    return TestClient(app, base_url="http://127.0.0.1")


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@contextmanager
def serving(home, log, *options, **environment):
    """A client of `poi serve`, which must stop cleanly at Ctrl-C."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [
        sys.executable,
        "-c",
        "from poi_assets.cli import main; main()",
        "serve",
        f"--port={port}",
        *options,
    ]
    environment = os.environ | {"POI_HOME": str(home.root)} | environment
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        try:
            wait_for(lambda: "Ready at" in log.read_text() or process.poll() is not None)
            wait_for(lambda: client.get("/ready").is_success)
            client.server = process
            yield client
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0, log.read_text()
