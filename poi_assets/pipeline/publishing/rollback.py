"""Serving an earlier version of the published model."""

from contextlib import suppress

from poi_assets.errors import DataChanged, NotFound, UserError
from poi_assets.pipeline.planning.plan import Plan, targets_of
from poi_assets.pipeline.running.record import build_unrecorded
from poi_assets.store import artifacts, fits
from poi_assets.store.fits import Publication
from poi_assets.store.home import DatasetHome


def _target(dataset: DatasetHome, version: int | None, clear: bool) -> Publication:
    live, kept = fits.published(dataset), fits.versions(dataset)
    if not live or not kept:
        raise NotFound(f"{dataset.name} has no published model yet. Run `poi run {dataset.name}`.")
    if clear:
        return fits.chosen(dataset) or kept[-1]
    if version is None:
        wanted, found = (
            f"before {live.version}",
            [one for one in kept if int(one.version) < int(live.version)],
        )
    else:
        wanted, found = str(version), [one for one in kept if int(one.version) == version]
    if not found:
        numbers = ", ".join(one.version for one in kept)
        raise NotFound(f"{dataset.name} has no version {wanted}. It keeps: {numbers}.")
    return found[-1]


def roll_back(dataset: DatasetHome, version: int | None, clear: bool) -> None:
    """Serve a version, with its lists: by default the one before, or with `clear` the last run's choice."""
    with dataset.lock("use", shared=True):
        with dataset.lock("publish"):
            target = _target(dataset, version, clear)
            if not fits.servable(dataset, target):
                raise UserError(f"Files of version {target.version} are missing or damaged. Choose another.")
            if not artifacts.can_load(dataset.artifacts, target.models[target.champion]):
                raise UserError(
                    f"The {target.champion} model of version {target.version} was fitted by other code. "
                    "Put that code back first, or choose another version."
                )
            fits.serve(dataset, target)
        with suppress(UserError, DataChanged):  # whoever reads the lists is then told that they are older
            plan, lists = Plan(dataset), targets_of(dataset).recommendations
            if plan.why_stale(lists):
                build_unrecorded(plan, lists)
