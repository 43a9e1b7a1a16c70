"""Stored types by their registered names: ours in `types.toml`, another package's among its entry points."""

import dataclasses
import pkgutil
import tomllib
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

GROUP = "poi_assets.types"

_OURS = {
    name: f"poi_assets.{module}:{attribute}"
    for module, names in tomllib.loads(
        Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    ).items()
    for name, attribute in names.items()
}


@cache
def _others() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=GROUP)}


def named(name: str) -> Any:
    """The type, or None if no installed code has that name."""
    path = _OURS.get(name) or _others().get(name)
    return path and pkgutil.resolve_name(path)


def name_of(cls: type) -> str:
    path = f"{cls.__module__}:{cls.__qualname__}"
    for name, registered in (_OURS if path.startswith("poi_assets.") else _others()).items():
        if registered == path:
            return name
    raise TypeError(f"{path} cannot be stored. Name it in store/types.toml, or as an entry point of {GROUP}.")


def fields_of(cls: Any) -> list[str]:
    return list(getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)])
