"""What the warehouse forbids now, whichever model is live: closed places, private ones, erased users."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.data.privacy import stored_private_places
from poi_assets.kernels import Bools
from poi_assets.store import warehouse
from poi_assets.store.home import DatasetHome
from poi_assets.store.warehouse import Forgotten

Stamp = tuple[int, int, int] | None


def stamp(path: str | Path) -> Stamp:
    """Something that changes whenever the file is replaced; None while there is no file."""
    try:
        found = os.stat(path)  # noqa: PTH116 - runs in every request, where pathlib doubles the cost
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


@dataclass(frozen=True, eq=False)
class Restrictions:
    """Masks over one fit's POIs, and a test for erased users."""

    closed: Bools
    """Marked closed, or no longer in the catalogue."""
    private: Bools
    """Private when the model was fitted, or since."""
    forgotten: Forgotten


def read_restrictions(dataset: DatasetHome, data: Dataset) -> Restrictions:
    ids = data.pois["poi_id"]
    with warehouse.read(dataset) as connection:
        listed = connection.sql("SELECT poi_id FROM pois WHERE NOT closed").pl()
        hidden = stored_private_places(connection, data.privacy, ids.filter(data.well_known))
    hashes = ids.hash()  # matched several times as fast as the ids themselves

    def among(places: pl.DataFrame) -> Bools:
        return hashes.is_in(places["poi_id"].hash().implode()).to_numpy()

    return Restrictions(~among(listed), among(hidden) | data.private, warehouse.forgotten(dataset))


class LiveRestrictions:
    """A fit's restrictions, read again whenever the files behind them have changed."""

    def __init__(self, dataset: DatasetHome, data: Dataset) -> None:
        self._dataset, self._data = dataset, data
        self._files = str(dataset.warehouse), str(dataset.root / "forgotten.json")
        self._lock = threading.Lock()
        self._read: tuple[list[Stamp], Restrictions] | None = None

    def unchanged(self) -> Restrictions | None:
        """The restrictions, if they can be had without reading anything."""
        read = self._read
        return read[1] if read and read[0] == [*map(stamp, self._files)] else None

    def now(self) -> Restrictions:
        if known := self.unchanged():
            return known
        with self._lock:
            stamps = [*map(stamp, self._files)]  # taken first, so that no change is missed
            if not self._read or self._read[0] != stamps:
                self._read = stamps, read_restrictions(self._dataset, self._data)
            return self._read[1]
