"""The partitions that someone has asked for. Only these show in Dagster, MLflow's tags and `poi status`."""

from contextlib import suppress

from poi_assets.errors import UserError
from poi_assets.pipeline.experiments import experiment
from poi_assets.pipeline.planning.graph import Node, in_order
from poi_assets.pipeline.planning.targets import Targets
from poi_assets.store import current
from poi_assets.store.home import DatasetHome, Home


def experiment_names(dataset: DatasetHome) -> list[str]:
    """The serving experiment, the user's own files, and each built-in study that was run on the dataset."""
    return [
        name
        for name, file in experiment.files(dataset.home).items()
        if name == serving_name(dataset)
        or file.parent != experiment.BUILT_IN
        or current.path(dataset, "evaluation_report", name).exists()
    ]


def serving_name(dataset: DatasetHome) -> str | None:
    with suppress(UserError):  # one dataset's damaged file must not take the others down
        return current.serving_experiment(dataset)
    return None


class Requested:
    """A home's experiments, each read once however many datasets it runs on."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._targets: dict[str, Targets | None] = {}

    def _load(self, name: str) -> Targets | None:
        if name not in self._targets:
            self._targets[name] = None
            with suppress(UserError, OSError):  # it is reported as a broken experiment
                self._targets[name] = Targets(experiment.load(self._home, name))
        return self._targets[name]

    def on(self, dataset: DatasetHome, also: str | None = None) -> dict[str, list[Node]]:
        """Each experiment's nodes, in order. `also` is one that is being run for the first time."""
        names, serving = [*experiment_names(dataset), *filter(None, [also])], serving_name(dataset)
        return {
            name: in_order(targets.nodes(serving=name == serving))
            for name in names
            if (targets := self._load(name)) and targets.experiment.runs_on(dataset.name)
        }
