"""What every asset does for one partition, and what it shows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from poi_assets.errors import DataChanged
from poi_assets.pipeline.mlflow.tracking import SCHEDULED_TAG
from poi_assets.pipeline.planning.graph import Node, flattened
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.pipeline.running.build import Builder, CheckFailed
from poi_assets.pipeline.running.owner import DAGSTER_TAG
from poi_assets.pipeline.running.record import Record, recorded
from poi_assets.store import current

Events = Iterator[dg.MaterializeResult | dg.AssetCheckResult]


def _cell(value: Any) -> str:
    """Users' text as Markdown that shows just that text."""
    text = " ".join(str("" if value is None else value).split())[:200]
    # Inside code, not even a bare address becomes a link.
    return f"`{re.sub('[`|]', ' ', text)}`" if isinstance(value, str) and text else text


def _table(rows: list[dict[str, Any]]) -> dg.MetadataValue:
    header = list(rows[0])
    lines = [map(_cell, header), ["---"] * len(header), *(map(_cell, row.values()) for row in rows)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines))


def _metadata(node: Node, record: Record, folder: Path) -> dict[str, Any]:
    about = record.about
    shown: dict[str, Any] = {"skipped": about["skipped"]} if about.get("skipped") else {}
    shown |= {"mlflow_run": dg.MetadataValue.url(record.run.url)}
    for page in (document for document in record.documents if document.suffix == ".html"):
        shown["report"] = dg.MetadataValue.url(f"{record.run.url}/artifacts/{page.name}")
        shown["report_file"] = dg.MetadataValue.path(page)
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


def alert_result(name: str, message: str | None) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name, passed=not message, severity=dg.AssetCheckSeverity.WARN, description=message
    )


def step(context: dg.AssetExecutionContext, plan: Plan, node: Node, build: Builder) -> Events:
    tags = {DAGSTER_TAG: context.run.run_id} | {
        k: v for k, v in context.run.tags.items() if k == SCHEDULED_TAG
    }
    try:
        with recorded(plan, node, build, tags) as record:
            yield dg.MaterializeResult(
                asset_key=node.stage.asset,
                metadata=_metadata(node, record, plan.folder(node)),
                data_version=dg.DataVersion(plan.fingerprint(node)),
            )
            if not record.about.get("skipped"):
                yield from (
                    dg.AssetCheckResult(check_name=check.__name__, passed=True) for check in node.stage.checks
                )
                yield from (alert_result(*alert) for alert in record.about["alerts"].items())
    except DataChanged:
        raise
    except Exception as error:
        message = f"{node} failed: {error}"
        current.note_failure(plan.dataset, message)
        if not isinstance(error, CheckFailed):
            raise
        yield dg.AssetCheckResult(check_name=error.check, passed=False, description=error.rule)
        raise dg.Failure(message, allow_retries=False) from None
