"""Files dropped in `inbox/NAME/`. They are only ever read; a ledger remembers which have been."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from poi_assets.errors import UserError
from poi_assets.operations import operations
from poi_assets.pipeline.upkeep import erasure
from poi_assets.store.events import event_store
from poi_assets.store.files import read_derived, write_json
from poi_assets.store.home import NAME, DatasetHome, Home

UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "~")


def names(home: Home) -> list[str]:
    return sorted(path.name for path in home.inbox.glob("*") if path.is_dir() and NAME.fullmatch(path.name))


def make_folders(dataset: DatasetHome) -> None:
    """The folders that the user puts files in: the dataset's inbox, and `experiments`."""
    dataset.home.folder("experiments")
    (dataset.home.folder("inbox") / dataset.name).mkdir(mode=0o700, exist_ok=True)


def _ledger_file(dataset: DatasetHome) -> Path:
    # Outside the dataset's folder, so that its old files do not bring a removed dataset back.
    return dataset.home.root / "ledgers" / f"{dataset.name}.json"


def _ledger(dataset: DatasetHome) -> dict[str, dict[str, Any]]:
    return read_derived(_ledger_file(dataset), dict[str, dict[str, Any]]) or {}


def _stamp(file: Path) -> list[int]:
    found = file.stat()
    return [found.st_size, int(found.st_mtime)]


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        hidden = any(part.startswith((".", "~$")) for part in name.parts)
        if file.is_file() and not hidden and not file.name.lower().endswith(UNFINISHED):
            yield str(name), file


def _files(dataset: DatasetHome) -> Iterator[tuple[str, Path]]:
    return _files_in(dataset.home.inbox / dataset.name)


def misplaced(home: Home) -> list[Path]:
    """The files directly in the inbox, and the folders with files whose name no dataset can have."""
    tops = {home.inbox / Path(name).parts[0] for name, _ in _files_in(home.inbox)}
    return sorted(path for path in tops if path.is_file() or not NAME.fullmatch(path.name))


def _unread(dataset: DatasetHome) -> dict[str, Path]:
    ledger = _ledger(dataset)
    return {name: file for name, file in _files(dataset) if ledger.get(name, {}).get("stamp") != _stamp(file)}


def waiting(dataset: DatasetHome) -> bool:
    """Whether any file is unread or refused."""
    with suppress(FileNotFoundError):  # a file was renamed just now
        return bool(_unread(dataset) or refused(dataset))
    return True


def _open_for_writing() -> set[str]:
    opened = (process.info["open_files"] or () for process in psutil.process_iter(["open_files"]))
    return {file.path for files in opened for file in files if getattr(file, "mode", "w") != "r"}


def arrivals(dataset: DatasetHome) -> dict[str, Path]:
    """The new or changed files that are completely written. A new dataset waits until all of them are."""
    with suppress(FileNotFoundError):  # a file was renamed just now; the next look finds it
        new = _unread(dataset)
        busy = _open_for_writing() if new else set()
        quiet_since = time.time() - operations().settle_seconds
        # The change time, since a copy may carry its source's modification time from the start.
        ready = {
            name: file
            for name, file in new.items()
            if file.stat().st_ctime <= quiet_since and str(file.resolve()) not in busy
        }
        if dataset.exists() or ready == new:
            return ready
    return {}


def refused(dataset: DatasetHome) -> dict[str, str]:
    """The files still in the inbox that could not be added, each with the cause."""
    ledger = _ledger(dataset)
    return {
        name: ledger[name]["refused"] for name, _ in _files(dataset) if ledger.get(name, {}).get("refused")
    }


def _append(dataset: DatasetHome, files: dict[str, Path]) -> dict[str, str]:
    """Add the files together, or else each that can be. Gives the cause for the others."""
    from poi_assets.data.ingest import add

    try:
        unused = add(dataset, list(files.values()), mode="append").unused_files
        return {
            name: why
            for name, file in files.items()
            for label, why in unused.items()
            if label in (name, file.name)
        }
    except UserError as error:
        if len(files) == 1:
            return dict.fromkeys(files, str(error))
    causes = {name: why for name, file in files.items() for why in _append(dataset, {name: file}).values()}
    if len(causes) < len(files):  # a table of places may only have lacked the check-ins that came after it
        causes = {name: why for name in causes for why in _append(dataset, {name: files[name]}).values()}
    return causes


def take(dataset: DatasetHome) -> list[str]:
    """Append the files that have arrived, and name those that were refused."""
    with dataset.lock("inbox"):
        files = arrivals(dataset)
        if not files:
            return []
        if not dataset.exists():  # the rest of a new dataset may have come first
            files |= {name: dataset.home.inbox / dataset.name / name for name in refused(dataset)}
        stamps = {name: _stamp(file) for name, file in files.items()}
        causes = _append(dataset, files)
        taken = {name: {"stamp": stamp, "refused": causes.get(name)} for name, stamp in stamps.items()}
        write_json(_ledger_file(dataset), _ledger(dataset) | taken)
    return list(causes)


def take_events(dataset: DatasetHome) -> None:
    """Make an import of the live events, under the serving experiment's rules for what is private."""
    if event_store(dataset).count():
        from poi_assets.data.ingest import import_events

        import_events(dataset, erasure.privacy_settings(dataset))


def forget_reasons(dataset: DatasetHome) -> None:
    """A cause may quote a row, so after an erasure only the fact of the refusal is kept."""
    with dataset.lock("inbox"):
        if ledger := _ledger(dataset):
            hidden = "`poi add --append` on this file gives the cause."
            kept = {
                name: entry | {"refused": entry.get("refused") and hidden} for name, entry in ledger.items()
            }
            write_json(_ledger_file(dataset), kept)
