"""Which output each partition of a dataset currently has: one small pointer file per partition."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from poi_assets.errors import NotFound, redacted
from poi_assets.store.files import read_derived, read_required, write_json
from poi_assets.store.home import NAME, DatasetHome

DEFAULT_EXPERIMENT = "default"


@dataclass(frozen=True)
class Pointer:
    """Written last, once Dagster and MLflow have recorded the output."""

    asset: str
    key: str
    """The setting, or the experiment; the asset's name where only the dataset partitions it."""
    artifact: str
    """The output's folder, relative to the dataset's artifacts."""
    mlflow_run: str
    """Empty, like `dagster_run`, while an output that could not wait for them is unrecorded."""
    dagster_run: str
    data: str
    """The fingerprint of the warehouse that it was made from."""
    split: str | None = None
    part: str | None = None
    skipped: str | None = None
    fits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """On a report: for each split and `full`, the recipe of each model's best setting. On the
    recommendations: that of the model which made them."""


def path(dataset: DatasetHome, asset: str, key: str) -> Path:
    return dataset.root / "current" / asset / f"{key}.json"


def point(dataset: DatasetHome, pointer: Pointer) -> None:
    write_json(path(dataset, pointer.asset, pointer.key), asdict(pointer))


def pointer(dataset: DatasetHome, asset: str, key: str) -> Pointer | None:
    return read_derived(path(dataset, asset, key), Pointer)


def pointers(dataset: DatasetHome, asset: str = "*") -> list[Pointer]:
    files = sorted(dataset.root.glob(f"current/{asset}/[!.]*.json"))
    return [found for file in files if (found := read_derived(file, Pointer))]


@dataclass(frozen=True)
class Failure:
    when: datetime
    message: str


def failure_file(dataset: DatasetHome) -> Path:
    """Holds why the last run failed, until one succeeds."""
    return dataset.root / "failure.json"


def failure(dataset: DatasetHome) -> Failure | None:
    return read_derived(failure_file(dataset), Failure)


def note_failure(dataset: DatasetHome, message: str) -> None:
    write_json(failure_file(dataset), {"when": datetime.now(UTC).isoformat(), "message": redacted(message)})


def serving_experiment(dataset: DatasetHome) -> str:
    """The experiment that schedules refresh and whose best model is published."""
    remedy = f"Name the serving experiment again with `poi run {dataset.name} --experiment E --publish`."
    return read_required(dataset.root / "serving.json", str, remedy) or DEFAULT_EXPERIMENT


def serve_experiment(dataset: DatasetHome, experiment: str) -> None:
    write_json(dataset.root / "serving.json", experiment)


def report(dataset: DatasetHome, experiment: str | None = None) -> Pointer:
    """The latest report of an experiment, by default the serving one."""
    experiment = experiment or serving_experiment(dataset)
    found = NAME.fullmatch(experiment) and pointer(dataset, "evaluation_report", experiment)
    if not found:
        done = ", ".join(other.key for other in pointers(dataset, "evaluation_report"))
        raise NotFound(
            f"{dataset.name} has no results for the experiment {experiment!r}"
            + (f", only for {done}" if done else "")
            + f". Get them with `poi run {dataset.name} --experiment {experiment}`."
        )
    return found
