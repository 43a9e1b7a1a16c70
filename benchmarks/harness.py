"""Timing, reporting and data for the benchmarks."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from poi_assets.data.dataset import Dataset
from poi_assets.data.prepare import prepare_split
from poi_assets.data.synthetic import generate
from poi_assets.environment import threads
from poi_assets.store.home import DatasetHome, Home

SHARED = Path(__file__).parents[2] / "shared" / "data"
POI = [sys.executable, "-m", "poi_assets"]
RSS_PER_GIB = 2**30 if sys.platform == "darwin" else 2**20


class Cost(NamedTuple):
    seconds: float
    gib: float
    """Peak resident memory."""


def poi(*command: object, quiet: bool = True) -> Cost:
    """Run one `poi` command as a fresh process."""
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*POI, *map(str, command)], stdout=subprocess.DEVNULL, stderr=said if quiet else None
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            said.seek(0)
            raise SystemExit(f"poi {command[0]} failed. {said.read()}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / RSS_PER_GIB)


@contextmanager
def arguments(about: str | None, names: list[str], **options: float) -> Iterator[argparse.Namespace]:
    """The datasets named on the command line, and any numeric options. $POI_HOME is set for them."""
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=names, metavar="NAME", help=f"default: {' '.join(names)}")
    parser.add_argument("--home", type=Path, help="a home folder to keep, or to use again")
    for option, default in options.items():
        parser.add_argument(f"--{option}", type=float, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["POI_HOME"] = str(given.home or scratch)
        yield given


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The fewest seconds that it takes, after one call to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def report(label: str, ours_s: float, peer: str, peer_s: float, target: float | None) -> None:
    timings = f"ours {ours_s:.3g} s, {peer} {peer_s:.3g} s"
    ratio = f"ratio {peer_s / ours_s:.1f}" + (f" target {target:g}" if target else "")
    print(f"{label}, threads {threads()}: {timings}, {ratio}", flush=True)


@contextmanager
def added(folder: Path) -> Iterator[DatasetHome]:
    """The folder's files as a dataset in a temporary home."""
    from poi_assets.data.ingest import add

    with tempfile.TemporaryDirectory() as root:
        dataset = Home(Path(root)).slot("bench")
        add(dataset, [folder])
        yield dataset


def real(name: str) -> Dataset | None:
    """All of one of the real sets, if they are beside the checkout."""
    if not (SHARED / name).is_dir():
        print(f"{name} skipped: it is not in ../shared/data", file=sys.stderr)
        return None
    with added(SHARED / name) as dataset:
        return prepare_split(dataset, part="full").data


def synthetic(users: int, pois: int, checkins: int) -> Dataset:
    """A synthetic dataset with a city for every 20,000 places."""
    with tempfile.TemporaryDirectory() as folder:
        generate(users=users, pois=pois, checkins=checkins, cities=1 + pois // 20_000).write(Path(folder))
        with added(Path(folder)) as dataset:
            return prepare_split(dataset, part="full").data
