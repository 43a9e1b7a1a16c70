"""What every registered model must do."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from poi_assets.data.dataset import Checkins, Split
from poi_assets.data.ingest import add
from poi_assets.data.times import NO_TIME
from poi_assets.evaluation.evaluate import lists_for
from poi_assets.evaluation.evaluation_set import TaskQueries
from poi_assets.models.base import Candidates, Queries
from poi_assets.pipeline.planning.graph import Resolver, Trial
from poi_assets.pipeline.planning.stage import catalog
from poi_assets.ranking import top
from poi_assets.ranking.top import top_n
from poi_assets.store.home import Home
from tests.pipeline_tools import built, copy_home

MODELS = sorted(catalog().models)
EVENING = 1_718_391_600


def resolver(name):
    return Resolver(Trial(name, "standard", ()), "trainval")


@pytest.fixture(scope="module")
def dataset(trained, tmp_path_factory):
    return copy_home(trained, Home(tmp_path_factory.mktemp("contract") / "home"))


@pytest.fixture(scope="module", params=MODELS)
def model(request, dataset):
    return built(dataset, resolver(request.param).model())


def everyone(data, **options):
    return Queries.of(data, np.arange(-1, data.n_users), **options)


@pytest.mark.parametrize("time", [NO_TIME, EVENING])
def test_a_score_is_finite_and_owes_nothing_to_its_batch(model, time):
    data = model.data
    queries = Queries.of(data, np.arange(-1, 19), np.full(20, time))
    places = np.arange(data.n_pois, dtype=np.int32)
    together = model.score(queries, Candidates.shared(places, 20)).reshape(20, -1)
    assert together.dtype == np.float32 and np.isfinite(together).all()
    for row in (0, 7, 19):
        alone = model.score(queries.take(np.array([row], np.int32)), Candidates.shared(places[::3].copy(), 1))
        np.testing.assert_allclose(alone, together[row, ::3], rtol=1e-3, atol=1e-5)


def test_lists_are_full_distinct_new_and_public(model):
    queries = everyone(model.data)
    poi, _ = top_n(model, queries, 20)
    assert (poi >= 0).all()
    assert all(len(set(row)) == 20 for row in poi)
    assert not queries.visits.holds(np.repeat(np.arange(len(poi), dtype=np.int32), 20), poi.ravel()).any()
    assert model.data.private.any() and not model.data.private[poi].any()


def test_a_list_is_short_only_when_no_more_places_qualify(model):
    data = model.data
    queries = Queries.of(data, np.array([3]))
    poi, _ = top_n(model, queries, data.n_pois)
    assert set(poi[poi >= 0]) == set(np.flatnonzero(~data.private)) - set(data.visits.row(3))
    assert poi[0, :15].tolist() == top_n(model, queries, 15)[0][0].tolist()


def test_a_new_user_with_a_few_places_gets_a_list_without_them(model):
    places = model.data.spatial_index.most_visited[:3].copy()
    session = Checkins(np.array([0, 3]), places, np.full(3, NO_TIME), np.ones(3, np.float32))
    poi, score = top_n(model, replace(Queries.of(model.data, np.array([-1])), session=session), 10)
    assert (poi >= 0).all() and np.isfinite(score).all() and not set(poi[0]) & set(places)


def test_queries_ranked_once_for_evaluation_get_the_lists_they_would_get_alone(model):
    random = np.random.default_rng(0)
    person = np.arange(10, dtype=np.int32).repeat(12)
    queries = Queries.of(model.data, person - 1, EVENING + random.integers(0, 7 * 86400, 120), revisits=True)
    shared = lists_for(model, TaskQueries("next", person, queries))
    np.testing.assert_array_equal(shared, top_n(model, queries, shared.shape[1])[0])


def test_lists_are_the_same_at_any_thread_count(model, monkeypatch):
    monkeypatch.setattr(top, "BLOCK_QUERIES", 32)
    lists = []
    for threads in ("1", "3"):
        monkeypatch.setenv("POI_THREADS", threads)
        lists.append(top_n(model, everyone(model.data), 10))
    np.testing.assert_array_equal(*lists)


def test_it_finds_test_places_more_often_than_chance(model, dataset):
    test = built(dataset, resolver("popularity").argument(Split)).test.checkins
    queries = Queries.of(model.data, test["user"].to_numpy(), test["time"].to_numpy(), revisits=True)
    hits = (top_n(model, queries, 20)[0] == test["poi"].to_numpy()[:, None]).any(axis=1)
    assert hits.mean() > 1.5 * 20 / model.data.n_pois


@pytest.fixture(scope="module")
def twins(town, tmp_path_factory):
    """Two datasets with their own split, the second with noise for its test part."""
    position = pl.int_range(pl.len()).over("user_id") / pl.len().over("user_id")
    rows = town.checkins.with_columns(
        part=pl.when(position < 0.8).then(pl.lit("train")).otherwise(pl.lit("test"))
    )
    train, test = (rows.filter(part=part) for part in ("train", "test"))
    noise = test.with_columns(
        pl.col("poi_id").shuffle(seed=1),
        pl.col("user_id").shuffle(seed=2).replace(test["user_id"][0], "a-stranger"),
    ).head(len(test) // 2)
    root = tmp_path_factory.mktemp("twins")
    for name, held in (("real", test), ("noise", noise)):
        town.write(root / name)
        pl.concat([train, held]).write_csv(root / name / "checkins.csv")
        add(Home(root / "home").slot(name), [root / name])
    return [Home(root / "home").dataset(name) for name in ("real", "noise")]


@pytest.mark.parametrize("name", MODELS)
def test_changing_the_test_part_changes_no_model(twins, name):
    real, noise = (built(dataset, resolver(name).model()) for dataset in twins)
    for revisits, time in ((False, NO_TIME), (True, EVENING)):
        times = np.full(real.data.n_users + 1, time)
        lists = (top_n(one, everyone(one.data, time=times, revisits=revisits), 20) for one in (real, noise))
        np.testing.assert_array_equal(*lists)


@pytest.fixture(scope="module")
def households(town, tmp_path_factory):
    """Two datasets that differ in who lives with whom, and in when two people came to a rare place."""
    a, b, c, d = town.checkins["user_id"].value_counts().sort("count", "user_id")["user_id"][-4:]
    first, start = town.checkins["poi_id"].mode().sort()[0], town.checkins["local_time"].min()
    spot = town.pois.filter(poi_id=first).select("lat", "lon", "category", "category_path")
    homes = spot.select("lat", "lon", category=pl.lit("Home (private)"))
    planted = [homes.with_columns(poi_id=pl.lit(home), tags=pl.lit([home])) for home in ("east", "west")]
    planted.append(spot.with_columns(poi_id=pl.lit("rare")))
    root, evening = tmp_path_factory.mktemp("households"), datetime.fromtimestamp(EVENING, UTC)
    for name, residents, hours in (("one", (a, b, c, d), 1), ("other", (a, c, b, d), -58)):
        rows = [(user, "east" if i < 2 else "west", start) for i, user in enumerate(residents)]
        for user in ("guest", "second guest"):
            rows += [(user, first, evening.replace(tzinfo=None) - timedelta(hours=2))]
            rows += [(user, "rare", evening.replace(tzinfo=None) - timedelta(hours=hours))]
        friends = pl.DataFrame({"user_id": [a, a, a, a], "friend_id": [b, c, "guest", "second guest"]})
        replace(
            town,
            checkins=pl.concat([town.checkins, pl.DataFrame(rows, town.checkins.schema, orient="row")]),
            pois=pl.concat([town.pois, *planted], how="diagonal"),
            friendships=pl.concat([town.friendships, friends]),
        ).write(root / name)
        add(Home(root / "home").slot(name), [root / name])
    return [Home(root / "home").dataset(name) for name in ("one", "other")]


@pytest.mark.parametrize("name", MODELS)
def test_no_score_depends_on_who_shares_a_home_or_on_when_others_came_to_a_rare_place(households, name):
    models = [built(dataset, Resolver(Trial(name, "standard", ()), "full").model()) for dataset in households]
    if name == "fused":  # its trees learn from everyone's habits, and hold nothing about a place or a person
        models[1] = replace(models[1], ranker=models[0].ranker)

    def scores(model, time):
        users = np.flatnonzero(~model.data.users["user_id"].str.ends_with("guest"))
        queries = Queries.of(model.data, users, np.full(len(users), time), revisits=True)
        public = np.flatnonzero(~model.data.private).astype(np.int32)
        return model.score(queries, Candidates.shared(public, len(users)))

    for time in (NO_TIME, EVENING):
        np.testing.assert_allclose(*(scores(model, time) for model in models), rtol=1e-4, atol=1e-6)


@pytest.fixture(scope="module")
def opinions(town, tmp_path_factory):
    """The town, where everyone dislikes one place, and someone who goes nowhere saves a user's places."""
    busiest = town.checkins["user_id"].mode().sort()[0]
    start, users = town.checkins["local_time"].min(), town.checkins["user_id"].unique().sort()
    liked = town.checkins.filter(user_id=busiest)["poi_id"].unique().sort()
    rows = [(user, "bad", start, "review", 1) for user in users]
    rows += [("saver", poi, start, "save", None) for poi in liked] + [
        ("grump", liked[0], start, "hide", None)
    ]
    rows += [(users[0], liked[0], start, "review", 5)]
    more = pl.DataFrame(
        rows, [*town.checkins.columns, "event", "rating"], orient="row", infer_schema_length=None
    )
    bad = town.pois.filter(poi_id=liked[0]).with_columns(poi_id=pl.lit("bad"))
    root = tmp_path_factory.mktemp("opinions")
    checkins = pl.concat([town.checkins, more], how="diagonal_relaxed")
    replace(town, checkins=checkins, pois=pl.concat([town.pois, bad])).write(root / "files")
    add(Home(root / "home").slot("town"), [root / "files"])
    return Home(root / "home").dataset("town"), busiest, liked


@pytest.mark.parametrize("name", MODELS)
def test_a_disliked_place_is_not_offered_and_a_saved_one_shows_taste(opinions, name):
    dataset, busiest, liked = opinions
    model = built(dataset, Resolver(Trial(name, "standard", ()), "full").model())
    data, ids = model.data, model.data.pois["poi_id"]
    user, bad = data.users["user_id"].index_of, ids.index_of("bad")
    lists, scores = top_n(model, everyone(data, revisits=True), data.n_pois)
    offered = (lists == bad).any(axis=1)[1:]
    assert data.visitor_counts[bad] == 0 and set(data.users["user_id"].filter(offered)) == {"saver", "grump"}
    assert ids.index_of(liked[0]) not in lists[1 + user("grump")] and np.isfinite(scores[lists >= 0]).all()
    if name in ("als", "pmf", "tlpmf", "fused"):
        saved = ids.is_in(liked.implode()).to_numpy()
        for_saver, for_anyone = top_n(model, Queries.of(data, [user("saver"), -1]), 20)[0]
        assert saved[for_saver].sum() > saved[for_anyone].sum(), busiest
