"""Telling a run whose process has died from one that is still going."""

import socket

import psutil

TAG = "poi.owner"
DAGSTER_TAG = "dagster.run_id"


def _of(pid: int) -> str:
    # The start time tells a process from a later one with the same id.
    return f"{socket.gethostname()} {pid} {psutil.Process(pid).create_time() - psutil.boot_time():.0f}"


def this_process() -> str:
    return _of(psutil.Process().pid)


def is_dead(owner: str | None) -> bool:
    """Whether the owner was a process on this host that has ended. Of other hosts nothing is known."""
    if not owner or owner.split()[0] != socket.gethostname():
        return False
    pid = int(owner.split()[1])
    try:
        return _of(pid) != owner or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
