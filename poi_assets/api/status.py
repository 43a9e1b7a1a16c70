"""A dataset's state, in words."""

from collections.abc import Iterator

from poi_assets.api.outcomes import Status
from poi_assets.console.output import printable
from poi_assets.errors import MlflowUnavailable, UserError
from poi_assets.store.home import DatasetHome, Home


def _served(dataset: DatasetHome) -> Iterator[str]:
    from poi_assets.data.health import data_age
    from poi_assets.pipeline.publishing import caveats
    from poi_assets.pipeline.publishing.decision import facts_in_words
    from poi_assets.store import artifacts, current, fits, warehouse

    facts, live = warehouse.facts(dataset), fits.published(dataset)
    yield f"{dataset.name}: {facts_in_words(facts)}"
    yield (
        f"Serving: {live.champion}, version {live.version}, from {live.experiment}"
        if live
        else "Serving: nothing yet"
    )
    if live and (stand_in := live.answering(dataset)) != live.champion:
        yield f"  {live.champion} can no longer be scored, so {stand_in} answers until the next run"
    if rolled_back := fits.rolled_back(dataset):
        yield f"  rolled back, until the next new fit or `poi rollback {dataset.name} --clear`"
    warnings = {"data_is_recent": data_age(facts)}
    for pointer in current.pointers(dataset):
        folder = dataset.artifacts / pointer.artifact
        if pointer.asset == pointer.key and not pointer.skipped and artifacts.intact(folder):
            warnings = artifacts.manifest(folder)["about"]["alerts"] | warnings
            decision = pointer.asset == "published_model" and not rolled_back and artifacts.load(folder)
            if decision and decision.accepted:
                yield f"  {decision.reason}"
            if pointer.asset == "recommendations":
                yield f"Every user's list: {folder / 'lists.parquet'}"
    yield from (f"Warning: {text}" for text in (*warnings.values(), *caveats.of_lists(dataset)) if text)


def _experiments(dataset: DatasetHome) -> Iterator[str]:
    from poi_assets.pipeline.planning.plan import Plan
    from poi_assets.pipeline.planning.requested import Requested
    from poi_assets.store import current

    plan, serving = Plan(dataset), current.serving_experiment(dataset)
    for name, nodes in Requested(dataset.home).on(dataset).items():
        stale, total = len(plan.stale(nodes)), len(nodes)
        state = f"{stale} of {total} partitions are stale" if stale else f"all {total} partitions are fresh"
        yield f"Experiment {name}{' (serving)' * (name == serving)}: {state}"
        pointers = (current.pointer(dataset, *node.name) for node in nodes)
        yield from dict.fromkeys(
            f"  skipped {it.asset}: {it.skipped}" for it in pointers if it and it.skipped
        )


def _mlflow(dataset: DatasetHome) -> Iterator[str]:
    from poi_assets.store import fits
    from poi_assets.store.files import writable

    remedy = f"`poi run {dataset.name}` sees to it."
    if fits.mlflow_erasure_marker(dataset).exists():
        yield f"Warning: MLflow still holds files from before an erasure. {remedy}"
    if fits.unannounced(dataset).exists():
        yield f"Warning: MLflow has yet to be told which version is served. {remedy}"
    elif (live := fits.published(dataset)) and writable(dataset.root):  # its client needs to write
        from poi_assets.pipeline.mlflow import registry

        try:
            name = registry.model_name(dataset)
            yield f"Registered model: models:/{name}@{registry.ALIAS}"
            if problem := registry.alias_problem(dataset, name, live):
                yield f"Warning: {problem}"
        except MlflowUnavailable as problem:
            yield f"Warning: {problem}"


def _state(dataset: DatasetHome) -> Iterator[str]:
    from poi_assets.pipeline.upkeep import erasure, integrity
    from poi_assets.store import current

    integrity.check_warehouse(dataset)
    if damaged := list(integrity.damaged_records(dataset.home)):
        raise UserError("\n".join(map(str, damaged)))
    yield from _served(dataset)
    if erasure.pending(dataset):
        yield f"An erasure is not finished. `poi run {dataset.name}` finishes it."
    else:
        yield from _experiments(dataset)
    yield from _mlflow(dataset)
    if failure := current.failure(dataset):
        yield f"Failed at {failure.when:%Y-%m-%d %H:%M} UTC: {failure.message}"


def status(home: Home, name: str) -> Status:
    """Also of a dataset whose first files the inbox has refused."""
    from poi_assets.pipeline.upkeep import inbox, problems

    refused = inbox.refused(home.slot(name))
    lines = [] if refused and name not in home.names() else list(_state(home.dataset(name)))
    lines += [f"Refused from the inbox, {file}: {why}" for file, why in refused.items()]
    lines += [*problems.broken_experiments(home), *problems.misplaced_files(home)]
    return Status(printable("\n".join(lines)))
