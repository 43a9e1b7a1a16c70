"""Item-based nearest neighbours (Deshpande and Karypis 2004), fitted by the `implicit` library."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from poi_assets.data.dataset import Dataset
from poi_assets.environment import threads
from poi_assets.kernels import Floats, Rows
from poi_assets.models.base import Candidates, Queries, Timeless
from poi_assets.models.base.scoring import weighted_row_sums
from poi_assets.models.baselines.als import confidence
from poi_assets.settings import Settings


class ItemKnnSettings(Settings):
    section = "itemknn"
    search: ClassVar[dict[str, Any]] = {"neighbours": (20, 1000), "weighting": ["cosine", "tfidf", "bm25"]}

    neighbours: int = Field(200, ge=2, le=5000)
    weighting: Literal["cosine", "tfidf", "bm25"] = "tfidf"

    def tag(self) -> str:
        return f"{self.weighting}{self.neighbours}"


@dataclass(frozen=True)
class Neighbours:
    similar: Rows
    """POI × POI. A place is among its own neighbours."""


def fit_itemknn(data: Dataset, settings: ItemKnnSettings) -> Neighbours:
    from implicit import nearest_neighbours as knn  # serving never needs it
    from implicit.utils import ParameterWarning

    kinds = {"cosine": knn.CosineRecommender, "tfidf": knn.TFIDFRecommender, "bm25": knn.BM25Recommender}
    model = kinds[settings.weighting](K=settings.neighbours, num_threads=threads())
    with warnings.catch_warnings(action="ignore", category=ParameterWarning):  # about its own weighted matrix
        model.fit(confidence(data.shared_taste).to_scipy(data.n_pois).astype(np.float64), show_progress=False)
    found = model.similarity.tocoo()
    return Neighbours(Rows.from_pairs(found.row, found.col, data.n_pois, found.data))


@dataclass(frozen=True)
class ItemKnn(Timeless):
    """The sum of a place's similarities to the person's places."""

    neighbours: Neighbours

    def score(self, queries: Queries, candidates: Candidates) -> Floats:
        return weighted_row_sums(confidence(queries.taste), self.neighbours.similar, candidates)
