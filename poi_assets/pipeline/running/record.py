"""One materialization: its output, its MLflow run, and at last its pointer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from poi_assets.pipeline.mlflow.tracking import Tracked, tracked
from poi_assets.pipeline.planning.graph import Node, flattened
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.planning.stage import RunId
from poi_assets.pipeline.planning.targets import best_fits
from poi_assets.pipeline.running.build import Builder, build, call
from poi_assets.pipeline.running.owner import DAGSTER_TAG
from poi_assets.report.render import for_sandbox
from poi_assets.store import artifacts, current
from poi_assets.store.fits import published
from poi_assets.store.home import DatasetHome


def _pointer(
    plan: Plan, node: Node, about: dict[str, Any], mlflow_run: str, dagster_run: str
) -> current.Pointer:
    skipped, portion, fits = about.get("skipped"), node.portion, {}
    if node.stage.asset == "evaluation_report" and not skipped:
        fits = best_fits(node.arguments["study"], plan, artifacts.load(plan.folder(node), "choices"))
    if node.stage.asset == "recommendations" and (live := published(plan.dataset)):
        fits = {"full": {live.champion: live.models[live.champion]}}
    return current.Pointer(
        *node.name,
        artifact=plan.artifact(node),
        mlflow_run=mlflow_run,
        dagster_run=dagster_run,
        data=plan.facts.fingerprint,
        split=portion.tag().partition(".")[0] if portion else None,
        part=portion.part if portion else None,
        skipped=skipped,
        fits=fits,
    )


def _attach_documents(run: Tracked, folder: Path) -> None:
    for name in artifacts.manifest(folder)["files"]:
        if name.endswith(".html"):
            run.attach(name, for_sandbox((folder / name).read_bytes().decode()))
        elif not name.endswith((".npy", ".parquet")):
            run.attach(f"tables/{name}", (folder / name).read_bytes().decode())


def _run_name(node: Node) -> str:
    """Such as `als f16 train evaluation`. MLflow's lists and charts show only a name's beginning."""
    if not node.settings:
        return str(node)
    part, *words, _ = node.key.split("_")
    return " ".join([*words, part.removeprefix("standard."), node.stage.asset])


@contextmanager
def recorded(plan: Plan, node: Node, build: Builder, tags: dict[str, str]) -> Iterator[current.Pointer]:
    """Build a node within an MLflow run. It counts as fresh only once the block has ended well."""
    dataset, stage, folder = plan.dataset, node.stage, plan.folder(node)
    params = {"asset": stage.asset, "partition": node.key} | flattened(node.settings.values())
    params |= {"model": node.model} if node.model else {}
    tags = tags | {"asset": stage.asset, "fingerprint": plan.fingerprint(node)}
    with tracked(dataset, _run_name(node), params, tags) as run:
        about = build(plan, node)
        run.log(about.get("metrics", {}) | {"seconds": about["seconds"]}, about.get("curves"))
        _attach_documents(run, folder)
        if reason := about.get("skipped"):
            run.tag("skipped", reason)
        elif stage.commit:
            call(stage.commit, {stage.output: artifacts.load(folder), DatasetHome: dataset, RunId: run.id})
        yield (pointer := _pointer(plan, node, about, run.id, tags[DAGSTER_TAG]))
    current.point(dataset, pointer)


def build_unrecorded(plan: Plan, node: Node) -> dict[str, Any]:
    """Make a node's output current at once. It stays stale until a run has recorded it."""
    about = build(plan, node)
    current.point(plan.dataset, _pointer(plan, node, about, "", ""))
    return about
