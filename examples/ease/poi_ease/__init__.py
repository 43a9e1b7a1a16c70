"""EASE (Steck 2019): a linear model of each place from all the others, in closed form."""

import numpy as np
from pydantic import Field

from poi_assets.plugins import Plugin, Settings


class Ease(Plugin):
    class Settings(Settings):
        search = {"l2": (5, 2000)}

        l2: float = Field(200, gt=0)
        places: int = Field(4000, ge=1, le=20_000)  # the weights are dense, so only the most visited get any

    def fit(self, data):
        visited = data.interactions.sign()
        kept = np.argsort(-visited.sum(axis=0), kind="stable")[: self.settings.places]
        gram = (visited[:, kept].T @ visited[:, kept]).toarray()
        inverse = np.linalg.inv(gram + self.settings.l2 * np.eye(len(kept)))
        weights = (inverse / -np.diag(inverse)).astype(np.float32)
        np.fill_diagonal(weights, 0)
        column = np.full(data.n_pois, -1)
        column[kept] = np.arange(len(kept))
        return {"kept": kept, "column": column, "weights": weights}

    def score(self, fitted, queries, pois):
        scores = queries.interactions.sign()[:, fitted["kept"]] @ fitted["weights"]
        column = fitted["column"][pois]
        return np.where(column >= 0, scores[:, column], 0)
