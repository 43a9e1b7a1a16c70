"""From whatever a user gives, be it a path, a URL, standard input or a data frame, to local files."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import urlsplit

import duckdb
import polars as pl

from poi_assets.data.ingest.formats import ZIP, magic_of, packing
from poi_assets.data.ingest.formats.table import Reader
from poi_assets.errors import UserError
from poi_assets.store.files import read_json, write_json
from poi_assets.store.forgotten import forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.tables import literal

MAX_FILES = 20_000
URL = re.compile(r"([A-Za-z][\w+.-]*)://")
STDIN = "-"


@dataclass(frozen=True)
class InputFile:
    path: Path
    label: str
    kind: str | None  # as the user said
    named: bool  # whether they gave the file itself, and not only its folder
    original: Path | None = None  # the user's own file, if it came from one


def scheme_of(given: Any) -> str | None:
    return found[1].lower() if isinstance(given, str) and (found := URL.match(given)) else None


def is_database(given: Any) -> bool:
    if not (scheme := scheme_of(given)):
        return False
    import fsspec

    return scheme not in fsspec.available_protocols()


def describe(given: Any) -> str:
    """An input as the list of imports shows it. A URL's user, password and signature are left out."""
    if scheme_of(given):
        return re.sub(r"(?<=://).*@|[?#].*", "", given)
    if not isinstance(given, str | PurePath):
        return "data frame"
    return "standard input" if given == STDIN else _printable(str(Path(given).absolute()))


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _data_names(names: Iterable[str], where: object) -> list[str]:
    """The names that are not hidden, day2 before day10."""
    kept = []
    for name in names:
        if not any(part.startswith((".", "~$", "__MACOSX")) for part in PurePath(name).parts):
            kept.append(name)
        if len(kept) > MAX_FILES:
            raise UserError(f"{where} holds more than {MAX_FILES:,} files. Give the folder of one export.")
    return sorted(
        kept, key=lambda name: [p.zfill(20) if p.isdecimal() else p for p in re.split(r"(\d+)", name)]
    )


def _local(path: Path, kind: str | None, home: Path) -> list[InputFile]:
    if not path.is_dir():
        if not path.is_file():
            raise UserError(f"There is no file or folder {path}.")
        return [InputFile(path, _printable(path.name), kind, True, path.absolute())]
    files = (
        file
        for file in path.rglob("*")
        if file.is_file() and not file.resolve().is_relative_to(home / "datasets")
    )
    names = _data_names((file.relative_to(path).as_posix() for file in files), path)
    return [InputFile(path / name, _printable(name), kind, False, (path / name).absolute()) for name in names]


def _remote(reader: Reader, url: str, kind: str | None) -> list[InputFile]:
    """An object, those under a prefix, or those that fit a pattern."""
    import fsspec

    shown = describe(url)
    try:
        store, root = fsspec.url_to_fs(url, skip_instance_cache=True)
        if named := store.isfile(root):
            paths = {PurePath(urlsplit(shown).path).name: root}
        else:
            found = store.glob(root) if "*" in root else store.find(root)
            folder = root.partition("*")[0].rpartition("/")[0] if "*" in root else root
            paths = {path.removeprefix(folder).lstrip("/"): path for path in found if not path.endswith("/")}
        files = []
        for name in _data_names(paths, shown):
            packing.check_size(name, store.size(paths[name]) or 0)
            with store.open(paths[name]) as stream:
                files.append(InputFile(packing.save(stream, reader.new_file(), name), name, kind, named))
    except ImportError as error:
        raise UserError(
            f"{shown} needs a package: {error}. For S3, `pip install 'poi-assets[s3]'`."
        ) from None
    except UserError:
        raise
    except Exception as error:  # each store's client has exceptions of its own
        cause = re.sub(r"\S+://\S+", lambda match: describe(match[0]), str(error)) or type(error).__name__
        raise UserError(f"{shown} cannot be read: {cause}.") from None
    if not files:
        raise UserError(f"There is no file at {shown}, or the credentials do not allow reading it.")
    return files


def _frame(reader: Reader, frame: Any, kind: str | None) -> InputFile:
    label = f"the frame of {kind}" if kind else "the data frame"
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "reset_index") and any(frame.index.names):  # pandas may keep ids in its index
        frame = frame.reset_index(allow_duplicates=True)
    copy = reader.new_file()
    try:
        reader.connection.register("frame", frame)
        reader.connection.execute(f"COPY frame TO {literal(copy)} (FORMAT parquet)")
    except (
        duckdb.InvalidInputException,
        duckdb.NotImplementedException,
        duckdb.ConversionException,
    ) as error:
        raise UserError(
            f"A {type(frame).__name__} cannot be added ({str(error).splitlines()[0]}). "
            "Give a path, a URL, or a Polars, pandas or Arrow frame."
        ) from error
    reader.connection.unregister("frame")
    return InputFile(copy, label, kind, True)


def _unzipped(reader: Reader, files: list[InputFile]) -> Iterator[InputFile]:
    """The files, with each archive's members in its place, less those that lie unpacked beside it."""
    present = {(PurePath(file.label).name, file.path.stat().st_size) for file in files}
    for file in files:
        if not (file.named or file.label.lower().endswith(".zip")) or not magic_of(
            file.path, file.label
        ).startswith(ZIP):
            yield file
            continue
        with packing.opened_zip(file.path, file.label) as archive:
            if packing.is_workbook(archive):
                yield file
                continue
            members = {one.filename.removeprefix("./"): one for one in archive.infolist() if not one.is_dir()}
            for name in _data_names(members, file.label):
                if (PurePath(name).name, members[name].file_size) not in present:
                    with archive.open(members[name]) as stream:
                        copy = packing.save(stream, reader.new_file(), name)
                    yield replace(
                        file, path=copy, label=f"{file.label}/{name}", named=file.named and len(members) == 1
                    )


def files_of(reader: Reader, given: Any, kind: str | None, home: Path) -> list[InputFile]:
    """The files of one input other than a database. Hidden files and our own state are not data."""
    if scheme_of(given):
        files = _remote(reader, given, kind)
    elif not isinstance(given, str | PurePath):
        files = [_frame(reader, given, kind)]
    elif given == STDIN:
        label = describe(given)
        files = [InputFile(packing.save(sys.stdin.buffer, reader.new_file(), label), label, kind, True)]
    else:
        files = _local(Path(given), kind, home)
    return list(_unzipped(reader, files))


def note_inputs(dataset: DatasetHome, paths: Iterable[Path] = ()) -> list[Path]:
    """Add to the list of all files ever imported, which an erasure shows. Gives the list as it was."""
    record, erased = dataset.root / "inputs.json", forgotten(dataset)
    known = read_json(record) or []
    every = list(dict.fromkeys(erased.masked(path) for path in [*known, *map(str, paths)]))
    if every != known:
        write_json(record, every)
    return [Path(path) for path in known]
