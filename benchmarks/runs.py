"""Whole runs and a first `poi demo`, beside those of the released code.

python -m benchmarks.runs [NAME...] [--rounds 2]
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.harness import SHARED, arguments, poi

RELEASED = "baa1c51"
CHECKOUT = Path(__file__).parents[1]
LIGHT = 'models = ["popularity", "history", "tlpmf", "maps"]\n'


def demo() -> float:
    """It fills the Numba cache for the runs that follow."""
    return poi("demo").seconds


def run(name: str, experiment: str | None) -> float:
    poi("add", name, SHARED / name)
    if experiment:
        (folder := Path(os.environ["POI_HOME"]) / "experiments").mkdir(exist_ok=True)
        (folder / "default.toml").write_text(experiment)
    return poi("run", name).seconds


def compare(
    label: str, work: Callable[[], float], caches: dict[Path, Path], rounds: int, limit: float
) -> None:
    """Each checkout's best time. They take turns, each time in an empty home."""
    best = dict.fromkeys(caches, float("inf"))
    for checkout, cache in [*caches.items()] * rounds:
        with tempfile.TemporaryDirectory() as home, chdir(checkout):
            os.environ |= {"POI_HOME": home, "NUMBA_CACHE_DIR": str(cache)}
            best[checkout] = min(best[checkout], work())
    ours, released = best.values()
    timings = f"ours {ours:.1f} s, released {released:.1f} s"
    print(f"{label}: {timings}, {ours / released:.2f} times as long, limit {limit:.2g}", flush=True)


def main() -> None:
    with (
        arguments(__doc__, ["nyc", "capri_gowalla"], rounds=2) as given,
        tempfile.TemporaryDirectory() as folder,
    ):
        released, rounds = Path(folder), int(given.rounds)
        source = subprocess.check_output(["git", "archive", RELEASED], cwd=CHECKOUT)
        subprocess.run(["tar", "-x"], input=source, cwd=released, check=True)
        caches = {CHECKOUT: released / "our-kernels", released: released / "kernels"}
        compare("poi demo, from an empty Numba cache", demo, caches, 1, 2 / 3)
        for name in given.names:
            compare(f"{name}, the default run", partial(run, name, None), caches, rounds, 1)
            compare(f"{name}, without als and fused", partial(run, name, LIGHT), caches, rounds, 0.5)


if __name__ == "__main__":
    main()
