"""Experiment files: which models to fit, on which splits, over which grids of settings."""

import difflib
import itertools
import math
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

from charset_normalizer import from_bytes
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from poi_assets.data.settings import Portion, SplitName, SplitSettings
from poi_assets.errors import NotFound, UserError
from poi_assets.pipeline.planning.graph import Trial, sections, sections_of
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.plugins.settings import PluginSettings, settings_of
from poi_assets.settings import Settings
from poi_assets.store.home import NAME, Home, valid_name
from poi_assets.store.user_class import UserClass, short_name

BUILT_IN = Path(__file__).with_name("built_in")
MAX_TRIALS = 2000
MAX_BYTES = 1 << 20


class Scope(BaseModel):
    """The keys of a study that are not tables of settings."""

    model_config = ConfigDict(extra="forbid")

    models: list[str] = Field(min_length=1)
    splits: list[SplitName] = Field(["standard"], min_length=1)
    seeds: list[int] = Field([0], min_length=1)


class Header(BaseModel):
    """The keys that only the top of a file may have."""

    datasets: list[str] | None = None
    full: bool = False
    studies: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Experiment:
    name: str
    trials: list[Trial]
    datasets: list[str] | None = None
    """The only datasets that it runs on."""
    full: bool = False
    """Whether its models are also fitted on everything, even where it is not the serving experiment."""

    def runs_on(self, dataset: str) -> bool:
        return self.datasets is None or dataset in self.datasets


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    known = sorted(known)
    close = difflib.get_close_matches(str(name).lower(), known, 1)
    return (
        f"{name!r} is not {kind}. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"There is: {', '.join(known)}."
    )


def require_model(name: str) -> None:
    if name not in catalog().models and ":" not in name:
        hint = ' A class of your own is named as "package.module:Class".'
        raise UserError(unknown("a model", name, catalog().models) + hint)


def _validated(cls: Any, values: dict[str, Any], where: str) -> Any:
    try:
        return cls(**values)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":
            known = [*cls.model_fields, *([] if where else [*Header.model_fields, *_tables()])]
            raise UserError(where + unknown("a setting", first["loc"][0], known)) from None
        if first["type"] == "missing":
            raise UserError(f"{where}{first['loc'][0]} is missing.") from None
        subject = f"{first['loc'][0]} = {first['input']!r}: " if first["loc"] else ""
        raise UserError(f"{where}{subject}{first['msg'].removeprefix('Value error, ')}.") from None


def _tables() -> dict[str, type[Settings]]:
    return {name: cls for name, cls in sections().items() if cls not in (Portion, PluginSettings)}


def _holds_several(annotation: Any) -> bool:
    return get_origin(annotation) is tuple or any(map(_holds_several, get_args(annotation)))


def _grid(cls: type[Settings], table: Any, seed: int) -> list[Settings]:
    """Every combination of a table's lists."""
    where = f"[{cls.section}] "
    if not isinstance(table, dict):
        raise UserError(f"{cls.section} must be a table, written {where}on a line of its own.")
    if "seed" in cls.model_fields and cls is not SplitSettings:  # every repeat must meet the same split
        table = {"seed": seed} | table
    choices = {}
    for key, value in table.items():
        several = key in cls.model_fields and _holds_several(cls.model_fields[key].annotation)
        is_grid = isinstance(value, list) and (not several or (value and isinstance(value[0], list)))
        choices[key] = value if is_grid else [value]
    if not 0 < (size := math.prod(map(len, choices.values()))) <= MAX_TRIALS:
        raise UserError(f"{where}makes {size:,} combinations. Give from 1 to {MAX_TRIALS:,}.")
    points = itertools.product(*choices.values())
    return [_validated(cls, dict(zip(choices, point, strict=True)), where) for point in points]


def _trials(study: str, values: dict[str, Any], plugins: dict[str, type[Settings]]) -> Iterator[Trial]:
    tables = _tables() | plugins
    scope = _validated(Scope, {key: value for key, value in values.items() if key not in tables}, "")
    for seed in scope.seeds:
        grids = {
            name: _grid(cls, values.get(name, {}), seed)
            for name, cls in tables.items()
            if name not in plugins or name in scope.models
        }
        for model, split in itertools.product(scope.models, scope.splits):
            require_model(model)
            names = (model if name == PluginSettings.section else name for name in sections_of(model))
            used = (grids[name] for name in names if name in grids)
            for settings in itertools.product(*used):
                yield Trial(model, split, settings, study)


