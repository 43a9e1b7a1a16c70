from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.special import expit

from poi_assets.data.dataset import Checkins
from poi_assets.data.documents import describe_pois, describe_users
from poi_assets.data.popularity import score_popularity
from poi_assets.data.synthetic import generate
from poi_assets.data.times import NO_TIME
from poi_assets.errors import Unsupported
from poi_assets.kernels import Rows, pointers
from poi_assets.models.base import Candidates, Queries
from poi_assets.models.baselines.counting import Popularity, Visitors
from poi_assets.models.tlpmf.factors import PmfSettings, TlPmfSettings
from poi_assets.models.tlpmf.model import Pmf, TlPmf, fit_pmf, fit_tlpmf
from poi_assets.models.topics.interest_search import best_matches
from poi_assets.models.topics.model import TopicSettings, fit_topics, regional_topics
from poi_assets.pipeline.stages import tlpmf as factor_stages
from poi_assets.pipeline.stages import topics as topic_stages
from poi_assets.ranking.top import top_n
from tests.frames import dataset_of


def everyone(data):
    return Queries.of(data, np.arange(data.n_users))


def all_scores(method, queries):
    pois = np.arange(queries.data.n_pois, dtype=np.int32)
    return method(queries, Candidates.shared(pois, len(queries))).reshape(len(queries), -1)


def visiting(data, users, places):
    poi = np.concatenate(places).astype(np.int32)
    session = Checkins(
        pointers(list(map(len, places))), poi, np.full(len(poi), NO_TIME), np.ones(len(poi), "f")
    )
    return replace(Queries.of(data, users), session=session)


def hits(model, split, queries=None):
    held = split.validation.checkins.filter(pl.col("user") >= 0)
    truth = Rows.from_pairs(held["user"], held["poi"], split.data.n_users)
    top, _ = top_n(model, queries or everyone(split.data), 10)
    return truth.holds(np.repeat(np.arange(len(top)), 10), top.ravel()).sum()


@pytest.mark.parametrize(("link", "gamma"), [("identity", 0.3), ("logistic", 1), ("identity", 0)])
def test_predictions_and_loss_follow_the_papers_equations(cities, train, link, gamma):
    data = cities.data
    model = train(data, d=6, gamma=gamma, link=link, ratings="counts", regularization=0.05)
    topics, users, pois = model.topics, model.factors.users[:-1], model.factors.pois
    pi = topics.pi(np.arange(data.n_pois)).astype(float)
    match = 1 - jensenshannon(topics.theta[:, None].astype(float), pi[None], base=2, axis=2) ** 2
    z = (gamma * match + (1 - gamma) * model.popularity.score) * (users @ pois.T)
    expected = expit(z) if link == "logistic" else z
    np.testing.assert_allclose(all_scores(model.predict, everyone(data)), expected, atol=3e-5)
    ratings = (data.visits.values - 1) / (data.visits.values.max() - 1)
    errors = ratings - expected[data.visits.owners, data.visits.indices]
    loss = (errors @ errors + 0.05 * ((users**2).sum() + (pois**2).sum())) / 2
    assert model.factors.loss[-1] == pytest.approx(loss, rel=1e-3)
    assert np.diff(model.factors.loss).max() < 0


def test_both_models_find_more_new_places_than_popularity(cities, model):
    data = cities.data
    plain = Pmf(data, fit_pmf(PmfSettings(d=12, regularization=8), data))
    assert min(hits(model, cities), hits(plain, cities)) > hits(
        Popularity(data, Visitors(data.visitor_counts)), cities
    )


@pytest.mark.parametrize("n", [5, 70, 450])
def test_lists_are_the_best_scores_with_other_regions_last(model, n):
    data, queries = model.data, everyone(model.data)
    closed = np.random.default_rng(0).random(data.n_pois) < 0.3
    top, found = top_n(model, queries, n, closed=closed, private=np.zeros_like(closed))
    scores = all_scores(model.score, queries)
    for user in range(0, data.n_users, 7):
        allowed = np.setdiff1d(np.flatnonzero(~closed), data.visits.row(user))
        elsewhere = ~np.isin(data.region[allowed], data.frequented.row(user))
        best = allowed[np.lexsort((-scores[user, allowed], elsewhere))][:n]
        assert (top[user] >= 0).sum() == len(best)
        np.testing.assert_allclose(found[user, : len(best)], scores[user, best], atol=1e-6)


