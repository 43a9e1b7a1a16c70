"""What the warehouse says now, whichever model is live: changed, closed, private places; erased users."""

import threading
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import polars as pl

from poi_assets.data.dataset import Dataset
from poi_assets.data.privacy import stored_private_places, unfounded_visits
from poi_assets.kernels import Bools
from poi_assets.ranking.suggestions import Selection, discoveries
from poi_assets.serving.lists.descriptions import Descriptions, updated_catalogue
from poi_assets.serving.lists.unseen import UnseenCheckins, unseen_rows
from poi_assets.store import warehouse
from poi_assets.store.files import Stamp, stamp
from poi_assets.store.home import DatasetHome
from poi_assets.store.sql import statement
from poi_assets.store.warehouse import Forgotten


@dataclass(frozen=True, eq=False)
class Restrictions:
    """The catalogue as it is now, masks over its POIs, and a test for erased users."""

    descriptions: Descriptions
    changes: pl.DataFrame
    """The places that have changed, or been added, since the fit."""
    closed: Bools
    """Marked closed, or no longer in the catalogue."""
    private: Bools
    """Private when the model was fitted, or since."""
    forgotten: Forgotten
    unseen: UnseenCheckins
    """Read with them, so that both are of one version of the warehouse."""
    doubted: frozenset[str]
    """Those whom the fit has at a private place on their own word alone. They count as new until the next."""

    @cached_property
    def discoveries(self) -> Selection:
        return discoveries(self.descriptions.catalogue, self.private, self.closed)


def read_restrictions(
    dataset: DatasetHome, data: Dataset, fitted: datetime | None = None, last: Restrictions | None = None
) -> Restrictions:
    """The indexes of the `last` that were read are kept, unless a place has changed."""
    with warehouse.read(dataset) as connection:
        listed = connection.sql("SELECT poi_id FROM pois WHERE NOT closed").pl()
        hidden = stored_private_places(connection, data.privacy, data.pois["poi_id"].filter(data.well_known))
        unfounded = unfounded_visits(connection, hidden)
        later = unseen_rows(connection, fitted)
        unseen = UnseenCheckins(later.join(unfounded, ["user_id", "poi_id"], "anti", maintain_order="left"))
        connection.register("fitted", data.digests)
        changes = connection.sql(statement("filter/catalogue")).join(
            connection.view("fitted"), "digest", "anti"
        )
        changed = changes.order("poi_id").pl()
    unchanged = last and last.changes["digest"].equals(changed["digest"])
    descriptions = last.descriptions if last and unchanged else Descriptions(updated_catalogue(data, changed))
    hashes = descriptions.pois["poi_id"].hash()  # matched several times as fast as the ids themselves

    def among(places: pl.DataFrame) -> Bools:
        return hashes.is_in(places["poi_id"].hash().implode()).to_numpy(writable=True)

    private = among(hidden)
    private[: data.n_pois] |= data.private
    erased, doubted = warehouse.forgotten(dataset), _fitted_visitors(data, unfounded)
    return Restrictions(descriptions, changed, ~among(listed), private, erased, unseen, doubted)


def _fitted_visitors(data: Dataset, visits: pl.DataFrame) -> frozenset[str]:
    """The users of those visits that the fit holds."""
    known = visits.join(data.users.with_row_index("user"), "user_id").join(
        data.pois.select("poi_id").with_row_index("poi"), "poi_id"
    )
    user, poi = (known[name].cast(pl.Int32).to_numpy(writable=True) for name in ("user", "poi"))
    return frozenset(known["user_id"].filter(data.visits.holds(user, poi)))


class LiveRestrictions:
    """A fit's restrictions, read again whenever the files behind them have changed."""

    def __init__(self, dataset: DatasetHome, data: Dataset, fitted: datetime) -> None:
        self.dataset, self._data, self._fitted = dataset, data, fitted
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
                self._read = (
                    stamps,
                    read_restrictions(self.dataset, self._data, self._fitted, self._read and self._read[1]),
                )
            return self._read[1]
