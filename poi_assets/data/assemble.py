"""From numbered rows to the arrays that models take."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from poi_assets.data.dataset import Checkins, Dataset, frequented
from poi_assets.data.privacy import PrivacySettings
from poi_assets.data.recommendable import ListSettings
from poi_assets.data.spatial_index import build_spatial_index, spatial_order
from poi_assets.data.times import HOURS_IN_WEEK, NO_TIME, TRAJECTORY_GAP, hours_of_week
from poi_assets.kernels import Bools, Ints, Longs, Rows, pointers
from poi_assets.kernels.sphere import unit_vectors

TRAIN, VALIDATION, TEST = range(3)


def _numbered(names: pl.Series) -> Ints:
    """Each name's position in sorted order; -1 for a missing one."""
    return (names.rank("dense").cast(pl.Int32).fill_null(0) - 1).to_numpy(writable=True)


def order_places(places: pl.DataFrame, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The catalogue in its final order, and the rows with `poi`, their place's position in it."""
    places = places[spatial_order(unit_vectors(places["lat"], places["lon"]), _numbered(places["region"]))]
    position = np.zeros(places["place"].to_numpy().max() + 1, np.int32)
    position[places["place"]] = np.arange(len(places))
    return places, rows.with_columns(poi=position[rows["place"].to_numpy()]).drop("place")


def _people_by_hour(checkins: Checkins, n_pois: int) -> Rows:
    timed = checkins.time != NO_TIME
    cell = checkins.poi[timed].astype(np.int64) * HOURS_IN_WEEK + hours_of_week(checkins.time[timed])
    cell = np.unique(cell << 31 | checkins.owners[timed], return_counts=True)[0] >> 31
    return Rows.from_pairs(cell // HOURS_IN_WEEK, cell % HOURS_IN_WEEK, n_pois)


def _opinions(rows: pl.DataFrame, user: Longs, n_users: int) -> list[Rows]:
    """Saves, dislikes and ratings. A dislike stands until its author saves, likes or praises the place."""
    interest, rating = pl.col("interest"), pl.col("rating")
    by_pair = rows.filter((interest != 0) | rating.is_not_null()).group_by("person", "poi")
    pairs = by_pair.agg(interest.max(), rating.drop_nulls().last(), disliked=interest.last() < 0)
    kinds = (
        pairs.filter(interest > 0, ~pl.col("disliked")).select("person", "poi", interest),
        pairs.filter("disliked").select("person", "poi", "disliked"),
        pairs.drop_nulls("rating").select("person", "poi", rating),
    )
    return [Rows.from_pairs(user[one[:, 0]], one[:, 1], n_users, one[:, 2]) for one in kinds]


def _from_checkins(
    checkins: Checkins, hidden: Bools, region: Ints, privacy: PrivacySettings
) -> dict[str, Any]:
    """The fields of a Dataset that follow from its check-ins."""
    visits, n_pois = checkins.totals(), len(region)
    n_visitors = np.bincount(visits.indices, minlength=n_pois).astype(np.float32)
    well_known = ~hidden & (n_visitors >= privacy.min_visitors)
    shared, timed = (~hidden, well_known) if privacy.strict else (np.ones(n_pois, np.bool_),) * 2
    return {
        "checkins": checkins,
        "visits": visits,
        "visitor_counts": n_visitors,
        "well_known": well_known,
        "shares_visits": shared,
        "shares_times": timed,
        "visitors": visits.in_columns(shared).transposed(n_pois),
        "hours": _people_by_hour(checkins.at(timed), n_pois),
        "frequented": frequented(visits, region),
    }


def snapshot(data: Dataset, known: Bools) -> Dataset:
    """What a fit would have seen with only the marked check-ins. Saves have no times, and are left out."""
    fields = _from_checkins(data.checkins.keep(known), data.private, data.region, data.privacy)
    active, nothing = fields["visits"].sizes > 0, Rows.empty(data.n_users)
    friends = data.friends.keep(active[data.friends.owners] & active[data.friends.indices])
    return replace(data, **fields, friends=friends, saves=nothing, dislikes=nothing)


def assemble(
    rows: pl.DataFrame,
    people: pl.DataFrame,
    places: pl.DataFrame,
    friends: pl.DataFrame,
    privacy: PrivacySettings,
    lists: ListSettings,
    digests: pl.DataFrame,
) -> Dataset:
    """The Dataset of the visible rows, which are ordered by person and time.

    `places` has the columns `rule` and `basic` of `privacy.private_places`.
    """
    present, went = np.bincount(rows["person"], minlength=len(people)) > 0, rows.filter(pl.col("visits") > 0)
    sizes, user = np.bincount(went["person"], minlength=len(people)), np.cumsum(present) - 1
    columns = (went[name].to_numpy(writable=True) for name in ("poi", "time", "visits"))
    checkins = Checkins(pointers(sizes[present]), *columns)
    region, xyz = _numbered(places["region"]), unit_vectors(places["lat"], places["lon"])
    hidden = places["rule"].is_not_null().to_numpy(writable=True)
    fields, n_users = _from_checkins(checkins, hidden, region, privacy), int(present.sum())

    saves, dislikes, ratings = _opinions(rows, user, n_users)
    listed = friends.to_numpy().reshape(-1, 2).astype(np.int32)
    pairs = user[listed[(sizes[listed] > 0).all(axis=1)]]
    links = Rows.from_pairs(pairs.ravel(), pairs[:, ::-1].ravel(), n_users)
    return Dataset(
        **fields,
        users=people.filter(present).select("user_id"),
        pois=places.drop("place", "tagged", "rule", "basic"),
        region_names=places["region"].unique().sort().to_list(),
        region_start=pointers(np.bincount(region)),
        region=region,
        xyz=xyz,
        category=_numbered(places["category"].str.to_lowercase()),
        digests=digests,
        lists=lists,
        privacy=privacy,
        private=hidden if privacy.strict else places["basic"].fill_null(False).to_numpy(writable=True),
        spatial_index=build_spatial_index(xyz, region, fields["visitor_counts"]),
        saves=saves.in_columns(fields["shares_visits"]),
        dislikes=dislikes,
        ratings=ratings,
        friends=links._replace(values=np.ones_like(links.values)),
        has_times=bool((checkins.time != NO_TIME).any()),
        has_positions=bool(np.isfinite(xyz).any()),
    )


def _continues() -> pl.Expr:
    """Whether a visit is in the same trajectory as the one before: by the data's own ids, or else by time."""
    person, time, trajectory = pl.col("person"), pl.col("time").replace(NO_TIME, None), pl.col("trajectory")
    same = pl.coalesce(trajectory.diff() == 0, time.diff() <= TRAJECTORY_GAP)
    return ((person.diff() == 0) & time.diff().is_not_null() & same).fill_null(False)


def hold_out(rows: pl.DataFrame, part: int, people: pl.DataFrame, data: Dataset) -> list[pl.DataFrame]:
    """One part's visits and ratings, as `Heldout` holds them. `user_checkins` counts all the rows given."""
    counted = pl.when(pl.col("visits") > 0).then("visits").otherwise(pl.col("rating").is_not_null())
    total = np.bincount(rows["person"], rows.select(counted).to_series(), len(people))
    users = data.users.with_columns(user=pl.int_range(pl.len(), dtype=pl.Int32))
    people = people.join(users, on="user_id", how="left", maintain_order="left").select(
        "user_id", pl.col("user").fill_null(-1), "tuning", user_checkins=pl.Series(total).cast(pl.Int64)
    )
    held = pl.col("part") == part
    visits = (
        rows.lazy().filter(pl.col("visits") > 0).with_columns(continues=_continues()).filter(held).collect()
    )
    rated = rows.filter(held).drop_nulls("rating")
    return [
        people[visits["person"]].hstack(visits.select("poi", "time", "visits", "seq", "continues")),
        people[rated["person"]].hstack(rated.select("poi", "rating")),
    ]