def _overridden(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in own if isinstance(own[key], dict) and isinstance(base.get(key), dict))
    return base | own | {key: base[key] | own[key] for key in tables}


def _scopes(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The top of a file and its studies, before any of it has been checked."""
    studies = values.get("studies")
    return (
        [values, *(own for own in studies.values() if isinstance(own, dict))]
        if isinstance(studies, dict)
        else [values]
    )


def plugin_names(values: dict[str, Any]) -> list[str]:
    """The plug-ins that a file lists as models, or has a table for."""
    lists = (own.get("models") for own in _scopes(values))
    names = itertools.chain(*(listed for listed in lists if isinstance(listed, list)), *_scopes(values))
    return list(dict.fromkeys(name for name in names if isinstance(name, str) and ":" in name))


def _spell_out_tables(values: dict[str, Any]) -> None:
    """Rename `[ease]` as `["mypkg.ease:Ease"]`, where it can mean nothing else."""
    names = plugin_names(values)
    taken = [*_tables(), *Scope.model_fields, *Header.model_fields, *map(short_name, names)]
    for name, own in itertools.product(names, _scopes(values)):
        if taken.count(short := short_name(name)) == 1 and short in own and name not in own:
            own[name] = own.pop(short)


def expand(name: str, values: dict[str, Any], folder: Path | None = None) -> Experiment:
    """An experiment from the contents of its file. Plug-ins are also looked for in `folder`."""
    header = _validated(Header, values, "")
    plugins = {model: settings_of(UserClass.find(model, folder)) for model in plugin_names(values)}
    base = {key: value for key, value in values.items() if key not in Header.model_fields}
    studies = header.studies or {"": {}}
    every = (
        trial for study, own in studies.items() for trial in _trials(study, _overridden(base, own), plugins)
    )
    trials = list(itertools.islice(every, MAX_TRIALS + 1))
    if len(trials) > MAX_TRIALS:
        raise UserError(f"its models, splits, seeds and grids make over {MAX_TRIALS:,} fits. Split it up.")
    return Experiment(name, list(dict.fromkeys(trials)), header.datasets, header.full)


def files(home: Home) -> dict[str, Path]:
    """The built-in experiments, then the user's, which replace those of the same name."""
    return {
        path.stem: path
        for folder in (BUILT_IN, home.experiments)
        for path in sorted(folder.glob("[!.]*.toml"))
    }


def contents(home: Home, name: str) -> dict[str, Any]:
    found = files(home)
    if name not in found:
        hint = f" Add your own as {home.experiments / name}.toml." if NAME.fullmatch(name) else ""
        raise NotFound(unknown("an experiment", name, found) + hint)
    path = found[name]
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than 1 MiB, so it is no experiment file.")
    try:
        values = tomllib.loads(str(from_bytes(path.read_bytes()).best() or ""))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None
    _spell_out_tables(values)
    return values


def plugins_in(home: Home) -> list[str]:
    """Those of every experiment file that can be read."""
    found: list[str] = []
    for name in (name for name, path in files(home).items() if path.parent != BUILT_IN):
        with suppress(UserError, OSError):
            found += plugin_names(contents(home, name))
    return list(dict.fromkeys(found))


def plugin_versions(home: Home) -> dict[str, str]:
    """The fingerprint of each one that can be found. Nothing is imported."""
    found = {}
    for name in plugins_in(home):
        with suppress(UserError, OSError):
            found[name] = UserClass.find(name, home.experiments).fingerprint
    return found


def load(home: Home, name: str) -> Experiment:
    values = contents(home, name)
    try:
        return expand(valid_name(name, "experiment"), values, home.experiments)
    except UserError as error:
        raise UserError(f"{files(home)[name]}: {error}") from None


def load_all(home: Home, built_in: bool = True) -> tuple[list[Experiment], dict[str, str]]:
    """The experiments that can be read, and what is wrong with each of the others."""
    good, broken = [], {}
    for name in (name for name, path in files(home).items() if built_in or path.parent != BUILT_IN):
        try:
            good.append(load(home, name))
        except (UserError, OSError) as error:
            broken[name] = str(error)
    return good, broken
