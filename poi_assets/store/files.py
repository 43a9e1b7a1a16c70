"""Writing so that no reader sees half a file, and locks that die with their holder."""

import fcntl
import json
import logging
import os
import shutil
import uuid
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

from poi_assets.errors import Damaged

PARTIAL = ".partial-"


Stamp = tuple[int, int, int] | None


def stamp(path: str | Path) -> Stamp:
    """Something that changes whenever the file is replaced; None while there is no file."""
    try:
        found = os.stat(path)  # noqa: PTH116 - runs in every request, where pathlib doubles the cost
    except FileNotFoundError, NotADirectoryError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def writable(path: Path) -> bool:
    return os.access(path, os.W_OK)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write a file or a new folder at, which becomes `target` only if the block succeeds."""
    draft = target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield draft
        if draft.is_file():  # folders are derived data, checked by their manifest and rebuilt if damaged
            flush(draft)
        draft.replace(target)
    finally:
        remove(draft)


@contextmanager
def locked(path: Path, shared: bool = False, quiet: bool = False) -> Iterator[None]:
    """Hold an operating-system lock, which is released however its holder ends."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with path.open("a") as file:
        try:
            fcntl.flock(file, mode if quiet else mode | fcntl.LOCK_NB)
        except BlockingIOError:
            logging.getLogger(__name__).warning("Waiting for another process to release %s ...", path.name)
            fcntl.flock(file, mode)
        yield


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=1))


def read_json(path: Path) -> Any:
    """The file's value, or None where it is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None


@cache
def _adapter(shape: Any) -> Any:
    from pydantic import TypeAdapter  # `poi --help` does not wait for it

    return TypeAdapter(shape)


def read_required[T](path: Path, shape: type[T], remedy: str) -> T | None:
    """The value of a file that nothing can stand in for; None only where it is missing."""
    try:
        return _adapter(cast(Hashable, shape)).validate_json(path.read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError:
        raise Damaged(path, remedy) from None


def read_derived[T](path: Path, shape: type[T]) -> T | None:
    """The value of a file that can be made again; None where it is missing, damaged or of another shape."""
    try:
        return read_required(path, shape, "")
    except Damaged:
        return None
