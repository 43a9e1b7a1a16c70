"""The wheel and a git URL, each installed into a clean environment outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.slow.tools import eventually, free_port, get, interrupt, started

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_demo_the_uis_and_the_server(source, home, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run([*UV, "build", "--wheel", CHECKOUT, "--out-dir", tmp_path], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([*UV, "venv", "--python", sys.executable, "clean"], check=True)
    locked = ["--constraint", CHECKOUT / "requirements" / "run.txt"]
    subprocess.run([*UV, "pip", "install", "--python", "clean", *locked, package], check=True)
    poi = tmp_path / "clean" / "bin" / "poi"
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}

    demo = subprocess.run(
        [poi, "demo"], check=True, stdout=subprocess.PIPE, text=True, env=environment
    ).stdout
    assert all(word in demo for word in ("fused", "tlpmf", "reasons", "What to type next"))
    dagster, mlflow, api = free_port(), free_port(), free_port()
    with (
        started(poi, "ui", "--port", dagster, "--mlflow-port", mlflow) as ui,
        started(poi, "serve", "--port", api),
    ):
        assets = eventually(lambda: get(dagster, "/graphql", query="{ assetNodes { opName } }").text)
        assert "fused_ranker" in assets
        eventually(lambda: get(mlflow, "/health").status_code == 200)
        eventually(lambda: get(api, "/ready").status_code == 200)
        assert len(get(api, "/v1/demo/recommendations").json()) == 10
        assert "leaflet" in get(api, "/").text
        assert interrupt(ui) == []
