"""Splits and datasets straight from small Polars frames, without a home folder."""

import polars as pl

from poi_assets.data.prepare import split_tables
from poi_assets.data.privacy import PrivacySettings
from poi_assets.data.recommendable import ListSettings
from poi_assets.data.settings import EventSettings, FilterSettings, Portion, SplitSettings
from poi_assets.store.sql import connect

TEXT, NUMBER = pl.lit(None, pl.String), pl.lit(None, pl.Float64)
CHECKINS = {
    "seq": pl.int_range(pl.len()),
    "utc_time": pl.lit(None, pl.Datetime("us")),
    "local_time": pl.lit(None, pl.Datetime("us")),
    "visits": pl.lit(1.0),
    "part": TEXT,
    "event": pl.lit("visit"),
    "rating": NUMBER,
    "text": TEXT,
    "trajectory": TEXT,
}
POIS = dict.fromkeys(
    ("name", "category", "category_path", "region", "timezone", "text", "hours", "brand"), TEXT
) | {
    "lat": NUMBER,
    "lon": NUMBER,
    "tags": pl.lit([], pl.List(pl.String)),
    "labels": pl.lit([], pl.List(pl.String)),
    "recommendable": pl.lit(None, pl.Boolean),
    "private": pl.lit(False),
    "declared_public": pl.lit(False),
}


def _completed(frame, defaults):
    return frame.with_columns(
        **{name: value for name, value in defaults.items() if name not in frame.columns}
    )


def split_of(checkins, pois=None, friendships=None, split="standard", part="train", **settings):
    """Of the columns, only ids are needed. Settings: events, filters, privacy, lists, splitting."""
    checkins = _completed(checkins, CHECKINS)
    pois = checkins.select("poi_id").unique() if pois is None else pois
    nobody = pl.DataFrame(schema={"user_id": pl.String, "friend_id": pl.String})
    database = connect()
    database.register("checkins", checkins)
    database.register("claimed", checkins.select("seq").clear())
    database.register("pois", _completed(pois, POIS).with_columns(tagged=pl.col("tags").list.len() > 0))
    database.register("friendships", nobody if friendships is None else friendships)
    return split_tables(
        database,
        tuple(checkins["part"].drop_nulls().unique()),
        (1, 5),
        Portion(split=split, part=part),
        settings.get("events", EventSettings()),
        settings.get("filters", FilterSettings()),
        settings.get("privacy", PrivacySettings()),
        settings.get("lists", ListSettings()),
        settings.get("splitting", SplitSettings()),
    )


def dataset_of(checkins, pois=None, friendships=None, **settings):
    """A Dataset that sees every check-in."""
    return split_of(checkins, pois, friendships, part="full", **settings).data
