"""Numba compiles once per install."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

DEMO = """
from numba.core import event
from poi_assets.cli.demo import demo

with event.install_recorder("numba:compile") as compiled:
    demo()
print(sorted({each.data["dispatcher"].py_func.__name__ for _, each in compiled.buffer}))
"""


def test_a_second_process_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    compiled = []
    for home in ("first", "second"):
        monkeypatch.setenv("POI_HOME", str(tmp_path / home))
        printed = subprocess.run([sys.executable, "-c", DEMO], check=True, capture_output=True, text=True)
        compiled.append(printed.stdout.splitlines()[-1])
    assert "'gather'" in compiled[0] and compiled[1] == "[]"
