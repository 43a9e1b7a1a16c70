"""What `poi sql` sees: the warehouse's tables, and the current outputs as views."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import duckdb

from poi_assets.errors import UserError
from poi_assets.store import current, warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement

PARTITION = "split VARCHAR, part VARCHAR, setting VARCHAR"
MEASURE = "experiment VARCHAR, split VARCHAR, model VARCHAR, setting VARCHAR, {}task VARCHAR, metric VARCHAR, k INTEGER, value DOUBLE"
METRICS = MEASURE.format("") + ", low DOUBLE, high DOUBLE"


class View(NamedTuple):
    asset: str
    file: str
    columns: str


VIEWS = {
    "popularity_scores": View("popularity_scores", "table", f"{PARTITION}, poi_id VARCHAR, score DOUBLE"),
    "topic_terms": View(
        "topic_matrices", "terms", f"{PARTITION}, topic INTEGER, term VARCHAR, weight DOUBLE"
    ),
    "maps_ranks": View(
        "maps_ranks",
        "table",
        f"{PARTITION}, slot VARCHAR, poi_id VARCHAR, category_rank DOUBLE, spatial_rank DOUBLE, rank DOUBLE",
    ),
    "metrics": View("evaluation_report", "metrics", METRICS),
    "validation_metrics": View("evaluation_report", "validation_metrics", METRICS),
    "user_metrics": View(
        "evaluation_report", "user_metrics", MEASURE.format("user_id VARCHAR, ") + ", queries INTEGER"
    ),
    "recommendations": View(
        "recommendations", "lists", "user_id VARCHAR, rank INTEGER, poi_id VARCHAR, score FLOAT"
    ),
    "regions": View("filtered_dataset", "data.pois", f"{PARTITION}, poi_id VARCHAR, region VARCHAR"),
}


def _define(connection: duckdb.DuckDBPyConnection, dataset: DatasetHome, name: str, view: View) -> None:
    pointers = [one for one in current.pointers(dataset, view.asset) if not one.skipped]
    found = [
        (str(file), one)
        for one in pointers
        if (file := dataset.artifacts / one.artifact / f"{view.file}.parquet").exists()
    ]
    if not found:
        connection.execute(f"CREATE TABLE {name} ({view.columns})")
        return
    rows = [
        [duckdb.ConstantExpression(value) for value in (file, one.split, one.part, one.key)]
        for file, one in found
    ]
    origins = connection.values(*map(tuple, rows))
    labels = ("filename", "split", "part", "setting")
    origins = origins.select(
        *(duckdb.ColumnExpression(old).alias(new) for old, new in zip(origins.columns, labels, strict=True))
    )
    relation = connection.read_parquet(
        sorted({file for file, _ in found}), filename=True, hive_partitioning=False
    )
    if view.columns.startswith(PARTITION):
        relation = relation.join(origins, "filename")
    relation.select(
        ", ".join(
            "{}::{} AS {}".format(*column.split(), column.split()[0]) for column in view.columns.split(", ")
        )
    ).create_view(name)


@contextmanager
def query(dataset: DatasetHome, text: str) -> Iterator[duckdb.DuckDBPyRelation]:
    """One statement's result. It can change nothing, and read no file but the dataset's."""
    with warehouse.read(dataset) as connection:
        try:
            statements = connection.extract_statements(text)
            if [one.type for one in statements] != [duckdb.StatementType.SELECT]:
                raise UserError("`poi sql` is read-only, and takes one SELECT statement.")
            for name, view in VIEWS.items():
                _define(connection, dataset, name, view)
            connection.execute(statement("views/pois"))
            if connection.execute("SELECT bool_and(visits = round(visits)) FROM checkins").fetchall()[0][0]:
                connection.execute(statement("views/checkins"))
            connection.execute("SET allowed_directories = $folders", {"folders": [str(dataset.artifacts)]})
            connection.execute("SET enable_external_access = false; SET lock_configuration = true")
            yield connection.sql(text)
        except (duckdb.Error, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            hint = f"\nThe views are: {', '.join([*warehouse.TABLES, *VIEWS])}."
            raise UserError(str(error) + hint * isinstance(error, duckdb.CatalogException)) from None
