"""Computing one node's output. It touches neither Dagster nor MLflow, so any worker can do it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import polars as pl

from poi_assets.errors import DataChanged, PluginFailed, Unsupported
from poi_assets.pipeline.planning.graph import Assembly, Maybe, Node, Output
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.planning.stage import Notes, Stage, parameters
from poi_assets.settings import Settings
from poi_assets.store import artifacts, warehouse
from poi_assets.store.home import DatasetHome

PREVIEW_ROWS = 60

Builder = Callable[[Plan, Node], dict[str, Any]]
"""`build`, or something that has a worker do it."""


class Watcher:
    """Is told how a run goes."""

    def planned(self, plan: Plan, nodes: list[Node]) -> None:
        pass

    @contextmanager
    def step(self, node: Node) -> Iterator[None]:
        yield


class CheckFailed(Exception):
    """An output broke what must hold of it, and was not stored."""

    def __init__(self, check: str, rule: str) -> None:
        super().__init__(check, rule)
        self.check, self.rule = check, rule

    def __str__(self) -> str:
        return f"the check {self.check} failed. It requires: {self.rule}"


def call(function: Callable[..., Any], known: dict[Any, Any]) -> Any:
    """Call a function with the values that its parameters' types ask for."""
    return function(**{name: known[hint] for name, hint in parameters(function).items()})


def _value(plan: Plan, given: Any, load_recipe: Callable[..., Any]) -> Any:
    if isinstance(given, Output | Assembly | Maybe):
        return load_recipe(plan.recipe(given))
    if given is DatasetHome:
        return plan.dataset
    return given if isinstance(given, Settings | str) else given.value(plan, load_recipe)


def _preview(frame: pl.DataFrame) -> list[dict[str, Any]]:
    plain = (pl.Boolean, pl.String)
    rows = frame.head(PREVIEW_ROWS).with_columns(pl.col(pl.List(pl.String)).list.join(", "))
    texts = [name for name, kind in rows.schema.items() if not kind.is_numeric() and kind not in plain]
    rounded = pl.col(pl.Float32, pl.Float64).cast(pl.Float64).fill_nan(None).round_sig_figs(4)
    return rows.with_columns(rounded, *(pl.col(name).cast(pl.String) for name in texts)).to_dicts()


def _arguments(plan: Plan, node: Node) -> dict[str, Any]:
    load_recipe = partial(artifacts.load_recipe, plan.dataset.artifacts, loaded={})
    return {name: _value(plan, given, load_recipe) for name, given in node.arguments.items()}


def _by_type(stage: Stage, arguments: dict[str, Any], output: Any) -> dict[Any, Any]:
    return {hint: arguments[name] for name, hint in parameters(stage.function).items()} | {
        stage.output: output
    }


def _failures(stage: Stage, known: dict[Any, Any]) -> Iterator[CheckFailed]:
    failed = (check for check in stage.checks if not call(check, known))
    return (CheckFailed(check.__name__, (check.__doc__ or "").strip()) for check in failed)


def check_again(plan: Plan, node: Node) -> dict[str, str]:
    """Run the blocking checks on a stored output. Gives the message of each that fails."""
    with suppress(Unsupported):
        known = _by_type(node.stage, _arguments(plan, node), artifacts.load(plan.folder(node)))
        return {failure.check: str(failure) for failure in _failures(node.stage, known)}
    return {}


def _produce(plan: Plan, node: Node) -> tuple[Any, dict[str, Any]]:
    stage, arguments = node.stage, _arguments(plan, node)
    output = stage.function(**arguments)
    known = _by_type(stage, arguments, output)
    for failure in _failures(stage, known):
        raise failure
    notes: Notes = call(stage.describe, known) if stage.describe else Notes()
    return output, {
        "metrics": {name: float(value) for name, value in notes.metrics.items()},
        "curves": {name: [float(value) for value in curve] for name, curve in notes.curves.items()},
        "previews": {name: _preview(frame) for name, frame in notes.previews.items()},
        "warnings": list(notes.warnings),
        "alerts": {alert.__name__: call(alert, known) for alert in stage.alerts},
    }


def build(plan: Plan, node: Node) -> dict[str, Any]:
    """Store the node's output, unless it is there already, and give what is known about it.

    Where the data cannot support it, or a plug-in fails, a marker with the reason is stored instead.
    """
    folder = plan.folder(node)
    with plan.dataset.lock(f"artifact-{folder.name}"):
        if not artifacts.intact(folder):
            started = time.perf_counter()
            try:
                output, about = _produce(plan, node)
            except Unsupported as reason:
                output, about = None, {"skipped": str(reason)}
            except PluginFailed as reason:
                output, about = None, {"skipped": str(reason), "failed": True}
            reads_warehouse = any(given is DatasetHome for given in node.arguments.values())
            if reads_warehouse and warehouse.facts(plan.dataset).fingerprint != plan.facts.fingerprint:
                raise DataChanged
            artifacts.save(folder, output, about | {"seconds": time.perf_counter() - started})
    return artifacts.manifest(folder)["about"]
