"""Erasing users. The intent is recorded first, and stays until nothing in the home folder holds them."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from poi_assets.data.privacy import PrivacySettings
from poi_assets.errors import DataChanged, UserError
from poi_assets.pipeline.planning.plan import Plan, goal, targets_of
from poi_assets.pipeline.running.build import Watcher
from poi_assets.store import artifacts, fits, warehouse
from poi_assets.store.files import remove
from poi_assets.store.home import DatasetHome


def request(dataset: DatasetHome, ids: Collection[str]) -> set[str]:
    """Stop serving these users, and record that they must be erased. Gives the ids that are no user."""
    from poi_assets.data import ingest

    with dataset.lock("warehouse"):
        users = ingest.known_users(dataset, ids) | set(filter(warehouse.forgotten(dataset), ids))
        if users:
            fits.erasure_marker(dataset).touch()
            warehouse.mark_forgotten(dataset, users)
    return set(ids) - users


def _in_warehouse(dataset: DatasetHome) -> bool:
    if not warehouse.forgotten(dataset).anything:
        return False
    from poi_assets.data import ingest

    return ingest.holds_forgotten(dataset)


def pending(dataset: DatasetHome) -> bool:
    """Whether the home may hold a forgotten user. A warehouse from a backup can, without any marker."""
    return _in_warehouse(dataset) or fits.erasure_marker(dataset).exists()


def keep_pending(dataset: DatasetHome) -> None:
    """Before an import, which drops forgotten users from the warehouse but not from the models."""
    with suppress(UserError):  # the import reports a damaged file, or replaces it
        if dataset.exists() and _in_warehouse(dataset):
            fits.erasure_marker(dataset).touch()


def privacy_settings(dataset: DatasetHome) -> PrivacySettings | None:
    """The serving experiment's rules for what is a home, if its file can be read."""
    try:
        settings = targets_of(dataset).experiment.trials[0].settings
    except UserError:
        return None
    return next((one for one in settings if isinstance(one, PrivacySettings)), None)


def _rebuild(plan: Plan, watcher: Watcher) -> None:
    """Refit and publish the serving experiment. It needs neither Dagster nor MLflow to be working."""
    from poi_assets.pipeline.running.record import build_unrecorded

    targets = targets_of(plan.dataset)
    last = [targets.published, targets.recommendations]
    nodes = [node for node in plan.stale(goal(plan.dataset, targets)) if node not in last] + last
    watcher.planned(plan, nodes)
    for node in nodes:
        with watcher.step(node):
            about = build_unrecorded(plan, node)
        if node is targets.published and not about.get("skipped"):
            fits.choose(plan.dataset, artifacts.load(plan.folder(node)).publication, ending_rollback=True)


def _attempt(dataset: DatasetHome, watcher: Watcher) -> list[Path]:
    from poi_assets.data import ingest
    from poi_assets.pipeline.upkeep.housekeeping import purge

    with dataset.lock("warehouse"):
        fits.erasure_marker(dataset).touch()
        erased = warehouse.forgotten(dataset).stamp
    inputs = ingest.erase_forgotten(dataset, privacy_settings(dataset))
    with dataset.lock("use"):
        if not fits.erasure_marker(dataset).exists():  # another process has finished it meanwhile
            return inputs
        remove(dataset.root / "external")
        plan, failure = Plan(dataset), None
        try:
            if fits.published(dataset):
                _rebuild(plan, watcher)
        except DataChanged, OSError:  # these pass, so the old model serves the others until the next try
            raise
        except Exception as error:  # nothing served is better than an erased user's data kept
            failure = error
        purge(plan)
        fits.mlflow_erasure_marker(dataset).touch()
        with dataset.lock("warehouse"):
            if warehouse.forgotten(dataset).stamp != erased:
                raise DataChanged
            if _in_warehouse(dataset):
                raise RuntimeError(f"{dataset.warehouse} still holds a forgotten user")
            fits.erasure_marker(dataset).unlink()
    if failure:
        raise failure
    return inputs


def finish(dataset: DatasetHome, watcher: Watcher) -> list[Path]:
    """Erase every forgotten user from the home folder, if any is left. Gives the imported files."""
    while pending(dataset):
        with suppress(DataChanged):
            return _attempt(dataset, watcher)
    return []
