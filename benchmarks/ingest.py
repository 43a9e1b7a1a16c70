"""`poi add` beside DuckDB's bare `read_csv`, and a day's append beside that day alone. Argument: the rows."""

import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.harness import RSS_PER_GIB
from poi_assets.data.ingest import add
from poi_assets.environment import threads
from poi_assets.store.home import Home
from poi_assets.store.sql import connect

TARGET, APPEND_TARGET = 4, 1.5
SECONDS = 60_000_000  # that the export spans
DAYS = 3  # appended in turn; the median is reported
# Synthetic, in the shape of a wide export: UTC times, 100 check-ins a user, 14 a POI, POIs across the USA.
EXPORT = """
COPY (
    SELECT 'u' || hash(i) % ($rows // 100) AS user_id, left(md5(poi::VARCHAR), 24) AS poi_id,
        strftime(TIMESTAMP '2012-01-01' + to_seconds(i * $seconds // $rows), '%Y-%m-%dT%H:%M:%SZ') AS time,
        round(33 + hash(poi, 1) % 900000 / 1e5, 5) AS lat,
        round(-115 + hash(poi, 2) % 3300000 / 1e5, 5) AS lon,
        'Category ' || poi % 300 AS category
    FROM (
        SELECT i, (pow(hash(-i) % 1000003 / 1000003, 2) * ($rows // 14))::BIGINT AS poi
        FROM range($first, $last) t(i)
    )
) TO $path
"""


def bare(export: Path) -> int:
    with connect() as connection:
        [(rows,)] = connection.execute("CREATE TABLE t AS FROM read_csv(?)", [str(export)]).fetchall()
    return rows


def ours(name: str, export: Path) -> int:
    [file] = add(Home(export.parent / "home").slot(name), export, mode="append").files
    return file.kept


def measured(work: Callable[[Path], int], export: Path) -> tuple[int, float, float, float]:
    """Rows, seconds, CPU seconds and peak GiB."""
    start, cpu = time.perf_counter(), time.process_time()
    rows = work(export)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_GIB
    return rows, time.perf_counter() - start, time.process_time() - cpu, peak


def write(path: Path, rows: int, first: int, last: int) -> Path:
    with connect() as connection:
        connection.execute(
            EXPORT, {"rows": rows, "seconds": SECONDS, "first": first, "last": last, "path": str(path)}
        )
    return path


def main(rows: int) -> None:
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        export = write(Path(folder) / "export.csv", rows, 0, rows)
        our_rows, our_s, our_cpu_s, peak = fresh.submit(measured, partial(ours, "all"), export).result()
        bare_rows, bare_s, bare_cpu_s, _ = fresh.submit(measured, bare, export).result()
        assert our_rows == bare_rows == rows
        print(
            f"add {rows:,} rows, threads {threads()}: ours {our_s:.3g} s in {peak:.1f} GiB, read_csv into "
            f"memory {bare_s:.3g} s, {our_s / bare_s:.1f} times as long ({our_cpu_s / bare_cpu_s:.1f} in CPU "
            f"time), target at most {TARGET}"
        )
        a_day, appended, alone = rows * 86400 // SECONDS, [], []
        for day in range(DAYS):
            export = write(Path(folder) / f"day{day}.csv", rows, rows + day * a_day, rows + (day + 1) * a_day)
            for name, seconds in (("all", appended), (f"day{day}", alone)):
                kept, *took, _ = fresh.submit(measured, partial(ours, name), export).result()
                assert kept == a_day
                seconds.append(took)
        append_s, append_cpu_s = map(statistics.median, zip(*appended, strict=True))
        alone_s, alone_cpu_s = map(statistics.median, zip(*alone, strict=True))
        print(
            f"append a day of {a_day:,} rows to them: {append_s:.3g} s, that day alone {alone_s:.3g} s, "
            f"{append_s / alone_s:.2f} times as long ({append_cpu_s / alone_cpu_s:.2f} in CPU time), "
            f"target at most {APPEND_TARGET}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