@pytest.mark.parametrize("link", ["identity", "logistic"])
def test_places_nobody_has_visited_are_ordered_by_interest(cities, train, link):
    model = train(cities.data, d=4, link=link, regularization=0.3, sweeps=2)
    data, topics = model.data, model.topics
    cold = np.flatnonzero((data.visitor_counts == 0) & ~data.private).astype(np.int32)
    queries = replace(everyone(data), point=np.tile(data.xyz[0], (data.n_users, 1)))
    top, _ = top_n(model, queries, 10, among=cold)
    found = topics.match(
        topics.interests(queries), Candidates.separate(np.arange(len(top) + 1) * 10, top.ravel())
    )
    assert not model.factors.pois[cold].any()
    np.testing.assert_allclose(
        found,
        best_matches(topics.interests(queries), topics.places.take(topics.documents.document[cold]), 10)[
            1
        ].ravel(),
        atol=1e-4,
    )


def test_someone_unknown_gets_the_most_visited_places(model):
    data = model.data
    top, _ = top_n(model, Queries.of(data, [-1]), 10)
    np.testing.assert_array_equal(
        data.visitor_counts[top[0]], np.sort(data.visitor_counts[~data.private])[::-1][:10]
    )


def test_a_stranger_with_a_users_visits_is_served_about_as_well(cities, model):
    data = model.data
    strangers = replace(Queries.of(data, np.full(data.n_users, -1)), session=data.checkins)
    assert hits(model, cities, strangers) > 0.9 * hits(model, cities)
    folded = model.topics.interests(strangers).weights[:, :10]
    np.testing.assert_allclose(folded, model.topics.theta, atol=1e-5)


def test_session_visits_count_only_for_their_own_query_and_only_if_new(model):
    data = model.data
    before = all_scores(model.score, Queries.of(data, [5]))[0]
    new = np.setdiff1d(
        np.flatnonzero((data.region == data.region[data.visits.row(5)[0]]) & (data.visitor_counts > 3)),
        data.visits.row(5),
    )[:3]
    repeated, nothing, moved = all_scores(
        model.score, visiting(data, [5] * 3, [data.visits.row(5)[:2], [], new])
    )
    np.testing.assert_allclose([repeated, nothing], [before, before], atol=1e-5)
    assert (moved[new] > before[new]).all()
    np.testing.assert_allclose(all_scores(model.score, visiting(data, [5], [new]))[0], moved, atol=1e-6)


def test_any_number_of_threads_gives_the_same_fit(train, monkeypatch):
    world = generate(users=1500, pois=3000, checkins=200_000, seed=2)
    data, fits = dataset_of(world.checkins, world.pois), []
    for count in "13":
        monkeypatch.setenv("POI_THREADS", count)
        model = train(data, d=10, sweeps=2, link="logistic", regularization=0.3)
        fits.append((model.topics.phi, model.topics.theta, model.factors.pois, model.factors.loss))
    for one, three in zip(*fits, strict=True):
        np.testing.assert_array_equal(one, three)


def test_what_the_data_cannot_support_is_named():
    data = dataset_of(pl.DataFrame({"user_id": list("uuvw"), "poi_id": list("abbc")}))
    documents, popularity = describe_pois(data), score_popularity(data)
    with pytest.raises(Unsupported, match="category, tags or text"):
        fit_topics(TopicSettings(), documents, describe_users(data, documents))
    with pytest.raises(Unsupported, match="gamma = 0"):
        fit_tlpmf(TlPmfSettings(), data, popularity, None)
    with pytest.raises(Unsupported, match="every visit count is 1"):
        fit_pmf(PmfSettings(ratings="counts"), data)
    model = TlPmf(data, fit_tlpmf(TlPmfSettings(gamma=0), data, popularity, None), popularity, None)
    assert np.isfinite(all_scores(model.score, visiting(data, [0, -1], [[2], [0]]))).all()
    with pytest.raises(Unsupported, match="binary"):
        all_scores(model.predict, everyone(data))


