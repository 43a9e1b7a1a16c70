"""Every user's list at once, as a frame or a file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from poi_assets.errors import UserError
from poi_assets.models.base import Model, Queries
from poi_assets.ranking import suggestions
from poi_assets.ranking.suggestions import Selection
from poi_assets.serving.lists.descriptions import PLACE_COLUMNS
from poi_assets.serving.lists.restrictions import Restrictions, read_restrictions
from poi_assets.serving.query import MAX_N
from poi_assets.store.files import replacing
from poi_assets.store.fits import Fit
from poi_assets.store.spreadsheet import inert

MAX_ROWS = 100_000_000
FEATURES_A_WRITE = 100_000


def every_list(model: Model, n: int, rules: Restrictions, selection: Selection | None = None) -> pl.DataFrame:
    """user_id, rank, poi_id, score: each user's n best new places, by default under the rules of serving."""
    data, selection = model.data, selection or rules.discoveries
    most = min(MAX_N, MAX_ROWS // data.n_users)
    if not 1 <= n <= most:
        raise UserError(f"n is {n}. Export from 1 to {most} places a user.")
    ids = data.users["user_id"]
    users = np.arange(data.n_users, dtype=np.int32)
    if rules.forgotten.digests:
        users = users[~np.fromiter(map(rules.forgotten, ids), bool, len(ids))]
    poi, score = selection.lists(model, Queries.of(data, users), n)
    row, column = np.nonzero(poi >= 0)
    return pl.DataFrame(
        {
            "user_id": ids.gather(users[row]),
            "rank": column.astype(np.int32) + 1,
            "poi_id": selection.catalogue.pois["poi_id"].gather(poi[row, column]),
            "score": score[row, column],
        }
    )


def exported(fit: Fit, out: Path | None, n: int, as_evaluated: bool = False) -> pl.DataFrame:
    """Every user's list, which is also written to `out`, whole or not at all. Evaluation ignores closures."""
    write = WRITERS.get(out.suffix.lower()) if out else None
    if out and not write:
        raise UserError(f"{out}: the name must end in one of {', '.join(WRITERS)}.")
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise UserError(f"{out} cannot be written. Name a file in a folder that exists.")
    model = fit.load()
    if write is _geojson and not model.data.has_positions:
        raise UserError(f"{fit.dataset.name} has no coordinates to put on a map. Export .csv or .parquet.")
    rules = read_restrictions(fit.dataset, model.data)
    tested = (
        replace(suggestions.as_evaluated(model.data), private=rules.private[: model.data.n_pois])
        if as_evaluated
        else None
    )
    lists = every_list(model, n, rules, tested)
    if out and write:
        with replacing(out) as draft:
            write(lists, rules.descriptions.pois, draft)
    return lists


def _csv(lists: pl.DataFrame, pois: pl.DataFrame, path: Path) -> None:
    inert(lists).write_csv(path)


def _parquet(lists: pl.DataFrame, pois: pl.DataFrame, path: Path) -> None:
    lists.write_parquet(path)


def _geojson(lists: pl.DataFrame, pois: pl.DataFrame, path: Path) -> None:
    places = pois.select(*PLACE_COLUMNS)
    point = pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat"))
    feature = pl.struct(
        type=pl.lit("Feature"),
        geometry=pl.when(pl.col("lat").is_not_null()).then(point),
        properties=pl.struct(*lists.columns, "name", "category"),
    )
    rows = lists.join(places, on="poi_id", maintain_order="left")
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for i, part in enumerate(rows.iter_slices(FEATURES_A_WRITE)):
            file.write(",\n" if i else "\n")
            file.write(part.select(feature.struct.json_encode().str.join(",\n")).item())
        file.write("\n]}\n")


WRITERS: dict[str, Callable[[pl.DataFrame, pl.DataFrame, Path], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".geojson": _geojson,
}
