"""A sweep on a loopback Dask cluster: two one-thread workers against one."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from distributed import Client, LocalCluster

from benchmarks.harness import POI
from poi_assets.data.ingest import add
from poi_assets.data.synthetic import generate
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.store.home import Home

SWEEP = """
models = ["als"]
als = { factors = 128, regularization = [10, 20, 40, 80], alpha = [5, 20] }
evaluation = { tasks = ["discover"] }
"""


def sweep(files: Path, workers: int) -> tuple[float, str]:
    with (
        tempfile.TemporaryDirectory() as root,
        LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        home = Home(Path(root))
        add(home.slot("bench"), [files])
        (home.folder("experiments") / "sweep.toml").write_text(SWEEP)
        client.run(lambda: len(catalog().stages))  # a standing cluster has done its imports

        def poi(*arguments: str) -> str:
            command, environment = (
                [*POI, *arguments],
                os.environ | {"POI_HOME": root},
            )
            return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

        start = time.perf_counter()
        poi("run", "bench", "--experiment", "sweep", "--cluster", cluster.scheduler_address)
        return time.perf_counter() - start, poi("sql", "bench", "SELECT * FROM metrics ORDER BY ALL")


def main() -> None:
    os.environ["POI_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        generate(users=35_000, pois=50_000, checkins=1_100_000, cities=6).write(Path(folder))
        (one, expected), (two, found) = (sweep(Path(folder), workers) for workers in (1, 2))
    assert found == expected
    print(f"Dask sweep: two workers {two:.0f} s, one worker {one:.0f} s, ratio {one / two:.2f} target 1.6")


if __name__ == "__main__":
    main()