def test_one_user_at_one_place_can_be_fitted(train):
    checkins = pl.DataFrame({"user_id": ["u"], "poi_id": ["p"]})
    model = train(dataset_of(checkins, pl.DataFrame({"poi_id": ["p"], "category": ["Bar"]})))
    assert topic_stages.distributions_sum_to_1(model.topics)
    assert factor_stages.tlpmf_factors_are_finite(model.factors)


def test_topics_learned_from_a_sample_of_users_still_describe_everyone(model):
    documents = model.topics.documents
    users = describe_users(model.data, documents)
    assert users.counts.values.sum() > 30_000
    sampled = fit_topics(TopicSettings(k=10, sweeps=40, max_tokens=15_000), documents, users)
    row, term, counts = users.counts.owners, users.counts.indices, users.counts.values
    whole, part = (counts @ np.log((t.theta @ t.phi)[row, term]) for t in (model.topics, sampled))
    assert part != whole and part == pytest.approx(whole, rel=0.03)


def test_regions_with_like_places_correlate_and_one_without_text_does_not(train):
    kinds = {"a": "beach surf sand", "b": "sand surf beach", "c": "ski snow lift", "d": None}
    pois = pl.DataFrame(
        [(f"{region}{i}", region, kind) for region, kind in kinds.items() for i in range(30)],
        schema=["poi_id", "region", "category"],
        orient="row",
    )
    model = train(dataset_of(pois.select("poi_id", user_id="region"), pois))
    _, r = regional_topics(model.data, model.topics, np.arange(4))
    assert r[0, 1] == pytest.approx(1) and r[0, 2] < 0 and np.isnan(r[3]).all()


def test_the_asset_checks_pass_a_good_fit_and_stop_a_damaged_one(model):
    data, topics, factors, popularity = model.data, model.topics, model.factors, model.popularity
    pois = topics.documents
    users = describe_users(data, pois)
    doubled = replace(users, counts=users.counts._replace(values=2 * users.counts.values))
    leaky = replace(pois, vocabulary=pl.concat([pois.vocabulary, pois.vocabulary.head(1)]))
    for check, good, bad, *rest in [
        (topic_stages.terms_come_from_visited_pois, pois, leaky, data),
        (topic_stages.each_visited_poi_counts_once, users, doubled, pois, data),
        (topic_stages.distributions_sum_to_1, topics, replace(topics, term_topics=topics.term_topics * 1.01)),
        (
            factor_stages.scores_lie_between_0_and_1,
            popularity,
            replace(popularity, score=popularity.score + 0.01),
            data,
        ),
        (factor_stages.tlpmf_factors_are_finite, factors, replace(factors, pois=factors.pois * np.nan)),
    ]:
        assert check(good, *rest) and not check(bad, *rest)


def test_factors_that_shrink_to_nothing_raise_a_warning(model, train):
    assert not factor_stages.note_tlpmf(model.factors).warnings
    assert (
        "regularization"
        in factor_stages.note_tlpmf(train(model.data, regularization=500).factors).warnings[0]
    )


def test_words_that_only_private_places_have_are_never_shown(train):
    pois = pl.DataFrame(
        {"poi_id": ["h", "b"], "category": ["Home (private)", "Bar"], "tags": [["Smith", "cosy"], ["cosy"]]}
    )
    data = dataset_of(pois.select("poi_id").join(pl.DataFrame({"user_id": list("uvw")}), how="cross"), pois)
    topics = train(data).topics
    assert {word for terms in topics.top_terms(~data.private) for word in terms.split()} == {"bar", "cosy"}
    shown = topic_stages.note_poi_documents(topics.documents).previews["commonest_terms"]
    assert set(shown["term"]) == {"bar", "cosy"}
