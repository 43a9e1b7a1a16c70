"""What `poi sql` sees: the warehouse's tables, and the current outputs as views."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import duckdb

from poi_assets.errors import UserError
from poi_assets.store import current, warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement
from poi_assets.store.tables import CHANGES

PARTITION = "split part setting"
MEASURE = "experiment split model setting task metric k value"
NUMBERS = dict.fromkeys(
    ("score", "weight", "category_rank", "spatial_rank", "rank", "value", "low", "high"), "DOUBLE"
)
NUMBERS |= dict.fromkeys(("topic", "k", "queries"), "INTEGER")


class View(NamedTuple):
    asset: str
    file: str
    columns: str


VIEWS = {
    "popularity_scores": View("popularity_scores", "table", f"{PARTITION} poi_id score"),
    "topic_terms": View("topic_matrices", "terms", f"{PARTITION} topic term weight"),
    "maps_ranks": View("maps_ranks", "table", f"{PARTITION} slot poi_id category_rank spatial_rank rank"),
    "metrics": View("evaluation_report", "metrics", f"{MEASURE} low high"),
    "validation_metrics": View("evaluation_report", "validation_metrics", f"{MEASURE} low high"),
    "user_metrics": View("evaluation_report", "user_metrics", f"user_id {MEASURE} queries"),
    "recommendations": View("recommendations", "lists", "user_id rank poi_id score"),
    "regions": View("filtered_dataset", "data.pois", f"{PARTITION} poi_id region"),
}


def define(connection: duckdb.DuckDBPyConnection, dataset: DatasetHome, name: str) -> None:
    asset, file, columns = VIEWS[name]
    origins = [
        (str(dataset.artifacts / one.artifact / f"{file}.parquet"), one.split, one.part, one.key)
        for one in current.pointers(dataset, asset)
        if not one.skipped
    ]
    if not origins:
        empty = (f"NULL::{NUMBERS.get(column, 'VARCHAR')} AS {column}" for column in columns.split())
        connection.sql(f"SELECT {', '.join(empty)} LIMIT 0").create_view(name)
        return
    try:
        files = sorted({origin[0] for origin in origins})
        rows = connection.read_parquet(files, filename=True, hive_partitioning=False)
    except duckdb.Error:
        raise UserError(
            f"Files behind {name} are missing or damaged. `poi run {dataset.name}` rebuilds them."
        ) from None
    if columns.startswith(PARTITION):
        listed = connection.values(*(tuple(map(duckdb.ConstantExpression, origin)) for origin in origins))
        rows = rows.join(listed.select("#1 AS filename, #2 AS split, #3 AS part, #4 AS setting"), "filename")
    rows.select(*columns.split()).create_view(name)


def _prepare(connection: duckdb.DuckDBPyConnection, dataset: DatasetHome, text: str) -> None:
    """Define the views that the statement names: all of them where it names none, as `SHOW TABLES` does."""
    every = {*VIEWS, *warehouse.TABLES}
    named = every & set(re.findall(r"\w+", text.lower())) or every
    for name in (named | ({"regions"} if "pois" in named else set())) & set(VIEWS):
        define(connection, dataset, name)
    if "pois" in named:
        connection.execute(statement("views/pois"))
    whole = "SELECT bool_and(visits = round(visits)) FROM checkins"
    if "checkins" in named and connection.execute(whole).fetchall()[0][0]:
        connection.execute(statement("views/checkins"))
    connection.execute(
        "SET allowed_directories = $folders",
        {"folders": [str(dataset.artifacts), str(dataset.root / CHANGES)]},
    )
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")


@contextmanager
def query(dataset: DatasetHome, text: str) -> Iterator[duckdb.DuckDBPyRelation]:
    """One statement's result. It can change nothing, and read no file but the dataset's."""
    with warehouse.read(dataset) as connection:
        try:
            if [one.type for one in connection.extract_statements(text)] != [duckdb.StatementType.SELECT]:
                raise UserError("`poi sql` is read-only, and takes one SELECT statement.")
            _prepare(connection, dataset, text)
            yield connection.sql(text)
        except duckdb.CatalogException as error:
            raise UserError(f"{error}\nThe views are: {', '.join([*warehouse.TABLES, *VIEWS])}.") from None
        except duckdb.Error as error:
            raise UserError(str(error)) from None
