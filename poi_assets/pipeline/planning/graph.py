"""Partitions and their inputs, derived from the types in the stages' signatures. No dataset comes into it."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cache, cached_property
from types import NoneType
from typing import Any, NamedTuple, get_args

from poi_assets.data.settings import PartName, Portion, SplitName
from poi_assets.models.base import Model
from poi_assets.pipeline.planning.stage import Part, Stage, catalog, parameters
from poi_assets.plugins.settings import PluginSettings
from poi_assets.settings import Settings
from poi_assets.store.home import DatasetHome


class Trial(NamedTuple):
    """One model, with one choice of every setting that it and its evaluation rest on, on one split."""

    model: str
    split: SplitName
    settings: tuple[Settings, ...]
    study: str = ""


class Output(NamedTuple):
    """A node's output, or one field of it."""

    node: Node
    field: str | None = None


class Assembly(NamedTuple):
    """A model, or another record, whose fields are inputs."""

    cls: type
    fields: dict[str, Input]


class Maybe(NamedTuple):
    """None where the input was skipped."""

    input: Input


Input = Output | Assembly | Maybe


def nodes_in(argument: Any) -> Iterator[Node]:
    match argument:
        case Output(node):
            yield node
        case Maybe(inner):
            yield from nodes_in(inner)
        case Assembly(_, fields):
            for inner in fields.values():
                yield from nodes_in(inner)
        case _:
            yield from getattr(argument, "nodes", ())


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


@cache
def _dumped(settings: Settings) -> dict[str, Any]:
    return {f"{settings.section}.{key}": value for key, value in settings.model_dump(mode="json").items()}


def flattened(settings: Iterable[Settings]) -> dict[str, Any]:
    """Settings as `section.field`."""
    return {key: value for one in settings for key, value in _dumped(one).items()}


def label(words: Iterable[str], *identity: Any) -> str:
    """A readable prefix, and a short hash that tells apart what the prefix does not."""
    prefix = re.sub(r"[^\w.-]|\.\.+", "-", "_".join(filter(None, words)), flags=re.ASCII)[:120]
    return f"{prefix}_{digest(*identity)[:8]}"


@dataclass(frozen=True, eq=False)
class Node:
    """One partition of one asset, for any dataset."""

    stage_name: str
    key: str
    """Its setting or its experiment; the asset's name where only the dataset partitions it."""
    arguments: dict[str, Any]
    settings: dict[str, Settings] = field(default_factory=dict)
    """Its own and all those upstream, by section."""
    model: str | None = None

    @property
    def stage(self) -> Stage:
        return catalog().stages[self.stage_name]

    @property
    def name(self) -> tuple[str, str]:
        return self.stage.asset, self.key

    @property
    def kind(self) -> str:
        """Its model, or its stage where the asset has several."""
        return self.model or (self.stage_name if self.stage_name != self.stage.asset else "")

    @property
    def portion(self) -> Portion | None:
        found = self.settings.get(Portion.section)
        return found if isinstance(found, Portion) else None

    @cached_property
    def upstream(self) -> list[Node]:
        return list(
            {node.name: node for given in self.arguments.values() for node in nodes_in(given)}.values()
        )

    def __str__(self) -> str:
        return " ".join(dict.fromkeys(self.name))


def in_order(targets: Iterable[Node]) -> list[Node]:
    """The targets and all that they need, each once, and after its inputs."""
    ordered: dict[tuple[str, str], Node] = {}

    def visit(node: Node) -> None:
        if node.name not in ordered:
            for needed in node.upstream:
                visit(needed)
            ordered[node.name] = node

    for target in targets:
        visit(target)
    return list(ordered.values())


def _is_settings(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Settings)


@cache
def sections() -> dict[str, type[Settings]]:
    """Every table of settings that some stage takes."""
    hints = (hint for stage in catalog().stages.values() for hint in parameters(stage.function).values())
    return {hint.section: hint for hint in hints if _is_settings(hint)}


@cache
def _providers() -> dict[type, tuple[Stage, str | None]]:
    found: dict[type, tuple[Stage, str | None]] = {}
    for stage in catalog().stages.values():
        found[stage.output] = stage, None
        found |= {parameters(stage.output)[name]: (stage, name) for name in stage.exposes}
    return found


@dataclass(frozen=True)
class Resolver:
    """Finds, for one trial and part, the input that each type stands for."""

    trial: Trial
    part: PartName
    made: dict[tuple[str, PartName], Node] = field(default_factory=dict)

    @property
    def portion(self) -> Portion:
        return (
            Portion(part="full") if self.part == "full" else Portion(split=self.trial.split, part=self.part)
        )

    def model(self) -> Input:
        return self.argument(catalog().models[self.trial.model].model)

    def argument(self, hint: Any) -> Any:
        if NoneType in get_args(hint):
            return Maybe(self.argument(get_args(hint)[0]))
        if hint in (Portion, Part, DatasetHome):
            return {Portion: self.portion, Part: self.part, DatasetHome: DatasetHome}[hint]
        if hint is PluginSettings:
            return next((own for own in self.trial.settings if isinstance(own, hint)), None) or hint()
        if _is_settings(hint):
            return next((own for own in self.trial.settings if type(own) is hint), None) or hint()
        if hint is Model:
            return self.model()
        if hint in _providers():
            stage, exposed = _providers()[hint]
            return Output(self.node(stage), exposed)
        if isinstance(hint, type) and is_dataclass(hint):
            return Assembly(hint, {name: self.argument(inner) for name, inner in parameters(hint).items()})
        raise TypeError(f"No stage gives a {hint}")

    def node(self, stage: Stage) -> Node:
        if stage.part and stage.part != self.part:
            return Resolver(self.trial, stage.part, self.made).node(stage)
        if (stage.name, self.part) not in self.made:
            self.made[stage.name, self.part] = self._new_node(stage)
        return self.made[stage.name, self.part]

    def _new_node(self, stage: Stage) -> Node:
        hints = parameters(stage.function)
        arguments = {name: self.argument(hint) for name, hint in hints.items()}
        settings: dict[str, Settings] = {Portion.section: self.portion}
        for needed in (node for given in arguments.values() for node in nodes_in(given)):
            settings |= needed.settings
        settings |= {own.section: own for own in arguments.values() if isinstance(own, Settings)}
        if len(settings) == 1:
            return Node(stage.name, stage.asset, arguments)
        settings[Portion.section] = self.portion
        model = self.trial.model if {Model, PluginSettings} & set(hints.values()) else None
        node = Node(stage.name, "", arguments, settings, model)
        part, *tags = (own.tag() for own in settings.values())
        return replace(node, key=label([part, node.kind, *tags], node.kind, flattened(settings.values())))


def evaluation_node(trial: Trial, part: PartName) -> Node:
    return Resolver(trial, part).node(catalog().stages["evaluation"])


@cache
def sections_of(model: str) -> list[str]:
    """The tables of settings that a model's evaluation rests on, upstream first."""
    return list(evaluation_node(Trial(model, "standard", ()), "train").settings)


def variant(trial: Trial) -> str:
    """Names a trial's settings, whatever its split and its models' seeds."""
    shared = {
        key: value
        for key, value in flattened(trial.settings).items()
        if not key.endswith(".seed") or key == "split.seed"
    }
    tags = [own.tag() for own in trial.settings]
    return label(tags if any(tags) else [trial.model], trial.model, shared)
