"""The MLflow Model Registry, and keeping the serving pointer in step with its `champion` alias."""

import logging
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict, replace

from mlflow import MlflowException, pyfunc
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.mlflow.tracking import HOME_TAG, client
from poi_assets.store import fits
from poi_assets.store.files import PARTIAL, writable
from poi_assets.store.fits import Publication
from poi_assets.store.home import DatasetHome, Home
from poi_assets.store.sql import PACKAGE

ALIAS = "champion"
DIGEST_TAG = "poi.digest"
POLL_SECONDS = 2


def _model(home: Home, name: str) -> RegisteredModel | None:
    try:
        return client(home).get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def _versions(home: Home, name: str) -> list[ModelVersion]:
    return client(home).search_model_versions(f"name = '{name}'")


def _own_versions(dataset: DatasetHome, name: str) -> dict[str, ModelVersion]:
    def is_own(version: ModelVersion) -> bool:
        if HOME_TAG in version.tags:
            return tracking.is_own(dataset.home, version.tags)
        return "experiment" in version.tags and version.run_id in tracking.untagged_runs(dataset)

    return {str(version.version): version for version in _versions(dataset.home, name) if is_own(version)}


def _is_own(dataset: DatasetHome, model: RegisteredModel) -> bool:
    """Whether this home may move the model's alias. If untagged, it goes by whose version has the alias."""
    if HOME_TAG in model.tags:
        return tracking.is_own(dataset.home, model.tags)
    if ALIAS in model.aliases:
        return str(model.aliases[ALIAS]) in _own_versions(dataset, model.name)
    return bool(
        _own_versions(dataset, model.name) if model.latest_versions else tracking.untagged_runs(dataset)
    )


def model_name(dataset: DatasetHome) -> str:
    """The dataset's name, or its qualified name where someone else has taken that."""
    plain, qualified = tracking.names(dataset)
    if _model(dataset.home, qualified):
        return qualified
    found = _model(dataset.home, plain)
    return plain if found is None or _is_own(dataset, found) else qualified


def _claim(dataset: DatasetHome) -> str:
    """The name of the home's registered model, which now exists and is tagged as its own."""
    mlflow, name, tags = client(dataset.home), model_name(dataset), tracking.home_tags(dataset.home)
    if (found := _model(dataset.home, name)) is None:
        mlflow.create_registered_model(name, tags)
    elif HOME_TAG not in found.tags:
        mlflow.set_registered_model_tag(name, HOME_TAG, tags[HOME_TAG])
    return name


def _holds(version: ModelVersion, publication: Publication) -> bool:
    if DIGEST_TAG in version.tags:
        return version.tags[DIGEST_TAG] == publication.digest
    return str(version.version) == publication.version


def _description(publication: Publication) -> str:
    """The registry lists this beside each version, so it has what one would choose a rollback by."""
    details = publication.details
    score = details.get("validation.headline")
    sentences = [
        f"{publication.champion}, from the experiment {publication.experiment}",
        score and f"Validation score {score}",
        details.get("data"),
        "reason" in details and f"Why it was published: {details['reason']}",
        "settings" in details and f"Settings: {details['settings']}",
    ]
    return ". ".join(sentence for sentence in sentences if sentence) + "."


def _register(dataset: DatasetHome, name: str, draft: Publication, run_id: str) -> Publication:
    mlflow = client(dataset.home)
    source = f"{mlflow.get_run(run_id).info.artifact_uri}/model"
    tags = {"model": draft.champion, "experiment": draft.experiment} | tracking.home_tags(dataset.home)
    tags |= draft.details | {DIGEST_TAG: ""}
    version = mlflow.create_model_version(name, source, run_id, tags, description=_description(draft)).version
    publication = replace(draft, version=str(version))
    config = {"dataset": dataset.name, "home": str(dataset.home.root), "publication": asdict(publication)}
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=dataset.root) as folder:
        code = str(PACKAGE / "serving" / "pyfunc.py")
        pyfunc.save_model(
            folder, python_model=code, model_config=config, pip_requirements=[], signature=False
        )
        mlflow.log_artifacts(run_id, folder, "model")
    # Last, so that a version without its files is never taken to hold the publication.
    mlflow.set_model_version_tag(name, publication.version, DIGEST_TAG, publication.digest)
    return publication


