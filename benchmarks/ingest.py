"""`poi add` beside a bare DuckDB `read_csv` into a table. Optional argument: the rows."""

import multiprocessing
import resource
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
from poi_assets.store import warehouse
from poi_assets.store.home import Home
from poi_assets.store.sql import connect

TARGET = 6
# Synthetic, in the shape of a wide export: UTC times, 100 check-ins a user, 14 a POI, POIs across the USA.
EXPORT = """
COPY (
    SELECT 'u' || hash(i) % ($rows // 100) AS user_id, left(md5(poi::VARCHAR), 24) AS poi_id,
        strftime(TIMESTAMP '2012-01-01' + to_seconds(i * 60000000 // $rows), '%Y-%m-%dT%H:%M:%SZ') AS time,
        round(33 + hash(poi, 1) % 900000 / 1e5, 5) AS lat,
        round(-115 + hash(poi, 2) % 3300000 / 1e5, 5) AS lon,
        'Category ' || poi % 300 AS category
    FROM (
        SELECT i, (pow(hash(-i) % 1000003 / 1000003, 2) * ($rows // 14))::BIGINT AS poi
        FROM range($rows) t(i)
    )
) TO $path
"""


def bare(database: str, export: Path) -> int:
    with connect() as connection:
        connection.execute(f"ATTACH '{database}' AS bare")
        [(rows,)] = connection.execute("CREATE TABLE bare.t AS FROM read_csv(?)", [str(export)]).fetchall()
    return rows


def ours(export: Path) -> int:
    dataset = Home(export.parent / "home").slot("bench")
    add(dataset, [export])
    facts = warehouse.facts(dataset)
    return facts.checkins + facts.rejected


def measured(work: Callable[[Path], int], export: Path) -> tuple[int, float, float, float]:
    """Rows, seconds, CPU seconds and peak GiB."""
    start, cpu = time.perf_counter(), time.process_time()
    rows = work(export)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_GIB
    return rows, time.perf_counter() - start, time.process_time() - cpu, peak


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder) / "export.csv"
        with connect() as connection:
            connection.execute(EXPORT, {"rows": rows, "path": str(export)})
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
            our_rows, our_s, our_cpu_s, peak = fresh.submit(measured, ours, export).result()
            for where, database in {"on disk": f"{folder}/bare.duckdb", "in memory": ":memory:"}.items():
                bare_rows, bare_s, bare_cpu_s, _ = fresh.submit(
                    measured, partial(bare, database), export
                ).result()
                assert our_rows == bare_rows == rows
                print(
                    f"add {rows:,} rows, threads {threads()}: ours {our_s:.3g} s in {peak:.1f} GiB, read_csv "
                    f"into a table {where} {bare_s:.3g} s, {our_s / bare_s:.1f} times as long "
                    f"({our_cpu_s / bare_cpu_s:.1f} in CPU time), target at most {TARGET}"
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
