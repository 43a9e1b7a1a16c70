"""Bringing a dataset that was stored in format 1 to the present format, when it is first opened.

Each step replaces whole files and can be repeated. The released warehouse is deleted last, so a migration
that is cut short starts again, and nothing reads the dataset in between.

Results keep opening. Of the fits, only the counting baselines do: the others learned from people's homes.
"""

import json
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl

from poi_assets.errors import UserError
from poi_assets.store import artifacts
from poi_assets.store.files import read_json, replacing, write_json
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import ImportOptions, ImportRecord, Manifest
from poi_assets.store.merge import merge
from poi_assets.store.sql import PACKAGE, statement
from poi_assets.store.tables import literal
from poi_assets.store.transaction import transaction

NAMES = {
    "poi_assets.arrays:Rows": "sparse_rows",
    "poi_assets.data.atlas:Atlas": "spatial_index",
    "poi_assets.data.dataset:Checkins": "checkins",
    "poi_assets.data.health:Health": "health",
    "poi_assets.evaluation.evaluate:Evaluation": "evaluation",
    "poi_assets.evaluation.study:External": "external",
    "poi_assets.models.baselines:History": "history",
    "poi_assets.models.baselines:Popularity": "popularity",
    "poi_assets.models.baselines:Visitors": "visitors",
    "poi_assets.pipeline.guard:Decision": "decision",
    "poi_assets.store.warehouse:Extent": "extent",
}


def _renamed(stored: Any) -> Any:
    if isinstance(stored, dict):
        return {key: NAMES.get(str(v), v) if key == "class" else _renamed(v) for key, v in stored.items()}
    return list(map(_renamed, stored)) if isinstance(stored, list) else stored


def upgraded_publication(stored: dict[str, Any]) -> dict[str, Any]:
    """With a model that can be scored among its models, so that serving goes on."""
    if stored["format"] > 1:
        return stored
    data = stored["models"][stored["champion"]]["fields"]["data"]
    models = _renamed(stored["models"])
    models.setdefault("popularity", {"class": "hourly_popularity", "fields": {"data": data}})
    return stored | {"models": models, "format": 2}


def _upgrade_dataset(folder: Path, manifest: dict[str, Any]) -> None:
    """Add the privacy masks to a split's dataset, and drop the hours of places that must not share them."""
    data = manifest["value"]["fields"]["data"]
    old = {
        name: artifacts.decode(data["fields"][name], folder)
        for name in ("private", "visits", "visitors", "hours")
    }
    counts, hours = old["visitors"].sizes, old["hours"]
    well_known = ~old["private"] & (counts >= 3)
    new = {"visitor_counts": counts.astype(np.float32), "hours": hours.keep(well_known[hours.owners])}
    new |= {"well_known": well_known, "shares_times": well_known, "shares_visits": ~old["private"]}
    nothing = old["visits"].keep(np.zeros(len(old["visits"].indices), np.bool_))
    new |= dict.fromkeys(("saves", "dislikes", "ratings"), nothing)
    new["digests"] = pl.DataFrame(schema={"digest": pl.UInt64})  # so serving reads every place anew
    new["highlights"] = None
    fields = data["fields"] | artifacts.encode(new, folder, "upgraded")["dict"]
    fields |= {"spatial_index": fields.pop("atlas"), "privacy": {"class": "privacy_settings", "settings": {}}}
    fields["lists"] = {"class": "list_settings", "settings": {}}
    index = fields["spatial_index"]["fields"]
    index["most_visited"] = index.pop("landmarks")
    data |= {
        "class": "dataset",
        "fields": {k: v for k, v in fields.items() if k not in ("atlas", "home_categories")},
    }
    manifest["files"] |= artifacts.stamps(folder.glob("upgraded.*"))


def _upgrade_outputs(dataset: DatasetHome) -> None:
    for file in (
        *dataset.artifacts.glob("*/*/manifest.json"),
        *dataset.root.glob("external/*/manifest.json"),
    ):
        if artifacts.intact(file.parent) and (manifest := _renamed(read_json(file)))["format"] == 1:
            if file.parts[-3] == "filtered_dataset" and not manifest["about"].get("skipped"):
                _upgrade_dataset(file.parent, manifest)
            write_json(file, manifest | {"format": 2})
    for file in dataset.root.glob("current/evaluation_report/*.json"):
        write_json(file, _renamed(read_json(file)))
    for file in (*dataset.root.glob("published.json"), *dataset.root.glob("versions/*.json")):
        if stored := read_json(file):
            write_json(file, upgraded_publication(stored))
    for file in dataset.home.root.glob(f"mlflow/artifacts/{dataset.name}/*/artifacts/model/pyfunc.py"):
        with replacing(file) as draft:  # format 1 logged the registered model's whole code
            shutil.copyfile(PACKAGE / "serving" / "pyfunc.py", draft)


def _upgrade_warehouse(released: Path, dataset: DatasetHome) -> None:
    """All that the released file holds becomes the dataset's first import. The file is left as it is."""
    with transaction(dataset) as work:
        work.connection.execute(f"ATTACH {literal(released)} AS released (TYPE duckdb, READ_ONLY)")
        about = work.connection.execute(
            "SELECT facts, habits FROM released.about WHERE format = 1"
        ).fetchone()
        if not about:
            raise duckdb.InvalidInputException("it is not in format 1")
        facts, options = map(json.loads, about)
        work.connection.execute(statement("warehouse/upgrade"))
        record = ImportRecord(
            import_id=1,
            source="all that was added before the upgrade",
            when=datetime.fromisoformat(facts["imports"][-1]["when"]),
            rows=work.write_import(1, "upgraded"),
            options=ImportOptions(**options),
        )
        work.commit(merge(work, Manifest(next_id=2), record))


def migrate(dataset: DatasetHome) -> None:
    released = dataset.released_warehouse
    try:
        with dataset.lock("migration"):
            if released.exists():
                _upgrade_outputs(dataset)
                _upgrade_warehouse(released, dataset)
                released.unlink()
    except duckdb.Error as error:
        raise UserError(
            f"{released} cannot be read ({error}). Restore it from a backup, "
            f"or add the data again with `poi add {dataset.name} PATH --replace`."
        ) from error
    except OSError as error:
        raise UserError(
            f"{dataset.root} was written by an earlier poi-assets, and cannot be upgraded: {error.strerror}. "
            f"Run `poi status {dataset.name}` once where the folder can be written."
        ) from error
