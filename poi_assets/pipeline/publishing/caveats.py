"""What a reader must be told when stored results are not those of the model being served, or of today."""

from poi_assets.errors import UserError
from poi_assets.pipeline.planning.plan import Plan, targets_of
from poi_assets.store import current, fits
from poi_assets.store.home import DatasetHome


def _not_served(dataset: DatasetHome, pointer: current.Pointer) -> str | None:
    """The live version, if the pointer's output is of another fit."""
    live = fits.published(dataset)
    if live is None:
        return None
    if "full" in pointer.fits:
        same = pointer.fits["full"].get(live.champion) == live.models[live.champion]
    else:
        same = not fits.rolled_back(dataset)
    why = ", after a rollback" if fits.rolled_back(dataset) else ""
    return None if same else f"version {live.version}, which is being served{why}"


def _outdated(dataset: DatasetHome, report: current.Pointer) -> str | None:
    plan, remedy = Plan(dataset), f"Run `poi run {dataset.name} --experiment {report.key}`."
    if report.data != plan.facts.fingerprint:
        return f"The data has changed since these results. {remedy}"
    try:
        same = plan.artifact(targets_of(dataset, report.key).report) == report.artifact
    except UserError as problem:
        return f"The experiment has changed since these results: {problem}"
    return None if same else f"The experiment file or the code has changed since these results. {remedy}"


def of_results(dataset: DatasetHome, experiment: str | None = None) -> list[str]:
    """For an experiment's leaderboard, report and tested lists; by default the serving one's."""
    serving = current.serving_experiment(dataset)
    report = current.pointer(dataset, "evaluation_report", experiment or serving)
    if report is None:
        return []
    live = report.key == serving and _not_served(dataset, report)
    found = [live and f"These results are not those of {live}.", _outdated(dataset, report)]
    return [caveat for caveat in found if caveat]


def of_lists(dataset: DatasetHome) -> list[str]:
    """For the `recommendations` table."""
    lists = current.pointer(dataset, "recommendations", "recommendations")
    if live := lists and _not_served(dataset, lists):
        return [f"The recommendations table is not that of {live}. `poi export` writes that version's lists."]
    return []
