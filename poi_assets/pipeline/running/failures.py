"""Plug-ins that failed. Each leaves a marker, as a skipped step does, so that the other models go on."""

from collections.abc import Iterable

from poi_assets.pipeline.planning.graph import Node, in_order
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.store import artifacts
from poi_assets.store.files import read_json, remove
from poi_assets.store.home import DatasetHome


def _reason(plan: Plan, node: Node) -> str | None:
    if ":" not in node.kind:
        return None
    about = (read_json(plan.folder(node) / artifacts.MANIFEST) or {}).get("about", {})
    return about["skipped"] if about.get("failed") else None


def reasons(plan: Plan, targets: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(filter(None, (_reason(plan, node) for node in in_order(targets)))))


def affected(plan: Plan, targets: Iterable[Node]) -> list[Node]:
    """The nodes that failed, and all that were made from them."""
    found: dict[tuple[str, str], Node] = {}
    for node in in_order(targets):
        if _reason(plan, node) or any(needed.name in found for needed in node.upstream):
            found[node.name] = node
    return list(found.values())


def retry(dataset: DatasetHome, targets: list[Node]) -> None:
    """Make them stale, as the cause may lie outside the code: a missing file, or a lack of memory."""
    if affected(Plan(dataset), targets):
        with dataset.lock("use", shared=True), dataset.lock("run"):
            plan = Plan(dataset)
            for node in reversed(affected(plan, targets)):  # the markers last, in case this is cut short
                remove(plan.folder(node))
