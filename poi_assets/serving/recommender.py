"""The one door to recommendations, for Python, the CLI, HTTP and the registered model."""

import threading
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from poi_assets.serving import explore
from poi_assets.serving.catalogue import Catalogue
from poi_assets.serving.directory import CARD, Directory
from poi_assets.serving.query import Query, SimilarQuery, UserQuery, position
from poi_assets.serving.ranker import Ranker
from poi_assets.store.fits import Fit, Publication, find_fit
from poi_assets.store.home import DatasetHome, Home

RECOMMENDATION = pl.Schema(
    {"rank": pl.Int64}
    | CARD
    | {"distance_km": pl.Float64, "score": pl.Float64, "reasons": pl.List(pl.String)}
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
        self._rankers: dict[str | None, Ranker] = {}
        self._artifacts: dict[Any, Any] = {}
        self._lock = threading.Lock()

    @classmethod
    def load(cls, name: str, model: str | None = None, *, home: str | Path | None = None) -> "Recommender":
        """The dataset's published model, or the named one, from `home` or else `$POI_HOME`."""
        dataset = (Home(Path(home).expanduser().resolve()) if home else Home.locate()).dataset(name)
        fit = find_fit(dataset, model)
        recommender = cls(dataset, fit.model, [fit])
        recommender.ranker()
        return recommender

    @classmethod
    def of(cls, dataset: DatasetHome, publication: Publication) -> "Recommender":
        """One published version, whether or not it is the live one."""
        fits = (
            Fit(dataset, name, publication.version, recipe) for name, recipe in publication.models.items()
        )
        return cls(dataset, publication.champion, fits)

    @property
    def version(self) -> str:
        """The default model's version: for a published one, its number in the MLflow Model Registry."""
        return self.ranker().fit.version

    def recommend(
        self,
        user: Id | None = None,
        *,
        near: Sequence[float] | str | None = None,
        radius_km: float | None = None,
        at: datetime | str | None = None,
        category: str | None = None,
        visited: Iterable[Id] | None = None,
        revisits: bool = False,
        n: int = 10,
        offset: int = 0,
        exclude: Iterable[Id] | None = None,
        candidates: Iterable[Id] | None = None,
        fallback: bool | str = False,
        model: str | None = None,
    ) -> pl.DataFrame:
        """The best places, best first: rank, poi_id, name, category, lat, lon, distance_km, score, reasons.

        `near` is (lat, lon); `Query` describes the rest. Without a user or visits, what is popular then.
        """
        who = {"user": user, "visited": visited, "fallback": fallback, "at": at, **position(near)}
        what = {"radius_km": radius_km, "category": category, "exclude": exclude, "candidates": candidates}
        query = Query.of({**who, **what, "revisits": revisits, "n": n, "offset": offset, "model": model})
        return pl.DataFrame(self.ranker(query.model).recommend(query), RECOMMENDATION)

    def similar(
        self,
        poi: Id,
        *,
        user: Id | None = None,
        radius_km: float | None = None,
        category: str | None = None,
        n: int = 10,
        offset: int = 0,
        exclude: Iterable[Id] | None = None,
    ) -> pl.DataFrame:
        """The places most like one place, in the columns of `recommend`. Distances are from that place."""
        what = {"radius_km": radius_km, "category": category, "exclude": exclude}
        query = SimilarQuery.of({**what, "poi": poi, "user": user, "n": n, "offset": offset})
        return pl.DataFrame(self.ranker().similar(query), RECOMMENDATION)

    def history(self, user: Id) -> pl.DataFrame:
        """The places a user has been, most visited first: poi_id, name, category, lat, lon, visits."""
        rows = explore.history(self.ranker(), UserQuery.of({"user": user}))
        return pl.DataFrame(rows, CARD | {"visits": pl.Float64})

    def ranker(self, model: str | None = None) -> Ranker:
        """The named model or the default, loaded on first use."""
        if found := self.loaded(model):
            return found
        model = model or self.model
        with self._lock:
            if model not in self._rankers:
                self._rankers[model] = self._load(
                    self._fits.get(model or "") or find_fit(self.dataset, model)
                )
            return self._rankers[model]

    def loaded(self, model: str | None = None) -> Ranker | None:
        return self._rankers.get(model or self.model)

    def _load(self, fit: Fit) -> Ranker:
        model = fit.load(self._artifacts)
        for other in self._rankers.values():
            if other.data is model.data:
                return Ranker(fit, model, other.directory, other.catalogue)
        return Ranker(fit, model, Directory(model.data), Catalogue(self.dataset, model.data))
