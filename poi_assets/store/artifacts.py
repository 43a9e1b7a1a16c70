"""Immutable output folders: arrays as `.npy`, frames as Parquet, and a manifest that puts them together."""

import dataclasses
import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from poi_assets.errors import Unsupported, UserError
from poi_assets.settings import Settings
from poi_assets.store import types
from poi_assets.store.files import read_json, remove, replacing
from poi_assets.store.home import Home
from poi_assets.store.user_class import UserClass

FORMAT = 2
MANIFEST = "manifest.json"

Recipe = dict[str, Any]
"""How to put stored outputs together, as JSON. One of

    {"artifact": "maps_ranks/3fa2…", "field": null}     an output, or one field of it
    {"class": "maps", "fields": {name: recipe}}          a model or another record of outputs
    {"maybe": recipe}                                    None where that was skipped
"""


@dataclasses.dataclass(frozen=True)
class Document:
    """A text file in an output, stored under its own name."""

    name: str
    text: str


def _experiments(root: Path) -> Path:
    """The experiments of the home that has these artifacts. It may have moved since they were written."""
    return Home(root.parents[2]).experiments


def encode(value: Any, folder: Path, stem: str) -> dict[str, Any]:
    def child(key: object, item: Any) -> dict[str, Any]:
        return encode(item, folder, f"{stem}.{key}".lstrip("."))

    match value:
        case np.ndarray():
            np.save(folder / f"{stem}.npy", value, allow_pickle=False)
            return {"array": f"{stem}.npy"}
        case pl.DataFrame():
            value.write_parquet(folder / f"{stem}.parquet", compression="lz4")
            return {"frame": f"{stem}.parquet"}
        case pl.LazyFrame():
            value.sink_parquet(folder / f"{stem}.parquet", compression="lz4")
            return {"lazy": f"{stem}.parquet"}
        case Document():
            (folder / value.name).write_text(value.text, encoding="utf-8", newline="")
            return {"document": value.name}
        case UserClass():
            return {"user_class": value.name, "source": value.source}
        case Settings():
            return {"class": types.name_of(type(value)), "settings": value.model_dump(mode="json")}
        case np.generic():
            return {"json": value.item()}
        case _ if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
            fields = {name: child(name, getattr(value, name)) for name in types.fields_of(value)}
            return {"class": types.name_of(type(value)), "fields": fields}
        case dict():
            return {"dict": {key: child(i, item) for i, (key, item) in enumerate(value.items())}}
        case list() | tuple():
            kind = "list" if isinstance(value, list) else "tuple"
            return {kind: [child(i, item) for i, item in enumerate(value)]}
    return {"json": value}


def decode(entry: dict[str, Any], folder: Path) -> Any:
    match entry:
        case {"array": file}:
            # Copy-on-write, because Numba compiles every kernel anew for read-only arrays.
            return np.asarray(np.load(folder / file, mmap_mode="c"))
        case {"frame": file}:
            return pl.read_parquet(folder / file, glob=False)
        case {"lazy": file}:
            return pl.scan_parquet(folder / file, glob=False)
        case {"document": file}:
            return Document(file, (folder / file).read_bytes().decode())
        case {"user_class": name, "source": source}:
            return UserClass(name, _experiments(folder.parents[1]), source)
        case {"class": name, "settings": values}:
            return types.named(name)(**values)
        case {"class": name, "fields": fields}:
            return types.named(name)(**{key: decode(item, folder) for key, item in fields.items()})
        case {"dict": items}:
            return {key: decode(item, folder) for key, item in items.items()}
        case {"list": items}:
            return [decode(item, folder) for item in items]
        case {"tuple": items}:
            return tuple(decode(item, folder) for item in items)
    return entry["json"]


def _checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc


def stamps(files: Iterable[Path]) -> dict[str, list[int]]:
    return {
        file.name: [file.stat().st_size, file.stat().st_mtime_ns, _checksum(file)] for file in sorted(files)
    }


