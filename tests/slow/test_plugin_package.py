"""The EASE example as a package of its own, beside our wheel, from an experiment file to HTTP."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.slow.tools import eventually, free_port, get, started

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
EASE = "poi_ease:Ease"


def test_an_installed_plugin_is_tuned_published_and_served(home, town, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.chdir(tmp_path)
    for project in (CHECKOUT, CHECKOUT / "examples" / "ease"):
        subprocess.run([*UV, "build", "--wheel", project, "--out-dir", "wheels"], check=True)
    subprocess.run([*UV, "venv", "--python", sys.executable, "clean"], check=True)
    locked = ["--constraint", CHECKOUT / "requirements" / "run.txt"]
    subprocess.run(
        [*UV, "pip", "install", "--python", "clean", *locked, *Path("wheels").glob("*.whl")], check=True
    )
    command = tmp_path / "clean" / "bin" / "poi"
    assert list(Path("clean").glob("lib/*/site-packages/poi_assets/py.typed"))

    def poi(*arguments):
        return subprocess.run([command, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout

    town.write(tmp_path / "files")
    poi("add", "town", "files")
    shutil.copy(CHECKOUT / "examples" / "ease" / "ease.toml", home.folder("experiments"))
    poi("run", "town", "--experiment", "ease", "--publish")
    assert EASE in {row["model"] for row in json.loads(poi("leaderboard", "town", "--json"))}
    tuned = Path(poi("tune", "town", "--model", EASE, "--trials", "8").strip())
    l2 = tomllib.loads(tuned.read_text())[EASE]["l2"]

    with started(command, "serve", "--port", port := free_port(), env=os.environ):

        def answer():
            return get(port, "/v1/town/recommendations", user="u00007")

        eventually(lambda: get(port, "/ready").status_code == 200)
        untuned = answer()
        poi("run", "town", "--experiment", tuned.stem, "--publish")
        eventually(lambda: answer().headers["X-Model-Version"] == "2")
        served = answer()
    assert served.headers["X-Model"] == EASE and served.json() != untuned.json() and l2 not in (500, 2000)
    assert served.json() == json.loads(poi("recommend", "town", "--user", "u00007", "--json"))
    assert len(served.json()) == 10
