"""Finding a fitted model by name, through small pointer files rather than MLflow."""

import hashlib
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from poi_assets.errors import Damaged, NotFound, Unsupported, UserError
from poi_assets.store import artifacts, current
from poi_assets.store.artifacts import Recipe
from poi_assets.store.files import read_derived, read_json, write_json
from poi_assets.store.home import DatasetHome
from poi_assets.store.user_class import full_name

FORMAT = 2


@dataclass(frozen=True)
class Publication:
    """One version of a dataset's published model."""

    version: str
    """Its number in the MLflow Model Registry."""
    champion: str
    """The model that answers by default."""
    models: dict[str, Recipe]
    """The `full` fit of each model of the experiment, best first."""
    experiment: str = current.DEFAULT_EXPERIMENT
    format: int = FORMAT
    details: dict[str, str] = field(default_factory=dict, compare=False)
    """Why it was published, its settings, its data and its scores: the registered version's tags."""

    @property
    def artifact_names(self) -> set[str]:
        return set().union(*map(artifacts.artifact_names, self.models.values()))

    def answering(self, dataset: DatasetHome) -> str:
        """The champion or, if the installed code can no longer score it, the best model that it can."""
        loadable = (
            name
            for name in (self.champion, *self.models)
            if artifacts.can_load(dataset.artifacts, self.models[name])
        )
        return next(loadable, self.champion)

    def default_model(self, dataset: DatasetHome) -> str:
        """`answering`, for whoever is about to ask it: a stand-in comes with a warning."""
        if (model := self.answering(dataset)) != self.champion:
            logging.getLogger(__name__).warning(
                "%s can no longer be scored, as its code has changed or is missing. "
                "So %s answers for version %s of %s, until `poi run %s`.",
                *(self.champion, model, self.version, dataset.name, dataset.name),
            )
        return model

    @property
    def digest(self) -> str:
        """The same for the same fits, whatever number a registry has given them."""
        content = json.dumps([self.champion, self.models, self.experiment], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:20]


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
            artifacts.intact(self.dataset.artifacts / part) for part in artifacts.artifact_names(self.recipe)
        ):
            raise UserError(f"Files of the {self.model} model are missing or damaged. Run `poi run {name}`.")
        if not artifacts.can_load(self.dataset.artifacts, self.recipe):
            raise UserError(f"The {self.model} model was fitted by other code. `poi run {name}` refits it.")
        try:
            return artifacts.load_recipe(self.dataset.artifacts, self.recipe, loaded)
        except Unsupported as reason:
            raise NotFound(f"{name} cannot support {self.model}: {reason}") from None


def publication_file(dataset: DatasetHome) -> Path:
    return dataset.root / "published.json"


def _read(file: Path) -> Publication | None:
    found = read_derived(file, Publication)
    with suppress(KeyError, TypeError, AttributeError):  # from a recipe that is none
        if found and found.version.isdecimal() and found.champion in found.models and found.artifact_names:
            return found
    return None


def published(dataset: DatasetHome) -> Publication | None:
    file = publication_file(dataset)
    if not file.exists():
        return None
    match read_json(file):
        case {"format": int(number)} if number > FORMAT:
            raise UserError(f"{dataset.name} was published by a newer poi-assets. Upgrade to serve it.")
    if (found := _read(file)) is None and file.exists():
        raise Damaged(file, f"`poi run {dataset.name}` restores it.")
    return found


def publish(dataset: DatasetHome, publication: Publication) -> None:
    write_json(publication_file(dataset), asdict(publication))


def version_file(dataset: DatasetHome, version: str) -> Path:
    return dataset.root / "versions" / f"{version}.json"


def versions(dataset: DatasetHome) -> list[Publication]:
    """The versions that can be rolled back to, oldest first."""
    found = filter(None, map(_read, dataset.root.glob("versions/[0-9]*.json")))
    return sorted(found, key=lambda one: int(one.version))


def servable(dataset: DatasetHome, publication: Publication) -> bool:
    parts = artifacts.artifact_names(publication.models[publication.champion])
    return all(artifacts.intact(dataset.artifacts / part) for part in parts)


def unannounced(dataset: DatasetHome) -> Path:
    """Exists while the `champion` alias has yet to follow the home, which must then not follow the alias."""
    return dataset.root / "unannounced"


def serve(dataset: DatasetHome, publication: Publication) -> None:
    """Publish ahead of the registry. The caller holds the publish lock."""
    unannounced(dataset).touch()
    publish(dataset, publication)


def _choice_file(dataset: DatasetHome) -> Path:
    return dataset.root / "chosen.json"


