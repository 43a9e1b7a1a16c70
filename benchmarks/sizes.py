"""The default experiment, from `poi add` to every user's list, on synthetic data of each paper's size.

Name sizes to run only those. With BENCH_HOME set, that home folder is used and kept.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    users: int
    pois: int
    checkins: int
    minutes: float | None = None
    gib: float | None = None


SIZES = {
    "foursquare": Size(35_025, 49_779, 1_100_000, 5, 2),
    "weeplaces-tenth": Size(1_580, 97_131, 770_000),
    "weeplaces": Size(15_799, 971_309, 7_700_000, 15, 6),
    "gowalla": Size(319_063, 2_844_076, 36_000_000, 90, 16),
}
GENERATE = """
import pathlib, sys
from poi_assets.data.synthetic import generate
users, pois, checkins = map(int, sys.argv[2:])
city = generate(users=users, pois=pois, checkins=checkins, cities=4 + pois // 20_000)
city.write(pathlib.Path(sys.argv[1]))
"""


def measured(environment: dict[str, str], *command: str) -> tuple[float, float]:
    """Seconds and peak resident GiB of one `poi` command."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "poi_assets", *command], env=environment, stdout=sys.stderr
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"poi {command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)


def main(names: list[str]) -> None:
    for name in names or SIZES:
        size = SIZES[name]
        with tempfile.TemporaryDirectory() as folder:
            files = str(Path(folder) / "files")
            subprocess.run([sys.executable, "-c", GENERATE, files, *map(str, size[:3])], check=True)
            environment = os.environ | {
                "POI_HOME": os.environ.get("BENCH_HOME") or str(Path(folder) / "home")
            }
            steps = measured(environment, "add", name, files, "--replace"), measured(environment, "run", name)
        minutes, gib = sum(seconds for seconds, _ in steps) / 60, max(peak for _, peak in steps)
        budget = f", budget {size.minutes} min and {size.gib} GiB" if size.minutes else ""
        print(f"{name} size: {minutes:.1f} min (add {steps[0][0]:.0f} s), {gib:.2f} GiB{budget}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
