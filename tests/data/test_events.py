"""What saves, dislikes, ratings and text do to a fit."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from poi_assets.data.documents import describe_pois
from poi_assets.data.settings import EventSettings
from poi_assets.evaluation.evaluate import evaluate
from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.settings import EvaluationSettings
from poi_assets.models.tlpmf.factors import PmfSettings
from poi_assets.models.tlpmf.model import Pmf, fit_pmf
from tests.frames import dataset_of, split_of

SCHEMA = {
    "user_id": pl.String,
    "poi_id": pl.String,
    "event": pl.String,
    "rating": pl.Float64,
    "text": pl.String,
}


def events(*rows):
    """Each row is a user, a place, and perhaps an event, a rating and a text. They are an hour apart."""
    frame = pl.DataFrame(
        [(*row, *("visit", None, None)[len(row) - 2 :]) for row in rows], SCHEMA, orient="row"
    )
    start = datetime(2024, 5, 1)
    return frame.with_columns(local_time=pl.Series([start + timedelta(hours=i) for i in range(len(rows))]))


def cafes(*ids, **columns):
    return pl.DataFrame({"poi_id": ids, "category": "Cafe", **columns})


def pairs(data, rows):
    users, pois = data.users["user_id"].gather(rows.owners), data.pois["poi_id"].gather(rows.indices)
    return dict(zip(users + pois, rows.values.tolist(), strict=True))


def test_each_event_is_a_visit_a_sign_of_taste_a_dislike_or_left_out():
    rows = [("u", "a"), ("u", "b", "save"), ("u", "c", "like"), ("u", "d", "hide"), ("v", "d", "dislike")]
    rows += [("u", "e", "order"), ("u", "f", "share"), ("u", "g", "report"), ("w", "a", "view")]
    weights = EventSettings(count_as_visits=["Order"], order=2, share=0.25, report=-1)
    split = split_of(events(*rows), cafes(*"abcdefg"), part="full", events=weights)
    data = split.data
    assert pairs(data, data.visits) == {"ua": 1, "ue": 2}
    assert pairs(data, data.saves) == {"ub": 0.5, "uc": 1, "uf": 0.25}
    assert set(pairs(data, data.dislikes)) == {"ud", "vd", "ug"}
    assert data.visitor_counts.sum() == 2 and split.unweighted == {"view": 1}


@pytest.mark.parametrize(
    "weights", [{"dislike": 1}, {"hide": 0.1}, {"visit": 0}, {"mine": 1e39}, {"mine": "a"}]
)
def test_no_weight_makes_a_dislike_count_for_a_place(weights):
    with pytest.raises(ValidationError):
        EventSettings(**weights)


@pytest.mark.parametrize(
    ("later", "stands"), [(("visit",), True), (("like",), False), (("visit", 5.0), False)]
)
def test_a_dislike_stands_until_its_author_says_otherwise(later, stands):
    rows = ("v", "a"), ("u", "a", "save"), ("u", "a", "dislike"), ("u", "a", *later)
    data = dataset_of(events(*rows), cafes("a"))
    assert (len(data.dislikes.indices), len(data.saves.indices)) == (stands, not stands)


def test_saves_neither_make_a_home_public_nor_reach_it():
    rows = [("owner", "flat"), *((user, "flat", "save") for user in "abc")]
    data = dataset_of(events(*rows), pl.DataFrame({"poi_id": ["flat"]}))
    assert data.private.all() and not len(data.shared_taste.indices)


def test_a_word_is_kept_only_if_three_people_wrote_it_in_the_visible_part():
    rows = [(user, "a", "visit", 5.0, "The espresso is great") for user in "uvw"]
    rows += [("u", "b", "visit", None, "zebra zebra espresso"), ("v", "b", "visit", None, "zebra")]
    rows += [(user, "b", "dislike", 1.0, "mould") for user in "xyz"]
    rows += [(user, "b", "visit", None, "brunch") for user in "uvw"]
    checkins = events(*rows).with_columns(
        part=pl.when(text="brunch").then(pl.lit("test")).otherwise(pl.lit("train"))
    )
    pois = cafes("a", "b", text=[None, "A rooftop"])
    for part, later in (("trainval", set()), ("full", {"brunch"})):
        data = split_of(checkins, pois, part=part).data
        assert set(describe_pois(data).vocabulary["term"]) == {"cafe", "espresso", "great", "rooftop"} | later
        assert set(data.pois.filter(poi_id="b")["keywords"][0]) == {"espresso", "rooftop"} | later


@pytest.mark.parametrize("real", [True, False])
def test_the_rating_task_uses_real_ratings_unless_the_experiment_wants_counts(real):
    rng, places = np.random.default_rng(0), [f"p{i}" for i in range(20)]
    stars = {place: 5.0 if i % 2 else 1.0 for i, place in enumerate(places)}
    rows = [
        (f"u{u}", p, "visit" if stars[p] > 3 else "dislike", stars[p])
        for u in range(60)
        for p in rng.permutation(places)
    ]
    split = split_of(
        events(*rows, *rows[:40]),
        cafes(*places),
        split="random",
        part="trainval",
        events=EventSettings(ratings=real),
    )
    model = Pmf(
        split.data, fit_pmf(PmfSettings(ratings="counts", d=2, regularization=0.01, sweeps=20), split.data)
    )
    result = evaluate(model, split, "trainval", EvaluationSettings(tasks=["rating"]))
    error, of_the_mean = (result.value(Measure("rating", name)) for name in ("rmse", "mean_rmse"))
    assert (error < 0.05 and of_the_mean == pytest.approx(0.5, abs=0.02)) == real
