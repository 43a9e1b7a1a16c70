"""The MLflow model. It holds no data: it points at one published version in a home folder."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.pyfunc import PythonModel, PythonModelContext

from poi_assets.serving.query import Query
from poi_assets.serving.recommender import RECOMMENDATION, Recommender
from poi_assets.store.fits import Publication
from poi_assets.store.home import Home
from poi_assets.store.migration import upgraded_publication


def _query(row: dict[Any, Any]) -> Query:
    values = {key: value for key, value in row.items() if pd.isna(value) is not True}
    user = values.get("user")
    if isinstance(user, float) and user.is_integer():  # pandas makes floats of whole numbers beside a gap
        values["user"] = int(user)
    return Query.of(values)


class PublishedModel(PythonModel):
    def __init__(self, file: str) -> None:
        self.file = file

    def load_context(self, context: PythonModelContext) -> None:
        config = context.model_config
        # A home may have been moved or copied, and the logged code with it.
        homes = [*Path(self.file).resolve().parents, os.environ.get("POI_HOME"), config["home"]]
        found = (Home(Path(root).expanduser().resolve()) for root in homes if root)
        home = next((home for home in found if config["dataset"] in home.names()), Home(Path(config["home"])))
        self.recommender = Recommender.of(
            home.dataset(config["dataset"]), Publication(**upgraded_publication(config["publication"]))
        )

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """One row per recommendation; `query` is the position of its query in the input."""
        frame = pd.DataFrame(model_input).reset_index(drop=True)
        queries = [_query(row) for row in frame.to_dict("index").values()]
        rows = [
            {"query": number, **row}
            for number, query in enumerate(queries)
            for row in self.recommender.served(query.model).recommend(query)
        ]
        return pd.DataFrame(rows, columns=["query", *RECOMMENDATION])
