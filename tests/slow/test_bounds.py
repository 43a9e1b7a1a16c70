"""The kernels' tests once more, compiled so that an index out of range raises."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
FOLDERS = [
    "kernels",
    "ranking",
    *(f"models/{name}" for name in ("baselines", "topics", "tlpmf", "maps", "fused")),
]


def test_no_kernel_reads_or_writes_outside_an_array(tmp_path):
    checking = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-x", *(TESTS / folder for folder in FOLDERS)]
    ran = subprocess.run(command, env=os.environ | checking, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-4000:]
