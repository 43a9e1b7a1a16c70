"""What the warehouse forbids now, whichever model is live: closed places, private ones, erased users."""

import threading
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.data.privacy import stored_private_places
from poi_assets.kernels import Bools
from poi_assets.serving.lists.catalogue_index import DESCRIPTION, CatalogueIndex
from poi_assets.serving.lists.unseen import UnseenCheckins
from poi_assets.store import warehouse
from poi_assets.store.files import Stamp, stamp
from poi_assets.store.home import DatasetHome
from poi_assets.store.warehouse import Forgotten


@dataclass(frozen=True, eq=False)
class Restrictions:
    """Masks over one fit's POIs, and a test for erased users."""

    closed: Bools
    """Marked closed, or no longer in the catalogue."""
    private: Bools
    """Private when the model was fitted, or since."""
    forgotten: Forgotten
    unseen: UnseenCheckins
    """Read with them, so that both are of one version of the warehouse."""


def read_restrictions(dataset: DatasetHome, data: Dataset, fitted: datetime | None = None) -> Restrictions:
    ids = data.pois["poi_id"]
    with warehouse.read(dataset) as connection:
        listed = connection.sql("SELECT poi_id FROM pois WHERE NOT closed").pl()
        hidden = stored_private_places(connection, data.privacy, ids.filter(data.well_known))
        unseen = UnseenCheckins(connection, fitted)
    hashes = ids.hash()  # matched several times as fast as the ids themselves

    def among(places: pl.DataFrame) -> Bools:
        return hashes.is_in(places["poi_id"].hash().implode()).to_numpy()

    return Restrictions(~among(listed), among(hidden) | data.private, warehouse.forgotten(dataset), unseen)


class LiveRestrictions:
    """A fit's restrictions, read again whenever the files behind them have changed. Its index follows too."""

    def __init__(self, dataset: DatasetHome, index: CatalogueIndex, fitted: datetime) -> None:
        self.dataset, self._index, self._fitted = dataset, index, fitted
        self._files = str(dataset.warehouse), str(dataset.root / "forgotten.json")
        self._lock = threading.Lock()
        self._read: tuple[tuple[Stamp, ...], Restrictions] | None = None

    def version(self) -> tuple[Stamp, ...]:
        return tuple(map(stamp, self._files))

    def unchanged(self) -> Restrictions | None:
        """The restrictions, if they can be had without reading anything."""
        read = self._read
        return read[1] if read and read[0] == self.version() else None

    def now(self) -> Restrictions:
        if known := self.unchanged():
            return known
        with self._lock:
            stamps = self.version()  # taken first, so that no change is missed
            if not self._read or self._read[0] != stamps:
                if self._read or self.dataset.warehouse.stat().st_mtime > self._fitted.timestamp():
                    with warehouse.read(self.dataset) as connection:
                        self._index.follow(connection.table("pois").select(*DESCRIPTION).pl())
                self._read = stamps, read_restrictions(self.dataset, self._index.data, self._fitted)
            return self._read[1]
