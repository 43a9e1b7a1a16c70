"""What a materialization shows in the Dagster UI."""

import re
from typing import Any

import dagster as dg

from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.planning.graph import Node, flattened
from poi_assets.store import artifacts, fits
from poi_assets.store.current import Pointer
from poi_assets.store.home import DatasetHome


def _cell(value: Any) -> str:
    """Users' text as Markdown that shows just that text."""
    text = " ".join(str("" if value is None else value).split())[:200]
    # Inside code, not even a bare address becomes a link.
    return f"`{re.sub('[`|]', ' ', text)}`" if isinstance(value, str) and text else text


def _table(rows: list[dict[str, Any]]) -> dg.MetadataValue:
    header = list(rows[0])
    lines = [map(_cell, header), ["---"] * len(header), *(map(_cell, row.values()) for row in rows)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines))


def _served(dataset: DatasetHome, node: Node) -> dict[str, Any]:
    live = fits.published(dataset) if node.stage.asset == "published_model" else None
    if not live:
        return {}
    return {
        "served_version": int(live.version),
        "served_model": live.champion,
        "rolled_back": fits.rolled_back(dataset),
    }


def metadata(dataset: DatasetHome, node: Node, pointer: Pointer, experiment_id: str) -> dict[str, Any]:
    folder = dataset.artifacts / pointer.artifact
    about, files = (artifacts.manifest(folder)[name] for name in ("about", "files"))
    shown: dict[str, Any] = {"skipped": pointer.skipped} if pointer.skipped else {}
    shown |= _served(dataset, node)
    run_page = f"experiments/{experiment_id}/runs/{pointer.mlflow_run}"
    shown["mlflow_run"] = dg.MetadataValue.url(tracking.link(dataset.home, run_page))
    for page in (name for name in files if name.endswith(".html")):
        shown["report"] = dg.MetadataValue.url(tracking.link(dataset.home, f"{run_page}/artifacts/{page}"))
        shown["report_file"] = dg.MetadataValue.path(folder / page)
    shown |= {name: _table(rows) for name, rows in about.get("previews", {}).items() if rows}
    shown |= {
        name: int(value) if value.is_integer() else value for name, value in about.get("metrics", {}).items()
    }
    shown |= {f"final_{name}": curve[-1] for name, curve in about.get("curves", {}).items() if curve}
    if about.get("warnings"):
        shown["notes"] = "; ".join(about["warnings"])
    if node.settings:
        shown["settings"] = dg.MetadataValue.json(flattened(node.settings.values()))
    return shown | {"seconds": round(about["seconds"], 3), "folder": dg.MetadataValue.path(folder)}


def is_outdated(shown: dg.AssetMaterialization, dataset: DatasetHome, node: Node, pointer: Pointer) -> bool:
    """Whether the pointer's materialization links to another MLflow address, or shows another version."""
    values = {name: entry.value for name, entry in shown.metadata.items()}
    link = str(values.get("mlflow_run"))
    moved = not link.startswith(f"{tracking.ui_address(dataset.home)}/")
    return pointer.mlflow_run in link and (moved or not _served(dataset, node).items() <= values.items())
