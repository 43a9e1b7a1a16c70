"""Process-wide settings, which libraries read from the environment as they are imported."""

import os
from collections.abc import MutableMapping
from pathlib import Path

from dotenv import dotenv_values

from poi_assets.errors import UserError

THREAD_CAPS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


def prepare(environ: MutableMapping[str, str]) -> None:
    """Take our variables from `.env` in the working folder, cap threads and turn telemetry off."""
    for key, value in dotenv_values(Path(".env")).items():
        if value and key.startswith(("POI_", "MLFLOW_")):
            environ.setdefault(key, value)
    environ["MLFLOW_DISABLE_TELEMETRY"] = environ["DAGSTER_DISABLE_TELEMETRY"] = "true"
    environ.setdefault("OMP_WAIT_POLICY", "passive")  # threads that spin stall LightGBM on a busy machine
    if (cap := environ.get("POI_THREADS", "")).isdecimal() and int(cap) > 0:
        environ.update(dict.fromkeys(THREAD_CAPS, cap))


def threads() -> int:
    """How many threads any one step may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("POI_THREADS") or str(cores)
    if not cap.isdecimal() or int(cap) < 1:
        raise UserError(f"POI_THREADS is {cap!r}. Set it to a whole number, 1 or more.")
    return int(cap)