def save(folder: Path, value: Any, about: dict[str, Any] | None = None) -> None:
    """Write an output whole, or not at all. `about` is JSON to keep with it; `skipped` there is a reason."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with replacing(folder) as draft:
        draft.mkdir()
        encoded = encode(value, draft, "")
        manifest = {
            "format": FORMAT,
            "value": encoded,
            "files": stamps(draft.iterdir()),
            "about": about or {},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest))
        remove(folder)  # only ever a damaged copy


def intact(folder: Path) -> bool:
    """Whether every file is as it was written. Only a file with a new time stamp is read to tell."""
    try:
        for name, (size, written, checksum) in read_json(folder / MANIFEST)["files"].items():
            stat = (folder / name).stat()
            if (stat.st_size, stat.st_mtime_ns) != (size, written):
                if _checksum(folder / name) != checksum:
                    return False
                with suppress(OSError):  # the folder may be read-only
                    os.utime(folder / name, ns=(written, written))  # a faithful copy need not be read again
    except FileNotFoundError, TypeError, KeyError:
        return False
    return True


def manifest(folder: Path) -> dict[str, Any]:
    found = read_json(folder / MANIFEST)
    if found is None:
        raise UserError(f"{folder} is missing or damaged. `poi run` rebuilds it.")
    if found["format"] > FORMAT:
        raise UserError(f"{folder} was written by a newer poi-assets. Upgrade to read it.")
    return found


def begun(folder: Path) -> datetime:
    """When the step that made an output began, by the manifest, since a copy's files have other times."""
    found = manifest(folder)
    written = min(nanoseconds for _, nanoseconds, _ in found["files"].values()) / 1e9
    return datetime.fromtimestamp(written - found["about"].get("seconds", 0), UTC)


def load(folder: Path, field: str | None = None) -> Any:
    """An output or one field of it, its arrays memory-mapped. A skipped one raises its reason."""
    found = manifest(folder)
    if reason := found["about"].get("skipped"):
        raise Unsupported(reason)
    try:
        return decode(found["value"]["fields"][field] if field else found["value"], folder)
    except (TypeError, AttributeError, ValidationError) as error:
        raise UserError(f"{folder} was written by other code ({error}). `poi run` rebuilds it.") from error


def load_recipe(root: Path, recipe: Recipe, loaded: dict[tuple[str, str | None], Any] | None = None) -> Any:
    """What a recipe describes, from the outputs under `root`. Each is loaded once, into `loaded`."""
    loaded = {} if loaded is None else loaded
    if "maybe" in recipe:
        try:
            return load_recipe(root, recipe["maybe"], loaded)
        except Unsupported:
            return None
    if "class" in recipe:
        fields = {name: load_recipe(root, part, loaded) for name, part in recipe["fields"].items()}
        return types.named(recipe["class"])(**fields)
    key = recipe["artifact"], recipe["field"]
    if key not in loaded:
        loaded[key] = load(root / key[0], key[1])
    return loaded[key]


def _is_current(root: Path, stored: Any) -> bool:
    """Whether every type in a manifest or a recipe still has its fields, and a user's class its code."""
    if "user_class" in stored:
        return UserClass(stored["user_class"], _experiments(root), stored["source"]).is_current()
    if "class" not in stored:
        return True
    if not (cls := types.named(stored["class"])):
        return False
    if "settings" in stored:
        return set(stored["settings"]) <= set(cls.model_fields)
    return set(stored["fields"]) == set(types.fields_of(cls)) and all(
        _is_current(root, field) for field in stored["fields"].values()
    )


def can_load(root: Path, recipe: Recipe) -> bool:
    """Whether the installed code knows all that a recipe is made of. A missing file is found on loading."""
    if "artifact" not in recipe:
        parts = [recipe["maybe"]] if "maybe" in recipe else recipe["fields"].values()
        return _is_current(root, recipe) and all(can_load(root, part) for part in parts)
    value = (read_json(root / recipe["artifact"] / MANIFEST) or {}).get("value", {})
    return _is_current(root, value.get("fields", {}).get(recipe["field"], value))


def is_skipped(root: Path, recipe: Recipe) -> bool:
    """Whether an output that the recipe cannot do without was skipped."""
    if "artifact" in recipe:
        return bool(manifest(root / recipe["artifact"])["about"].get("skipped"))
    return any(is_skipped(root, part) for part in recipe.get("fields", {}).values())


def artifact_names(recipe: Recipe) -> set[str]:
    """The outputs that a recipe reads."""
    if "artifact" in recipe:
        return {recipe["artifact"]}
    parts = [recipe["maybe"]] if "maybe" in recipe else recipe["fields"].values()
    return set().union(*map(artifact_names, parts))
