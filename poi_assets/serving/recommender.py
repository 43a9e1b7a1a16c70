"""Recommendations for Python, the CLI, HTTP and the registered model."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from poi_assets.data.events import Receipt, record
from poi_assets.serving.lists import explore
from poi_assets.serving.lists.catalogue_index import CatalogueIndex
from poi_assets.serving.lists.descriptions import PLACE_COLUMNS
from poi_assets.serving.lists.restrictions import LiveRestrictions
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.serving.lists.unseen import read_at
from poi_assets.serving.query import Query, SimilarQuery, UserQuery, takes_options
from poi_assets.serving.score_matrix import score_matrix
from poi_assets.store.fits import Fit, Publication, find_fit
from poi_assets.store.home import DatasetHome, Home
from poi_assets.store.user_class import full_name

RECOMMENDATION = pl.Schema(
    {"rank": pl.Int64}
    | PLACE_COLUMNS
    | {
        "distance_km": pl.Float64,
        "score": pl.Float64,
        "reasons": pl.List(pl.String),
        "open_until": pl.Datetime("us"),
    }
)

Id = str | int


class Recommender:
    """A dataset's models as they were when loaded, under the catalogue as it is now.

    Closed places, private places and erased users are respected at once. Load again for a newer model.
    One Recommender may be used from several threads.
    """

    def __init__(self, dataset: DatasetHome, model: str | None, fits: Iterable[Fit] = ()) -> None:
        """`model` answers by default. One that is not among `fits` is looked up on first use."""
        self.dataset, self.model = dataset, model
        self._fits = {fit.model: fit for fit in fits}
        self._served: dict[str | None, ServedModel] = {}
        self._artifacts: dict[Any, Any] = {}
        self._lock = threading.Lock()

    @classmethod
    def load(cls, name: str, model: str | None = None, *, home: str | Path | None = None) -> Recommender:
        """The dataset's published model, or the named one, from `home` or else `$POI_HOME`."""
        dataset = Home.locate(home).dataset(name)
        fit = find_fit(dataset, model)
        recommender = cls(dataset, fit.model, [fit])
        recommender.served()
        return recommender

    @classmethod
    def of(cls, dataset: DatasetHome, publication: Publication) -> Recommender:
        """One published version, whether or not it is the live one."""
        fits = (
            Fit(dataset, name, publication.version, recipe) for name, recipe in publication.models.items()
        )
        return cls(dataset, publication.default_model(dataset), fits)

    @property
    def version(self) -> str:
        """The default model's version: for a published one, its number in the MLflow Model Registry."""
        return self.served().fit.version

    @takes_options(Query)
    def recommend(self, user: Id | None = None, **options: Any) -> pl.DataFrame:
        """The best places, best first, in the columns of `RECOMMENDATION`.

        `Query` describes the options; `near` may be (lat, lon). Without a user or visits, what is popular.
        """
        query = Query.of(options | {"user": user})
        return pl.DataFrame(self.served(query.model).recommend(query), RECOMMENDATION)

    @takes_options(SimilarQuery)
    def similar(self, poi: Id, **options: Any) -> pl.DataFrame:
        """The places most like one place, in the columns of `recommend`. Distances are from that place."""
        query = SimilarQuery.of(options | {"poi": poi})
        return pl.DataFrame(self.served(query.model).similar(query), RECOMMENDATION)

    def scores(
        self, users: Iterable[Id], pois: Iterable[Id], *, at: Any = None, model: str | None = None
    ) -> NDArray[np.float32]:
        """The model's own scores, users × pois, before any rule of a list. Fresh visits count.

        A place that the fit lacks is NaN, and so is someone else's private place.
        """
        return score_matrix(self.served(model), users, pois, at)

    def history(self, user: Id) -> pl.DataFrame:
        """The places a user has been, most visited first: poi_id, name, category, lat, lon, visits."""
        rows = explore.history(self.served(), UserQuery.of({"user": user}))
        return pl.DataFrame(rows, PLACE_COLUMNS | {"visits": pl.Float64})

    def record(self, events: Any) -> Receipt:
        """Store visits, saves and dislikes: a list of {user, poi, at, event, rating}, or such a frame.

        Once this returns they are on the disk. If any is refused, none is stored.
        """
        return record(self.dataset, events)

    def served(self, model: str | None = None) -> ServedModel:
        """The named model or the default, loaded on first use."""
        if found := self.loaded(model):
            return found
        model = self._named(model)
        with self._lock:
            if model not in self._served:
                self._served[model] = self._load(self._fits.get(model or "") or find_fit(self.dataset, model))
            return self._served[model]

    def _named(self, model: str | None) -> str | None:
        return full_name(model, self._fits) if model else self.model

    def loaded(self, model: str | None = None) -> ServedModel | None:
        return self._served.get(self._named(model))

    def _load(self, fit: Fit) -> ServedModel:
        model = fit.load(self._artifacts)
        for other in self._served.values():
            if other.data is model.data:
                return ServedModel(fit, model, other.index, other.restrictions)
        restrictions = LiveRestrictions(self.dataset, model.data, read_at(fit))
        return ServedModel(fit, model, CatalogueIndex(model.data), restrictions)
