"""Finding a fitted model by name, through small pointer files rather than MLflow."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from poi_assets.errors import NotFound, Unsupported, UserError
from poi_assets.store import artifacts, current
from poi_assets.store.artifacts import Recipe
from poi_assets.store.files import read_json, write_json
from poi_assets.store.home import DatasetHome

FORMAT = 1


@dataclass(frozen=True)
class Publication:
    """One version of a dataset's published model."""

    version: str
    """Its number in the MLflow Model Registry."""
    champion: str
    """The model that answers by default."""
    models: dict[str, Recipe]
    """The `full` fit of each model of the experiment."""
    experiment: str = current.DEFAULT_EXPERIMENT
    format: int = FORMAT

    @property
    def ingredients(self) -> set[str]:
        return set().union(*map(artifacts.ingredients, self.models.values()))


@dataclass(frozen=True)
class Fit:
    dataset: DatasetHome
    model: str
    version: str
    recipe: Recipe

    def load(self, loaded: dict[Any, Any] | None = None) -> Any:
        """The model, memory-mapped. Fits loaded with the same dictionary share their common parts."""
        name = self.dataset.name
        if not all(
            artifacts.intact(self.dataset.artifacts / part) for part in artifacts.ingredients(self.recipe)
        ):
            raise UserError(f"Files of the {self.model} model are missing or damaged. Run `poi run {name}`.")
        try:
            return artifacts.cook(self.dataset.artifacts, self.recipe, loaded)
        except Unsupported as reason:
            raise NotFound(f"{name} cannot support {self.model}: {reason}") from None


def publication_file(dataset: DatasetHome) -> Path:
    return dataset.root / "published.json"


def published(dataset: DatasetHome) -> Publication | None:
    found = read_json(publication_file(dataset))
    if found and found["format"] > FORMAT:
        raise UserError(f"{dataset.name} was published by a newer poi-assets. Upgrade to serve it.")
    return found and Publication(**found)


def publish(dataset: DatasetHome, publication: Publication) -> None:
    write_json(publication_file(dataset), asdict(publication))


def version_file(dataset: DatasetHome, version: str) -> Path:
    return dataset.root / "versions" / f"{version}.json"


def versions(dataset: DatasetHome) -> list[Publication]:
    """The versions that can be rolled back to, oldest first."""
    found = (read_json(file) for file in dataset.root.glob("versions/[0-9]*.json"))
    return sorted((Publication(**one) for one in found if one), key=lambda one: int(one.version))


def erasure_marker(dataset: DatasetHome) -> Path:
    """Exists from the start of `poi forget` until nothing that held the user is left."""
    return dataset.root / "erasing"


def fits(dataset: DatasetHome, split: str = "full") -> dict[str, Fit]:
    """Every model with a fit for the split: published ones, then the serving experiment's, then others."""
    found: dict[str, Fit] = {}
    if split == "full" and (live := published(dataset)):
        found = {name: Fit(dataset, name, live.version, recipe) for name, recipe in live.models.items()}
    serving = current.serving_experiment(dataset)
    for report in sorted(current.pointers(dataset, "evaluation_report"), key=lambda it: it.key != serving):
        for name, recipe in report.fits.get(split, {}).items():
            if name not in found and all(
                (dataset.artifacts / part).exists() for part in artifacts.ingredients(recipe)
            ):
                found[name] = Fit(dataset, name, f"{report.key}-{Path(report.artifact).name[:8]}", recipe)
    return found


def find_fit(dataset: DatasetHome, model: str | None = None, split: str = "full") -> Fit:
    """The named model, or else the published one, as served (`full`) or as tested on a split."""
    if model is None:
        live = published(dataset)
        if live is None:
            raise NotFound(f"{dataset.name} has no published model yet. Run `poi run {dataset.name}`.")
        model = live.champion
    found = fits(dataset, split)
    if not found:
        raise NotFound(
            f"{dataset.name} has no model fitted for the split {split!r}. Run `poi run {dataset.name}` "
            "with an experiment that has it."
        )
    if model not in found:
        raise NotFound(
            f"{dataset.name} has no {model!r} model fitted for {split}. It has: {', '.join(found)}."
        )
    return found[model]