def chosen(dataset: DatasetHome) -> Publication | None:
    """The version that a run last chose to serve. Without a note of that, the newest."""
    digest = read_derived(_choice_file(dataset), str)
    return next((one for one in reversed(versions(dataset)) if digest in (None, one.digest)), None)


def rolled_back(dataset: DatasetHome) -> bool:
    live, last = published(dataset), chosen(dataset)
    return bool(live and last and live.digest != last.digest)


def choose(dataset: DatasetHome, draft: Publication, ending_rollback: bool = False) -> None:
    """Serve a run's choice, as a new version unless one holds these fits. A repeat leaves a rollback be."""
    with dataset.lock("publish"):
        last, known = chosen(dataset), versions(dataset)
        if last and last.digest == draft.digest and published(dataset) and not ending_rollback:
            return
        # Or else a kill would leave the new version as the newest, and so as chosen, but not served.
        write_json(_choice_file(dataset), last.digest if last else "")
        new = replace(draft, version=str(int(known[-1].version) + 1 if known else 1))
        publication = next((one for one in known if one.digest == draft.digest), new)
        write_json(version_file(dataset, publication.version), asdict(publication))
        serve(dataset, publication)
        write_json(_choice_file(dataset), draft.digest)


def renumber(dataset: DatasetHome, live: Publication, number: str) -> None:
    """Give the live version the registry's number for it. The caller holds the publish lock."""
    if number != live.version:
        renumbered = replace(live, version=number)
        write_json(version_file(dataset, number), asdict(renumbered))
        publish(dataset, renumbered)
        version_file(dataset, live.version).unlink(missing_ok=True)
        for other in versions(dataset):  # of another registry, and they would pass for newer
            if int(number) < int(other.version) < int(live.version):
                version_file(dataset, other.version).unlink()


def restore(dataset: DatasetHome) -> bool:
    """Replace a lost or damaged `published.json` by the chosen version, and say whether it was."""
    with suppress(Damaged):
        if published(dataset) or not versions(dataset):
            return False
    with dataset.lock("publish"):
        with suppress(Damaged):
            if published(dataset):  # by a run, just now
                return False
        if last := chosen(dataset):
            publish(dataset, last)
        else:
            current.path(dataset, "published_model", "published_model").unlink(missing_ok=True)
            publication_file(dataset).unlink(missing_ok=True)
    return True


def retire(dataset: DatasetHome, keep: Callable[[Publication], bool]) -> None:
    """Delete the other versions, the live one included."""
    with dataset.lock("publish"):
        kept = {version_file(dataset, one.version) for one in versions(dataset) if keep(one)}
        for file in set(dataset.root.glob("versions/*")) - kept:
            file.unlink()
        if (live := published(dataset)) and not keep(live):
            publication_file(dataset).unlink()


def erasure_marker(dataset: DatasetHome) -> Path:
    """Exists from the start of `poi forget` until nothing in the home holds the users."""
    return dataset.root / "erasing"


def mlflow_erasure_marker(dataset: DatasetHome) -> Path:
    """Exists from then until MLflow has dropped the older files too."""
    return dataset.root / "erasing-mlflow"


def owes_mlflow(dataset: DatasetHome) -> bool:
    return mlflow_erasure_marker(dataset).exists() or unannounced(dataset).exists()


def fits(dataset: DatasetHome, split: str = "full") -> dict[str, Fit]:
    """Every model with a fit for the split: published ones, then their experiment's, then others."""
    found: dict[str, Fit] = {}
    live = published(dataset)
    if split == "full" and live:
        found = {name: Fit(dataset, name, live.version, recipe) for name, recipe in live.models.items()}
    serving = live.experiment if live else current.serving_experiment(dataset)
    for report in sorted(current.pointers(dataset, "evaluation_report"), key=lambda it: it.key != serving):
        for name, recipe in report.fits.get(split, {}).items():
            if name not in found and all(
                (dataset.artifacts / part).exists() for part in artifacts.artifact_names(recipe)
            ):
                found[name] = Fit(dataset, name, f"{report.key}-{Path(report.artifact).name[:8]}", recipe)
    return found


def find_fit(dataset: DatasetHome, model: str | None = None, split: str = "full") -> Fit:
    """The named model, or else the published one, as served (`full`) or as tested on a split."""
    if model is None:
        live = published(dataset)
        if live is None:
            raise NotFound(f"{dataset.name} has no published model yet. Run `poi run {dataset.name}`.")
        model = live.default_model(dataset)
    found = fits(dataset, split)
    model = full_name(model, found)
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
