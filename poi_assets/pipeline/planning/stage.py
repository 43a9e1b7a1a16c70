"""Declaring stages and models. Assets, partition mappings and the planner's graph all derive from this."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, NewType, get_type_hints

import polars as pl

from poi_assets.data.settings import PartName
from poi_assets.models.base import Model
from poi_assets.plugins.adapter import PluginModel

Part = NewType("Part", str)
"""As a stage's parameter: "train", "trainval" or "full"."""

RunId = NewType("RunId", str)
"""As a parameter of `commit`: the step's MLflow run."""


@dataclass(frozen=True)
class Notes:
    """What an output shows in Dagster and MLflow. It holds no user ids."""

    metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, Any] = field(default_factory=dict)
    """Sequences of numbers, one per step of training."""
    previews: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    """Also printed by `poi run`."""


@cache
def parameters(owner: Any) -> dict[str, Any]:
    """The types of a function's parameters, or of a dataclass's fields."""
    return {name: hint for name, hint in get_type_hints(owner).items() if name != "return"}


@dataclass(frozen=True, eq=False)
class Stage:
    """A function from settings and other stages' outputs to one output.

    Its parameters, and those of `describe` and of each check, are found by their types.
    """

    function: Callable[..., Any]
    group: str
    asset: str
    describe: Callable[..., Notes] | None = None
    checks: Sequence[Callable[..., bool]] = ()
    """What must hold of an output before it is stored."""
    alerts: Sequence[Callable[..., str | None]] = ()
    """Checks that only warn: each gives its message, or None."""
    part: PartName | None = None
    """The part that it is always fitted on, whichever part asks for it."""
    exposes: Sequence[str] = ()
    """Fields of the output that other stages may ask for alone."""
    commit: Callable[..., None] | None = None
    """Changes the world outside the artifact store, once the output is stored. It may be called twice."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def output(self) -> type:
        return get_type_hints(self.function)["return"]


class Entry(NamedTuple):
    model: type[Model]
    baseline: bool


class Models(dict[str, Entry]):
    """The built-in models. Every plug-in, whose name has a colon, is the same kind of model."""

    def __missing__(self, name: str) -> Entry:
        if ":" not in name:
            raise KeyError(name)
        return Entry(PluginModel, baseline=False)


class Catalog(NamedTuple):
    stages: dict[str, Stage]
    models: Models


_catalog = Catalog({}, Models())


def stage[Function: Callable[..., Any]](
    *, group: str, asset: str | None = None, **options: Any
) -> Callable[[Function], Function]:
    """Declare a stage. Its asset has the function's name, unless several stages share one."""

    def declare(function: Function) -> Function:
        _catalog.stages[function.__name__] = Stage(function, group, asset or function.__name__, **options)
        return function

    return declare


def register(name: str, model: type[Model], *, baseline: bool = False) -> None:
    """Make a model available to experiments, the leaderboard and serving."""
    _catalog.models[name] = Entry(model, baseline)


@cache
def catalog() -> Catalog:
    """All that the modules in `stages/` declare."""
    package = importlib.import_module("poi_assets.pipeline.stages")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return _catalog
