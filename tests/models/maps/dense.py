"""Small random worlds, and the equations of docs/maps.md on dense matrices."""

import numpy as np
import polars as pl
from sklearn.metrics.pairwise import haversine_distances

from poi_assets.data.times import NO_TIME
from poi_assets.kernels.sphere import EARTH_RADIUS_KM
from poi_assets.models.base import Candidates
from tests.frames import dataset_of

SPOTS = {"city": (40.7, -74.0), "date line": (-16.8, 180.0), "pole": (90.0, 0.0)}


def world(seed=0, spot="city", pois=200, users=25, checkins=700, without=()):
    """Check-ins around a spot. Some POIs share a coordinate, and some lack one, or a category."""
    rng = np.random.default_rng(seed)
    lat, lon = (SPOTS[spot] + rng.normal(0, 0.008, (pois, 2)) * rng.choice([0.3, 1, 4], (pois, 1))).T
    if spot == "pole":
        lat, lon = 90 - abs(90 - lat), rng.uniform(-180, 180, pois)
    lat[-40:], lon[-40:] = lat[-1], lon[-1]
    lat[3:9] = lon[3:9] = np.nan
    category = [f"c{c}" if c else None for c in rng.geometric(0.25, pois) % 12]
    category[1] = None
    places = pl.DataFrame(
        {"poi_id": [f"p{i}" for i in range(pois)], "lat": lat, "lon": (lon + 180) % 360 - 180},
        nan_to_null=True,
    ).with_columns(category=pl.Series(category))
    visits = pl.DataFrame(
        {
            "user_id": [f"u{int(users * x**2)}" for x in rng.random(checkins)],
            "poi_id": [f"p{int(pois * x**2)}" for x in rng.random(checkins)],
            "local_time": np.datetime64("2024-01-01", "us")
            + rng.integers(0, 10**6, checkins).astype("m8[s]"),
            "visits": rng.choice([1.0, 1.0, 3.0], checkins),
        }
    )
    pairs = sorted({(f"u{a}", f"u{b}") for a, b in rng.integers(0, users, (3 * users, 2)) if a < b})
    friends = pl.DataFrame(pairs, schema=["user_id", "friend_id"], orient="row")
    return dataset_of(
        visits.drop(*without, strict=False),
        places.drop(*without, strict=False),
        None if "friends" in without else friends,
    )


def all_scores(model, queries):
    everywhere = Candidates.shared(np.arange(model.data.n_pois, dtype=np.int32), len(queries))
    return model.score(queries, everywhere).reshape(len(queries), -1)


def matrix(rows, width):
    return rows.to_scipy(width).toarray().astype(np.float64)


def ratio(a, b):
    a, b = np.broadcast_arrays(a, b)
    return np.divide(a, b, out=np.zeros(a.shape), where=b != 0)


def kilometres(data):
    """POI × POI; NaN without a position."""
    position = np.radians(data.pois.select("lat", "lon").to_numpy())
    km = haversine_distances(np.nan_to_num(position)) * EARTH_RADIUS_KM
    return km + position[:, :1] * 0 + position[:, 0] * 0


def quarter(time):
    return np.where(time == NO_TIME, 0, time % 86400 // 21600 + 1)


def visits_in(checkins, slot, n_pois):
    """person × POI, within one of the default slots."""
    visits = np.zeros((len(checkins.indptr) - 1, n_pois))
    inside = (quarter(checkins.time) == slot) | (slot == 0)
    np.add.at(visits, (checkins.owners, checkins.poi), checkins.visits * inside)
    return visits


def shared_in(data, slot):
    """`visits_in`, as far as other people's scores may see them."""
    return visits_in(data.checkins, slot, data.n_pois) * (data.shares_times if slot else data.shares_visits)


class DenseMaps:
    def __init__(self, data, settings):
        self.data, self.settings = data, settings
        alone = np.eye(data.n_pois, dtype=bool)
        self.close = (kilometres(data) <= settings.epsilon_km) | alone
        self.alike = ((data.category[:, None] == data.category) & (data.category >= 0)) | alone
        self.friends = matrix(data.friends, data.n_users)

    def pagerank(self, group, weight, slot):
        data, alpha = self.data, self.settings.damping
        visits = visits_in(data.checkins, 0, len(group)).sum(axis=0)
        if slot:
            timed = shared_in(data, slot).sum(axis=0)
            visits = np.where(
                data.shares_times, timed, visits * timed.sum() / visits[data.shares_times].sum()
            )
        bias = weight * ratio(visits, group @ visits) + (1 - weight) * ratio(group @ visits, visits.sum())
        links = group - np.eye(len(group))
        return np.linalg.solve(
            np.eye(len(group)) - (1 - alpha) * ratio(links, links.sum(axis=0)), alpha * bias
        )

    def ranks(self, slot):
        categorical = self.pagerank(self.alike, self.settings.tau, slot)
        spatial = self.pagerank(self.close, self.settings.gamma, slot)
        return categorical, spatial, self.settings.xi * categorical + (1 - self.settings.xi) * spatial

    def scores(self, queries, q):
        """MAPS, CLM and SLM for one query, and its slot."""
        data, n_pois = self.data, self.data.n_pois
        slot = int(quarter(queries.time[q]))
        slot *= visits_in(queries.checkins, slot, n_pois)[q].any()
        own, everyone = visits_in(queries.checkins, slot, n_pois)[q], visits_in(data.checkins, slot, n_pois)
        near, same = self.close @ own, self.alike @ own
        friends = (queries.user[q] >= 0) * self.friends[queries.user[q]] @ shared_in(data, slot)
        all_shared = (everyone * (self.friends @ shared_in(data, slot) > 0)).sum()
        psi_d = ratio(near, own.sum()) * np.log1p(ratio(n_pois, (near > 0).sum())) * data.has_positions
        psi_c = (
            ratio(same, own.sum()) * np.log1p(n_pois / self.alike.sum(axis=1)) * (data.category >= 0).any()
        )
        psi_s = ratio(own[friends > 0].sum(), own.sum()) * np.log1p(ratio(n_pois, all_shared))
        categorical, spatial, rank = self.ranks(slot)
        rest = (psi_c * same + psi_s * friends) * (rank if self.settings.rank_times_all else 1)
        return rank * psi_d * near + rest, categorical * psi_c * same, spatial * psi_d * near, slot
