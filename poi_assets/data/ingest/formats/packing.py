"""Gzip and zip files, which are refused as soon as they prove damaged or too large."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from poi_assets.errors import UserError

MAX_BYTES = 64 << 30
MAX_PACKING = 300  # check-in files shrink 3 to 30 times
ANY_PACKING_BYTES = 64 << 20
BLOCK = 1 << 20


def check_size(label: str, size: int, packed: int | None = None) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{label} holds more than {MAX_BYTES >> 30} GiB. Add it in parts.")
    if packed is not None and size > max(MAX_PACKING * packed, ANY_PACKING_BYTES):
        raise UserError(
            f"{label} unpacks to more than {MAX_PACKING} times its size. "
            "If it is a real export, unpack it first."
        )


def save(stream: IO[bytes] | gzip.GzipFile, copy: Path, label: str, packed: int | None = None) -> Path:
    with copy.open("wb") as file:
        while block := stream.read(BLOCK):
            check_size(label, file.tell() + len(block), packed)
            file.write(block)
    return copy


def gunzip(path: Path, copy: Path, label: str) -> Path:
    try:
        with gzip.open(path) as stream:
            return save(stream, copy, label, path.stat().st_size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{label} is a cut-off or damaged gzip file. Copy it again.") from error


@contextmanager
def opened_zip(path: Path, label: str) -> Iterator[zipfile.ZipFile]:
    """`zipfile` reads no more of a member than its stated size, so the stated sizes can be trusted."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(label, sum(member.file_size for member in archive.infolist()), path.stat().st_size)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(
            f"{label} is a workbook or an archive that is damaged or cut off. Copy it again."
        ) from error
    except RuntimeError as error:  # a password, or a method of packing that Python lacks
        raise UserError(f"{label} cannot be unpacked ({error}). Unpack it first.") from error


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return bool({"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"} & set(archive.namelist()))
