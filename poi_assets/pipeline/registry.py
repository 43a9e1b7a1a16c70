"""The MLflow Model Registry, and keeping the serving pointer in step with its `champion` alias."""

import logging
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict, replace

from mlflow import MlflowException, pyfunc

from poi_assets.pipeline.guard import Decision
from poi_assets.pipeline.tracking import client
from poi_assets.store import fits
from poi_assets.store.files import PARTIAL, write_json
from poi_assets.store.fits import Publication
from poi_assets.store.home import DatasetHome, Home
from poi_assets.store.sql import PACKAGE

ALIAS = "champion"
POLL_SECONDS = 2


def _register(dataset: DatasetHome, draft: Publication, run_id: str) -> Publication:
    mlflow = client(dataset.home)
    if not mlflow.search_registered_models(f"name = '{dataset.name}'"):
        mlflow.create_registered_model(dataset.name)
    source = f"{mlflow.get_run(run_id).info.artifact_uri}/model"
    tags = {"model": draft.champion, "experiment": draft.experiment}
    publication = replace(
        draft, version=str(mlflow.create_model_version(dataset.name, source, run_id, tags).version)
    )
    config = {"dataset": dataset.name, "home": str(dataset.home.root), "publication": asdict(publication)}
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=dataset.root) as folder:
        code = str(PACKAGE / "serving" / "pyfunc.py")
        pyfunc.save_model(
            folder, python_model=code, model_config=config, pip_requirements=[], signature=False
        )
        mlflow.log_artifacts(run_id, folder, "model")
    write_json(fits.version_file(dataset, publication.version), asdict(publication))
    return publication


def promote(dataset: DatasetHome, decision: Decision, run_id: str) -> None:
    """Make the decided model the champion, as a new version unless one already holds these very fits."""
    draft = Publication("", decision.champion, decision.models, decision.experiment)
    with dataset.lock("publish"):
        same = (known for known in fits.versions(dataset) if replace(known, version="") == draft)
        publication = next(same, None)
        if publication is None or publication.version not in registered(dataset):
            publication = _register(dataset, draft, run_id)
        client(dataset.home).set_registered_model_alias(dataset.name, ALIAS, publication.version)
        fits.publish(dataset, publication)


def registered(dataset: DatasetHome) -> dict[str, str | None]:
    """The registry's versions, each with the run that holds its files."""
    found = client(dataset.home).search_model_versions(f"name = '{dataset.name}'")
    return {str(version.version): version.run_id for version in found}


def follow_alias(dataset: DatasetHome) -> None:
    """Serve the version that the alias names, if someone has moved it."""
    if not fits.versions(dataset):
        return
    mlflow = client(dataset.home)
    with dataset.lock("publish"), suppress(MlflowException):  # without the alias, what is live stays
        wanted = str(mlflow.get_model_version_by_alias(dataset.name, ALIAS).version)
        target = next((known for known in fits.versions(dataset) if known.version == wanted), None)
        if target and target != fits.published(dataset):
            fits.publish(dataset, target)


def follow_aliases(home: Home) -> None:
    """Follow every dataset's alias, for as long as the process lives."""
    while True:
        for name in home.names():
            try:
                follow_alias(home.slot(name))
            except Exception as error:  # MLflow being down must not stop a server
                logging.getLogger(__name__).warning("Cannot follow the alias of %s: %s", name, error)
        time.sleep(POLL_SECONDS)


def retire(dataset: DatasetHome, keep: set[str]) -> None:
    """Delete every version but these."""
    with dataset.lock("publish"):
        for known in fits.versions(dataset):
            if known.version not in keep:
                fits.version_file(dataset, known.version).unlink()
        if (live := fits.published(dataset)) and live.version not in keep:
            fits.publication_file(dataset).unlink()
        for version in registered(dataset).keys() - keep:
            client(dataset.home).delete_model_version(dataset.name, version)
