"""The stored evaluations of models that were built elsewhere."""

from pathlib import Path

from poi_assets.errors import NotFound
from poi_assets.evaluation.study import External
from poi_assets.store import artifacts
from poi_assets.store.files import remove
from poi_assets.store.home import DatasetHome


def _folders(dataset: DatasetHome, model: str = "*") -> list[Path]:
    return sorted(path for path in dataset.root.glob(f"external/{model}.*") if not path.name.startswith("."))


def externals(dataset: DatasetHome) -> list[External]:
    return [artifacts.load(folder) for folder in _folders(dataset) if artifacts.intact(folder)]


def versions(dataset: DatasetHome) -> list[str]:
    """Changes whenever an external model is added, scored again or removed."""
    manifests = (artifacts.manifest(folder) for folder in _folders(dataset) if artifacts.intact(folder))
    return [f"{m['value']} {[checksum for *_, checksum in m['files'].values()]}" for m in manifests]


def store(dataset: DatasetHome, external: External) -> None:
    artifacts.save(dataset.root / "external" / f"{external.model}.{external.digest}", external)


def discard(dataset: DatasetHome, model: str) -> None:
    if not (folders := _folders(dataset, model)):
        raise NotFound(f"{dataset.name} has no external model named {model!r}.")
    for folder in folders:
        remove(folder)