def announce(dataset: DatasetHome, run_id: str | None = None) -> None:
    """Point the alias at what this home has begun to serve. A new version keeps its files in the run."""
    with dataset.lock("publish"), ExitStack() as stack:
        if fits.unannounced(dataset).exists() and (live := fits.published(dataset)):
            name = _claim(dataset)
            same = (number for number, one in _own_versions(dataset, name).items() if _holds(one, live))
            if (number := next(same, None)) is None:
                run_id = run_id or stack.enter_context(tracking.tracked(dataset, "register", {})).id
                number = _register(dataset, name, live, run_id).version
            client(dataset.home).set_registered_model_alias(name, ALIAS, number)
            fits.renumber(dataset, live, number)
        fits.unannounced(dataset).unlink(missing_ok=True)


def registered(dataset: DatasetHome) -> dict[str, str | None]:
    """The home's versions in the registry, each with the run that holds its files."""
    return {number: one.run_id for number, one in _own_versions(dataset, model_name(dataset)).items()}


def _aliased(dataset: DatasetHome, name: str) -> tuple[str | None, Publication | None]:
    """The version that the alias names, and what it holds if this home can serve it."""
    model = _model(dataset.home, name)
    if model is None or ALIAS not in model.aliases:
        return None, None
    number = str(model.aliases[ALIAS])
    version = _own_versions(dataset, name).get(number)
    return number, next((one for one in fits.versions(dataset) if version and _holds(version, one)), None)


def alias_problem(dataset: DatasetHome, name: str, live: Publication) -> str | None:
    """Why the alias of the registered model does not give what is being served."""
    number, target = _aliased(dataset, name)
    remedy = f"`poi rollback {dataset.name} --version {live.version}` points it at the one being served."
    if number is None:
        return f"the {ALIAS} alias is missing. {remedy}"
    if target is None or not fits.servable(dataset, target):
        return f"the {ALIAS} alias names version {number}, which this home cannot serve. {remedy}"
    if target != live:
        return f"the {ALIAS} alias names version {number}. It is served once `poi serve` or `poi ui` runs."
    return None


def follow_alias(dataset: DatasetHome) -> None:
    """Serve the version that the alias names, if someone has moved it. A read-only home cannot."""
    if not fits.versions(dataset) or not writable(dataset.root) or fits.unannounced(dataset).exists():
        return
    live = fits.published(dataset)
    _, target = _aliased(dataset, model_name(dataset))  # outside the lock, as a server may hang
    if target and target != live and fits.servable(dataset, target):
        with dataset.lock("publish"):
            undisturbed = fits.published(dataset) == live and not fits.unannounced(dataset).exists()
            if undisturbed and target in fits.versions(dataset):
                fits.publish(dataset, target)


def follow_aliases(home: Home) -> None:
    """Follow every dataset's alias, for as long as the process lives."""
    failing: set[str] = set()
    while True:
        for name in home.names():
            try:
                follow_alias(home.slot(name))
                failing.discard(name)
            except Exception as error:  # MLflow being down must not stop a server
                if name not in failing:
                    logging.getLogger(__name__).warning("Cannot follow the alias of %s: %s", name, error)
                failing.add(name)
        time.sleep(POLL_SECONDS)


def prune(dataset: DatasetHome, kept: list[Publication]) -> set[str | None]:
    """Delete the home's registered versions that hold none of these. Gives the runs of the others."""
    runs = set()
    if registered(dataset):  # an untagged model could not be told for the home's once they are gone
        _claim(dataset)
    for name in tracking.names(dataset):
        for number, version in _own_versions(dataset, name).items():
            if any(_holds(version, publication) for publication in kept):
                runs.add(version.run_id)
            else:
                client(dataset.home).delete_model_version(name, number)
    return runs


def delete(dataset: DatasetHome) -> None:
    """Delete the home's versions, and its registered model unless that has someone else's."""
    name = model_name(dataset)
    prune(dataset, [])
    if _model(dataset.home, name) and not _versions(dataset.home, name):
        client(dataset.home).delete_registered_model(name)
