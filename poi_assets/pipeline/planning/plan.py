"""The planner: one dataset's fingerprints, and what is stale. The CLI, schedule and sensor all ask it."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from poi_assets.data.settings import Portion
from poi_assets.errors import UserError
from poi_assets.evaluation.study import Study
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.planning.code import code_hash
from poi_assets.pipeline.planning.graph import (
    Assembly,
    Input,
    Maybe,
    Node,
    Output,
    digest,
    flattened,
    in_order,
)
from poi_assets.pipeline.planning.targets import LiveInput, Targets
from poi_assets.plugins.settings import PluginSettings
from poi_assets.settings import Settings
from poi_assets.store import artifacts, current, types, warehouse
from poi_assets.store.artifacts import Recipe
from poi_assets.store.files import read_json
from poi_assets.store.home import DatasetHome

UNRECORDED = "unrecorded"
"""Built, but Dagster and MLflow have yet to hear of it."""


class Plan:
    """A dataset as its warehouse stood when the plan was made."""

    def __init__(self, dataset: DatasetHome, facts: warehouse.Facts | None = None) -> None:
        self.dataset = dataset
        self.facts = facts or warehouse.facts(dataset)
        self._fingerprints: dict[Node, str] = {}

    def fingerprint(self, node: Node) -> str:
        """A hash of the node's code, its settings and its inputs' fingerprints."""
        if node in self._fingerprints:
            return self._fingerprints[node]
        arguments = {name: self._identity(given) for name, given in node.arguments.items()}
        found = digest(node.stage_name, code_hash(node.stage.function.__module__), arguments)[:20]
        if not any(isinstance(given, LiveInput) for given in node.arguments.values()):  # moves during a run
            self._fingerprints[node] = found
        return found

    def _identity(self, given: Any) -> Any:
        match given:
            case Output() | Assembly() | Maybe():
                return self.recipe(given)
            case Portion():
                return flattened([given.resolved(self.facts.parts)])
            case PluginSettings():
                return flattened([given]), given.user_class.name, given.user_class.fingerprint
            case Settings():
                return flattened([given])
            case str():
                return given
            case _ if given is DatasetHome:
                return self.facts.fingerprint
        return given.identity(self)

    def artifact(self, node: Node) -> str:
        return f"{node.stage.asset}/{self.fingerprint(node)}"

    def folder(self, node: Node) -> Path:
        return self.dataset.artifacts / self.artifact(node)

    def recipe(self, given: Input) -> Recipe:
        match given:
            case Output(node, field):
                return {"artifact": self.artifact(node), "field": field}
            case Maybe(inner):
                return {"maybe": self.recipe(inner)}
        fields = {name: self.recipe(inner) for name, inner in given.fields.items()}
        return {"class": types.name_of(given.cls), "fields": fields}

    def why_stale(self, node: Node) -> str | None:
        found = current.pointer(self.dataset, *node.name)
        if found is None:
            return "new"
        if found.artifact != self.artifact(node):
            return "changed"
        if not artifacts.intact(self.folder(node)):
            return "damaged"
        return None if found.mlflow_run else UNRECORDED

    def fresh_pointer(self, node: Node) -> current.Pointer | None:
        return None if self.why_stale(node) else current.pointer(self.dataset, *node.name)

    def last_seconds(self, node: Node) -> float | None:
        """How long the node took when it was last materialized."""
        found = current.pointer(self.dataset, *node.name)
        match found and read_json(self.dataset.artifacts / found.artifact / artifacts.MANIFEST):
            case {"about": {"seconds": float(seconds)}}:
                return seconds
        return None

    def stale(self, targets: Iterable[Node]) -> list[Node]:
        """What must be materialized for the targets to be fresh, in order."""
        return [node for node in in_order(targets) if self.why_stale(node)]

    def unrecorded(self, targets: Iterable[Node]) -> list[Node]:
        """The stale nodes that can be made fresh without computing anything."""
        found: list[Node] = []
        unbuilt: set[tuple[str, str]] = set()
        for node in self.stale(targets):
            if self.why_stale(node) == UNRECORDED and not unbuilt & {one.name for one in node.upstream}:
                found.append(node)
            else:
                unbuilt.add(node.name)
        return found


def current_study(dataset: DatasetHome, name: str | None = None) -> Study:
    """An experiment's results, which must be fresh."""
    plan, report = Plan(dataset), targets_of(dataset, name).report
    if plan.stale(report.upstream):
        command = f"poi run {dataset.name} --experiment {report.key}"
        raise UserError(
            f"The results of {report.key} on {dataset.name} are missing or stale. Run `{command}`."
        )
    return report.arguments["study"].value(plan, partial(artifacts.load_recipe, dataset.artifacts, loaded={}))


def targets_of(dataset: DatasetHome, name: str | None = None) -> Targets:
    """An experiment that may run on the dataset; by default, its serving one."""
    found = experiment.load(dataset.home, name or current.serving_experiment(dataset))
    if not found.runs_on(dataset.name):
        allowed = ", ".join(found.datasets or ["no dataset"])
        raise UserError(
            f"The experiment {found.name} is only for {allowed}. Add {dataset.name!r} to its `datasets`."
        )
    return Targets(found)


def goal(dataset: DatasetHome, targets: Targets) -> list[Node]:
    """The last nodes of an experiment on a dataset: only the serving experiment publishes."""
    return targets.nodes(serving=targets.experiment.name == current.serving_experiment(dataset))
