"""One SQL statement on a dataset and its results."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from poi_assets.api.dataset import Dataset
from poi_assets.console.output import say
from poi_assets.store import fits, warehouse
from poi_assets.store.views import VIEWS, query


@contextmanager
def result_of(dataset: Dataset, select: str) -> Iterator[duckdb.DuckDBPyRelation]:
    """It holds no forgotten user. Once it has been read, its caveats are said."""
    folder = dataset.folder
    if warehouse.forgotten(folder).anything:
        from poi_assets.pipeline.upkeep import erasure

        if erasure.pending(folder):
            dataset.recover()
    with query(folder, select) as result:
        yield result
    assets = {VIEWS[word].asset for word in re.findall(r"\w+", select.lower()) if word in VIEWS}
    if assets & {"recommendations", "evaluation_report"} and fits.published(folder):
        from poi_assets.pipeline.publishing import caveats

        for caveat in (caveats.of_lists if "recommendations" in assets else caveats.of_results)(folder):
            say(caveat)
